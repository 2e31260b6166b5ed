"""The CUDA examples print what an H100 did, are analysed exactly, and pass every scheduler."""

import json
from functools import cache
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture
from gridloom.host.dependencies import (
    PATTERNS,
    Profile,
    find_dependencies,
    foresee,
    program_workload,
)
from gridloom.sim.runs import run
from gridloom.spec.config import Config
from gridloom.spec.errors import CheckError
from gridloom.verif.cuda.accuracy import accuracy
from gridloom.verif.sim.machines import LEAST, checked

FOLDER = Path(__file__).parents[2] / "examples/cuda"
RUNS = json.loads((FOLDER / "expected.json").read_text())["runs"]
PROGRAMS = sorted(path.name for path in FOLDER.glob("*.cu"))
DATA_DEPENDENT = {"bfs.cu"}


@cache
def profiled(program, arguments=()):
    profile, options = Profile(), ProgramOptions(arguments)
    return capture(FOLDER / program, options, config=Config(), observer=profile), profile


@pytest.mark.parametrize("program", PROGRAMS)
def test_an_example(program):
    expected = [entry for entry in RUNS if entry["program"] == program]
    assert len(expected) == 2
    for entry in expected:
        captured, profile = profiled(program, tuple(entry["arguments"]))
        assert captured.stdout.decode() == entry["stdout"]

        foresight = foresee(captured)
        found = accuracy(foresight.graph, profile.graph())
        assert found.exact_edges > 0 and found.missed == 0
        assert any(kernel.fallbacks for kernel in foresight.kernels) == (program in DATA_DEPENDENT)
        assert found.false == 0 or program in DATA_DEPENDENT

        result = run(program_workload(captured, Config(), profile))
        assert result.lower_bound_cycles <= result.runs["dats"].cycles
        for name in ("prelaunch", "maestro", "dats"):
            assert result.runs[name].cycles < result.runs["barrier"].cycles


@pytest.mark.parametrize("program", PROGRAMS)
def test_an_example_passes_with_either_priority_and_the_smallest_buffers(program):
    captured, profile = profiled(program, ())
    workload = program_workload(captured, Config(), profile)
    checked(workload, Config(priority="consumer"), "maestro")
    for priority, overflow in (("producer", "stall"), ("consumer", "void")):
        checked(workload, LEAST.updated({"priority": priority, "overflow": overflow}), "maestro")
    for scheduler in ("barrier", "prelaunch"):
        checked(workload, LEAST, scheduler)


def test_the_checker_catches_the_published_analysis_on_the_stencil():
    captured = capture(FOLDER / "stencil.cu", ProgramOptions(flags=("-DCOPY_BACK",)))
    assert captured.stdout.decode() == RUNS[0]["stdout"]
    safe = Config(priority="consumer", launch_cycles=0)
    run(captured, safe, schedulers=["maestro"])
    unsafe = safe.updated({"hazards": "adjacent_raw"})
    with pytest.raises(CheckError, match=r"'copy_back' .* its real accesses need it to wait"):
        run(captured, unsafe, schedulers=["maestro"])
    # Where the buffers swap roles, the blocks that a tile overwrites are those that it reads from.
    result = run(profiled("stencil.cu", ())[0], unsafe, schedulers=["maestro"])
    assert "unsafe" in result.findings()[-1]


def test_the_examples_show_the_patterns_that_their_readme_lists_and_so_all_seven():
    rows = [line.split("|") for line in (FOLDER / "README.md").read_text().splitlines()]
    listed = {row[1].strip(" `"): row[-2] for row in rows if len(row) == 7}
    seen = set()
    for program in PROGRAMS:
        patterns = set(find_dependencies(profiled(program, ())[0]).patterns)
        assert patterns == {name for name in PATTERNS if name in listed[program]}, program
        seen |= patterns
    assert seen == set(PATTERNS)
