"""Child lists, levels and cycles, in time linear in the graph whatever its depth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# A vectorized step costs about as much as this many tasks do in a Python loop.
_WIDE = 48


def sorted_pairs(high: NDArray[np.uint32], low: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The distinct pairs in ascending order, as the rows `high` and `low`."""
    # Sorting packed words is several times faster than argsort or lexsort, and stays in cache.
    words = np.empty((len(high), 2), "<u4")
    words[:, 0], words[:, 1] = low, high
    return _distinct(words.view("<u8").ravel()).view("<u4").reshape(-1, 2).T[::-1]


def child_lists(
    count: int, parents: NDArray[np.uint32], children: NDArray[np.uint32]
) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """Edges as `Workload.child_start` and `Workload.children`."""
    parents, children = sorted_pairs(parents, children)
    start = np.zeros(count + 1, np.int64)
    np.add.at(start[1:], parents, 1)
    return np.cumsum(start, out=start), np.ascontiguousarray(children)


def find_levels(start: NDArray[np.int64], children: NDArray[np.uint32]) -> NDArray[np.int32]:
    """Each task's level, or -1 if it lies on a cycle or below one."""
    waiting = np.zeros(len(start) - 1, np.int32)
    np.add.at(waiting, children, np.int32(1))
    level = np.full(len(waiting), -1, np.int32)
    ready, depth = np.flatnonzero(waiting == 0), 0
    while len(ready):
        if len(ready) < _WIDE:
            ready, depth = _narrow_levels(ready, depth, start, children, waiting, level)
            continue
        level[ready] = depth
        first = start[ready]
        reached = children[spans(first, start[ready + 1] - first)].astype(np.intp)
        np.subtract.at(waiting, reached, np.int32(1))
        ready, depth = _distinct(reached[waiting[reached] == 0]), depth + 1
    return level


def _narrow_levels(
    tasks: NDArray[np.intp],
    depth: int,
    start: NDArray[np.int64],
    children: NDArray[np.uint32],
    waiting: NDArray[np.int32],
    level: NDArray[np.int32],
) -> tuple[NDArray[np.intp], int]:
    """Go on task by task until a level is wide or empty; return that level's tasks and number."""
    start_of, child_at, waits, level_of = start.data, children.data, waiting.data, level.data
    ready = tasks.tolist()
    while 0 < len(ready) < _WIDE:
        freed = []
        for task in ready:
            level_of[task] = depth
            for child in child_at[start_of[task] : start_of[task + 1]]:
                waits[child] = left = waits[child] - 1
                if not left:
                    freed.append(child)
        ready, depth = freed, depth + 1
    return np.array(ready, np.intp), depth


def find_cycle(
    parents: NDArray[np.uint32], children: NDArray[np.uint32], level: NDArray[np.int32]
) -> list[int]:
    """The tasks of one cycle, each a parent of the next, starting with the earliest in input."""
    # Every task without a level has a parent without one, so walking upwards must repeat.
    stuck = level[parents] < 0
    above = np.zeros(len(level), np.uint32)
    above[children[stuck]] = parents[stuck]
    parent_of, seen = above.data, bytearray(len(level))
    task = int(np.argmin(level))
    while not seen[task]:
        seen[task] = True
        task = parent_of[task]
    cycle = [task]
    while parent_of[cycle[-1]] != task:
        cycle.append(parent_of[cycle[-1]])
    cycle.reverse()
    first = cycle.index(min(cycle))
    return cycle[first:] + cycle[:first]


def spans(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The ranges of these starts and lengths, one after another."""
    positions = np.repeat(starts + lengths - np.cumsum(lengths), lengths)
    positions += np.arange(len(positions))
    return positions


def _distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Like `np.unique`, but sorts in place and copies only if something repeats."""
    values.sort()
    fresh = values[1:] != values[:-1]
    return values if fresh.all() else values[np.concatenate(([True], fresh))]
