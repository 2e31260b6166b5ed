"""The checker's rules for launches from the device."""

import numpy as np
from numpy.typing import NDArray

from ..spec.config import Config
from ..spec.family import family_of
from ..spec.nesting import Spawn
from ..spec.workload import Workload
from ._schedule import Schedule, first


class Nesting:
    """Who asked for each grid and when, and the block with which it became complete.

    `schedule` has all blocks, the device's too. Raises `CheckError` unless every spawn happened
    while its block ran.
    """

    def __init__(self, workload: Workload, schedule: Schedule) -> None:
        assert workload.nested
        self._schedule, self._family = schedule, family_of(workload)
        self._hosts, self._spawns = len(workload.launches), workload.nested.spawns
        if (times := schedule.run.spawns) is None or len(times) != len(self._spawns):
            raise schedule.error(f"the run lacks the times of its {len(self._spawns)} spawns")
        self._times = times
        self._block, self._kind = self._spawns["block"].astype(np.int64), self._spawns["kind"]
        self._check_requests()

        # A block's rank by its end stands for both, so that a maximum tells who was last.
        flat = workload.flat
        self._first_block = flat.first_block
        self._by_end = np.argsort(schedule.end[: flat.blocks], kind="stable")
        self._drained = np.maximum.reduceat(np.argsort(self._by_end), flat.first_block[:-1])
        whole, body = self._drained.tolist(), self._drained.tolist()
        parents = self._family.parent.tolist()
        is_tail = np.append(self._kind == Spawn.TAIL, False)[self._family.row].tolist()
        for launch in reversed(range(self._hosts, len(parents))):
            parent = parents[launch]
            whole[parent] = max(whole[parent], whole[launch])
            if not is_tail[launch]:
                body[parent] = max(body[parent], whole[launch])
        self._complete, self._but_tails = np.array(whole), np.array(body)

    def last_blocks(self) -> NDArray[np.int64]:
        """For each of the host's launches, the last to end of its own and its descendants."""
        return self._by_end[self._complete[: self._hosts]]

    def pieces(self) -> tuple[NDArray[np.int64], ...]:
        """Each stretch in which a block ran between spawns: its block, start, end and cycles."""
        schedule, at, times = self._schedule, self._block, self._times
        cycles, cycle = schedule.workload.cycles.astype(np.int64), self._spawns["cycle"]
        return (
            np.insert(np.arange(len(cycles)), at, at),
            np.insert(schedule.start[: len(cycles)], at + 1, times["resumed"]),
            np.insert(schedule.end[: len(cycles)], at, times["asked"]),
            np.insert(cycles, at, cycle) - np.insert(np.zeros_like(cycles), at + 1, cycle),
        )

    def check(self, config: Config) -> None:
        """Grids kept their order and latency, blocks their waits, and the launcher its limits."""
        self._check_starts(config.device_launch_cycles)
        self._check_waits()
        self._check_limits(config)

    def _check_requests(self) -> None:
        schedule, block = self._schedule, self._block
        asked, taken, resumed = (self._times[name] for name in ("asked", "taken", "resumed"))
        if (row := first((asked < 0) | (taken < 0) | (resumed < 0))) is not None:
            raise schedule.error(f"{schedule.name(block[row])} never got past {self._what(row)}")
        after = np.where(np.diff(block, prepend=-1) == 0, np.roll(taken, 1), schedule.start[block])
        order = np.diff([after, asked, taken, resumed, schedule.end[block]], axis=0)
        if (row := first(order.min(axis=0) < 0)) is not None:
            raise schedule.error(
                f"{schedule.started(block[row])} and ended in cycle {schedule.end[block[row]]}, "
                f"but came to {self._what(row)} in cycle {asked[row]}, which was taken in "
                f"{taken[row]}, and went on in {resumed[row]}; these are out of order"
            )

    def _check_starts(self, latency: int) -> None:
        schedule, family = self._schedule, self._family
        rows = family.row[self._hosts :]
        start = np.minimum.reduceat(schedule.start[: len(self._by_end)], self._first_block[:-1])
        start, takes = start[self._hosts :], f"takes {latency} cycles from when"
        taken = self._times["taken"][rows]
        if (at := first(start < taken + latency)) is not None:
            raise schedule.error(
                f"{self._started(self._hosts + at)}, but its launch {takes} "
                f"{schedule.name(self._block[rows[at]])} asked for it, in cycle {taken[at]}"
            )
        awaited = self._latest_before(self._kind == Spawn.ORDERED)
        awaited[self._kind != Spawn.ORDERED] = -1
        (tails,) = np.nonzero(self._kind == Spawn.TAIL)
        tails = tails[np.lexsort((self._times["taken"][tails], family.asker[tails]))]
        earlier = _running_max(family.asker[tails], self._complete[self._spawns["launch"][tails]])
        awaited[tails] = np.maximum(earlier, self._but_tails[family.asker[tails]])
        awaited = awaited[rows]
        if (at := first((awaited >= 0) & (start < self._end(awaited) + latency))) is not None:
            raise schedule.error(
                f"{self._started(self._hosts + at)}, but as {self._what(rows[at])} it {takes} "
                f"{schedule.ended(self._by_end[awaited[at]])}"
            )

    def _check_waits(self) -> None:
        schedule, kind, resumed = self._schedule, self._kind, self._times["resumed"]
        owed = self._latest_before((kind == Spawn.ORDERED) | (kind == Spawn.DETACHED))
        early = (kind == Spawn.WAIT) & (owed >= 0) & (resumed < self._end(owed))
        if (row := first(early)) is not None:
            raise schedule.error(
                f"{schedule.name(self._block[row])} went on from a wait in cycle {resumed[row]}, "
                f"before its descendant {schedule.ended(self._by_end[owed[row]])}"
            )

    def _check_limits(self, config: Config) -> None:
        schedule, depth = self._schedule, self._family.depth
        if (launch := first(depth > config.nesting_depth)) is not None:
            raise schedule.error(
                f"{self._started(launch)} at depth {depth[launch]}; nesting_depth is "
                f"{config.nesting_depth}"
            )
        # A grid needs its slot until only its tails are left.
        taken = np.sort(self._times["taken"][self._family.row[self._hosts :]])
        freed = np.sort(self._end(self._but_tails[self._hosts :]))
        live = np.arange(1, len(taken) + 1) - np.searchsorted(freed, taken, "right")
        if (at := first(live > config.device_slots)) is not None:
            raise schedule.error(
                f"{live[at]} launches from the device were live in cycle {taken[at]}; "
                f"device_slots is {config.device_slots}"
            )

    def _latest_before(self, counted: NDArray[np.bool_]) -> NDArray[np.int64]:
        """For each spawn, the last completion among its block's earlier ones that are `counted`."""
        launches = np.where(counted, self._spawns["launch"], 0)
        return _running_max(self._block, np.where(counted, self._complete[launches], -1))

    def _end(self, ranks: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._schedule.end[self._by_end[ranks]]

    def _started(self, launch: int) -> str:
        low, high = self._first_block[launch : launch + 2]
        return self._schedule.started(low + self._schedule.start[low:high].argmin())

    def _what(self, row: int) -> str:
        kinds = ("an ordered launch", "a detached launch", "a tail launch", "a wait")
        return kinds[self._kind[row]]


def _running_max(groups: NDArray[np.int64], ranks: NDArray[np.int64]) -> NDArray[np.int64]:
    """The highest rank before each in its group, or -1. The groups ascend."""
    shifted = np.where(np.diff(groups, prepend=-1) == 0, np.roll(ranks, 1), -1)
    return (np.maximum.accumulate(groups << 32 | shifted + 1) & 0xFFFFFFFF) - 1
