"""The Verilog is plain, lints cleanly, and means what the Amaranth meant."""

import re
import shutil
from random import Random

import pytest
from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from gridloom.rtl_gen.verilog import to_verilog
from gridloom.spec.config import ENGINES
from gridloom.spec.errors import ToolError
from gridloom.verif.marks import slow_at

KITS = ["default", "h100", "tiny", "dats", "maestro", "least", "no_engine"]
LINT = "verilator --lint-only -Wall gridloom_scheduler.vlt gridloom_scheduler.v"


@pytest.mark.parametrize("name", slow_at([*KITS, "seer_pair"], "h100"))
def test_the_verilog_is_plain(kits, name):
    text = (kits(name) / "gridloom_scheduler.v").read_text()
    design = re.sub(r"//.*", "", text.partition("`ifndef GRIDLOOM_EXTERNAL_RAM")[0])
    assert not re.search(r"\binitial\b|\\|'[bh][0-9a-f]*[xz]|\breg [^;,\n]*[=\[][^ ]*;", design)
    assert not re.search(r"\$(?!signed|unsigned)|\belapsed\b", design)
    bodies = dict(re.findall(r"^module (\w+)\(\n.*?^\);\n(.*?)^endmodule", design, re.M | re.S))
    assert all(bodies.values())
    assert "gridloom_scheduler_core_placer" in bodies
    for engine in ENGINES:
        assert (f"gridloom_scheduler_core_{engine}" in bodies) == (
            engine in kits(name).config.engines
        )
    assert re.findall(r"put wire (\w+)", design)[:2] == ["clk", "rst"]


@pytest.mark.parametrize("name", slow_at(KITS, "h100"))
def test_the_design_and_the_adapter_pass_lint(kits, shell, name):
    for line in (LINT, "verilator --lint-only -Wall gridloom_sm_adapter.v"):
        assert "%Warning" not in shell(line, kits(name).folder)


@pytest.mark.parametrize("name", ["no_engine", "maestro"])
def test_every_waiver_has_a_reason_and_is_needed(kits, shell, tmp_path, name):
    shutil.copy(kits(name) / "gridloom_scheduler.v", tmp_path)
    waivers = (kits(name) / "gridloom_scheduler.vlt").read_text()
    assert "\n\nlint_off" not in waivers
    for waiver in re.findall(r"lint_off.*", waivers):
        (tmp_path / "gridloom_scheduler.vlt").write_text(waivers.replace(waiver, ""))
        assert f"%Warning-{waiver.split()[2]}" in shell(LINT, tmp_path, fails=True)


class Operators(wiring.Component):
    """Each kind of cell, with operands of unequal widths and signs, and troublesome names."""

    a: In(5)
    b: In(3)
    s: In(signed(4))
    result: Out(256)

    def __init__(self, *, divide=False):
        self.divide = divide
        super().__init__()

    def elaborate(self, platform):
        m, a, b, s = Module(), self.a, self.b, self.s
        keyword, twin, other = Signal(6, name="end"), Signal(4, name="t"), Signal(4, name="t")
        chosen = Signal(5)
        with m.If(~a[0]):
            m.d.sync += [keyword.eq(keyword + s), twin[:2].eq(b)]
        with m.If(b == 2):
            m.d.sync += twin[2:].eq(Mux(a[1], 0, a))
        m.d.sync += other.eq(~twin)
        with m.Switch(b):
            for case, value in enumerate([a, s, keyword, 7]):
                with m.Case(case):
                    m.d.comb += chosen.eq(value)
        values = [a + s, b - a, -s, -b, a * b, s * b, ~s & a, a | s, a ^ ~b, (a + b)[1:3], chosen]
        values += [a < s, s <= -2, a > b, s >= b, a == s, a != 3, a.all(), a.any(), a.xor(), a == 0]
        values += [a << b, s << b, a >> b, s >> b, (s >> b) + a, (a >> b)[:2], a.bit_select(b, 3)]
        values += [s.bit_select(b, 6), Mux(b, s, a), keyword, twin, other, (~a).any()]
        values += [a > 31, a <= 31, a >= 0, b < 0, b > 6, Cat(b, 1) > 7, b < 9]
        m.d.comb += self.result.eq(a // b if self.divide else Cat(values))
        return m


def test_each_operator_computes_what_amaranth_does(shell, tmp_path):
    rng, design, steps = Random(1), Operators(), []

    async def bench(context):
        for _ in range(400):
            a, b, s = rng.randrange(32), rng.randrange(8), rng.randrange(-8, 8)
            for port, value in ((design.a, a), (design.b, b), (design.s, s)):
                context.set(port, value)
            expected = f"256'h{context.get(design.result):x}"
            steps.append(f"a = {a}; b = {b}; s = {s}; #1 if (result !== {expected}) $fatal; tick;")
            await context.tick()

    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    (tmp_path / "unit.v").write_text(to_verilog(Operators(), "unit"))
    (tmp_path / "bench.v").write_text(f"""
        module bench;
          reg clk = 0, rst = 1; reg [4:0] a; reg [2:0] b; reg [3:0] s; wire [255:0] result;
          unit u(clk, rst, a, b, s, result);
          task tick; begin #1 clk = 1; #1 clk = 0; end endtask
          initial begin tick; rst = 0; {" ".join(steps)} $display("PASS"); end
        endmodule""")
    assert "PASS" in shell("iverilog bench.v unit.v && vvp -n a.out", tmp_path)
    shell("verilator --lint-only --top-module unit unit.v", tmp_path)


def test_an_operator_that_has_no_verilog_is_named():
    with pytest.raises(ToolError, match=r"\$div"):
        to_verilog(Operators(divide=True), "unit")


class Inverter(wiring.Component):
    a: In(3)
    result: Out(3)

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.result.eq(~self.a)
        return m


def test_a_design_without_state_has_a_clock_and_a_reset_that_do_nothing(shell, tmp_path):
    (tmp_path / "unit.v").write_text(to_verilog(Inverter(), "unit"))
    (tmp_path / "bench.v").write_text("""
        module bench;
          wire [2:0] result;
          unit u(.clk(1'bx), .rst(1'bx), .a(3'd6), .result(result));
          initial #1 if (result === 3'd1) $display("PASS");
        endmodule""")
    assert "PASS" in shell("iverilog bench.v unit.v && vvp -n a.out", tmp_path)
