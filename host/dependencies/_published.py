"""BlockMaestro's analysis as it was published, which is unsafe. It is here to be studied."""

from dataclasses import replace

import numpy as np

from ...spec.workload import Waypoint
from ._graph import KINDS, DependencyGraph


def adjacent_raw(graph: DependencyGraph) -> DependencyGraph:
    """Only the read-after-write edges from each launch to the next, and those of transfers and
    of DepLink."""
    parents, children, blocks = graph.parents, graph.children, graph.blocks
    launch = np.repeat(np.arange(len(graph.launches)), np.diff(graph.first_block))
    launch = np.append(launch, np.full(len(graph.waypoints), -2))
    is_join = np.append(np.zeros(blocks, bool), graph.waypoints["kind"] == Waypoint.JOIN)
    from_transfer, to_transfer = np.tile((launch < 0) & ~is_join, (2, 1))
    raw = graph.kinds & KINDS["RAW"] > 0

    # A join counts as of the latest launch that it reads from. Its edges follow its parents'.
    into_joins = np.flatnonzero(is_join[children])
    for edge in into_joins:
        from_transfer[children[edge]] |= from_transfer[parents[edge]]
        if raw[edge]:
            launch[children[edge]] = max(launch[children[edge]], launch[parents[edge]])
    for edge in [*np.flatnonzero(is_join[parents] & ~is_join[children]), *into_joins[::-1]]:
        to_transfer[parents[edge]] |= is_join[parents[edge]] & to_transfer[children[edge]]

    adjacent = launch[children] - launch[parents] == ~is_join[children]
    kept = raw & adjacent | from_transfer[parents] | to_transfer[children]
    kept |= graph.kinds & KINDS["declared"] > 0
    return replace(graph, parents=parents[kept], children=children[kept], kinds=graph.kinds[kept])
