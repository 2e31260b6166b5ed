"""A program's hazards as a graph."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...spec.streams import Streams
from ...spec.workload import Waypoint
from ..cuda.operations import Copy, Launch, Memset

KINDS = {"RAW": 1, "WAR": 2, "WAW": 4, "declared": 8}
"""Read after write, write after read, write after write, and an edge of DepLink, as bits."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DependencyGraph:
    """Nodes are numbered as in a `Workload`: the blocks, and then the waypoints.

    A node's edges stand together, after those of all its parents.
    """

    launches: tuple[Launch, ...]
    transfers: tuple[Copy | Memset, ...]
    """Those between the first launch and the last. The others order no two blocks."""
    waypoints: NDArray[np.void]
    """Without their cycles."""
    streams: Streams | None = None
    level: NDArray[np.uint32]
    parents: NDArray[np.uint32]
    children: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    """Each edge's `KINDS`. A path through joins has those that all of its edges have. An edge
    with none only keeps two transfers of one direction in order."""
    heap: range
    """The addresses that a kernel's `malloc` may give, which lie in no allocation."""

    @cached_property
    def first_block(self) -> NDArray[np.int64]:
        """The number of each launch's block 0, and then the count of all blocks."""
        return np.cumsum([0, *(prod(launch.grid) for launch in self.launches)])

    @property
    def blocks(self) -> int:
        return int(self.first_block[-1])

    @property
    def transfer_nodes(self) -> NDArray[np.int64]:
        return self.blocks + np.flatnonzero(self.waypoints["kind"] == Waypoint.TRANSFER)
