"""The checker's rules for blocks that started early."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.speculation import ATTEMPT
from ..spec.workload import Workload
from ._schedule import Schedule, first

_NEVER = np.iinfo(np.int64).max


class Attempts:
    """A run's speculative dispatches, and the block of each. Only `seer` has any.

    Raises `CheckError` unless they are of the workload's guesses, and agree with the log and the
    counters.
    """

    def __init__(self, workload: Workload, schedule: Schedule) -> None:
        self._workload, self._schedule, run = workload, schedule, schedule.run
        if (run.speculation is None) == (run.scheduler == "seer"):
            has = "lacks" if run.speculation is None else "has"
            raise schedule.error(f"the run {has} a record of speculation")
        self._rows = run.speculation.attempts if run.speculation else np.zeros(0, ATTEMPT)
        self._block = self._blocks_of(self._rows, "started early")
        self._passed = self._rows["squash"] < 0
        # With RTL SMs, it is the memory that shows whether a block read too soon.
        self._timed = run.contents is None
        self._check_counts()
        self._check_times()

    def first_starts(self) -> NDArray[np.int64]:
        """Each task's first dispatch, from which it holds its room."""
        start = self._schedule.start.copy() if len(self._rows) else self._schedule.start
        start[self._block] = self._rows["start"]
        return start

    def excuses(self, parents: NDArray[np.int64], children: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which edges between tasks lead to a block that started early, from its guess's parent."""
        launch = np.searchsorted(self._workload.first_block, [parents, children], "right") - 1
        guessed = self._parent_launches().take(launch[1], mode="clip")
        return np.isin(children, self._block) & (launch[0] == guessed)

    def pieces(self, whole: tuple[NDArray[Any], ...]) -> tuple[NDArray[Any], ...]:
        """Stretches as from `Nesting.pieces`, with those before a timed block's first store."""
        if not (self._timed and len(self._rows)):
            return whole
        block, start, end, cycles = (column.astype(np.int64) for column in whole)
        rows, passed, head = self._rows, self._passed, self._workload.heads()[self._block]
        rest = np.searchsorted(block, self._block[passed])
        start[rest] = np.maximum(rows["held"], rows["commit"])[passed]
        cycles[rest] -= head[passed]
        heads = (self._block, rows["start"], rows["held"], head)
        return tuple(map(np.append, (block, start, end, cycles), heads))

    def check(self) -> None:
        """Each waited for what it had to, and was committed only after all that it did not."""
        if not (speculation := self._schedule.run.speculation):
            return
        predicted = self._blocks_of(speculation.predictions, "was called safe")
        if not len(self._rows):
            return
        schedule, start = self._schedule, self.first_starts()
        called = np.full(self._workload.blocks, _NEVER)
        np.minimum.at(called, predicted, speculation.predictions["cycle"])
        self._check_launches(start, called[self._block])

        known, real = self._last_parents("known"), self._last_parents("real")
        end, began = np.append(schedule.end, -1), self._rows["start"]
        if (at := first(began < end[known])) is not None:
            raise schedule.error(
                f"{self._started(at)}, before its known parent {schedule.ended(known[at])}"
            )
        stale = began < end[real]
        if self._timed and (at := first(stale & self._passed)) is not None:
            raise schedule.error(
                f"{self._started(at)} and passed, but its real accesses need it to wait until "
                f"{schedule.ended(real[at])}"
            )
        if self._timed and (at := first(~stale & ~self._passed)) is not None:
            raise schedule.error(f"{self._started(at)} and was squashed, but read nothing too soon")

    def _blocks_of(self, rows: NDArray[np.void], what: str) -> NDArray[np.int64]:
        workload, launch = self._workload, rows["launch"]
        sizes = np.diff(workload.first_block).take(launch, mode="clip")
        good = np.isin(launch, list(workload.guesses)) & (rows["block"] < sizes)
        if (at := first(~good)) is not None:
            raise self._schedule.error(
                f"block {rows['block'][at]} of launch {launch[at]} {what}, and is in no guess"
            )
        return workload.first_block[launch] + rows["block"]

    def _check_counts(self) -> None:
        schedule = self._schedule
        blocks, times = np.unique(self._block, return_counts=True)
        if (at := first(times > 1)) is not None:
            raise schedule.error(f"{schedule.name(blocks[at])} started early {times[at]} times")
        seen = {"speculated": len(self._rows), "squashes": np.count_nonzero(~self._passed)}
        for name, count in seen.items():
            if (counted := schedule.run.counters.get(name, 0)) != count:
                raise schedule.error(f"the counter {name} is {counted}, and the log has {count}")

    def _check_times(self) -> None:
        schedule, rows, passed = self._schedule, self._rows, self._passed
        sm, start, end = (c[self._block] for c in (schedule.sm, schedule.start, schedule.end))
        began, commit, squash, held = (rows[n] for n in ("start", "commit", "squash", "held"))
        again = "and was squashed in cycle {squash}, and started again in cycle {again}"
        stood = (began <= held) & (passed | (held <= squash))
        for wrong, cause in (
            (commit <= began, "and no commit followed"),
            (sm != rows["sm"], "on SM {first_sm}, but ended on SM {sm}"),
            (passed & (start != began), "and was not squashed, but started again in cycle {again}"),
            (passed & (end <= commit), "and ended in cycle {end}, by its commit in {commit}"),
            (~passed & ((squash <= began) | (start <= squash)), f"{again}; these are out of order"),
            (~passed & (start <= commit), f"{again}, by its commit in {{commit}}"),
            (self._timed & ~stood, "but came to its first store in cycle {held}"),
        ):
            if (at := first(wrong)) is not None:
                times = {"again": start, "end": end, "sm": sm, "first_sm": rows["sm"]}
                times |= {"commit": commit, "squash": squash, "held": held}
                told = cause.format(**{name: column[at] for name, column in times.items()})
                raise schedule.error(f"{self._started(at)} {told}")

    def _check_launches(self, start: NDArray[np.int64], called: NDArray[np.int64]) -> None:
        schedule, workload, began = self._schedule, self._workload, self._rows["start"]
        parent, end = self._parent_launches()[self._rows["launch"]], np.append(schedule.end, -1)
        newest = self._last_of_launches(start)[parent]
        if (at := first(began <= start[newest])) is not None:
            raise schedule.error(
                f"{self._started(at)}, before {schedule.name(newest[at])} was dispatched in "
                f"cycle {start[newest[at]]}"
            )
        last = self._last_of_launches(schedule.end)
        before, latest = np.full(len(last), -1), dict[int, int]()
        for launch, stream in enumerate(workload.issue.steps["stream"][workload.steps()[0]]):
            before[launch] = latest.get(stream, -1)
            latest[stream] = max(before[launch], last[launch], key=end.__getitem__)
        ahead = before[self._rows["launch"]]
        if (at := first(self._rows["commit"] < end[ahead])) is not None:
            raise schedule.error(
                f"{self._started(at)} and was committed in cycle {self._rows['commit'][at]}, "
                f"before {schedule.ended(ahead[at])}"
            )
        if (at := first(began < end[before[parent]])) is not None:
            raise schedule.error(
                f"{self._started(at)}, past more than one launch: "
                f"{schedule.ended(before[parent[at]])}"
            )
        if (at := first((began < called) & (began < end[last[parent]]))) is not None:
            raise schedule.error(f"{self._started(at)}, before the predictor had called it safe")

    def _last_of_launches(self, times: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each of the host's launches' block with the latest of these times."""
        order = np.argsort(times[: self._workload.blocks], kind="stable")
        return order[np.maximum.reduceat(np.argsort(order), self._workload.first_block[:-1])]

    def _parent_launches(self) -> NDArray[np.int64]:
        """By launch, the parent of its guess, or -1."""
        parents = np.full(len(self._workload.launches), -1)
        for launch, guess in self._workload.guesses.items():
            parents[launch] = guess.parent
        return parents

    def _last_parents(self, kind: str) -> NDArray[np.int64]:
        """The last to end of each one's `known` or `real` parents, or -1."""
        workload, order = self._workload, np.argsort(self._schedule.end)
        rank, latest = np.argsort(order), np.full(workload.blocks, -1)
        for launch, guess in workload.guesses.items():
            first_blocks = workload.first_block[[guess.parent, launch]]
            parents, children = (getattr(guess, kind) + first_blocks).T
            np.maximum.at(latest, children, rank[parents])
        return np.append(order, -1)[latest[self._block]]

    def _started(self, at: int) -> str:
        name = self._schedule.name(self._block[at])
        return f"{name} started early in cycle {self._rows['start'][at]}"
