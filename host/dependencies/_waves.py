"""Trackers to which the waves of a DepLink launch are one launch, with edges of its own."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from ..cuda.operations import Allocate, Free, HostWrite, Launch, Operation
from ..deplink.graph import DeclaredGraph, decode
from ..footprint import BOX
from ..interpreter import kernel_name
from ._conflicts import real_edges
from ._graph import KINDS, DependencyGraph
from ._tracker import GIVEN, JOIN, Tracker

_Rows = NDArray[np.void]


class _WaveTracker(Tracker, ABC):
    """Holds the waves back until the last. A limit on launches may cut them short."""

    def __init__(self, *, keep_synchronize: bool = False) -> None:
        super().__init__(keep_synchronize=keep_synchronize)
        self._live: dict[int, Allocate] = {}
        self._waves: list[Launch] = []
        self._footprints: list[_Rows] = []
        self._launches = 0

    def add(self, operation: Operation, boxes: _Rows | None = None) -> None:
        if isinstance(operation, Launch) and operation.links is not None:
            if not operation.wave:
                self._finish()
            self._waves.append(operation)
            self._footprints.append(np.zeros(0, BOX) if boxes is None else boxes)
            if len(self._waves) == decode(operation.links).waves:
                self._finish()
            return
        if not isinstance(operation, HostWrite):
            self._finish()
        if isinstance(operation, Allocate):
            self._live[operation.address] = operation
        elif isinstance(operation, Free):
            del self._live[operation.address]
        self._launches += isinstance(operation, Launch)
        super().add(operation, boxes)

    def graph(self) -> DependencyGraph:
        self._finish()
        return super().graph()

    def _finish(self) -> None:
        if self._waves and (links := self._waves[0].links):
            self.add_waves(self._waves, *self._boxes_and_edges(decode(links)))
            self._launches += len(self._waves)
            self._waves, self._footprints = [], []

    @abstractmethod
    def _boxes_and_edges(self, graph: DeclaredGraph) -> tuple[_Rows, _Rows]: ...


class ExactTracker(_WaveTracker):
    """For the oracle. Raises `CheckError` if the declared graph lacks an edge."""

    def _boxes_and_edges(self, graph: DeclaredGraph) -> tuple[_Rows, _Rows]:
        boxes = np.concatenate(self._footprints)
        sizes = [len(footprint) for footprint in self._footprints]
        boxes["block"] += np.repeat(graph.first[: len(sizes)], sizes).astype(np.uint32)
        launch = f"kernel {kernel_name(self._waves[0].kernel)}, from launch {self._launches}"
        return boxes, real_edges(graph, boxes, list(self._live.values()), launch)


class DeclaredTracker(_WaveTracker):
    """For the analysis. Every wave's footprint is that of the whole launch.

    Every block follows a root and precedes a leaf, so these alone stand for it to other steps.
    """

    def _boxes_and_edges(self, graph: DeclaredGraph) -> tuple[_Rows, _Rows]:
        blocks = int(graph.first[len(self._waves)])
        edges = _declared_edges(graph, blocks)
        outer = np.ones(blocks, bool)
        outer[edges["parent"][edges["parent"] < JOIN]] = False
        outer[: graph.first[1]] = True
        hulls = _hulls(self._footprints[0], sorted(self._live))
        boxes = np.tile(hulls, np.count_nonzero(outer))
        boxes["block"] = np.repeat(np.flatnonzero(outer), len(hulls))
        return boxes, edges


def _declared_edges(graph: DeclaredGraph, blocks: int) -> _Rows:
    """Those that lead to its first `blocks` places."""
    due = np.minimum(np.arange(len(graph.height), dtype=np.uint32), graph.blocks)
    opening = graph.parents >= graph.blocks
    np.minimum.at(due, graph.parents[opening], graph.children[opening])
    edges = np.zeros(len(graph.parents), GIVEN)
    for end, nodes in (("parent", graph.parents), ("child", graph.children)):
        edges[end] = np.where(nodes < graph.blocks, nodes, nodes + np.uint32(JOIN - graph.blocks))
    edges["kinds"], edges["block"] = KINDS["declared"], due[graph.children]
    edges["wave"] = graph.height[edges["block"]] // 2
    edges = edges[edges["block"] < blocks]
    return edges[np.lexsort((edges["child"] < JOIN, edges["block"]))]


def _hulls(boxes: _Rows, starts: list[int]) -> _Rows:
    """One box for all the reads of each allocation, and one for the writes."""
    low = boxes["address"]
    high = low + boxes["width"] + (boxes["rows"] - 1) * boxes["stride"]
    holder = np.searchsorted(np.array(starts, np.uint64), low, "right")
    _, first, group = np.unique(holder * 4 + boxes["use"], return_index=True, return_inverse=True)
    hulls = np.zeros(len(first), BOX)
    hulls["address"], hulls["use"], hulls["rows"] = low[first], boxes["use"][first], 1
    np.minimum.at(hulls["address"], group, low)
    np.maximum.at(hulls["width"], group, high)
    hulls["width"] -= hulls["address"]
    return hulls
