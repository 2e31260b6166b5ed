"""Compiled programs give the interpreter's bytes on the RTL GPU, under every scheduler."""

import json
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import CheckError, InputWarning
from gridloom.verif.marks import quick_at
from gridloom.verif.sim.machines import USUAL_SCHEDULERS

EXAMPLES = Path(__file__).parents[3] / "examples/cuda"
FEATURES = Path(__file__).with_name("features.cu")
TINY = {
    entry["program"]: entry
    for entry in json.loads((EXAMPLES / "expected.json").read_text())["runs"]
    if entry["arguments"]
}
NAMES = sorted(path.name for path in EXAMPLES.glob("*.cu"))


def on_gpu(source, *arguments, config=None, **options):
    return run(source, config, sm="rtl", program=ProgramOptions(arguments), **options)


def assert_identical(result, printed):
    assert result.workload.stdout.decode() == printed
    assert list(result.runs) == list(USUAL_SCHEDULERS)
    for name, each in result.runs.items():
        assert result.memory[name].tolerated_words == 0 < result.memory[name].readbacks
        assert result.lower_bound_cycles <= each.cycles


@pytest.mark.parametrize("name", quick_at(NAMES, "stencil.cu", "streams.cu"))
def test_an_example(name):
    assert_identical(on_gpu(EXAMPLES / name, *TINY[name]["arguments"]), TINY[name]["stdout"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["network.cu", "streams.cu"])
def test_verilator_agrees_with_the_native_simulator_on_an_example(name):
    native, other = (
        on_gpu(EXAMPLES / name, *TINY[name]["arguments"], schedulers=["dats"], simulator=simulator)
        for simulator in ("native", "verilator")
    )
    assert native.runs["dats"].counters == other.runs["dats"].counters
    assert native.runs["dats"].log.tolist() == other.runs["dats"].log.tolist()


@pytest.mark.slow
def test_the_stencil_on_the_fpga_preset():
    tiny = TINY["stencil.cu"]
    result = on_gpu(EXAMPLES / "stencil.cu", *tiny["arguments"], config=PRESETS["fpga"])
    assert_identical(result, tiny["stdout"])


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("atomics", "512 255"),
        ("lock", sum(2 * thread + 1 for thread in range(0, 256, 32))),
        ("spin", 7),
        ("shared_lock", sum(range(0, 256, 8))),
        ("fence", sum(range(256))),
        ("managed", (2 * 9 + 2) * 3 + 3 * 9),
        ("symbols", 2044),
    ],
)
def test_a_feature(name, printed):
    result = on_gpu(FEATURES, name)
    assert_identical(result, f"{printed}\n")
    assert set(result.runs["dats"].log["sm"]) == {0, 1}


def test_float_atomics_need_the_tolerance_and_the_run_says_so():
    result = on_gpu(FEATURES, "float_atomics", schedulers=["dats"])
    assert result.workload.stdout == b"6.124\n"
    assert 0 < result.memory["dats"].largest_difference < 1e-5
    assert "needed the tolerance of 1e-04; the largest difference is" in result.findings()[-1]
    assert result.gpu_table()[1][1] == "within tolerance"


def test_a_result_that_depends_on_the_order_of_atomics_fails_with_a_hint():
    with pytest.raises(CheckError, match=r"offset 128 of allocation 1 .*depends on their order"):
        on_gpu(FEATURES, "order", schedulers=["dats"])


def test_a_dropped_printf_gets_one_warning():
    with pytest.warns(InputWarning, match="drops the printf of greet") as warnings:
        result = on_gpu(FEATURES, "printf", schedulers=["dats"])
    assert len(warnings) == 1 and result.workload.stdout == b"hello from block 0\n" * 2
