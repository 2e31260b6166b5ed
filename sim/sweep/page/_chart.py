"""Lines and bars, from tidy rows."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._results import Row
from ._figure import INK, WIDTH, add_legend, clipped, label_numbers, legend_columns, look
from ._numbers import shown, tick

_LEAST_SPAN = 0.1
_MOST_MARKS = 40
_MOST_TICKS = 16
_CHARACTERS_PER_INCH = 11.5


@dataclass(frozen=True, kw_only=True)
class Chart:
    """What to draw of some rows. There is at most one for each panel, series and x."""

    x: str
    y: str
    series: str | None = None
    panels: str | None = None
    title: str = ""
    x_label: str | None = None
    y_label: str | None = None
    log_x: bool = False
    log_y: bool = False
    percent: bool = False
    share_y: bool = False
    """Give all panels one scale."""
    published: Iterable[Row] = ()
    """Rows to mark for comparison. One without the column `panels` is in every panel."""
    reference_label: str = "published"


class Drawing:
    def __init__(self, chart: Chart, rows: Iterable[Row], *, bars: bool) -> None:
        self._chart, self._bars = chart, bars
        rows = list(rows)
        for column in filter(None, (chart.x, chart.y, chart.series, chart.panels)):
            if rows and not any(column in row for row in rows):
                raise ValueError(f"no row has the column '{column}'")
        self.rows, self._marks = self._drawable(rows), self._drawable(chart.published)
        places = [(self._panel(r), self._line(r), r[chart.x]) for r in self.rows]
        if len(set(places)) < len(places):
            twice = next(place for place in places if places.count(place) > 1)
            raise ValueError(f"several rows have the panel, series and x {twice}")
        self._panels = list(dict.fromkeys(map(self._panel, self.rows)))
        self._series = list(dict.fromkeys(map(self._line, [*self.rows, *self._marks])))
        self._numeric = not bars and all(_is_number(r[chart.x]) for r in [*self.rows, *self._marks])
        count = max(1, len(self._panels))
        self._columns = 2 if count == 4 else min(count, 4 if count in (7, 8) or count > 9 else 3)
        self._lines = math.ceil(count / self._columns)
        names = [shown(one) for one in self._series]
        legend = math.ceil(len(names) / legend_columns(names))
        self.height = (3.0 if count == 1 else 2.3) * self._lines + 0.6 + 0.22 * legend

    def draw(self, figure: Figure) -> None:
        chart = self._chart
        grid = figure.subplots(self._lines, self._columns, squeeze=False, sharey=chart.share_y)
        for index, axes in enumerate(grid.flat):
            if index >= len(self._panels):
                axes.remove()
                continue
            self._draw_panel(axes, self._panels[index])
            if index + self._columns >= len(self._panels):
                axes.set_xlabel(chart.x if chart.x_label is None else chart.x_label)
        for axes in figure.axes:
            label_numbers(axes.yaxis, log=chart.log_y, percent=chart.percent)
        figure.supylabel(chart.y if chart.y_label is None else chart.y_label)
        handles = [self._handle(one) for one in self._series if one is not None]
        if self._marks:
            hollow: dict[str, Any] = {"marker": "D", "mfc": "white", "mec": INK, "ms": 6}
            handles.append(Line2D([], [], ls="", label=chart.reference_label, **hollow))
        add_legend(figure, handles)

    def _draw_panel(self, axes: Axes, panel: Any) -> None:
        chart = self._chart
        rows = [row for row in self.rows if self._panel(row) == panel]
        marks = [row for row in self._marks if self._panel(row) in (None, panel)]
        xs = list(dict.fromkeys(row[chart.x] for row in [*rows, *marks]))
        places = {x: x if self._numeric else index for index, x in enumerate(xs)}
        side_by_side = {
            x: [s for s in self._series if any(self._at(r) == (s, x) for r in [*rows, *marks])]
            for x in (xs if self._bars else ())
        }
        width = 0.8 / max(map(len, side_by_side.values()), default=1)

        def place(row: Row) -> float:
            series, x = self._at(row)
            group = side_by_side.get(x, [series])
            return float(places[x] + width * (group.index(series) - (len(group) - 1) / 2))

        for series in self._series:
            colour, marker = look(series, self._series)
            own = sorted((row for row in rows if self._line(row) == series), key=place)
            x, y = [place(row) for row in own], [row[chart.y] for row in own]
            if self._bars:
                for row, bar in zip(own, axes.bar(x, y, 0.92 * width, color=colour), strict=True):
                    value = shown(row[chart.y], ".1%" if chart.percent else None)
                    bar.set_gid(f"tip:{shown(row[chart.x] if series is None else series)}: {value}")
            elif own:
                axes.plot(x, y, color=colour, marker=marker if len(own) <= _MOST_MARKS else "")
            if theirs := [row for row in marks if self._line(row) == series]:
                edge = INK if self._bars or series is None else colour
                x, y = [place(row) for row in theirs], [row[chart.y] for row in theirs]
                axes.plot(x, y, "D", mfc="white", mec=edge, mew=1.4, ms=6, zorder=4)
        # So that a difference of a few cycles does not look like a slope.
        highest = max(rows, key=lambda row: row[chart.y])
        axes.update_datalim([(place(highest), (1 - _LEAST_SPAN) * highest[chart.y])])
        if chart.log_y:
            axes.set_yscale("log")
        if panel is not None:
            name = panel if isinstance(panel, str) else f"{chart.panels} = {shown(panel)}"
            axes.set_title(textwrap.fill(clipped(name, 90), 100 // self._columns))
        self._label_x(axes, xs)

    def _label_x(self, axes: Axes, xs: Sequence[Any]) -> None:
        room = _CHARACTERS_PER_INCH * (WIDTH / self._columns - 0.6)
        if self._numeric:
            log = self._chart.log_x and min(xs) > 0
            if log:
                axes.set_xscale("log")
            label_numbers(axes.xaxis, log=log, bins=max(3, int(room / 9)))
            at = sorted(map(math.log, xs) if log else xs)
            gap = min((b - a for a, b in pairwise(at)), default=1) / (at[-1] - at[0] or 1)
            for labels in ([shown(x) for x in xs], [tick(x, max(map(abs, xs))) for x in xs]):
                if len(xs) <= _MOST_TICKS and gap * room > max(map(len, labels)) + 1:
                    axes.set_xticks(xs, labels)
                    break
            return
        axes.grid(False, axis="x")
        axes.set_xlim(-0.6 - 0.4 * (len(xs) == 1), len(xs) - 0.4 + 0.4 * (len(xs) == 1))
        step = math.ceil(len(xs) * 2.5 / room)
        labels = [clipped(shown(x), 48) for x in xs[::step]]
        each, places = int(room / len(labels)), range(0, len(xs), step)
        if all(len(word) < each for label in labels for word in label.split()):
            axes.set_xticks(places, [textwrap.fill(label, each - 1) for label in labels])
        else:
            labels = [clipped(label, 22) for label in labels]
            axes.set_xticks(places, labels, rotation=35, ha="right", rotation_mode="anchor")

    def _handle(self, series: Any) -> Any:
        colour, marker = look(series, self._series)
        name = series if isinstance(series, str) else f"{self._chart.series} = {shown(series)}"
        if self._bars:
            return Patch(color=colour, label=clipped(name, 90))
        return Line2D([], [], color=colour, marker=marker, label=clipped(name, 90))

    def _drawable(self, rows: Iterable[Row]) -> list[Row]:
        x, y = self._chart.x, self._chart.y
        return [
            row
            for row in rows
            if row.get(x) is not None
            and row.get(y) is not None
            and math.isfinite(row[y])
            and (row[y] > 0 or not self._chart.log_y)
        ]

    def _panel(self, row: Row) -> Any:
        return row.get(self._chart.panels or "")

    def _line(self, row: Row) -> Any:
        return row.get(self._chart.series or "")

    def _at(self, row: Row) -> tuple[Any, Any]:
        return self._line(row), row[self._chart.x]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
