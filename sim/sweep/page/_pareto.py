"""Speed against area, with the Pareto front."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._record import Record
from .._results import AREA_COLUMNS, Results, Row, geomean
from ._numbers import shown
from ._page import Page

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AREAS = {
    "luts": "LUTs",
    "block_rams": "block RAMs",
    "area_um2": "cell area (µm²)",
    "ram_bits": "RAM bits",
}
_MOST_TIPS = 400


@dataclass(frozen=True, eq=False)
class Candidate:
    """A scheduler on a machine, over all the workloads."""

    labels: Row
    speed: float
    silicon: Row


def candidates(results: Results, axes: Sequence[str], work: Sequence[str]) -> list[Candidate]:
    """Those that ran the most workloads, each known by `axes`. `work` are a workload's columns."""
    clocked = all(row.get("fmax_mhz") for row in results)
    groups = results.groups(*axes)
    times = {
        key: {
            tuple(map(row.get, work)): max(row["cycles"], 1) / (row["fmax_mhz"] if clocked else 1)
            for row in own
        }
        for key, own in groups.items()
    }
    common = max(times.values(), key=len).keys()
    means = {key: geomean(own.values()) for key, own in times.items() if own.keys() == common}
    fastest = min(means.values())
    return [
        Candidate(
            {axis: value for axis, value in zip(axes, key, strict=True) if value is not None},
            fastest / mean,
            {area: max(row.get(area, 0) for row in groups[key]) for area in AREA_COLUMNS}
            | {"fmax_mhz": min(row["fmax_mhz"] for row in groups[key]) if clocked else None},
        )
        for key, mean in means.items()
    ]


def front(every: Sequence[Candidate], area: str) -> list[Candidate]:
    """Those that no other matches in both speed and area, smallest first. Of equals, the first."""
    best: list[Candidate] = []
    for one in sorted(every, key=lambda one: (one.silicon[area], -one.speed)):
        if not best or one.speed > best[-1].speed:
            best.append(one)
    return best


def add_pareto(record: Record, page: Page) -> None:
    synthesized = Results([row for row in record.results() if row.get("target")])
    groups = synthesized.groups("section", "top", "target", "fmax_kind")
    axes = ["scheduler", *(axis for axis in record.axes if axis not in record.workload_axes)]
    for number, ((section, top, target, kind), results) in enumerate(groups.items(), 1):
        every = candidates(results, axes, ["workload", *record.workload_axes])
        areas = ("area_um2", "ram_bits") if target == "asic" else ("luts", "block_rams")
        fronts = {area: front(every, area) for area in areas}
        best = sorted(
            dict.fromkeys(one for own in fronts.values() for one in own), key=lambda one: one.speed
        )
        clocked = every[0].silicon["fmax_mhz"]
        left_out = len(results.groups(*axes)) - len(every)
        page.heading("Speed against area" + (f": {section}" if section else ""))
        page.text(
            f"Each mark is a scheduler on one machine, with the area of `gridloom_{top}` on "
            f"`{target}`. Speed is the geometric mean over the workloads, as a part of the fastest "
            + (
                f"mark's, and counts time: cycles at the design's own clock ({kind}). "
                if clocked
                else "mark's, and counts cycles, since this target gives no clock. "
            )
            + "The line is the Pareto front: no mark is both smaller and faster than one on it."
            + f" {left_out:,} that lack some workloads are left out." * bool(left_out)
        )
        name = "pareto" + f"-{number}" * (len(groups) > 1)
        with page.figure(name, title=f"Speed against area on {target}", height=4.2) as figure:
            from ._figure import add_legend

            for panel, area in zip(figure.subplots(1, 2, sharey=True), areas, strict=True):
                handles = _draw(panel, every, fronts[area], area, best)
            figure.axes[0].set_ylabel("speed")
            add_legend(figure, handles)
        page.table(
            [
                {"Mark": mark, **one.labels, "Speed": one.speed}
                | {_AREAS[area]: one.silicon[area] for area in areas}
                | ({"MHz": one.silicon["fmax_mhz"]} if clocked else {})
                | {"On the front of": ", ".join(_AREAS[a] for a in areas if one in fronts[a])}
                for mark, one in enumerate(best, 1)
            ],
            formats={"Speed": ".1%", "MHz": ".1f"},
        )


def _draw(
    axes: "Axes",
    every: Sequence[Candidate],
    own: Sequence[Candidate],
    area: str,
    best: Sequence[Candidate],
) -> list[Any]:
    from matplotlib.lines import Line2D

    from ._figure import INK, label_numbers, look

    xs, ys = [one.silicon[area] for one in own], [one.speed for one in own]
    largest = max(one.silicon[area] for one in every)
    handles = axes.step([*xs, largest], [*ys, ys[-1]], where="post", color=INK, lw=1.1)
    handles[0].set_label("Pareto front")
    crowded = len(every) > _MOST_TIPS
    names = list(dict.fromkeys(one.labels["scheduler"] for one in every))
    for name in names:
        colour, marker = look(name, names)
        style: dict[str, Any] = {"color": colour, "marker": marker, "ls": ""}
        handles.append(Line2D([], [], label=name, **style))
        marks = [one for one in every if one.labels["scheduler"] == name]
        if crowded:
            x, y = [one.silicon[area] for one in marks], [one.speed for one in marks]
            axes.plot(x, y, ms=3, alpha=0.3, mew=0, rasterized=True, **style)
        for one in marks:
            if one in own or not crowded:
                words = ", ".join(f"{key} = {shown(value)}" for key, value in one.labels.items())
                tip = f"tip:{words}\n{one.speed:.1%}, {shown(one.silicon[area])} {_AREAS[area]}"
                size = (
                    {"ms": 7, "mec": INK, "zorder": 4} if one in own else {"ms": 5.5, "alpha": 0.6}
                )
                axes.plot(one.silicon[area], one.speed, gid=tip, **style | size)

    # A number is left out where it would cover the one before it.
    axes.margins(0.08, 0.12)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    last = None
    for one, cost, speed in zip(own, xs, ys, strict=True):
        at = ((cost - left) / (right - left), (speed - bottom) / (top - bottom))
        if last is None or at[0] - last[0] > 0.05 or at[1] - last[1] > 0.05:
            number = str(best.index(one) + 1)
            axes.annotate(number, (cost, speed), (-4, 5), textcoords="offset points", ha="right")
            last = at
    axes.set_xlabel(_AREAS[area])
    label_numbers(axes.xaxis, log=False)
    label_numbers(axes.yaxis, log=False, percent=True, bins=8)
    return handles
