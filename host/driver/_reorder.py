"""How far a step may run ahead of its stream, and moving transfers that far."""

import numpy as np
from numpy.typing import NDArray

from ...spec.family import spawning
from ...spec.workload import Workload
from ..step_graph import latest_parents, merge


def detours(workload: Workload) -> NDArray[np.int64]:
    """For each step, the latest of its stream with a path to it through another stream, or -1.

    Counters do not follow such a path, so that step must have ended.
    """
    streams = workload.issue.steps["stream"]
    found = np.full(len(streams), -1)
    ancestors = latest_parents(workload, streams) if workload.streams else []
    for step, (latest, stream) in enumerate(zip(ancestors, streams.tolist(), strict=False)):
        for other, parent in list(latest.items()):
            merge(latest, ancestors[parent])
            if other != stream:
                found[step] = max(found[step], ancestors[parent].get(stream, -1))
    return found


def spawning_parents(workload: Workload) -> NDArray[np.int64]:
    """For each step, the latest launch of its stream that it depends on and that spawns, or -1.

    Counters fall as blocks retire, which is before their descendants do, so it must be complete.
    """
    streams = workload.issue.steps["stream"].astype(np.int64)
    groups = np.full(len(streams), -1)
    if workload.nested is None:
        return groups
    steps = workload.steps()[0][spawning(workload)]
    groups[steps] = streams[steps]
    pairs = zip(latest_parents(workload, groups), streams.tolist(), strict=True)
    return np.array([latest.get(stream, -1) for latest, stream in pairs], np.int64)


def hoisted(
    workload: Workload, detour: NDArray[np.int64], *, spare_guesses: bool = False
) -> NDArray[np.int64]:
    """The steps in the order in which to issue them.

    A transfer that stands between two launches of its stream moves ahead, so that they become
    adjacent. It passes no launch that it depends on, no other transfer of its stream, and no wait.
    With `spare_guesses`, it stops short if that keeps it from parting a guess from its parent.
    """
    issue, transfers = workload.issue, workload.steps()[1]
    stream, fence = issue.steps["stream"].astype(np.int64), workload.fence_of_steps()
    after = np.arange(len(stream))  # a step is issued just after the place of this one
    if not len(transfers):
        return after
    waiting, is_transfer = np.isin(after, issue.waits[:, 1]), np.isin(after, transfers)
    parents = latest_parents(workload, np.where(is_transfer, -1, stream))
    # For each step, the first from it on in its stream that no guess has for its parent.
    clear, launches = after.copy(), workload.steps()[0]
    for child in sorted(workload.guesses if spare_guesses else (), reverse=True):
        clear[launches[workload.guesses[child].parent]] = clear[launches[child]]

    for number in np.unique(stream[transfers]).tolist():
        (steps,) = np.nonzero(stream == number)
        stretch = np.cumsum(waiting[steps] | (np.diff(fence[steps], prepend=-1) != 0))
        last_launch = np.zeros(stretch[-1] + 1, np.int64)
        np.maximum.at(last_launch, stretch, np.where(is_transfer[steps], 0, steps))
        begins = steps[np.searchsorted(stretch, stretch)][is_transfer[steps]]
        steps, stretch = steps[is_transfer[steps]], stretch[is_transfer[steps]]
        limits = (
            np.array([parents[step].get(number, -1) for step in steps.tolist()]),
            detour[steps],
            begins - ~waiting[begins],  # a wait for all streams belongs to no step
            np.where(steps > last_launch[stretch], steps, -1),
        )
        place = np.maximum.accumulate(np.max(limits, axis=0))
        place = np.where((place >= 0) & (clear[place] < steps), clear[place], place)
        after[steps] = np.maximum.accumulate(place)
    return np.argsort(after, kind="stable")
