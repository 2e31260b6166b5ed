"""The kit's testbench passes on the design in both simulators, and fails on a broken one."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from gridloom.spec.image import Opcode
from gridloom.verif.marks import slow_at
from gridloom.verif.rtl_gen.tampering import tamper

SOURCES = "gridloom_scheduler_tb.v gridloom_sm_adapter.v gridloom_scheduler.v"
ICARUS = f"iverilog -g2005 -DGRIDLOOM_STRICT_RAM {SOURCES} && vvp -n a.out"
FUSESOC = f"'{Path(sys.executable).with_name('fusesoc')}' --config fusesoc.conf --cores-root ."


@pytest.fixture(scope="module")
def runtime():
    """Verilator's own objects, which are the same for every design."""
    return []


def overflowed(printed):
    runs = re.findall(r"(\d+) spills, (\d+) streamed", printed)
    return len(runs) == 2 and all(int(count) for run in runs for count in run)


def assert_fails(shell, folder, port, expression, message):
    tamper(folder, port, expression)
    printed = shell(ICARUS, folder, fails=True)
    assert message in printed and "PASS" not in printed


@pytest.mark.parametrize("name", slow_at(["h100", "maestro", "no_engine"], "h100"))
def test_it_passes_in_icarus(copy, shell, name):
    printed = shell(ICARUS, copy(name))
    assert "PASS" in printed
    assert overflowed(printed) == (name == "maestro")


@pytest.mark.parametrize("name", slow_at(["tiny", "least", "no_engine"], "tiny"))
def test_it_passes_in_verilator_from_random_power_up_states(copy, shell, runtime, name):
    folder = copy(name)
    options = "--x-initial unique --x-assign unique --top-module gridloom_scheduler_tb"
    options += " --cc --exe --main --timing -DGRIDLOOM_STRICT_RAM"
    shell(f"verilator {options} -o tb {SOURCES}", folder)
    for path in runtime:
        shutil.copy(path, folder / "obj_dir")
    shell("make -C obj_dir -f Vgridloom_scheduler_tb.mk", folder)
    runtime[:] = folder.glob("obj_dir/verilated*.o")
    run = "obj_dir/tb +verilator+rand+reset+2 +verilator+seed+{0} +seed={0}"
    printed = [shell(run.format(seed), folder) for seed in range(1, 5)]
    assert all("PASS" in text for text in printed)
    assert len({re.search(r"\d+ cycles", text)[0] for text in printed}) > 1
    (folder / "gridloom_scheduler_tb.hex").unlink()
    assert "hex is missing" in shell(run.format(1), folder, fails=True)


@pytest.mark.slow
def test_the_fusesoc_targets_run_and_can_fail(copy, shell):
    folder = copy("default")
    (folder / "fusesoc.conf").write_text("[main]\ncache_root = cache\n")
    run = FUSESOC + " run --target {} gridloom:ip:scheduler"
    assert "verilator" in shell(run.format("lint"), folder)
    printed = shell(run.format("sim") + " --seed 3", folder)
    assert "PASS" in printed and overflowed(printed)

    tamper(folder, "irq", "2'bx")
    assert "%Warning-WIDTH" in shell(run.format("lint"), folder, fails=True)
    assert "FAIL: irq" in shell(run.format("sim"), folder, fails=True)


def test_a_users_ram_replaces_the_shipped_one(copy, shell):
    folder = copy("no_engine")
    line = f"iverilog -DGRIDLOOM_EXTERNAL_RAM {SOURCES}"
    assert "Unknown module type: gridloom_ram" in shell(line, folder, fails=True)
    page = (Path(__file__).parents[2] / "docs/integration.md").read_text(encoding="utf-8")
    (folder / "mine.v").write_text(re.search(r"```verilog\n(.*?)```", page, re.DOTALL)[1])
    (folder / "macro.v").write_text("""
        module my_sram #(parameter BITS = 1, WORDS = 2) (
          input CLK, WE, RE, input [$clog2(WORDS)-1:0] WA, RA, input [BITS-1:0] D,
          output reg [BITS-1:0] Q
        );
          reg [BITS-1:0] cells[0:WORDS-1];
          always @(posedge CLK) begin
            if (WE) cells[WA] = D;  // unlike the shipped one, it shows the new word
            if (RE) Q <= cells[RA];
          end
        endmodule""")
    assert "PASS" in shell(f"{line} mine.v macro.v && vvp -n a.out", folder)


def test_the_instantiation_template_connects_every_port(copy, shell):
    folder = copy("no_engine")
    include = '`include "gridloom_scheduler_instance.vh"'
    (folder / "chip.v").write_text(f"module chip(input clk, rst);\n{include}\nendmodule\n")
    shell(
        "verilator --lint-only -Wwarn-IMPLICIT --top-module chip chip.v gridloom_scheduler.v",
        folder,
    )


@pytest.mark.parametrize(
    ("port", "expression", "message"),
    [
        ("dispatch_x", "@ & ~32'h1", "ran twice"),
        ("dispatch_x", "dispatch_launch == 3 && @ != 0 ? 17 - @ : @", "before its parents"),
        ("m_axi_rdata", "m_axi_rid == 1 && &@[63:62] ? @ & ~(128'hff << 32) : @", "its parents"),
        ("m_axi_araddr", "m_axi_arid == 0 ? @ + 64 : @", "before an earlier launch had ended"),
        ("dispatch_launch", "@ + 1", "has no block"),
        ("dispatch_sm", "0", "SM 0 has no room"),
        ("dispatch_sm", "3", "there is no SM 3"),
        ("dispatch_tag", "0", "tag 0 is in use"),
        ("dispatch_z", "dispatch_launch == 1 ? 16'hx : @", "dispatch_rules: an output is unknown"),
        ("m_axi_arprot", "{3{m_axi_arready}}", "m_axi_ar_rules: an offer changed"),
        ("m_axi_araddr", "@ ^ 32'h100000", "outside the image"),
        ("m_axi_arsize", "4", "breaks the rules for bursts"),
        ("m_axi_awaddr", "@ - 64 * 64", "outside the writable arrays"),
        ("m_axi_awlen", "1", "not of one word"),
        ("m_axi_wstrb", "16'hffff", "wrong strobes"),
        ("m_axi_wdata", "@ == 0 ? {4{32'h80000000}} : @", "is not zero"),
        ("m_axi_rresp", "2", "stopped with error 00000040"),
        ("s_axil_bresp", "2", "was refused"),
        ("s_axil_rdata", "s_axil_araddr == 12'h150 ? 0 : @", "register 150 reads 0"),
        ("s_axil_rdata", "s_axil_araddr == 12'h168 ? 0 : @", "register 168 reads 0"),
        ("s_axil_rdata", "s_axil_araddr == 12'h110 ? 0 : @", "do not add up"),
        ("irq", "@ | dispatch_valid", "started and 0 retired"),
    ],
)
def test_it_fails_on_a_broken_design(copy, shell, port, expression, message):
    assert_fails(shell, copy("dats"), port, expression, message)


def command(opcode, bits, value):
    """Read data, in which the first line of each such command has other bits."""
    starts = f"m_axi_rid == 0 && !m_axi_rlast && @[7:0] == {opcode:d}"
    return "m_axi_rdata", f"{starts} ? @ & ~(128'h{bits:x}) | 128'h{value:x} : @"


@pytest.mark.parametrize(
    ("port", "expression", "message"),
    [
        (*command(Opcode.UNTIL, 0xFFFF << 32, 0), "before its cycle"),
        (*command(Opcode.WAIT, 0xFF << 32, 0), "before an earlier launch had ended"),
        (*command(Opcode.LINK, 1 << 57, 0), "before its parents"),
        (*command(Opcode.LINK, 1 << 58, 0), "launch 7 stopped while 39 of its blocks were free"),
        (*command(Opcode.SETUP, 1 << 96, 0), "launch 0 has the stamps 0, 0, 0 and 0"),
        ("m_axi_wdata", "m_axi_awaddr[9:0] == 10'h100 ? 1 : @", "was not written back"),
    ],
    ids=["until", "wait", "gated", "listed", "stamps", "eviction"],
)
def test_it_fails_on_a_broken_blockmaestro(copy, shell, port, expression, message):
    assert_fails(shell, copy("maestro"), port, expression, message)


def test_it_gives_up_on_a_design_that_hangs(copy, shell):
    folder = copy("no_engine")
    tamper(folder, "irq", "0")
    assert "FAIL: timeout" in shell(ICARUS, folder, fails=True)
