"""A workload's nodes in the order in which a scheduler prefers them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .family import spawning
from .workload import Waypoint, Workload


@dataclass(frozen=True, eq=False)
class NodeOrder:
    """A graph whose nodes are numbered by their places. Every edge leads to a later place.

    Phases, which host waits separate, come in turn, and within one the levels. A level's joins and
    transfers come before its blocks, which keep their program order.
    """

    nodes: NDArray[np.integer]
    """The workload's node at each place. Waits have none."""
    phase_start: NDArray[np.int64]
    """The first place of each phase, and then the count of all places."""
    child_start: NDArray[np.int64]
    children: NDArray[np.uint32]
    """Without the edges between phases, which the waits keep."""


def graph_phases(workload: Workload) -> NDArray[np.uint32]:
    """Each node's phase under DATS, where a launch that spawns is one by itself."""
    marks = 2 * np.flatnonzero(spawning(workload)) + 1
    launches = 2 * workload.launch_of_blocks().astype(np.int64) + 1
    place = np.append(launches, 2 * workload.waypoints["launch"].astype(np.int64))
    cuts = np.searchsorted(marks, place, "left") + np.searchsorted(marks, place, "right")
    return workload.phase_of_nodes() + cuts.astype(np.uint32)


def node_order(workload: Workload, phase: NDArray[np.uint32] | None = None) -> NodeOrder:
    """`phase` is each node's, by default from the host's waits."""
    level = workload.level
    if phase is None and not len(workload.waypoints) and not (level[1:] < level[:-1]).any():
        everything = np.array([0, workload.blocks], np.int64)
        nodes = np.arange(workload.blocks, dtype=np.uint32)
        return NodeOrder(nodes, everything, workload.child_start, workload.children)

    phase = workload.phase_of_nodes() if phase is None else phase
    is_block = np.arange(workload.nodes) < workload.blocks
    order = np.lexsort((is_block, level, phase))
    order = order[~np.isin(order, workload.nodes_of(Waypoint.WAIT))]
    place = np.zeros(workload.nodes, np.uint64)
    place[order] = np.arange(len(order))

    parents, children = workload.parent_of_edges(), workload.children
    within = phase[parents] == phase[children]
    edges = place[parents[within]] << np.uint64(32)
    edges |= place[children[within]]
    edges.sort()
    child_start = np.searchsorted(
        edges, np.arange(len(order) + 1, dtype=np.uint64) << np.uint64(32)
    )
    phase_start = np.append(np.unique(phase[order], return_index=True)[1], len(order))
    return NodeOrder(order, phase_start, child_start, edges.astype(np.uint32))
