"""The study's programs against an H100, and its figures against slower ways to get them."""

from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture
from gridloom.host.graphs import wavefront
from gridloom.sim.runs import run
from gridloom.sim.studies.wireframe import measure, report
from gridloom.sim.sweep import Page, Results, Trial
from gridloom.spec.config import Config
from gridloom.spec.errors import InputError
from gridloom.verif.marks import quick_at

PROGRAMS = Path(__file__).parents[3] / "examples/studies/wireframe"
NAMES = ["dtw", "heat", "integral_histogram", "integral_image", "sor", "smith_waterman"]
ON_H100 = Path(__file__).with_name("wireframe_h100.txt")


def captured(name, *arguments):
    return capture(PROGRAMS / f"{name}.cu", ProgramOptions(arguments, ["-rdc=true"]))


@pytest.mark.parametrize("name", quick_at(NAMES, "heat"))
def test_each_mode_of_a_program_prints_what_it_does_on_an_h100(name):
    for mode in ("links", "barriers", "device"):
        printed = captured(name, mode, "4", "64").stdout.decode()
        assert printed.endswith(" PASSED\n") and f"{mode} {printed}" in ON_H100.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_rtl_gpu_fills_the_same_table(name):
    # `run` compares every byte.
    assert run(captured(name, "links", "4", "64"), sm="rtl", schedulers=["dats"]).memory["dats"]


@pytest.mark.parametrize("arguments", [("waves",), ("links", "5", "64"), ("links", "1", "64")])
def test_a_program_refuses_what_it_cannot_tile(arguments):
    with pytest.raises(InputError, match="exited with status 2"):
        captured("heat", *arguments)


@pytest.mark.parametrize("bound", [0, 3])
def test_the_level_range_and_the_buffers_use_are_those_at_the_worst_start(bound):
    graph = wavefront(12, 12, cycles=(10, 3000))
    result = run(graph, Config(level_bound=bound), schedulers=["dats"])
    log = result.runs["dats"].log
    rows = sorted(log[["launch", "block", "start", "end"]].tolist())
    spans = [
        (next(n for n, other in enumerate(rows) if other[3] > row[2]), node)
        for node, row in enumerate(rows)
    ]
    found = measure(Trial(labels={}, run=result.runs["dats"], comparison=result))
    assert found == {
        "level_range": max(rows[node][0] - rows[tail][0] for tail, node in spans),
        "nodes_used": max(node + 1 - tail for tail, node in spans),
        "edges_used": max(graph.child_start[n + 1] - graph.child_start[t] for t, n in spans),
    }
    assert found["level_range"] == 2 if bound else found["level_range"] > 2


def test_the_split_of_a_gain_and_the_estimate_at_the_papers_ratio_agree_with_runs():
    graph = wavefront(64, 64, cycles=(9000, 11000))

    def cycles(scheduler, cost):
        return run(graph, Config(launch_cycles=cost), schedulers=[scheduler]).runs[scheduler].cycles

    def row(method, scheduler, cost):
        labels = {"section": "programs", "workload": "graph", "side": 64, "method": method}
        measured = {"cycles": cycles(scheduler, cost), "ideal_cycles": 1, "launch_cycles": cost}
        return labels | measured | {"device_launch_cycles": 0}

    rows = [row("host", "barrier", 21000), row("free", "barrier", 0), row("level", "dats", 21000)]
    host, free, level = (one["cycles"] for one in rows)
    page = Page()
    report(Results(rows), page)
    at_ratio = round(free / 5 / graph.levels)
    gain = cycles("barrier", at_ratio) / cycles("dats", at_ratio) - 1
    assert f"gains {host / level - 1:.0%} over" in page.findings[0]
    assert f"about {gain:.0%}." in page.findings[0]
    assert f"gains {free / cycles('dats', 0) - 1:.1%}." in page.findings[1]
