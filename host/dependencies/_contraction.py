"""Taking the waypoints out of a graph, without multiplying out what a join saves."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._graph import KINDS, DependencyGraph

THROUGH_COPY = 16
"""Added to a kind, where the edge stands for a path through a transfer."""

_Nodes = NDArray[np.int64]


class Bundle(NamedTuple):
    """Edges from blocks, by their numbers, to blocks of one launch, by their indices."""

    parents: _Nodes
    children: _Nodes
    all_to_all: bool
    """Each parent with each child, and neither repeats. Otherwise they pair off."""


def bundles(graph: DependencyGraph) -> Iterator[dict[int, list[Bundle]]]:
    """For each launch, the edges into it by their kind."""
    return _Contraction(graph).launches()


class _Contraction:
    def __init__(self, graph: DependencyGraph) -> None:
        self._first, self._blocks = graph.first_block, graph.blocks
        order = np.argsort(graph.children, kind="stable")
        self._parents = graph.parents[order].astype(np.int64)
        self._children = graph.children[order].astype(np.int64)
        self._kinds = graph.kinds[order]
        self._transfers = set(graph.transfer_nodes.tolist())
        self._waypoints = graph.waypoints
        # Behind each waypoint, by kind: the blocks and the transfers that only joins part from it.
        self._near: dict[int, dict[int, _Nodes]] = {}
        self._behind: dict[int, _Nodes] = {}  # the blocks that each transfer waits for
        self._followers: dict[int, list[_Nodes]] = defaultdict(list)  # and those that wait for it

    def launches(self) -> Iterator[dict[int, list[Bundle]]]:
        cuts = np.searchsorted(self._waypoints["launch"], np.arange(len(self._first)))
        for launch, (low, high) in enumerate(pairwise(self._first.tolist())):
            for waypoint in range(self._blocks + cuts[launch], self._blocks + cuts[launch + 1]):
                self._contract(waypoint)
            yield self._into_launch(low, high)

    def _edges_into(self, low: int, high: int) -> Iterator[tuple[int, _Nodes, _Nodes]]:
        span = slice(*np.searchsorted(self._children, (low, high)))
        for kind in KINDS.values():
            if (chosen := self._kinds[span] & kind > 0).any():
                yield kind, self._parents[span][chosen], self._children[span][chosen]

    def _without_joins(self, nodes: _Nodes, kind: int) -> _Nodes:
        joins = [node for node in nodes[nodes >= self._blocks].tolist() if node in self._near]
        near = (self._near[join].get(kind, nodes[:0]) for join in joins)
        return np.unique(np.concatenate([nodes[~np.isin(nodes, joins)], *near]))

    def _contract(self, waypoint: int) -> None:
        near = {
            kind: self._without_joins(parents, kind)
            for kind, parents, _ in self._edges_into(waypoint, waypoint + 1)
        }
        if waypoint not in self._transfers:
            self._near[waypoint] = near
            return
        nodes = np.unique(np.concatenate([self._parents[:0], *near.values()]))
        blocks = nodes[nodes < self._blocks]
        # An earlier transfer that one of these blocks waits for adds nothing. Following it anyway
        # would tie each launch of a loop that refills a buffer to all those before it.
        earlier = [
            self._behind[transfer]
            for transfer in nodes[nodes >= self._blocks].tolist()
            if not any(np.isin(after, blocks).any() for after in self._followers[transfer])
        ]
        self._behind[waypoint] = np.unique(np.concatenate([blocks, *earlier]))

    def _into_launch(self, low: int, high: int) -> dict[int, list[Bundle]]:
        found: dict[int, list[Bundle]] = defaultdict(list)
        for kind, parents, children in self._edges_into(low, high):
            if (direct := parents < self._blocks).any():
                found[kind].append(Bundle(parents[direct], children[direct] - low, False))
            order = np.flatnonzero(~direct)[np.argsort(parents[~direct], kind="stable")]
            waypoints, starts = np.unique(parents[order], return_index=True)
            for waypoint, after in zip(
                waypoints, np.split(children[order], starts[1:]), strict=False
            ):
                nodes = self._without_joins(np.array([waypoint]), kind)
                found[kind].append(Bundle(nodes[nodes < self._blocks], after - low, True))
                for transfer in nodes[nodes >= self._blocks].tolist():
                    self._followers[transfer].append(after)
                    bundle = Bundle(self._behind[transfer], after - low, True)
                    found[kind + THROUGH_COPY].append(bundle)
        return found
