"""A log laid out for drawing, in the page and in the trace."""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ...spec.result import Run
from ...spec.workload import Workload
from .blocks import names_in
from .nesting import origins_of, waits_of
from .speculation import PHASES, first_dispatches, spans_of

MAX_DRAWN_BLOCKS = 100_000

_BINS = 600
_ROWS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Bars:
    """Every block, in the order of its first dispatch."""

    log: NDArray[np.void]
    names: list[str]
    lanes: list[int]
    """Each block's row within its SM: the lowest that was free. Blocks in a lane never overlap."""
    waits: NDArray[np.void]
    """`nesting.WAIT` rows, which name blocks by their places in `log`."""
    origins: NDArray[np.void]
    """`nesting.ORIGIN` rows, likewise."""
    spans: NDArray[np.void]
    """`speculation.SPAN` rows, likewise."""


@dataclass(frozen=True, eq=False)
class Timeline:
    scheduler: str
    cycles: int
    bin_cycles: int
    running: NDArray[np.float64]
    """`running[sm, bin]` is the mean number of blocks on that SM; the last bin may be short."""
    waiting: NDArray[np.float64]
    """For each bin, how many of all those waited for their children."""
    phases: dict[str, NDArray[np.float64]]
    """The same for each of `speculation.PHASES` that any block was in."""
    bars: Bars | None
    """None above `MAX_DRAWN_BLOCKS`."""


def timeline_of(workload: Workload, config: Config, run: Run) -> Timeline:
    """Rows that a faulty log puts outside the machine or the run are left out."""
    cycles = max(int(run.cycles), int(run.log["end"].max(initial=1)))
    width = -(-cycles // _BINS)
    edges = np.minimum(np.arange(-(-cycles // width) + 1) * width, cycles)

    log, bars = _drawable(run.log, config), None
    if len(run.log) <= MAX_DRAWN_BLOCKS:
        taken = first_dispatches(log, spans_of(workload, run, log))["start"]
        log = log[np.argsort(taken, kind="stable")]
    waits, spans = waits_of(workload, run, log), spans_of(workload, run, log)
    rooms = first_dispatches(log, spans)
    if len(run.log) <= MAX_DRAWN_BLOCKS:
        names, lanes = names_in(workload.flat, log), _lanes(rooms, config.sms)
        bars = Bars(log, names, lanes, waits, origins_of(workload, run, log), spans)

    busy = np.zeros((config.sms, len(edges)))
    for low in range(0, len(rooms), _ROWS_AT_ONCE):
        some = rooms[low : low + _ROWS_AT_ONCE]
        for column, sign in (("start", 1), ("end", -1)):
            busy += sign * _cycles_since(some[column], some["sm"], width, busy.shape)

    def mean_count(rows: NDArray[np.void]) -> NDArray[np.float64]:
        anywhere, shape = np.zeros(len(rows), np.uint32), (1, len(edges))
        began, ended = (_cycles_since(rows[at], anywhere, width, shape) for at in ("start", "end"))
        return (began - ended)[0, :-1] / np.diff(edges)

    phases = {PHASES[n]: mean_count(spans[spans["phase"] == n]) for n in np.unique(spans["phase"])}
    running = busy[:, :-1] / np.diff(edges)
    return Timeline(run.scheduler, cycles, width, running, mean_count(waits), phases, bars)


def _drawable(log: NDArray[np.void], config: Config) -> NDArray[np.void]:
    good = (log["sm"] < config.sms) & (log["start"] >= 0) & (log["start"] <= log["end"])
    return log if good.all() else log[good]


def _cycles_since(
    times: NDArray[np.int64], sms: NDArray[np.uint32], width: int, shape: tuple[int, ...]
) -> NDArray[np.float64]:
    """For each SM and bin, the cycles of the bin that come after an event, summed over events."""
    bins = times // width
    cell = sms.astype(np.int64) * shape[1] + bins
    events = np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)
    missed = np.bincount(cell, times - bins * width, events.size).reshape(shape)
    return np.cumsum(events, axis=1) * float(width) - missed


def _lanes(log: NDArray[np.void], sms: int) -> list[int]:
    busy: list[list[tuple[int, int]]] = [[] for _ in range(sms)]
    free: list[list[int]] = [[] for _ in range(sms)]
    lanes = []
    for sm, start, end in zip(
        *(log[name].tolist() for name in ("sm", "start", "end")), strict=True
    ):
        taken, spare = busy[sm], free[sm]
        while taken and taken[0][0] <= start:
            heapq.heappush(spare, heapq.heappop(taken)[1])
        lanes.append(heapq.heappop(spare) if spare else len(taken))
        heapq.heappush(taken, (end, lanes[-1]))
    return lanes
