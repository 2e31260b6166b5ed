"""From a program's operations, and the bytes that they touch, to its dependency graph."""

import ctypes
import weakref
from collections.abc import Sequence
from ctypes import c_bool, c_int64, c_uint32, c_uint64, c_void_p
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import InputError
from ...spec.workload import MAX_BLOCKS, MAX_EDGES, WAYPOINT, Waypoint
from ..cuda.operations import (
    Allocate,
    Copy,
    CreateStream,
    Free,
    Launch,
    Load,
    Memset,
    Operation,
    RecordEvent,
    Synchronize,
    WaitEvent,
)
from ..footprint import BOX, READ, WRITE
from ..interpreter import heap_addresses
from ..native.library import load_library
from ._graph import DependencyGraph
from ._streams import StreamOrder

JOIN = 1 << 31
GIVEN = np.dtype([(name, "<u4") for name in ("parent", "child", "kinds", "block", "wave")])
"""An edge within a DepLink launch, between blocks by their places, or joins with `JOIN` set.

Edges stand in the order of `block`, which is in `wave`. It is the child, or for a join its first
child, whose own edges come after the join's. Joins are numbered from 0 as they appear.
"""

_NONE = (1 << 32) - 1
_NO_EDGES = np.zeros(0, GIVEN)
_FUNCTIONS = {
    "create": (c_void_p, []),
    "destroy": (None, [c_void_p]),
    "wait": (None, [c_void_p]),
    "allocate": (None, [c_void_p, c_uint64, c_uint64]),
    "release": (None, [c_void_p, c_uint64]),
    "add": (
        c_int64,
        [c_void_p, c_void_p, c_uint64, c_uint32, c_bool, c_uint32, c_void_p, c_uint64, c_uint32],
    ),
    "arrays": (None, [c_void_p, c_void_p]),
}


@cache
def _library() -> ctypes.CDLL:
    library = load_library(Path(__file__).with_name("tracker.cpp"))
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(library, f"tracker_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Tracker:
    """Gives each task an edge from the last writers of the bytes that it touches, and from their
    readers since if it writes them. A task is a block or a transfer; a step is a launch or a
    transfer.

    The host's wait for a copy to it is always kept. Its other waits are kept only while it can
    reach memory that the GPU can, or with `keep_synchronize`.
    """

    def __init__(self, *, keep_synchronize: bool = False) -> None:
        self._keep_synchronize = keep_synchronize
        self._native = _library()
        self._handle = self._native.tracker_create()
        weakref.finalize(self, self._native.tracker_destroy, self._handle)
        self._since_launch: list[Operation] = []
        self._steps: list[Launch | Copy | Memset] = []
        self._waits: list[int] = []  # how many steps come before each
        self._tasks = 0
        self._last_transfer: dict[str | int, int] = {}
        self._host_visible: set[int] = set()
        self._order = StreamOrder()
        self._modules = 0
        self._with_malloc: set[int] = set()
        self._heap = range(0)

    def add(self, operation: Operation, boxes: NDArray[np.void] | None = None) -> None:
        """Take the program's next operation, with its footprint if it is a launch."""
        if not isinstance(operation, Launch):
            self._since_launch.append(operation)
            return
        self.add_waves([operation], np.zeros(0, BOX) if boxes is None else boxes)

    def add_waves(
        self, waves: Sequence[Launch], boxes: NDArray[np.void], given: NDArray[np.void] = _NO_EDGES
    ) -> None:
        """Take launches that share one footprint, and have only the `given` edges among them."""
        for earlier in self._since_launch:
            self._apply(earlier)
        self._since_launch.clear()
        if waves[0].module in self._with_malloc:
            self._cover_heap(heap_addresses(waves[0].heap))
        self._add_steps(waves, boxes, given)

    def _cover_heap(self, heap: range) -> None:
        """Its size may still change until a kernel really calls `malloc`, so the largest counts."""
        if (added := len(heap) - len(self._heap)) > 0:
            self._native.tracker_allocate(self._handle, heap.start, added)
            self._heap = heap

    def _apply(self, operation: Operation) -> None:
        if isinstance(operation, Load):
            if "malloc" in operation.module.function:
                self._with_malloc.add(self._modules)
            self._modules += 1
        elif isinstance(operation, Allocate):
            self._native.tracker_allocate(self._handle, operation.address, operation.size)
            if operation.kind in ("managed", "pinned"):
                self._host_visible.add(operation.address)
        elif isinstance(operation, Free):
            self._wait(Synchronize(), bare=True)
            self._native.tracker_release(self._handle, operation.address)
            self._host_visible.discard(operation.address)
        elif isinstance(operation, Synchronize):
            self._wait(operation, bare=True)
        elif isinstance(operation, CreateStream | RecordEvent | WaitEvent):
            self._order.note(operation)
        elif isinstance(operation, Copy | Memset) and self._steps:
            self._add_steps([operation], transfer_boxes(operation), _NO_EDGES)
            if isinstance(operation, Copy) and operation.blocking:
                self._wait(
                    Synchronize(stream=operation.stream), bare=operation.direction != "to_host"
                )

    def _wait(self, target: Synchronize, *, bare: bool) -> None:
        kept = not bare or self._keep_synchronize or bool(self._host_visible)
        self._order.wait(target, kept=kept)
        if kept and len(self._steps) > (self._waits[-1] if self._waits else 0):
            self._waits.append(len(self._steps))
            self._native.tracker_wait(self._handle)

    def _add_steps(
        self,
        steps: Sequence[Launch | Copy | Memset],
        boxes: NDArray[np.void],
        given: NDArray[np.void],
    ) -> None:
        step, tasks, follows = steps[0], sum(map(_tasks, steps)), _NONE
        if self._tasks + tasks > MAX_BLOCKS:
            raise self._too_many(MAX_BLOCKS, "blocks")
        if not isinstance(step, Launch):  # the link serves each direction in order
            over_link = isinstance(step, Copy) and step.direction != "in_device"
            direction = step.direction if isinstance(step, Copy) and over_link else step.stream
            follows = self._last_transfer.get(direction, _NONE)
            self._last_transfer[direction] = self._tasks
        boxes = np.ascontiguousarray(boxes, BOX)
        blocks = boxes["block"]
        if len(boxes) and (blocks[-1] >= tasks or (blocks[1:] < blocks[:-1]).any()):
            raise ValueError("a footprint's boxes are not in the order of its launch's blocks")
        edges = self._native.tracker_add(
            *(self._handle, boxes.ctypes.data, len(boxes), tasks, isinstance(step, Launch)),
            *(follows, given.ctypes.data, len(given), len(steps)),
        )
        if edges < 0:
            raise MemoryError
        if edges > MAX_EDGES:
            raise self._too_many(MAX_EDGES, "edges")
        for step in steps:
            self._steps.append(step)
            self._order.add_step(step.stream)
        self._tasks += tasks

    def _too_many(self, limit: int, things: str) -> InputError:
        launches = sum(isinstance(step, Launch) for step in self._steps)
        advice = (
            f"take those before it with --launches {launches}" if launches else "make it smaller"
        )
        return InputError(f"launch {launches} takes the program past {limit:,} {things}; {advice}")

    def graph(self) -> DependencyGraph:
        """The graph up to the last launch so far."""
        parents, children, kinds, task_level, join_level, join_steps = self._arrays()
        is_launch = np.array([isinstance(step, Launch) for step in self._steps], bool)
        is_block = np.repeat(is_launch, np.array([_tasks(step) for step in self._steps], np.int64))
        blocks = np.count_nonzero(is_block)

        # Before a step comes its wait, then the joins that it made, and then itself.
        parts = {
            Waypoint.WAIT: np.array(self._waits, np.int64),
            Waypoint.JOIN: join_steps,
            Waypoint.TRANSFER: np.flatnonzero(~is_launch),
        }
        steps = np.concatenate(list(parts.values()))
        order = np.argsort(steps, kind="stable")
        waypoints = np.zeros(len(order), WAYPOINT)
        waypoints["kind"] = np.repeat(list(parts), [len(part) for part in parts.values()])[order]
        waypoints["launch"] = (np.cumsum(is_launch) - is_launch)[steps[order]]

        # The tracker's numbers, with its joins put after its tasks, as the graph's.
        node = np.empty(self._tasks + len(join_steps), np.uint32)
        node[: self._tasks][is_block] = np.arange(blocks)
        node[: self._tasks][~is_block] = blocks + np.flatnonzero(
            waypoints["kind"] == Waypoint.TRANSFER
        )
        node[self._tasks :] = blocks + np.flatnonzero(waypoints["kind"] == Waypoint.JOIN)
        level = np.zeros(blocks + len(waypoints), np.uint32)
        level[node] = np.append(task_level, join_level)

        def renumbered(ends: NDArray[np.uint32]) -> NDArray[np.uint32]:
            return node[np.where(ends < JOIN, ends, ends - np.uint32(JOIN - self._tasks))]

        return DependencyGraph(
            launches=tuple(step for step in self._steps if isinstance(step, Launch)),
            transfers=tuple(step for step in self._steps if not isinstance(step, Launch)),
            waypoints=waypoints,
            streams=self._order.streams(),
            level=level,
            parents=renumbered(parents),
            children=renumbered(children),
            kinds=kinds.copy(),
            heap=self._heap,
        )

    def _arrays(self) -> list[NDArray[Any]]:
        """Views of the tracker's memory, good until its next step."""
        spans = np.zeros((6, 2), np.uint64)
        self._native.tracker_arrays(self._handle, spans.ctypes.data)
        types: list[Any] = [c_uint32, c_uint32, ctypes.c_uint8, c_uint32, c_uint32, c_uint32]
        return [
            np.frombuffer((kind * size).from_address(address), kind) if size else np.zeros(0, kind)
            for kind, (address, size) in zip(types, spans.tolist(), strict=True)
        ]


def transfer_boxes(transfer: Copy | Memset) -> NDArray[np.void]:
    """The footprint of a transfer, as of a launch of one block."""
    if isinstance(transfer, Memset):
        ends: list[tuple[int | None, int, int]] = [(transfer.to, transfer.pitch, WRITE)]
    else:
        ends = [
            (transfer.source, transfer.source_pitch, READ),
            (transfer.to, transfer.to_pitch, WRITE),
        ]
    width, rows = transfer.width, transfer.rows
    return np.array(
        [
            (address, width, pitch, rows, 0, use, 0)
            if pitch > width and rows > 1
            else (address, width + pitch * (rows - 1), 0, 1, 0, use, 0)
            for address, pitch, use in ends
            if address is not None and width and rows
        ],
        BOX,
    )


def _tasks(step: Launch | Copy | Memset) -> int:
    return prod(step.grid) if isinstance(step, Launch) else 1
