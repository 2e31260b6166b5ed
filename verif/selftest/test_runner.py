"""The driver catches what it claims to, shown on edited Verilog and edited benches of the queue."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gridloom.golden.model import Model, ModelError
from gridloom.spec.errors import InputError, ToolError
from gridloom.verif.lockstep import Job, run_job, unit_names
from gridloom.verif.lockstep.ports import describe
from gridloom.verif.lockstep.runner import generated_verilog
from gridloom.verif.lockstep.units import bench_for
from gridloom.verif.lockstep.values import differences
from gridloom.verif.lockstep.workplace import PROGRESS_FILE, Workplace

JOB = Job("fifo", "tiny")
READ = r"if \(read\) read_data <= words\[read_address\];"
ALWAYS = r"  always @\(posedge clk\) begin\n    if \(read\)"


@pytest.fixture
def edited(tmp_path):
    def run(pattern, replacement, simulator="icarus", **options):
        text = generated_verilog(bench_for(JOB), "gridloom_fifo").read_text()
        text, count = re.subn(pattern, replacement, text)
        assert count, "the generated Verilog has changed"
        (tmp_path / "edited.v").write_text(text)
        job = replace(JOB, verilog=tmp_path / "edited.v", simulator=simulator)
        return run_job(job, tmp_path, **options)

    return run


@pytest.mark.parametrize("bit", "xz")
def test_an_unknown_bit_in_a_valid_payload_differs(edited, bit):
    outcome = edited(READ, f"if (read) read_data <= {{words[read_address][2:1], 1'b{bit}}};")
    assert re.search(rf"port o_payload: the Verilog has 3'b[01][01]{bit}, the", outcome.failure)


def test_the_ram_is_strict_under_icarus(edited):
    outcome = edited(r"read && write && read_address == write_address", "read && write")
    assert "the Verilog has 3'bxxx" in outcome.failure


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_relying_on_the_power_up_state_differs(edited, simulator):
    unset = r"  reg [63:0] unset;\n  always @(posedge clk) unset <= ~unset;\n\g<0>"
    unset += " read_data <= words[read_address] ^ (unset[31:0] != unset[63:32]); if (0)"
    assert "port o_payload" in edited(ALWAYS, unset, simulator).failure


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_a_port_of_another_width_is_refused(edited, simulator):
    with pytest.raises(InputError, match=r"edited\.v: port level has 5 bits instead of 2"):
        edited(r"\[1:0\] level\b", "[4:0] level", simulator)


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_a_loop_that_takes_no_time_ends(edited, simulator):
    spin = r'\g<0> while (write) $display("spinning");'
    outcome = edited(READ, spin, simulator, patience=3)
    assert "no cycle ended for 3 s" in outcome.failure


def test_verilog_that_ends_the_simulation_fails(edited):
    outcome = edited(READ, r'\g<0> if (read) begin $display("enough"); $finish; end')
    assert "stopped before the bench had ended" in outcome.failure
    assert "enough" in outcome.failure


def test_a_failure_is_reported_even_if_its_waveform_cannot_be_kept(edited, tmp_path):
    (tmp_path / "fifo-tiny-1.fst").mkdir()
    outcome = edited(READ, "read_data <= 0;")
    assert "port o_payload" in outcome.failure and "no waveform in" in outcome.failure


def test_the_progress_of_a_second_simulation_starts_from_nothing(tmp_path):
    stops = SimpleNamespace(command=lambda *_: ["sh", "-c", f"sleep 0.2; echo 7 >{PROGRESS_FILE}"])
    folder = Workplace(tmp_path, JOB, stops, patience=10)
    for _ in range(2):
        shown = []
        folder.simulate(shown.append)
        assert (shown[0], shown[-1]) == (0, 7)


def test_an_output_that_the_model_lacks_is_an_error():
    pins, wires = describe(bench_for(JOB).make_design)
    outputs = [wire for wire in wires if wire.name == "level"]
    with pytest.raises(ModelError, match="Model has no output 'level'"):
        list(differences(outputs, Model(), "0" * pins[-1].bits.stop))


def test_a_missing_simulator_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("gridloom.sim.tools.find_icarus", lambda: None)
    with pytest.raises(ToolError, match="gridloom tools install"):
        run_job(JOB, tmp_path)


def test_every_bench_has_a_test(request):
    tests = "".join(p.read_text() for p in (request.config.rootpath / "verif").rglob("test_*.py"))
    assert [unit for unit in unit_names() if f'"{unit}"' not in tests] == []
