"""What a study's `report` writes on."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .._results import Row
from ._numbers import shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Page:
    """Headings, text, tables and plots, in the order in which they are added.

    In any text, `code` in backticks is set as code. A plot's `name` is also its file's.
    """

    def __init__(self) -> None:
        self.findings: list[str] = []
        self.plots: dict[str, str] = {}
        """Each plot's SVG, by its name."""
        self.parts: list[tuple[str, Any]] = []
        """A kind (heading, text, table or plot) and its content."""

    def finding(self, text: str) -> None:
        """A sentence for the top of the page, which the command also prints."""
        self.findings.append(text)

    def heading(self, text: str) -> None:
        self.parts.append(("heading", text))

    def text(self, text: str) -> None:
        self.parts.append(("text", text))

    def table(self, rows: Iterable[Row], *, formats: Mapping[str, str] | None = None) -> None:
        """The keys are the columns' titles. `formats` has specifications such as ".1%" for some."""
        rows, formats = list(rows), formats or {}
        columns = [
            {"title": title, "text": any(isinstance(row.get(title), str) for row in rows)}
            for title in dict.fromkeys(title for row in rows for title in row)
        ]
        titles = [str(column["title"]) for column in columns]
        cells = [[shown(row.get(title), formats.get(title)) for title in titles] for row in rows]
        if rows:
            self.parts.append(("table", {"columns": columns, "rows": cells}))

    def lines(self, name: str, rows: Iterable[Row], **chart: Any) -> None:
        """A line for each series. The keywords are the fields of `Chart`."""
        self._chart(name, rows, chart, bars=False)

    def bars(self, name: str, rows: Iterable[Row], **chart: Any) -> None:
        """As `lines`, with a group of bars for each x."""
        self._chart(name, rows, chart, bars=True)

    @contextmanager
    def figure(self, name: str, *, title: str = "", height: float = 3.4) -> "Iterator[Figure]":
        """A matplotlib figure of the page's width and style, `height` inches high, to draw on."""
        from ._figure import new_figure, styled, to_svg

        if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII) or name in self.plots:
            raise ValueError(f"{name!r} must be a new name of letters, digits, '_', '-' and '.'")
        with styled(name):
            figure = new_figure(title, height)
            yield figure
            self.plots[name] = to_svg(figure)
        self.parts.append(("plot", {"name": name, "title": title or name}))

    def _chart(self, name: str, rows: Iterable[Row], options: dict[str, Any], bars: bool) -> None:
        from ._chart import Chart, Drawing

        chart = Chart(**options)
        drawing = Drawing(chart, rows, bars=bars)
        if drawing.rows:
            with self.figure(name, title=chart.title, height=drawing.height) as figure:
                drawing.draw(figure)
