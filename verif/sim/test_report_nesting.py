"""The files of a run whose blocks launch grids."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from gridloom.sim.report import output_names, timeline, write_outputs
from gridloom.sim.report.nesting import nesting_table, waits_of
from gridloom.sim.runs import run
from gridloom.spec.nesting import Spawn
from gridloom.verif.sim.browser import canvases_drawn, needs_chromium
from gridloom.verif.sim.machines import NESTING, USUAL_SCHEDULERS
from gridloom.verif.sim.nests import Grid, launched

ASKS = [
    (5, Spawn.DETACHED, Grid([300, 400], name="pair")),
    (6, Spawn.WAIT, None),
    (9, Spawn.TAIL, Grid([50], name="tail")),
    (9, Spawn.WAIT, None),
]
WORKLOAD = launched(Grid([20, 9], {1: ASKS}, name="root"), Grid([7], name="next"))


@pytest.fixture(scope="module")
def comparison():
    return run(WORKLOAD, NESTING.updated({"device_launch_cycles": 1000}))


def rows_of(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_the_tables_count_and_name_the_devices_blocks(comparison, tmp_path):
    write_outputs(comparison, tmp_path)
    names = output_names(WORKLOAD, NESTING, USUAL_SCHEDULERS, False)
    assert set(tmp_path.rglob("*.*")) == {tmp_path / name for name in names}
    blocks = [" ".join(row[:3]) for row in rows_of(tmp_path / "dats/blocks.csv")[1:]]
    assert blocks == ["0 0 root", "0 1 root", "1 0 next", "2 0 pair", "2 1 pair", "3 0 tail"]
    header, *spawns = rows_of(tmp_path / "dats/spawns.csv")
    assert header == ["launch", "block", "kind", "child", "asked", "taken", "resumed"]
    kinds = ["0,1,detached,2", "0,1,wait,", "0,1,tail,3", "0,1,wait,"]
    assert [",".join(row[:4]) for row in spawns] == kinds
    assert [tuple(map(int, row[4:])) for row in spawns] == comparison.runs["dats"].spawns.tolist()
    summary = json.loads((tmp_path / "result.json").read_text())
    shape = {"blocks": 6, "launches": 4, "device_blocks": 3, "device_launches": 2, "depth": 1}
    assert shape.items() <= summary["workload"].items()
    assert summary["runs"]["dats"]["counters"]["device_peak"] == 1
    assert nesting_table(comparison)[1][:7] == ["barrier", "0", "1", "1", "2", "1", "1"]
    assert "<h2>Launches from the device" in (tmp_path / "report.html").read_text()


def test_the_trace_has_each_wait_and_an_arrow_for_each_launch(comparison, tmp_path):
    write_outputs(comparison, tmp_path)
    events = json.loads((tmp_path / "dats/trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    times = comparison.runs["dats"].spawns
    waits = [(e["ts"], e["ts"] + e["dur"]) for e in slices if e["name"] == "waiting"]
    assert waits == times[["asked", "resumed"]][1::2].tolist()

    def around(flow):
        return next(
            (e["args"]["launch"], e["args"]["block"])
            for e in slices
            if e["tid"] == flow["tid"] and e["ts"] <= flow["ts"] < e["ts"] + e["dur"]
        )

    arrows = [(e["id"], e["ph"], *around(e)) for e in events if e["ph"] in "sf"]
    assert arrows == [(2, "s", 0, 1), (2, "f", 2, 0), (3, "s", 0, 1), (3, "f", 3, 0)]


@pytest.mark.parametrize("most_drawn", [0, 100])
def test_the_waiting_curve_adds_up_to_the_waits(comparison, monkeypatch, most_drawn):
    monkeypatch.setattr(timeline, "MAX_DRAWN_BLOCKS", most_drawn)
    one = comparison.runs["barrier"]
    drawn, waits = timeline.timeline_of(WORKLOAD, NESTING, one), one.spawns[1::2]
    assert drawn.waiting.sum() * drawn.bin_cycles == pytest.approx(
        (waits["resumed"] - waits["asked"]).sum()
    )


def test_waits_of_one_block_that_overlap_count_once(comparison):
    one = comparison.runs["barrier"]
    times = one.spawns.copy()
    times["asked"][3] = times["asked"][1] + 1
    waits = waits_of(WORKLOAD, replace(one, spawns=times), one.log)
    assert (waits["end"] - waits["start"]).sum() == times["resumed"][3] - times["asked"][1]


def test_a_run_that_launched_other_grids_is_written_with_its_own(comparison, tmp_path):
    own = replace(WORKLOAD.nested, names=["other", "tail"])
    write_outputs(
        replace(comparison, runs={"dats": replace(comparison.runs["dats"], nested=own)}), tmp_path
    )
    assert rows_of(tmp_path / "dats/blocks.csv")[4][2] == "other"


@pytest.mark.parametrize("lost", [0, 1, 2, slice(None)])
def test_a_faulty_log_is_written_as_it_is(comparison, tmp_path, lost):
    one = comparison.runs["dats"]
    times = one.spawns.copy()
    times[2:] = (-1, -1, -1)
    faulty = replace(one, log=np.delete(one.log, lost), spawns=times)
    write_outputs(replace(comparison, runs={"dats": faulty}), tmp_path)
    assert len(rows_of(tmp_path / "dats/blocks.csv")) == 1 + len(faulty.log)
    assert rows_of(tmp_path / "dats/spawns.csv")[-1][4:] == ["-1"] * 3


@needs_chromium
def test_the_page_draws_in_a_browser(comparison, tmp_path):
    write_outputs(comparison, tmp_path)
    assert canvases_drawn(tmp_path / "report.html") == len(USUAL_SCHEDULERS)
