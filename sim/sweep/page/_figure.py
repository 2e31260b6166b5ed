"""The style that all plots share, and their SVG."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import matplotlib.rcsetup
import matplotlib.style
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ....spec.schedulers import SCHEDULERS
from ._numbers import tick

WIDTH = 9.6
INK = "#1b2230"
COLOURS = ["#d9822b", "#2a6fdb", "#1f9d78", "#9b59c7", "#d1497a"]  # as in the report of a run
COLOURS += ["#56b4e9", "#8c6d31", "#5d6779", "#b5b21f", "#b2182b"]
MARKERS = "os^Dv<P>Xp*"
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "figure.titlesize": 11.5,
    "figure.titleweight": "bold",
    "figure.labelsize": 9.5,
    "axes.titlesize": 10,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa4b5",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaef",
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.color": "#5d6779",
    "ytick.color": "#5d6779",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.6,
}


@contextmanager
def styled(name: str) -> Iterator[None]:
    """The salt makes a plot's ids the same on every run, and unlike those of the page's others."""
    with matplotlib.style.context(["default", _STYLE | {"svg.hashsalt": name}]):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser picks the font
            yield


def new_figure(title: str, height: float) -> Figure:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    if title:
        figure.suptitle(textwrap.fill(title, 95), x=0.005, ha="left")
    return figure


def to_svg(figure: Figure) -> str:
    """An artist whose `gid` is "tip:TEXT" shows that text under the pointer."""
    tips = []
    for artist in figure.findobj(lambda artist: (artist.get_gid() or "").startswith("tip:")):
        tips.append(escape(str(artist.get_gid()).removeprefix("tip:")))
        artist.set_gid(f"tip{len(tips) - 1}")
    text = io.StringIO()
    nothing = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.savefig(text, format="svg", metadata=nothing, dpi=150)
    svg = text.getvalue()
    svg = re.sub(r"<[^>]*>", _compact, svg[svg.index("<svg") :])
    svg = re.sub(r">\s*\n\s*<", "><", svg)
    svg = re.sub(r'<g id="tip(\d+)">', lambda at: f"<g><title>{tips[int(at[1])]}</title>", svg)
    return re.sub(r"[\x00-\x08\x0b-\x1f]", "?", svg)  # XML cannot hold them


def _compact(tag: re.Match[str]) -> str:
    text = re.sub(r' id="[\w.]+_\d+"', "", " ".join(tag[0].split()))
    if "scale(" in text or "base64" in text:
        return text
    return re.sub(r"(\d\.\d\d)\d+", r"\1", text)


def label_numbers(axis: Axis, *, log: bool, percent: bool = False, bins: int = 6) -> None:
    """Ticks for an axis whose data have been drawn."""
    low, high = axis.get_view_interval()
    largest = max(abs(low), abs(high)) * (100 if percent else 1)
    if log and high > 8 * low:
        steps = (1, 2, 5) if high < 10 ** (bins / 3) * low else (1,)
        axis.set_major_locator(LogLocator(subs=steps, numticks=bins + 2))
    else:
        axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(
        FuncFormatter(lambda at, _: f"{tick(100 * at, largest)}%" if percent else tick(at, largest))
    )


def look(series: Any, every: Sequence[Any]) -> tuple[str, str]:
    """A colour and a marker. A scheduler has the same in every plot."""
    index = (SCHEDULERS if set(every) <= set(SCHEDULERS) else every).index(series)
    return COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]


def add_legend(figure: Figure, handles: Sequence[Any]) -> None:
    if handles:
        columns = legend_columns([handle.get_label() for handle in handles])
        labels = [handle.get_label() for handle in handles]
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def legend_columns(labels: Sequence[str]) -> int:
    most = max(1, int(115 / (max(map(len, labels), default=0) + 8)))
    return math.ceil(len(labels) / math.ceil(len(labels) / most)) if labels else 1


def clipped(text: str, most: int) -> str:
    half = most // 2
    return text if len(text) <= most else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"
