"""Giving each step a command queue and a launch slot."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ...spec.workload import Workload
from ._reorder import detours, hoisted, spawning_parents

_Column = NDArray[np.int64]


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """A row for each step: queue by queue, and within a queue in the order of issue."""

    step: _Column
    queue: _Column
    slot: _Column
    turn: _Column
    """How many steps have had that slot before."""
    reach: _Column
    """How many rows before it may be live when it starts, if its edges from them are kept."""
    waits: _Column
    """Rows of a row, a queue, and how many of that queue's steps must complete before it."""


def plan_queues(workload: Workload, config: Config, scheduler: str) -> Plan:
    """A queue's steps take a ring of slots in turn, and the length of that ring is its window.

    Every wait is for a step that was issued earlier, so streams that share a queue cannot deadlock.
    """
    stream, fence = workload.issue.steps["stream"], workload.fence_of_steps()
    order, around = np.arange(len(stream)), np.full(len(stream), -1)
    if scheduler != "barrier":
        around = np.maximum(detours(workload), spawning_parents(workload))
        order = hoisted(workload, around, spare_guesses=scheduler == "seer")
    window = 1 if scheduler == "barrier" else config.window

    queue, slot = np.zeros((2, len(order)), np.int64)
    ring = np.full(len(order), window)
    if workload.streams and "maestro" in config.engines:
        for low, high in pairwise([*np.flatnonzero(np.diff(fence, prepend=-1)), len(order)]):
            steps = order[low:high]
            queue[steps], slot[steps], ring[steps] = _share(
                workload.issue.steps[steps], window, config
            )
    else:
        slot[order] = np.arange(len(order)) % window
    turn, position = np.zeros((2, len(order)), np.int64)
    turn[order], position[order] = _count_within(slot[order]), _count_within(queue[order])

    # Whoever waits for a step waits for all before it in its stream, wherever they have moved.
    through = position.copy()
    for number in np.unique(stream[order != np.arange(len(order))]):
        for kept in np.unique(queue[stream == number]):
            same = (stream == number) & (queue == kept)
            through[same] = np.maximum.accumulate(position[same])
    waits = _waits(workload, order, queue, position, through, fence)

    reach = np.minimum(ring - 1, position)
    is_bound = (around >= 0) & (fence[around] == fence)
    reach[is_bound] = np.minimum(reach, position - through[around] - 1)[is_bound]
    own = waits[waits[:, 1] == queue[waits[:, 0]]]
    if window == 1 and not queue.any():  # the one slot keeps every order
        waits = waits[:0]

    step = np.lexsort((position, queue))
    row = np.argsort(step)
    floor = np.zeros(len(step), np.int64)
    np.maximum.at(floor, row[own[:, 0]], row[own[:, 0]] - position[own[:, 0]] + own[:, 2])
    waits[:, 0] = row[waits[:, 0]]
    return Plan(
        step=step,
        queue=queue[step],
        slot=slot[step],
        turn=turn[step],
        reach=np.minimum(reach[step], np.arange(len(step)) - np.maximum.accumulate(floor)),
        waits=waits,
    )


def _share(steps: NDArray[np.void], window: int, config: Config) -> tuple[_Column, ...]:
    """The queue, slot and ring of each step between two waits for all streams.

    Streams take queues as they first appear, and share them only with their own priority. Each
    queue gets one slot, and then one more in turn while it can use it.
    """
    urgent, queues = steps["urgent"], min(config.queues, config.launch_slots)
    high, low = (_by_appearance(steps["stream"][mask]) for mask in (urgent, ~urgent))
    for_high = min(high.max(initial=-1) + 1, max(queues // 2, queues - low.max(initial=-1) - 1))
    queue = np.zeros(len(steps), np.int64)
    queue[urgent], queue[~urgent] = (
        high % max(for_high, 1),
        for_high + low % max(queues - for_high, 1),
    )
    queue = _by_appearance(queue)
    wanted = np.minimum(np.bincount(queue), window)
    rings = np.zeros_like(wanted)
    for size in range(window):
        rings[np.flatnonzero(wanted > size)[: config.launch_slots - rings.sum()]] += 1
    return (
        queue,
        (np.cumsum(rings) - rings)[queue] + _count_within(queue) % rings[queue],
        rings[queue],
    )


def _by_appearance(names: NDArray[np.integer]) -> _Column:
    """The same groups, numbered as they first appear."""
    _, first, which = np.unique(names, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which]


def _count_within(groups: _Column) -> _Column:
    """How many of its group come before each."""
    order = np.argsort(groups, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return counts


def _waits(
    workload: Workload,
    order: _Column,
    queue: _Column,
    position: _Column,
    through: _Column,
    fence: _Column,
) -> _Column:
    """Rows of a step, a queue and a count, without those that an earlier wait has met."""
    earlier, later = workload.issue.waits.T
    parts = [np.stack([later, queue[earlier], through[earlier] + 1], axis=1)]
    by_queue = [order[queue[order] == number] for number in range(queue.max() + 1)]
    for steps in by_queue:
        opening = steps[np.diff(fence[steps], prepend=0) != 0]
        for number, others in enumerate(by_queue):
            counts = np.searchsorted(fence[others], fence[opening])
            parts.append(np.stack([opening, np.full(len(opening), number), counts], axis=1))
    rows = np.concatenate(parts)
    pair = queue[rows[:, 0]] * len(by_queue) + rows[:, 1]
    sequence = np.lexsort((-rows[:, 2], position[rows[:, 0]], pair))
    rows, goal = rows[sequence], (pair << 32 | rows[:, 2])[sequence]
    return rows[(np.diff(np.maximum.accumulate(goal), prepend=-1) > 0) & (rows[:, 2] > 0)]
