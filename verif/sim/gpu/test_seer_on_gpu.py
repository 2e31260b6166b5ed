"""Programs whose blocks start early give the interpreter's bytes on the RTL GPU."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions
from gridloom.host.gpu_driver import GpuProgram
from gridloom.host.inputs import read_gpu_program
from gridloom.sim.harness import simulate_gpu
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import CheckError

pytestmark = pytest.mark.slow

PROGRAMS = Path(__file__).parents[3] / "examples/studies/seer"
CONFIG = PRESETS["small"].updated({"engines": "dats,maestro,seer", "throttle": "off"})


@cache
def loaded(name):
    arguments = ProgramOptions(["random", "64", "4", "1280", "1"])
    return read_gpu_program(PROGRAMS / f"{name}.cu", CONFIG, program=arguments)


def program_of(name, predictor="always_safe"):
    return replace(loaded(name), config=CONFIG.updated({"predictor": predictor}))


@pytest.mark.parametrize("predictor", ["always_safe", "random", "trained"])
@pytest.mark.parametrize("name", ["bfs", "spmv", "scatter_gather"])
def test_memory_is_identical_whatever_is_predicted(name, predictor):
    program = program_of(name, predictor)
    both = run(program, sm="rtl", schedulers=["maestro", "seer"])
    assert not both.memory["seer"].tolerated_words
    if predictor == "always_safe":
        assert both.runs["seer"].counters["squashes"]
        alone = run(program, sm="rtl", schedulers=["seer"])
        assert 0 < alone.lower_bound_cycles <= both.lower_bound_cycles


def test_idle_skipping_changes_nothing():
    runs = [simulate_gpu(program_of("bfs"), "seer", idle_skip=skip) for skip in (True, False)]
    for part in ("attempts", "predictions"):
        one, other = (getattr(run.speculation, part).tolist() for run in runs)
        assert one == other != []
    assert runs[0].log.tolist() == runs[1].log.tolist() and runs[0].counters == runs[1].counters


def test_a_stall_names_a_block_that_runs(monkeypatch):
    program = program_of("spmv")
    values = program.register_values() | {"stall_limit": 2500}
    monkeypatch.setattr(GpuProgram, "register_values", lambda _: values)
    with pytest.raises(CheckError, match=r"stall .* Block 0 of launch 0 \(multiply\) has run"):
        simulate_gpu(program, "seer")
