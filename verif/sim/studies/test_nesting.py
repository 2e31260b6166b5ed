"""The study `nesting`, and its programs."""

from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture
from gridloom.host.inputs import read_input
from gridloom.sim.studies.nesting import report
from gridloom.sim.sweep import Page, Results, read_study
from gridloom.spec.config import Config
from gridloom.spec.nesting import Spawn

FOLDER = Path(__file__).parents[3] / "examples/studies/nesting"
# The host's launches and blocks, and the spawns of each kind. The rows have 300, 150 and 100.
SHAPES = {
    "loop_nest many 3 300": (1, 9, {}),
    "loop_nest few 3 300": (1, 1, {}),
    "loop_nest host 3 300": (3, 6, {}),
    "loop_nest device 3 300": (1, 1, {Spawn.DETACHED: 3}),
    "reduction host 3": (3, 13, {}),
    "reduction tail 3": (1, 9, {Spawn.TAIL: 2}),
    "reduction wait 3": (1, 1, {Spawn.ORDERED: 4, Spawn.WAIT: 4}),
}


@pytest.mark.slow
@pytest.mark.parametrize("command", SHAPES)
def test_each_way_is_right_and_launches_what_it_says(command):
    program, *arguments = command.split()
    workload = read_input(FOLDER / f"{program}.cu", Config(), program=ProgramOptions(arguments))
    kinds = workload.nested.spawns["kind"].tolist() if workload.nested else []
    spawns = {kind: kinds.count(kind) for kind in kinds}
    assert (len(workload.launches), workload.blocks, spawns) == SHAPES[command]
    assert workload.stdout.endswith(b"PASSED\n")


@pytest.mark.slow
def test_the_reduction_notices_a_wait_that_does_nothing(tmp_path):
    (tmp_path / "gridloom").mkdir()
    (tmp_path / "gridloom/wait.cuh").write_text(
        "namespace gridloom { inline __device__ void wait_for_children() {} }"
    )
    options = ProgramOptions(["wait", "2"], flags=[f"-I{tmp_path}", "-rdc=true"], any_status=True)
    assert b"FAILED" in capture(FOLDER / "reduction.cu", options).stdout


def test_the_page_sets_each_point_beside_the_h100s_and_the_rtls():
    cycles = {"rtl": 19_800, "timed": 17_820}
    rows = [
        {
            **point.labels,
            "cycles": cycles[point.labels["sm"]] * (1 + (point.labels["way"] != "host")),
        }
        for point in read_study("nesting").points
    ]
    report(Results(rows), page := Page())
    assert page.findings == [
        "Loop nest, longest row 131,072: fastest with a host launch per row (9.0 µs), and on an "
        "H100 with a device launch per row (122.9 µs).",
        "Reduction, fan 64: fastest with three host launches (9.0 µs), and on an H100 with three "
        "host launches (12.2 µs).",
        "Timed SMs are within 10.0% of the RTL GPU's cycles on average, and 10.0% at worst.",
    ]
    cells = [c for kind, part in page.parts if kind == "table" for r in part["rows"] for c in r]
    assert "0.74" in cells and "\N{EN DASH}" not in cells
    assert set(page.plots) == {"loop_nest", "reduction", "rtl"}
