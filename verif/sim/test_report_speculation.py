"""The table, the sentences and the files of a run under `seer`."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from gridloom.host.graphs import wavefront
from gridloom.sim._on_gpu import references
from gridloom.sim.report import output_names, timeline, write_outputs
from gridloom.sim.runs import run
from gridloom.verif.sim.browser import canvases_drawn, needs_chromium
from gridloom.verif.sim.guesses import chain
from gridloom.verif.sim.machines import SPECULATING

CONFIG = SPECULATING.updated({"memory_latency": 9})
WORKLOAD = chain([[100, 5000], [3000, 700]], {1: ([], [(1, 1)])}, head=2500)


@pytest.fixture(scope="module")
def comparison():
    return run(WORKLOAD, CONFIG)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def events_of(folder):
    return json.loads((folder / "seer/trace.json").read_text())["traceEvents"]


def test_the_table_and_the_sentences_say_what_seer_did(comparison):
    cells = dict(zip(*comparison.seer_table(), strict=True))
    assert (cells["guesses"], cells["speculated"], cells["squashes"]) == ("1", "2", "1")
    assert (cells["precision"], cells["recall"]) == ("50.0%", "100.0%")
    gain = comparison.runs["maestro"].cycles - comparison.runs["seer"].cycles
    assert gain > 2000
    assert f"seer takes {gain:,} cycles fewer than maestro" in " ".join(comparison.findings())


def test_a_run_without_a_guess_says_so():
    result = run(wavefront(2, 2), CONFIG, schedulers="seer")
    assert not result.seer_table()
    assert "seer has nothing to guess here, so it is maestro" in result.findings()[0]


def test_a_squashed_attempt_has_a_row_only_among_the_attempts(comparison, tmp_path):
    write_outputs(comparison, tmp_path)
    names = output_names(WORKLOAD, CONFIG, list(comparison.runs), False)
    assert set(tmp_path.rglob("*.*")) == {tmp_path / name for name in names}
    *_, first, second = blocks = rows_of(tmp_path / "seer/blocks.csv")
    passed, squashed = rows_of(tmp_path / "seer/attempts.csv")
    assert len(blocks) == 4 and (passed["squash"], passed["start"]) == ("", first["start"])
    assert int(squashed["start"]) < int(squashed["squash"]) < int(second["start"])
    figures = json.loads((tmp_path / "result.json").read_text())["runs"]
    assert {"guesses": 1, "precision": 0.5}.items() <= figures["seer"]["speculation"].items()
    assert figures["seer"]["counters"]["squashes"] == 1 and "speculation" not in figures["maestro"]


def test_the_trace_has_each_phase_in_its_blocks_lane(comparison, tmp_path):
    write_outputs(comparison, tmp_path)
    slices = [e for e in events_of(tmp_path) if e["ph"] == "X" and e["args"]["launch"] == 1]
    spans = {(e["args"]["block"], e["name"]): (e["ts"], e["ts"] + e["dur"]) for e in slices}
    passed, squashed = comparison.runs["seer"].speculation.attempts
    assert spans[0, "early"] == (spans[0, "k"][0], passed["held"])
    assert spans[0, "held"] == (passed["held"], passed["commit"])
    assert spans[1, "squashed"] == (squashed["start"], squashed["squash"])
    assert spans[1, "held"] == (squashed["squash"], spans[1, "k"][0])
    assert len({(e["args"]["block"], e["tid"]) for e in slices}) == 2


def test_an_aggregated_timeline_counts_the_room_of_squashed_attempts(comparison, monkeypatch):
    monkeypatch.setattr(timeline, "MAX_DRAWN_BLOCKS", 1)
    seer = comparison.runs["seer"]
    drawn, squashed = timeline.timeline_of(WORKLOAD, CONFIG, seer), seer.speculation.attempts[1]
    lost = drawn.phases["squashed"].sum() * drawn.bin_cycles
    assert drawn.bars is None and lost == pytest.approx(squashed["squash"] - squashed["start"])
    assert (
        drawn.running.sum() * drawn.bin_cycles > np.sum(seer.log["end"] - seer.log["start"]) + lost
    )


def test_attempts_that_the_checker_would_refuse_are_still_written(comparison, tmp_path):
    seer = comparison.runs["seer"]
    attempts = seer.speculation.attempts.copy()
    attempts["launch"][0], attempts["commit"] = 77, -1
    faulty = replace(seer, speculation=replace(seer.speculation, attempts=attempts))
    write_outputs(replace(comparison, runs={"seer": faulty}, failures={"seer": "bad"}), tmp_path)
    assert rows_of(tmp_path / "seer/attempts.csv")[0]["launch"] == "77" and events_of(tmp_path)


def test_the_rtl_gpus_references_leave_out_what_speculation_cost(comparison):
    def issuing(name, instructions):
        run = comparison.runs[name]
        return replace(run, counters={**run.counters, "instructions": instructions})

    config = CONFIG.updated({"lanes": 32})
    maestro, seer = issuing("maestro", 4000), issuing("seer", 7000)
    assert references(WORKLOAD, config, [maestro, seer]) == (8000, 1000)
    squashed = seer.speculation.attempts[1]
    useful = 7000 - (squashed["squash"] - squashed["start"])
    assert references(WORKLOAD, config, [seer]) == (8000, -(-useful // 4))


@needs_chromium
@pytest.mark.slow
def test_the_page_draws(comparison, tmp_path):
    write_outputs(comparison, tmp_path)
    assert "<h2>Speculation" in (tmp_path / "report.html").read_text()
    assert canvases_drawn(tmp_path / "report.html") == len(comparison.runs)
