"""The untimed schedule checker. It knows the workload and the log, and nothing of the hardware."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..spec.config import Config
from ..spec.family import spawning
from ..spec.node_order import graph_phases
from ..spec.resources import RESOURCES, capacity, demands
from ..spec.result import Run
from ..spec.workload import Waypoint, Workload
from ._launches import check_launches
from ._nesting import Nesting
from ._schedule import Schedule, first
from ._sharing import ended_on_time
from ._speculation import Attempts

__all__ = ["check_schedule"]

_EDGES_AT_ONCE = 1 << 20


def check_schedule(workload: Workload, config: Config, run: Run) -> None:
    """Raise `CheckError`, naming the blocks, unless `run` is a legal schedule of `workload`.

    Every block ran once, for its cycles, after its parents and within its SM's resources, which it
    holds over [start, end); latencies, waits, streams, windows and the level bound were kept.
    The parents are those of the workload's edges, and also those of its real accesses.
    Grids from the device kept their order and latency, and their ancestors waited for them.
    Under `seer`, a block of a guess may start before parents in the launch before it, and then ends
    only after its commit. It holds its room from its first dispatch, even if it is squashed.
    """
    workload = run.as_launched(workload)
    flat = replace(workload.flat, waypoints=workload.waypoints) if workload.nested else workload
    schedule = whole = Schedule(flat, run)
    nesting = Nesting(workload, whole) if workload.nested else None
    attempts = Attempts(workload, whole)
    _check_times(whole, config, nesting, attempts)
    attempts.check()
    whole.start = attempts.first_starts()
    if nesting:
        nesting.check(config)
        schedule = whole.of_host(workload, nesting.last_blocks())
    # Between streams, only DATS keeps a foreseen edge that is not real.
    if not (workload.streams and workload.exact) or run.scheduler == "dats":
        _check_edges(schedule, workload, attempts, "before its parent")
    if workload.exact:
        need = "but its real accesses need it to wait until"
        _check_edges(schedule, workload.exact, attempts, need)
    _check_resources(whole, config)
    check_launches(schedule, config)
    if run.scheduler == "dats" and config.level_bound:
        _check_level_bound(schedule, config.level_bound)


def _check_times(
    schedule: Schedule, config: Config, nesting: Nesting | None, attempts: Attempts
) -> None:
    start, end = schedule.start, schedule.end
    if (task := first(schedule.sm >= config.sms)) is not None:
        raise schedule.error(
            f"{schedule.name(task)} ran on SM {schedule.sm[task]}, and there are {config.sms} SMs"
        )
    _check_durations(schedule, config, nesting, attempts)
    if (task := first(start < config.launch_cycles)) is not None:
        raise schedule.error(
            f"{schedule.started(task)}, within the first launch's {config.launch_cycles} cycles"
        )
    if (task := first(end > schedule.run.cycles)) is not None:
        raise schedule.error(
            f"the run took {schedule.run.cycles} cycles, but {schedule.ended(task)}"
        )


def _check_durations(
    schedule: Schedule, config: Config, nesting: Nesting | None, attempts: Attempts
) -> None:
    workload = schedule.workload
    blocks, start, end = workload.blocks, schedule.start, schedule.end
    transfers = workload.transfers["cycles"]
    if (at := first(end[blocks:] - start[blocks:] != transfers)) is not None:
        task = blocks + at
        raise schedule.error(
            f"{schedule.name(task)} ran for {end[task] - start[task]} cycles, not {transfers[at]}"
        )
    if schedule.run.nested:  # the RTL's blocks take what they take
        return
    block, start, end, cycles = attempts.pieces(
        nesting.pieces()
        if nesting
        else (np.arange(blocks), start[:blocks], end[:blocks], workload.cycles)
    )
    wrong, slowed = end - start != cycles, ""
    if workload.work is not None:
        shares, slowed = workload.shares()[block], " at the pace that its SM's other blocks allowed"
        for _, on_sm in _by_sm(schedule.sm[block], config):
            wrong[on_sm] = ~ended_on_time(start[on_sm], end[on_sm], cycles[on_sm], shares[on_sm])
    if (at := first(wrong)) is not None:
        piece = f" from cycle {start[at]}" if np.count_nonzero(block == block[at]) > 1 else ""
        raise schedule.error(
            f"{schedule.name(block[at])} ran for {end[at] - start[at]} cycles{piece}, "
            f"not {cycles[at]}{slowed}"
        )


def _check_edges(schedule: Schedule, graph: Workload, attempts: Attempts, relation: str) -> None:
    task_of = _last_tasks(schedule, graph)
    # A join starts when it likes, and a root among them waits for a task that ended before all.
    start = np.full(graph.nodes, np.iinfo(np.int64).max)
    start[schedule.nodes_in(graph)] = schedule.start
    end = np.append(schedule.end, -1)[task_of]
    for parents, children in _edges(graph):
        early = start[children] < end[parents]
        child, parent = task_of[children[early]], task_of[parents[early]]
        if (at := first(~attempts.excuses(parent, child))) is not None:
            raise schedule.error(
                f"{schedule.started(child[at])}, {relation} {schedule.ended(parent[at])}"
            )


def _last_tasks(schedule: Schedule, graph: Workload) -> NDArray[np.int64]:
    """Each node's task; for a join, the last to end of those that it waits for, or -1."""
    task_of = np.full(graph.nodes, -1)
    task_of[schedule.nodes_in(graph)] = np.arange(len(schedule.end))
    if not len(graph.nodes_of(Waypoint.JOIN)):
        return task_of
    is_join = task_of < 0
    by_end = np.append(np.argsort(schedule.end), -1)
    rank = np.append(np.argsort(by_end[:-1]), -1)[task_of]
    between: list[tuple[int, int]] = []
    for parents, children in _edges(graph):
        into = is_join[children]
        np.maximum.at(rank, children[into], rank[parents[into]])
        into &= is_join[parents]
        between += zip(parents[into].tolist(), children[into].tolist(), strict=True)
    for parent, child in between:  # in program order
        rank[child] = max(rank[child], rank[parent])
    return by_end[rank]


def _edges(graph: Workload) -> Iterator[tuple[NDArray[np.int64], NDArray[np.uint32]]]:
    offsets = graph.child_start
    for low in range(0, graph.edges, _EDGES_AT_ONCE):
        high = min(low + _EDGES_AT_ONCE, graph.edges)
        lowest, highest = np.searchsorted(offsets, (low, high - 1), side="right") - 1
        degrees = np.diff(offsets[lowest : highest + 2].clip(low, high)).astype(np.intp)
        yield np.repeat(np.arange(lowest, highest + 1), degrees), graph.children[low:high]


def _by_sm(sm: NDArray[np.uint32], config: Config) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Each SM that is named, and the places where."""
    order = np.argsort(sm.astype(np.uint16), kind="stable")  # a radix sort
    bounds = np.cumsum(np.bincount(sm, minlength=config.sms))
    return (pair for pair in enumerate(np.split(order, bounds[:-1])) if len(pair[1]))


def _check_resources(schedule: Schedule, config: Config) -> None:
    needs, limits = demands(schedule.workload, config), capacity(config)
    launch, start, end = schedule.workload.launch_of_blocks(), schedule.start, schedule.end
    # Slots come first; once they hold, so does whatever a full SM of the largest blocks fits.
    scarce = [0] + [
        resource
        for resource in range(1, len(RESOURCES))
        if needs[:, resource].max(initial=0) * limits[0] > limits[resource]
    ]
    for sm, blocks in _by_sm(schedule.sm[: len(launch)], config):
        coming = blocks[np.argsort(start[blocks], kind="stable")]
        going = coming[np.argsort(end[coming], kind="stable")]
        gone = np.searchsorted(end[going], start[coming], side="right")
        for resource in scarce:
            taken = np.cumsum(needs[launch[coming], resource])
            freed = np.concatenate(([0], np.cumsum(needs[launch[going], resource])))
            held = taken - freed[gone]
            if (at := first(held > limits[resource])) is not None:
                raise schedule.error(
                    f"{schedule.started(coming[at])} on SM {sm}, which then held {held[at]} "
                    f"{RESOURCES[resource]} of {limits[resource]}"
                )


def _check_level_bound(schedule: Schedule, bound: int) -> None:
    workload = schedule.workload
    level = steps = workload.level[: workload.blocks]
    if workload.nested:  # each graph counts the levels that it has, and a grid is one
        levels = workload.level.astype(np.int64)
        levels[: workload.blocks][spawning(workload)[workload.launch_of_blocks()]] = 0
        keys = graph_phases(workload).astype(np.int64) << 32 | levels
        present = np.unique(np.delete(keys, workload.nodes_of(Waypoint.WAIT)))
        steps = np.searchsorted(present, keys[: workload.blocks]).astype(np.uint32)
    if pair := schedule.overtaking(steps, bound, 0):
        raise schedule.error(
            f"{schedule.started(pair[0])} at level {level[pair[0]]}, before "
            f"{schedule.ended(pair[1])} at level {level[pair[1]]}; level_bound is {bound}"
        )
