"""The plots of a study that brings none of its own."""

from collections.abc import Sequence
from typing import Any

from .._record import Record
from .._results import Results, Row, geomean
from ._numbers import shown
from ._page import Page

_MOST_PANELS = 12


def add_overview(record: Record, page: Page) -> None:
    """For each section, the schedulers side by side, and then the effect of each axis."""
    sections = record.results().groups("section")
    for number, ((section,), results) in enumerate(sections.items(), 1):
        workloads = results.groups("workload").values()
        axes = [axis for axis in record.axes if any(len(own.values(axis)) > 1 for own in workloads)]
        suffix = f"-{number}" * (len(sections) > 1)
        page.heading(section or "Cycles")
        if len(results.values("scheduler")) > 1 or not axes:
            _schedulers(page, f"schedulers{suffix}", results, axes)
        if len(axes) > 1:
            page.text("Each plot below shows one axis, as the geometric mean over the others.")
        for axis in axes:
            _axis(page, f"by_{axis}{suffix}", results, axis)


def _schedulers(page: Page, name: str, results: Results, axes: Sequence[str]) -> None:
    groups = results.groups("workload", "scheduler")
    rows = [
        {"workload": workload, "scheduler": scheduler, "ratio": geomean(map(_over_ideal, own))}
        for (workload, scheduler), own in groups.items()
    ]
    title = "Cycles over those of the ideal schedule" + ": geometric mean over the axes" * bool(
        axes
    )
    ratios = [row["ratio"] for row in rows]
    chart = {"y": "ratio", "series": "scheduler", "title": title, "y_label": "cycles / ideal"}
    log = max(ratios) > 30 * min(ratios)
    if len(results.values("workload")) <= 2 * _MOST_PANELS:
        page.bars(name, rows, x="workload", x_label="", log_y=log, **chart)
        return
    ranked = [
        {**row, "rank": rank}
        for own in Results(rows).groups("scheduler").values()
        for rank, row in enumerate(sorted(own, key=lambda row: row["ratio"]), 1)
    ]
    label = "workloads, each scheduler's from best to worst"
    page.lines(name, ranked, x="rank", x_label=label, log_y=log, **chart)


def _axis(page: Page, name: str, results: Results, axis: str) -> None:
    """Each workload has its own scale, since their cycles may differ a millionfold."""
    count = len(results.values("workload"))
    apart = count <= _MOST_PANELS
    rows: list[dict[str, Any]] = []
    for (x, scheduler, *workload), own in results.groups(
        axis, "scheduler", *["workload"] * apart
    ).items():
        ys = [max(row["cycles"], 1) if apart else _over_ideal(row) for row in own]
        panel = _panel(results, workload[0]) if apart else f"geometric mean of {count:,} workloads"
        rows.append({"x": x, "scheduler": scheduler, "panel": panel, "y": geomean(ys)})
    xs = results.values(axis)
    numeric = all(type(x) in (int, float) for x in xs)
    if numeric and min(xs) == 0 and _is_geometric(sorted(xs)[1:]):
        # A logarithmic scale has no 0, and a linear one would crowd the small values.
        rows = [row for row in rows if row["x"] is not None]
        rows = [row | {"x": shown(row["x"])} for row in sorted(rows, key=lambda row: row["x"])]
    spans = [
        max(row["y"] for row in own) / min(row["y"] for row in own)
        for own in Results(rows).groups("panel").values()
    ]
    (page.lines if numeric else page.bars)(
        name,
        rows,
        x="x",
        y="y",
        series="scheduler",
        panels="panel",
        title=f"Cycles by {axis}",
        x_label=axis,
        y_label="cycles" if apart else "cycles / ideal",
        log_x=numeric and _is_geometric(sorted(xs)),
        log_y=max(spans) > 30,
    )


def _panel(results: Results, workload: str) -> str:
    sizes = {row["blocks"] for row in results if row["workload"] == workload}
    return f"{workload}, {shown(sizes.pop())} blocks" if len(sizes) == 1 else workload


def _over_ideal(row: Row) -> float:
    return float(max(row["cycles"], 1) / max(row["ideal_cycles"], 1))


def _is_geometric(xs: Sequence[float]) -> bool:
    """Whether a logarithmic scale puts the middle value nearer to the middle."""
    if len(xs) < 3 or xs[0] <= 0:
        return False
    middle = geomean(xs[(len(xs) - 1) // 2 : len(xs) // 2 + 1])
    return abs(middle - geomean([xs[0], xs[-1]])) < abs(middle - (xs[0] + xs[-1]) / 2)
