"""A method's gain over host launches, and how much of it is the removed launch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..sweep import Results, geomean

# Abdolrashidi et al., MICRO 2017: the time in launches over the time between them, by side.
PUBLISHED_RATIO = {32: 8, 64: 5, 96: 3}


@dataclass(frozen=True)
class Point:
    """A method's run, beside the same program's host launches and those at no cost."""

    row: Any
    host: int
    free: int

    @property
    def ratio(self) -> float:
        """The time between launches over the time in them."""
        return self.free / (self.host - self.free)

    @property
    def speedup(self) -> float:
        return float(self.host / self.row["cycles"])

    @property
    def paid(self) -> int:
        """The cycles of the launches that the method still makes."""
        later = self.row["side"] * 2 - 2 if self.row["method"] == "device" else 0
        return int(self.row["launch_cycles"] + later * self.row["device_launch_cycles"])

    @property
    def launch_gain(self) -> float:
        """The part of `speedup - 1` that is the removed launch."""
        return float((self.host - self.free - self.paid) / self.row["cycles"])

    @property
    def overlap(self) -> float:
        """The speedup if no launch cost anything."""
        return float(self.free / (self.row["cycles"] - self.paid))

    @property
    def at_published_ratio(self) -> float:
        """An estimate of `speedup`, with every launch's cost scaled to the paper's ratio."""
        scale = self.ratio / PUBLISHED_RATIO[self.row["side"]]
        ours = self.row["cycles"] - self.paid * (1 - scale)
        return float((self.free + (self.host - self.free) * scale) / ours)


def points_of(results: Results, **values: Any) -> list[Point]:
    found = []
    for row in results.where(**values):
        same = results.where(workload=row["workload"], side=row["side"])
        host = same.one(method="host", launch_cycles=row["launch_cycles"])
        if host and (free := same.one(method="free")):
            found.append(Point(row, host["cycles"], free["cycles"]))
    return found


def mean_gain(points: Iterable[Point], speedup: Callable[[Point], float]) -> float:
    return geomean(map(speedup, points)) - 1
