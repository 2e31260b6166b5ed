"""What a workload would take under a scheduler without limits or latency."""

import ctypes
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..host.native.library import load_library
from ..spec.config import Config
from ..spec.family import family_of
from ..spec.node_order import node_order
from ..spec.resources import RESOURCES, capacity, demands
from ..spec.workload import Waypoint, Workload

__all__ = ["ideal_cycles", "lower_bound_cycles"]

_SOURCE = Path(__file__).with_suffix(".cpp")
_NO_LAUNCH = (1 << 32) - 1


def ideal_cycles(workload: Workload, config: Config) -> int:
    """The cycles of a list scheduler with exact dependencies, no buffer limits and no latency.

    It starts ready blocks lowest level first and then in input order, each on the least loaded SM
    with room, the lowest on a tie, and never passes over a block that does not fit. It keeps the
    host's waits for all streams, and transfers take their time. Blocks from the device go first,
    oldest first, and a block gives up its room while it waits for them. A run may beat it.
    """
    needs = demands(workload.flat, config)
    return _Problem(workload).list_schedule(needs, capacity(config), config.sms)


def lower_bound_cycles(workload: Workload, config: Config) -> int:
    """What no schedule can beat: the critical path, or the work over the slots or over the SMs.

    A block of a guess may start before a parent in the launch before it whose output it does not
    read, so the path leaves out those edges.
    """
    flat, workload = workload.flat, _without_guessed_edges(workload)
    if workload.nested:  # the list schedule on an SM that holds every block and slows none
        needs = np.ones((len(flat.launches), len(RESOURCES)), np.int64)
        path = _Problem(workload, slowing=False).list_schedule(needs, needs[0] * flat.blocks, 1)
    else:
        path = _Problem(workload).call("critical_path")
    held = int(flat.cycles.sum(dtype=np.int64))
    issued = 0 if flat.work is None else int(flat.work.sum(dtype=np.int64))
    return max(path, -(-held // config.slots), -(-issued // config.sms))


class _Problem:
    """The `Graph` of ideal.cpp and the `Nest` of ideal_nesting.h."""

    def __init__(self, workload: Workload, *, slowing: bool = True) -> None:
        graph = _without_partial_waits(workload.exact or workload)
        order, flat = node_order(graph), workload.flat if workload.nested else graph
        self._arrays: list[NDArray[Any]] = []

        def by_place(blocks: NDArray[Any], waypoints: Any) -> NDArray[Any]:
            column = np.empty(graph.nodes, blocks.dtype)
            column[: graph.blocks], column[graph.blocks :] = blocks[: graph.blocks], waypoints
            return np.append(column[order.nodes], blocks[graph.blocks :])

        columns = (
            order.children,
            by_place(flat.cycles, graph.waypoints["cycles"]),
            by_place(flat.shares() * slowing, 0),
            by_place(flat.launch_of_blocks(), _NO_LAUNCH),
        )
        offsets = self._point(np.int64, order.phase_start, order.child_start)
        pointers = *offsets, *self._point(np.uint32, *columns)
        self._graph = np.array([len(order.phase_start) - 1, *pointers], np.uint64)
        self._nest = None
        if workload.nested:
            family_of(workload)  # refuses spawns that lead nowhere
            spawns, beyond = workload.nested.spawns, len(order.nodes) - graph.blocks
            first = np.searchsorted(spawns["block"], np.arange(flat.blocks + 1))
            pointers = self._point(
                np.int64,
                *(np.diff(flat.first_block), flat.first_block + beyond),
                *(by_place(first[:-1], 0), by_place(first[1:], 0)),
                *(spawns[name] for name in ("cycle", "kind", "launch")),
            )
            counts = len(workload.launches), len(flat.launches), flat.blocks + beyond
            self._nest = np.array([*counts, *pointers], np.uint64).ctypes

    def _point(self, dtype: type, *arrays: ArrayLike) -> tuple[int, ...]:
        self._arrays += (np.ascontiguousarray(array, dtype) for array in arrays)
        return tuple(array.ctypes.data for array in self._arrays[-len(arrays) :])

    def list_schedule(self, needs: ArrayLike, empty: ArrayLike, sms: int) -> int:
        pointers = map(ctypes.c_void_p, self._point(np.int64, needs, empty))
        return self.call("list_schedule", self._nest, *pointers, ctypes.c_int64(sms))

    def call(self, name: str, *arguments: Any) -> int:
        function = getattr(load_library(_SOURCE), name)
        function.restype = ctypes.c_int64
        if (cycles := function(self._graph.ctypes, *arguments)) < 0:
            raise MemoryError
        return int(cycles)


def _without_guessed_edges(workload: Workload) -> Workload:
    """Of the edges that lead to a guess's blocks from its parent or a join, only `real` remain."""
    if not workload.guesses:
        return workload
    graph, first = workload.exact or workload, workload.first_block
    launch = np.pad(graph.launch_of_blocks().astype(np.int64), (0, len(graph.waypoints)))
    guessed = np.full(len(graph.launches), -1)
    guessed[list(workload.guesses)] = [guess.parent for guess in workload.guesses.values()]
    parents, children = graph.parent_of_edges(), graph.children
    above = guessed[launch[children]]  # a waypoint counts as launch 0, which is no guess
    from_parent = (parents < graph.blocks) & (launch[parents] == above)
    loose = (above >= 0) & (from_parent | np.isin(parents, graph.nodes_of(Waypoint.JOIN)))
    real = [guess.real + first[[guess.parent, n]] for n, guess in workload.guesses.items()]
    rows = np.concatenate([np.stack([parents, children], axis=1)[~loose], *real])
    edges = np.sort(rows[:, 0] << 32 | rows[:, 1])
    child_start = np.searchsorted(edges >> 32, np.arange(graph.nodes + 1))
    return replace(graph, child_start=child_start, children=edges.astype(np.uint32), exact=None)


def _without_partial_waits(workload: Workload) -> Workload:
    """Other streams run past those."""
    if not (workload.streams and len(workload.streams.partial)):
        return workload
    waypoints = workload.waypoints.copy()
    partial = workload.nodes_of(Waypoint.WAIT)[workload.streams.partial]
    waypoints["kind"][partial - workload.blocks] = Waypoint.JOIN
    return replace(workload, waypoints=waypoints)
