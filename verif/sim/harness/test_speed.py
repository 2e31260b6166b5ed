"""How many cycles the RTL takes. Cycle counts do not depend on the machine that simulates them."""

import csv
import warnings
from pathlib import Path

import pytest

from gridloom.host.graphs import read_graph, wavefront
from gridloom.sim.ideal import ideal_cycles
from gridloom.spec.config import PRESETS, Config
from gridloom.verif.sim import graphs
from gridloom.verif.sim.figures import FIGURES, MACHINE, row
from gridloom.verif.sim.machines import checked

ROOT = Path(__file__).resolve().parents[3]
SHARED = ROOT.parent / "shared" / "graphs"


def assert_near_ideal(workload):
    allowed = 1.03 * ideal_cycles(workload, MACHINE) + 1000 + workload.edges / 8
    assert checked(workload, MACHINE).cycles <= allowed, workload.name


def test_our_own_graphs_run_near_the_ideal():
    assert_near_ideal(wavefront(256, 256))
    assert_near_ideal(read_graph(ROOT / "examples/cholesky.csv"))


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/graphs is absent")
def test_public_graphs_run_near_the_ideal_and_finish_with_the_papers_buffers():
    with (SHARED / "expected.csv").open() as file, warnings.catch_warnings(action="ignore"):
        workloads = [read_graph(SHARED / line["file"]) for line in csv.DictReader(file)]
    assert workloads
    for workload in workloads:
        assert_near_ideal(workload)
        for preset in ("default", "wireframe"):
            checked(workload, PRESETS[preset], "barrier")
            checked(workload, PRESETS[preset], "dats")


@pytest.mark.parametrize("cycles", [1, 1000])
def test_wide_and_dense_graphs_cost_at_most_four_cycles_an_edge(cycles):
    for workload in (graphs.fork_join(100_000, cycles), graphs.all_to_all(300, cycles)):
        beyond = checked(workload, Config()).cycles - ideal_cycles(workload, Config())
        assert beyond <= 4 * workload.edges


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_is_exactly_the_one_in_the_manual(name):
    assert row(name, FIGURES[name]()) in (ROOT / "docs/performance.md").read_text(encoding="utf-8")


def test_the_headline_targets():
    targets = {"Cycles per block": 1.1, "Cycles per edge, 512": 1.25, "Cycles from a parent": 10}
    for start, most in targets.items():
        assert max(measure() for name, measure in FIGURES.items() if name.startswith(start)) <= most


@pytest.mark.slow
@pytest.mark.parametrize("config", [PRESETS["h100"], Config(sms=1, blocks_per_sm=1)])
def test_the_largest_and_the_smallest_machine_fill_up(config):
    workload = graphs.fork_join(5000, 9000)
    for scheduler in ("barrier", "dats"):
        log = checked(workload, config, scheduler).log[1:-1]
        assert (log["start"] < log["end"][0]).sum() == config.slots
