"""The study `blockmaestro`."""

from pathlib import Path

import pytest

from gridloom.host.cuda import find_nvcc
from gridloom.sim.studies.blockmaestro import report
from gridloom.sim.sweep import Page, Results, sweep

MANUAL = Path(__file__).parents[3] / "docs/studies/blockmaestro.md"


def tables(results):
    report(results, page := Page())
    return [content["rows"] for kind, content in page.parts if kind == "table"]


def test_the_report_splits_the_speedup_and_leaves_out_a_program_that_lacks_a_run():
    cycles = {"baseline": 1200, "pre-launch": 600, "producer first": 400, "consumer first": 300}
    common = {"window": 4, "launch_cycles": 7085, "graph_bytes": 1, "list_bytes": 4}
    common |= {"accessed_bytes": 1600, "counter_write_beats": 0}
    rows = [
        {"workload": "one", "method": method, "cycles": count, "unlimited_cycles": count // 2}
        | {"counter_read_beats": 10 * (method == "producer first"), **common}
        for method, count in cycles.items()
    ]
    means, programs, *_ = tables(Results([*rows, rows[1] | {"workload": "other"}]))
    assert means == [["7,085", "4", "2.000", "3.000", "4.000"]]
    assert [row[2:6] + row[-1:] for row in programs] == [
        ["2.000", "1.500", "3.000", "4.000", "10.00%"]
    ]


@pytest.mark.slow
def test_the_study_meets_its_targets_and_is_in_the_manual(tmp_path):
    everything = sweep("blockmaestro", tmp_path, jobs=1)
    results = everything.where(window=4, launch_cycles=7085)

    def total(method, column):
        return sum(row[column] for row in results.where(method=method, static=None))

    possible = total("pre-launch", "unlimited_cycles") - total("producer first", "unlimited_cycles")
    for method in ("producer first", "lean"):
        assert total("pre-launch", "cycles") - total(method, "cycles") >= 0.9 * possible > 0
        for row in results.where(method=method):
            before = results.one(method="pre-launch", workload=row["workload"])
            assert row["cycles"] <= 1.01 * before["cycles"]
    if "13.0" in find_nvcc().version:  # another release makes other code
        lines = [f"| {' | '.join(row)} |" for table in tables(everything) for row in table]
        stale = [line for line in lines if line not in MANUAL.read_text(encoding="utf-8")]
        assert stale == []
