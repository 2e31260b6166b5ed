"""What tuning found, and its files."""

import csv
import io
import json
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from ._plan import Streams

ONE_STREAM, UNTUNED, TWO_STREAMS = BASELINES = ("one_stream", "two_streams_uncapped", "two_streams")
_VERSION = 1
_COLUMNS = (
    *("version", "first", "second", "variant", "status", "best", "microseconds", "spread"),
    *("speedup", "caps", "streams", "registers", "local_bytes", "blocks_per_sm", "cause"),
)


@dataclass(frozen=True)
class Trial:
    """One way to run a pair. Its tuples, except for `samples`, have an item for each launch."""

    variant: str
    caps: tuple[int | None, ...]
    streams: Streams = "one"
    status: Literal["ok", "refused", "wrong"] = "ok"
    cause: str = ""
    registers: tuple[int, ...] = ()
    local_bytes: tuple[int, ...] = ()
    blocks_per_sm: tuple[int, ...] = ()
    samples: tuple[float, ...] = ()
    """The microseconds of a run, in each batch."""

    @property
    def label(self) -> str:
        return f"{self.variant} with cap {_joined(self.caps)}"

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float:
        """The distance between the quartiles, as a share of the median."""
        low, high = np.percentile(self.samples, [25, 75])
        return float(high - low) / self.median


@dataclass(frozen=True, kw_only=True)
class Pair:
    first: str
    second: str
    buffer_bytes: int
    trials: tuple[Trial, ...]
    """The search: each variant at each cap."""
    chosen: Mapping[str, Trial]
    """The search's fastest trial of each variant and baseline that is right, timed anew."""
    best: str | None
    """The search's fastest variant, which may be slower than two streams. `ptx` is its text."""
    ptx: str

    @property
    def name(self) -> str:
        return f"{self.first}+{self.second}"

    def speedup(self, variant: str = "best", against: str = TWO_STREAMS) -> float | None:
        """None if either has no time."""
        ours = self.chosen.get((self.best or "") if variant == "best" else variant)
        theirs = self.chosen.get(against)
        return theirs.median / ours.median if ours and theirs else None

    def outcomes(self) -> dict[str, Trial]:
        """For each variant its chosen trial, or else the one that says why it has none."""
        found: dict[str, Trial] = {}
        for trial in self.trials:
            if trial.variant not in found or (
                trial.status == "wrong" != found[trial.variant].status
            ):
                found[trial.variant] = trial
        return {**found, **self.chosen}


@dataclass(frozen=True, kw_only=True)
class Tuning:
    gpu: Mapping[str, Any]
    variants: tuple[str, ...]
    caps: tuple[int | None, ...]
    rounds: int
    batch: int
    alone: Mapping[str, Sequence[Trial]]
    """Each kernel by itself, at each cap."""
    pairs: tuple[Pair, ...] = ()
    stopped: str = ""
    """The fault or hang after which the GPU could not go on to the other pairs."""

    @property
    def failures(self) -> list[str]:
        """A line for each variant of a pair that is wrong, and for what stopped the run."""
        wrong = [
            f"{pair.name}, {trial.label}: {trial.cause}"
            for pair in self.pairs
            for trial in pair.outcomes().values()
            if trial.status == "wrong"
        ]
        return wrong + [self.stopped] * bool(self.stopped)

    def speedups(self, variant: str = "best", against: str = TWO_STREAMS) -> dict[str, float]:
        """By pair, of those that have one."""
        return {pair.name: s for pair in self.pairs if (s := pair.speedup(variant, against))}

    def geomean(self, variant: str = "best", against: str = TWO_STREAMS) -> float | None:
        found = self.speedups(variant, against).values()
        return statistics.geometric_mean(found) if found else None

    @staticmethod
    def file_names(pairs: Iterable[tuple[str, str]]) -> list[str]:
        """What `files` may have for these pairs."""
        return ["tuning.json", "tuning.csv", *(f"ptx/{a}+{b}.ptx" for a, b in pairs)]

    def files(self) -> dict[str, str]:
        """The outputs' texts by their names."""
        fused = [pair for pair in self.pairs if pair.best]
        names = self.file_names((pair.first, pair.second) for pair in fused)
        return dict(zip(names, [self._json(), self._csv(), *(p.ptx for p in fused)], strict=True))

    def _json(self) -> str:
        whole = {"format": "gridloom tuning", "version": _VERSION, **asdict(self)}
        for pair in whole["pairs"]:
            del pair["ptx"]
        whole["geomeans"] = {name: self.geomean(name) for name in (*self.variants, "best")}
        return json.dumps(whole) + "\n"

    def _csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([_COLUMNS, *self._rows()])
        return text.getvalue()

    def _rows(self) -> Iterator[Sequence[object]]:
        for pair in self.pairs:
            for name, one in pair.outcomes().items():
                figures = (
                    (one.median, one.spread, pair.speedup(name)) if one.samples else [None] * 3
                )
                yield (
                    *(_VERSION, pair.first, pair.second, name, one.status, int(name == pair.best)),
                    *(figure and round(figure, 4) for figure in figures),
                    *(_joined(one.caps), one.streams),
                    *map(_joined, (one.registers, one.local_bytes, one.blocks_per_sm)),
                    one.cause,
                )


def _joined(values: Iterable[int | None]) -> str:
    return "/".join("none" if value is None else str(value) for value in values)
