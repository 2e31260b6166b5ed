import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from gridloom.sim.studies import sizing
from gridloom.sim.sweep import Page, Results, redraw
from gridloom.sim.sweep._record import Record
from gridloom.sim.sweep.page._figure import COLOURS
from gridloom.sim.sweep.page._pareto import Candidate, candidates, front
from gridloom.spec.errors import InputError
from gridloom.spec.schedulers import SCHEDULERS


def row(**values):
    common = {"workload": "w", "scheduler": "dats", "sm": "timed", "status": "ok", "error": ""}
    return common | {"blocks": 10, "cycles": 100, "ideal_cycles": 90} | values


def page_of(rows, axes, write):
    study = write("s.toml", 'workloads = ["graph.csv"]')
    out = study.with_name("out")
    out.mkdir()
    (out / ".gridloom-outputs").write_text("gridloom outputs, format 1\nsweep.json\n")
    names = {"labels": ["workload", *axes, "scheduler"], "axes": axes, "workload_axes": []}
    record = Record(study="s", quick=False, versions={}, measures=[], rows=rows, **names)
    record.write_json(out / "sweep.json")
    redraw(study, out)
    for plot in out.glob("plots/*.svg"):
        ElementTree.parse(plot)
    return (out / "report.html").read_text(), sorted(plot.stem for plot in out.glob("plots/*"))


def test_the_front_is_those_that_nothing_dominates():
    points = np.random.default_rng(0).integers(1, 30, (200, 2)) + np.arange(200)[:, None] // 4
    every = [Candidate({}, speed, {"luts": area}) for area, speed in points.tolist()]
    pairs = set(map(tuple, points.tolist()))
    best = [(a, s) for a, s in pairs if not any(b <= a and t >= s for b, t in pairs - {(a, s)})]
    assert len(best) > 3
    assert [(one.silicon["luts"], one.speed) for one in front(every, "luts")] == sorted(best)


def test_speed_is_the_mean_time_over_the_same_workloads():
    rows = [
        row(size=1, workload="a", cycles=400, fmax_mhz=100),
        row(size=1, workload="b", cycles=1_000_000, fmax_mhz=100),
        row(size=2, workload="a", cycles=100, fmax_mhz=25),
        row(size=2, workload="b", cycles=1_000_000, fmax_mhz=25),
        row(size=3, workload="a", cycles=1, fmax_mhz=100),  # its b failed
    ]
    speeds = [one.speed for one in candidates(Results(rows), ["size"], ["workload"])]
    assert speeds == pytest.approx([1, 0.5])
    rows = [one | {"fmax_mhz": None} for one in rows]
    speeds = [one.speed for one in candidates(Results(rows), ["size"], ["workload"])]
    assert speeds == pytest.approx([0.5, 1])


def test_the_page_is_offline_and_shows_names_as_text(write):
    name = "</script><img src=x> $a^{$ \x01 名"
    rows = [row(workload=name, n=n, cycles=100 * n) for n in (1, 2)]
    rows.append(row(workload=name, n=3, status="failed", error="<b>bad", cycles=None))
    html, plots = page_of(rows, ["n"], write)
    assert plots == ["by_n"] and "1 failed" in html and "&lt;b&gt;bad" in html
    assert "<img" not in html and not re.search(r'(src|href)="(https?:)?//', html)
    data = json.loads(re.search(r'application/json">(.*?)</script>', html)[1])
    assert [cells[0] for cells in data["rows"]] == [name] * 3


def test_thousands_of_points_make_a_small_page(write):
    silicon = {"top": "scheduler", "target": "xc7"}
    rows = [
        row(a=a, b=b, cycles=10**6 // a + b, luts=90 * a + b, block_rams=a // 8, **silicon)
        for a in range(1, 61)
        for b in range(50)
    ]
    html, plots = page_of(rows, ["a", "b"], write)
    assert plots == ["by_a", "by_b", "pareto"] and len(html) < 600_000


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_an_axis_from_0_over_decades_shows_each_value(write, tmp_path):
    page_of([row(n=n, cycles=9 + n) for n in (7000, 0, 10, 100, 500)], ["n"], write)
    shown = texts((tmp_path / "out/plots/by_n.svg").read_text())
    assert shown[:5] == ["0", "10", "100", "500", "7,000"]


def test_one_more_cycle_is_no_slope_and_a_scheduler_keeps_its_colour():
    rows = [{"x": x, "y": 10_000 + x, "scheduler": "dats"} for x in (0, 1)]
    (page := Page()).lines("plot", rows, x="x", y="y", series="scheduler")
    assert {"9k", "10k"} <= set(texts(page.plots["plot"]))
    assert COLOURS[SCHEDULERS.index("dats")] in page.plots["plot"]


def test_failures_are_counted_by_their_cause():
    failed = [row(workload=name, error=error) for name, error in zip("abc", "xyy", strict=True)]
    causes = Results([], failed).causes()
    assert list(causes.items()) == [("y", "b, dats and 1 more"), ("x", "a, dats")]


def test_a_page_of_failures_alone_is_written(write):
    html, plots = page_of([row(status="failed", error="no room", cycles=None)], [], write)
    assert not plots and "no room" in html


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "config": {}}'])
def test_damaged_results_are_refused(write, tmp_path, text):
    write("sweep.json", text)
    with pytest.raises(InputError, match=r"sweep\.json: (is damaged|has format 2)"):
        redraw("sizing", tmp_path)


def test_a_plot_refuses_rows_that_it_would_hide():
    rows = [{"x": 1, "y": 1}, {"x": 1, "y": 2}]
    with pytest.raises(ValueError, match="several rows"):
        Page().lines("plot", rows, x="x", y="y")
    with pytest.raises(ValueError, match="no row has the column 'z'"):
        Page().bars("plot", rows, x="x", y="z")
    with pytest.raises(ValueError, match="must be a new name"):
        Page().bars("../plot", rows[:1], x="x", y="y")


@pytest.mark.parametrize(("middle", "chosen"), [(1100, "middle"), (1110, "large")])
def test_sizing_recommends_the_smallest_within_its_tolerance(middle, chosen):
    sizes = {"large": (9, 1000), "small": (1, 2000), "middle": (3, middle)}
    rows = [
        row(size=size, ram_bits=bits, workload=name, cycles=cycles if name == "a" else 50)
        for size, (bits, cycles) in sizes.items()
        for name in "ab"
    ]
    rows.append(row(size="small", ram_bits=1, workload="failed on the others", cycles=1))
    assert sizing.recommended(sizing.designs(Results(rows))).row["size"] == chosen


@pytest.mark.parametrize(("clock", "other"), [(95, False), (60, True)])
def test_sizing_also_names_the_size_that_is_fastest_at_its_own_clock(clock, other):
    common = {"edge_slots": 1, "pending_slots": 1, "fmax_kind": "routed"}
    rows = [
        row(size="small", node_slots=64, ram_bits=1, cycles=120, fmax_mhz=100, **common),
        row(size="large", node_slots=128, ram_bits=2, cycles=100, fmax_mhz=clock, **common),
    ]
    sizing.report(Results(rows), page := Page())
    assert page.findings[0].startswith("For `dats`, choose `node_slots = 128`")
    assert ("sets the clock, choose `node_slots = 64`" in page.findings[0]) == other
