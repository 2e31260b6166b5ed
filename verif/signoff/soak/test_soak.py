"""A slice of the soak, and what makes it fail."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from gridloom.hw.bus.read_port import ReadPort
from gridloom.hw.scheduler.core import readers
from gridloom.hw.scheduler.tag_table import TagTable
from gridloom.sim.harness import simulate
from gridloom.spec.errors import CheckError
from gridloom.spec.schedulers import SCHEDULERS
from gridloom.verif.signoff.report import load_report
from gridloom.verif.signoff.soak import __main__, part
from gridloom.verif.signoff.soak.cases import check_run, draw_case
from gridloom.verif.signoff.soak.graphs import GRAPHS, random_graph
from gridloom.verif.signoff.soak.machines import machines
from gridloom.verif.signoff.soak.planting import plant
from gridloom.verif.sim.machines import SMALLEST


def soak(out, target, machine="least_seer", most_blocks=1200, jobs=1):
    return part.run(out, seed=1, jobs=jobs, target=target, machine=machine, most_blocks=most_blocks)


def wrong_runs(report):
    return [failure for failure in report.failures if "Replay" in failure]


def test_a_slice_passes_under_every_scheduler_and_overflows_the_buffers(tmp_path):
    report = soak(tmp_path, 10_000)
    assert report.data["total"]["blocks"] >= 10_000 and not wrong_runs(report)
    assert all(report.data["scheduler"][name]["blocks"] for name in SCHEDULERS)
    assert all(report.data["total"][name] for name in ("spills", "streamed_lists", "squashes"))
    assert "no device_launches under dats" in report.failures
    report.save(tmp_path)
    assert load_report(tmp_path) == report


def test_a_slice_with_launches_from_the_device(tmp_path):
    report = soak(tmp_path, 4000, "least_launcher")
    assert report.data["total"]["device_launches"] and not wrong_runs(report)


def test_it_goes_on_where_it_stopped(tmp_path, monkeypatch):
    whole, begun, drawn = soak(tmp_path / "a", 1500), soak(tmp_path / "b", 500), []
    monkeypatch.setattr(part, "draw_case", lambda *at, **o: drawn.append(at) or draw_case(*at, **o))
    assert soak(tmp_path / "b", 1500).data == whole.data
    assert drawn == [(1, n) for n in range(begun.data["cases"], whole.data["cases"])] != []


@pytest.mark.slow
def test_several_jobs_run_the_same_cases(tmp_path):
    assert soak(tmp_path / "a", 3000, jobs=2).data == soak(tmp_path / "b", 3000).data


@pytest.mark.slow
def test_a_case_is_replayed_from_its_numbers():
    done = CliRunner().invoke(__main__.main, ["1", "0"])
    assert done.exit_code == 0 and f"blocks={draw_case(1, 0).workload.blocks} " in done.output


@pytest.mark.parametrize("counter", ["dispatched", "retired", "memory_cycles"])
def test_a_counter_that_is_off_by_one_fails(counter):
    workload = random_graph(np.random.default_rng(0), "layered", 30)
    run = simulate(workload, SMALLEST, "dats")
    check_run(workload, SMALLEST, run)
    off = replace(run, counters={**run.counters, counter: run.counters[counter] + 1})
    with pytest.raises(CheckError, match="the counter"):
        check_run(workload, SMALLEST, off)


def test_every_family_of_graphs_has_edges_at_the_least_size():
    for seed in range(10):
        assert all(random_graph(np.random.default_rng(seed), name, 8).edges for name in GRAPHS)


def test_the_machines_differ_and_follow_the_seed():
    hardware = {str(one.hardware()) for seed in (1, 2) for one in machines(seed).values()}
    assert len(hardware) == 2 * 13 + 11


def dispatches_block_255_as_254(table, m):
    with m.If(table.placed.payload.block.x == 255):
        m.d.comb += table.dispatch.payload.x.eq(254)


def loses_a_count_that_is_read_back(port, m):
    counts = port.responses[readers(SMALLEST).index("counters")].payload
    m.d.comb += counts[8].eq(0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "fault", "symptom"),
    [
        (TagTable, dispatches_block_255_as_254, "block 254) ran 2 times"),
        (ReadPort, loses_a_count_that_is_read_back, "before its parent"),
    ],
)
def test_a_fault_in_the_rtl_fails_it(tmp_path, monkeypatch, unit, fault, symptom):
    plant(monkeypatch, unit, fault)
    report = soak(tmp_path, 100_000, "smallest", 15_000)
    assert any(symptom in failure for failure in wrong_runs(report))
    assert "runs failed" in report.summary
