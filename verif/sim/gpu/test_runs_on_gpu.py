"""Whole runs on the RTL GPU: what they check, and what they report."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gridloom.host.graphs import wavefront
from gridloom.sim.harness import _machine, simulate_gpu
from gridloom.sim.harness._design import design_files
from gridloom.sim.memory_check import check_memory
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import CheckError, InputError, InputWarning
from gridloom.spec.gpu import GPU_COUNTERS, WARP_STATES
from gridloom.spec.isa import Instruction, Opcode
from gridloom.verif.sim.machines import USUAL_SCHEDULERS

COUNT = np.arange(96, dtype=np.int32)


@pytest.fixture
def pipeline(device, loaded):
    """Launches, with every kind of transfer between them, and the last copy's bytes."""
    a, b, c = device.array(COUNT), device.zeros(96, np.int32), device.zeros(96, np.int32)
    device.launch("step", 3, 32, b, a, 3)
    device.copy(c, b)
    device.memset(c[:10], 1)
    device.launch("step", 3, 32, a, c, 0)
    device.write(b, device.read(a)[::-1])
    device.launch("step", 3, 32, c, b, 0)
    last = device.read(c)
    device.free(b)
    return loaded(), last


def assert_same(one, other):
    assert (one.cycles, one.counters) == (other.cycles, other.counters)
    assert np.array_equal(one.log, other.log) and np.array_equal(one.transfers, other.transfers)


def test_a_run_and_its_outputs(pipeline, tmp_path):
    program, last = pipeline
    result = run(program, sm="rtl", out=tmp_path)
    assert last[0] == 95 + 4 + 1 + 1 and last[-1] == 0x01010101 + 2
    summary = json.loads((tmp_path / "result.json").read_text())
    assert summary["sm"] == "rtl" and list(summary["runs"]) == list(USUAL_SCHEDULERS)
    for name, figures in summary["runs"].items():
        assert (tmp_path / name / "readback/1.bin").read_bytes() == last.tobytes()
        counters = figures["counters"]
        assert counters["instructions"] * 4 / 2 <= figures["lower_bound_cycles"]
        assert figures["lower_bound_cycles"] <= min(figures["ideal_cycles"], figures["cycles"])
        assert sum(counters[state] for state in WARP_STATES) == 32 * counters["busy_cycles"]
        assert figures["memory"]["readbacks"] == 2 and figures["memory"]["tolerated_words"] == 0
        for counter in GPU_COUNTERS:
            samples = result.runs[name].samples[counter]
            assert len(samples) >= figures["cycles"] // 128 - 1
            assert 0 <= counters[counter] - samples[-1, 1] <= 32 * 256
    assert "identical to the interpreter's" in result.findings()[-1]
    page = (tmp_path / "report.html").read_text()
    assert page.count("<polygon") == len(USUAL_SCHEDULERS) * len(WARP_STATES)

    run(wavefront(2, 2), schedulers=["dats"], out=tmp_path)
    assert not list(tmp_path.glob("*/readback")) and not (tmp_path / "maestro").exists()


@pytest.mark.parametrize("scheduler", USUAL_SCHEDULERS)
def test_neither_skipping_nor_sampling_changes_anything(pipeline, scheduler, monkeypatch):
    program = pipeline[0]
    usual = simulate_gpu(program, scheduler)
    assert_same(usual, simulate_gpu(program, scheduler, idle_skip=False))
    monkeypatch.setattr(_machine.Machine, "watch", lambda *_: None)
    monkeypatch.setattr(_machine.Machine, "samples", lambda _: None)
    assert_same(usual, simulate_gpu(program, scheduler))


def test_a_long_run_keeps_evenly_spaced_samples(device, loaded):
    a = device.array(COUNT)
    device.launch("step", 1, 32, a, a, 0)
    result = simulate_gpu(loaded(launch_cycles=150_000), "barrier")
    cycles, idle = result.samples["no_work"].T
    assert set(np.diff(cycles)) == {512} and cycles[-1] > result.cycles - 600
    assert set(np.diff(idle[:250])) == {512 * 32}


def test_the_warp_scheduler_is_a_setting(device, loaded):
    a = device.array(np.arange(256, dtype=np.int32))
    device.launch("step", 1, 256, a, a, 5)
    greedy, fair = (
        run(loaded(warp_scheduler=name), sm="rtl", schedulers=["dats"]).runs["dats"].counters
        for name in ("greedy_oldest", "round_robin")
    )
    assert greedy["instructions"] == fair["instructions"] and greedy["barrier"] != fair["barrier"]


@pytest.mark.slow
@pytest.mark.parametrize("simulator", ["verilator", "cxxrtl"])
def test_another_simulator_agrees_with_the_native_one(pipeline, simulator):
    program = pipeline[0]
    result = simulate_gpu(program, "maestro", simulator=simulator)
    assert_same(result, simulate_gpu(program, "maestro", simulator="native"))
    assert check_memory(program, result).tolerated_words == 0


@pytest.mark.slow
def test_waves_show_each_dispatch(device, loaded, tmp_path):
    a = device.array(COUNT)
    for _ in range(3):
        device.launch("step", 1, 32, a, a, 0)
    run(loaded(memory_latency=5), sm="rtl", schedulers=["dats"], waves=True, out=tmp_path)
    head, _, changes = (tmp_path / "dats/waves.vcd").read_text().partition("$enddefinitions")
    code = re.search(r"\$var \w+ +1 (\S+) trace_valid ", head)[1]
    assert changes.partition("\n#100\n")[2].split("\n").count(f"1{code}") == 3


def without_edge(workload, edge):
    start = workload.child_start
    return replace(
        workload, children=np.delete(workload.children, edge), child_start=start - (start > edge)
    )


@pytest.mark.parametrize("scheduler", ["maestro", "dats"])
def test_with_one_needed_edge_removed_the_bytes_are_wrong(device, loaded, scheduler, tmp_path):
    a, b, c = (device.array(COUNT[:64], name=name) for name in "abc")
    device.launch("step", 2, 32, b, a, 100)
    device.launch("step", 2, 32, c, b, 0)
    right = device.read(c)
    program = loaded()
    assert program.workload.children.tolist() == [2, 3]
    run(program, sm="rtl", schedulers=[scheduler])

    wrong = rf"{scheduler}: wrong memory: in readback 0, offset 128 of c is 0x00000021 \(33\) on "
    wrong += r"the RTL GPU and 0x00000086 \(134\) in the interpreter; 64 words differ in all"
    careless = without_edge(program.workload, 1)
    with pytest.raises(CheckError, match=rf"real accesses need it to wait.*\n{wrong}$"):
        run(replace(program, workload=careless), sm="rtl", schedulers=[scheduler])

    # Now the schedule's checker does not know the edge either.
    careless = replace(careless, exact=without_edge(careless.exact, 1))
    with pytest.raises(CheckError, match=rf"^{wrong}\. .*look for a race"):
        run(replace(program, workload=careless), sm="rtl", schedulers=[scheduler], out=tmp_path)
    got = np.fromfile(tmp_path / scheduler / "readback/0.bin", np.int32)
    assert (got == right).tolist() == [True] * 32 + [False] * 32
    assert json.loads((tmp_path / "result.json").read_text())["runs"][scheduler]["memory"] is None
    assert "WRONG" in (tmp_path / "report.html").read_text()


def test_a_dependent_block_never_reads_a_stale_line(device, loaded):
    # Each SM still holds the row from its own last turn when the other has changed it.
    a = device.zeros(32, np.int32)
    for _ in range(6):
        device.launch("step", 1, 32, a, a, 0)
    for result in run(loaded(), sm="rtl").runs.values():
        assert result.log["sm"].tolist() == [0, 1] * 3
        assert result.contents.allocations[a.address].view(np.int32).tolist() == [6] * 32


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"opcode": 0x7F}, "an illegal instruction"),
        ({"value": 5 << 4}, "a barrier that can never complete"),
    ],
)
def test_a_fault_names_its_block(device, loaded, line_of, change, cause):
    a = device.array(COUNT)
    device.launch("power", 1, 32, a, a)
    device.launch("step", 1, 64, a, a, 0)
    program = loaded()
    code = program.layout.code
    at = next(
        n for n, word in enumerate(code) if Instruction.decode(int(word)).opcode == Opcode.BAR
    )
    code[at] = replace(Instruction.decode(int(code[at])), **change).encode()
    place = rf"kernel step, launch 1, block \(0,0,0\), on SM 1, at PTX line {line_of('bar.sync')}$"
    with pytest.raises(CheckError, match=f"^dats: the GPU stopped at {cause} in {place}"):
        run(program, sm="rtl", schedulers=["dats"])


def test_a_read_far_out_of_bounds_is_a_wild_address(device, loaded, line_of):
    a = device.array(COUNT)
    device.launch("step", 1, 32, a, a, 0)
    with pytest.warns(InputWarning, match="out-of-bounds read"):
        device.launch("step", 1, 32, a, np.uint64(a.address - 4096), 0)
        near = loaded()
        device.launch("step", 1, 32, a, np.uint64(0), 0)
        far = loaded()
    assert run(near, sm="rtl", schedulers=["dats"]).memory["dats"].tolerated_words == 0
    place = rf"launch 2, block \(0,0,0\), on SM 0, at PTX line {line_of('ld.global.u32')}$"
    with pytest.raises(CheckError, match=f"a wild address in kernel step, {place}"):
        run(far, sm="rtl", schedulers=["dats"])


def test_a_block_that_never_ends_is_named(device, loaded, monkeypatch):
    a = device.array(COUNT)
    device.launch("step", 1, 32, a, a, 1000)
    program = loaded()
    values = program.register_values()
    assert 2**20 < values["stall_limit"] < 2**23
    monkeypatch.setattr(type(program), "register_values", lambda _: values | {"stall_limit": 3000})
    with pytest.raises(CheckError, match=r"stall .* Block 0 of launch 0 \(step\) has run on SM 0"):
        simulate_gpu(program, "barrier")


def test_bad_arguments(device, loaded):
    a = device.array(COUNT)
    device.launch("step", 1, 32, a, a, 0)
    with pytest.raises(InputError, match="a Workload has no code"):
        run(wavefront(2, 2), sm="rtl")
    with pytest.raises(InputError, match="sm 'real' is not one of timed, rtl"):
        run(wavefront(2, 2), sm="real")
    with pytest.raises(InputError, match="loaded for another configuration"):
        run(loaded(), PRESETS["fpga"], sm="rtl")


@pytest.mark.parametrize("top", ["scheduler", "gpu"])
def test_a_simulator_is_keyed_by_all_that_shapes_it_and_little_else(top):
    script = f"""
import sys, gridloom.hw.{top}.top
print(*(m.__file__ for n, m in sys.modules.items() if n.startswith("gridloom.")), sep="\\n")"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    keyed = {str(path) for path in design_files(top)}
    assert {path for path in imported if not path.endswith("__init__.py")} <= keyed
    assert not [path for path in keyed if path.endswith("spec/assembly.py")]
    assert any(re.search("/hw/(sm|gpu)/", path) for path in keyed) == (top == "gpu")
