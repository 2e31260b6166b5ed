"""The files of a run, written from logs of the plain list scheduler."""

import csv
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise

import numpy as np
import pytest

from gridloom.sim.comparison import Comparison
from gridloom.sim.report import blocks, output_names, timeline, write_outputs
from gridloom.spec.config import Config
from gridloom.spec.registers import COUNTERS
from gridloom.spec.result import LOG
from gridloom.verif.sim.browser import canvases_drawn, needs_chromium
from gridloom.verif.sim.reference import list_schedule, random_workload, workload_of

CONFIG = Config(sms=3, blocks_per_sm=4, launch_cycles=700)
WORKLOAD = random_workload(5)
MARKUP = '</script><img src=x onerror="document.body.remove()"><!--<script>'


def comparison_of(workload, **changes):
    counters = {name: 1000 + index for index, name in enumerate(COUNTERS)}
    runs = {
        name: replace(list_schedule(workload, CONFIG, name), counters=counters)
        for name in ("barrier", "dats")
    }
    figures = {"free_launch_cycles": 300, "ideal_cycles": 200, "lower_bound_cycles": 100}
    comparison = Comparison(
        workload=workload,
        config=CONFIG,
        runs=runs,
        failures={},
        simulator="cxxrtl",
        versions={"gridloom": "9.9"},
        **figures,
    )
    return replace(comparison, **changes)


def named(*names):
    return replace(workload_of([(len(names), 32, 0, 0)], [5] * len(names)), names=names)


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def read_events(path, phase):
    return [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == phase]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(html)
        self.data = json.loads(re.search(r'id="data">(.*?)</script>', html)[1])

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text.append(data)


def test_the_table_and_the_savings_separate_launches_from_overlap():
    comparison = comparison_of(WORKLOAD)
    cycles = {"barrier": 3000, "dats": 750}
    runs = {name: replace(run, cycles=cycles[name]) for name, run in comparison.runs.items()}
    comparison = replace(comparison, runs=runs)
    assert comparison.table()[:4] == [
        ["scheduler", "cycles", "speedup", "over free launches", "from ideal"],
        ["barrier", "3,000", "1.00x", "0.10x", "+1,400.0%"],
        ["dats", "750", "4.00x", "0.40x", "+275.0%"],
        ["barrier, free launches", "300", "10.00x", "1.00x", "+50.0%"],
    ]
    assert comparison.savings("dats") == (2000, 250)
    assert "loses 50" in replace(comparison, free_launch_cycles=0).findings()[0]
    alone = replace(comparison, runs={"dats": runs["dats"]}, free_launch_cycles=None)
    assert alone.table()[:2] == [["scheduler", "cycles", "from ideal"], ["dats", "750", "+275.0%"]]
    assert alone.findings() == []


def test_the_summary_holds_the_configuration_the_shape_and_each_run(tmp_path):
    comparison = comparison_of(WORKLOAD)
    write_outputs(comparison, tmp_path)
    unstamped = Config(engines=("dats",))
    names = output_names(comparison.workload, unstamped, list(comparison.runs), False)
    assert set(tmp_path.rglob("*.*")) == {tmp_path / name for name in names}
    summary = json.loads((tmp_path / "result.json").read_text())
    assert summary["format"] == 1
    assert Config(**summary["config"]) == CONFIG
    assert summary["workload"]["edges"] == WORKLOAD.edges
    assert summary["runs"]["dats"] == {
        "graph_bytes": 0,
        "cycles": comparison.runs["dats"].cycles,
        "ideal_cycles": 200,
        "lower_bound_cycles": 100,
        "speedup": comparison.runs["barrier"].cycles / comparison.runs["dats"].cycles,
        "counters": comparison.runs["dats"].counters,
    }


def test_the_csv_has_every_block_in_program_order(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "_ROWS_AT_ONCE", 7)
    run = list_schedule(WORKLOAD, CONFIG)
    run.log["end"][:5] = [0, 9, 10, 1 << 32, (1 << 63) - 1]
    blocks.write_blocks(WORKLOAD, run, tmp_path / "blocks.csv")
    assert (tmp_path / "blocks.csv").read_text().splitlines() == [
        "launch,block,name,sm,start,end"
    ] + [
        f"{launch},{block},b{number},{sm},{start},{end}"
        for number, (launch, block, sm, start, end) in enumerate(sorted(run.log.tolist()))
    ]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, name) for name in ("größe 块", "a-b=c", 'a,"b";\nc', "100%s", "'quoted'", " x ")),
        *((name, f"'{name}") for name in ("=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "'=1")),
        ("\ud800", "\\ud800"),
    ],
)
def test_a_name_stays_text_in_a_spreadsheet(tmp_path, name, cell):
    write_outputs(comparison_of(named("plain", name)), tmp_path)
    assert [row[2] for row in read_rows(tmp_path / "dats/blocks.csv")] == ["name", "plain", cell]
    assert read_events(tmp_path / "dats/trace.json", "X")[1]["name"] == name


def test_the_trace_has_every_block_and_no_overlap_in_a_lane(tmp_path):
    comparison = comparison_of(WORKLOAD)
    write_outputs(comparison, tmp_path)
    slices = read_events(tmp_path / "dats/trace.json", "X")
    assert sorted(
        (e["args"]["launch"], e["args"]["block"], e["pid"] - 2, e["ts"], e["ts"] + e["dur"])
        for e in slices
    ) == sorted(comparison.runs["dats"].log.tolist())
    slices.sort(key=lambda event: (event["tid"], event["ts"]))
    assert all(a["tid"] != b["tid"] or a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(slices))
    assert len({event["tid"] for event in slices}) <= CONFIG.slots


def test_occupancy_is_the_mean_over_each_bin(monkeypatch):
    monkeypatch.setattr(timeline, "_ROWS_AT_ONCE", 7)
    run = list_schedule(WORKLOAD, CONFIG, "barrier")
    running = np.zeros((CONFIG.sms, run.cycles))
    for _, _, sm, start, end in run.log.tolist():
        running[sm, start:end] += 1
    found = timeline.timeline_of(WORKLOAD, CONFIG, run)
    assert found.bin_cycles > 1
    bins = np.split(running, range(found.bin_cycles, run.cycles, found.bin_cycles), axis=1)
    np.testing.assert_allclose(found.running.T, [part.mean(axis=1) for part in bins])


@pytest.mark.parametrize("count", [100_000, 100_001])
def test_page_and_trace_are_aggregated_above_100000_blocks(tmp_path, count):
    log = np.zeros(count, LOG)
    log["block"] = log["start"] = np.arange(count)
    log["end"] = log["start"] + 1
    small = comparison_of(WORKLOAD)
    runs = {"dats": replace(small.runs["dats"], log=log, cycles=count)}
    workload = workload_of([(count, 32, 0, 0)], [1] * count)
    write_outputs(replace(small, workload=workload, runs=runs), tmp_path)
    drawn = count == 100_000
    assert len(read_events(tmp_path / "dats/trace.json", "X")) == (count if drawn else 0)
    assert read_events(tmp_path / "dats/trace.json", "C")[0]["args"] == {"blocks": 1}
    assert ((tmp_path / "report.html").stat().st_size > 100_000) == drawn
    assert len(read_rows(tmp_path / "dats/blocks.csv")) == count + 1


@pytest.mark.parametrize("rows", [[], [(9, 0, 0, 1, 2), (0, 0, 99, -12, -20), (0, 7, 0, 3, 4)]])
def test_a_faulty_log_is_written_as_it_is(tmp_path, rows):
    comparison = comparison_of(named("only"), failures={"dats": "dats: it <broke>"})
    runs = {"dats": replace(comparison.runs["dats"], log=np.array(rows, LOG))}
    write_outputs(replace(comparison, runs=runs), tmp_path)
    written = read_rows(tmp_path / "dats/blocks.csv")[1:]
    assert sorted(tuple(map(int, row[:2] + row[3:])) for row in written) == sorted(rows)
    assert [row[2] for row in written] == ["only", "", ""][: len(rows)]
    assert " dats: it <broke>" in Page((tmp_path / "report.html").read_text()).text


def test_the_page_needs_no_network_and_names_stay_text(tmp_path):
    write_outputs(comparison_of(replace(named(MARKUP), name=MARKUP)), tmp_path)
    html = (tmp_path / "report.html").read_text()
    page = Page(html)
    assert "://" not in html
    assert "img" not in page.tags and page.tags.count("script") == 2
    assert MARKUP in page.text
    assert page.data["runs"][1]["bars"]["name"] == [MARKUP]
    assert {"barrier, free launches", *COUNTERS} <= set(page.text)


@needs_chromium
@pytest.mark.parametrize("most_drawn", [0, 100])
def test_the_page_draws_in_a_browser(tmp_path, monkeypatch, most_drawn):
    monkeypatch.setattr(timeline, "MAX_DRAWN_BLOCKS", most_drawn)
    write_outputs(comparison_of(named(MARKUP, "other")), tmp_path)
    assert canvases_drawn(tmp_path / "report.html") == 2
