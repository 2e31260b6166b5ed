"""The one description of work, whatever file it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .fusion import FusionReport
from .nesting import Nested, first_blocks
from .residency import Waiting
from .speculation import Guess
from .streams import STEP, Streams

__all__ = ["Workload"]

MAX_BLOCKS = 1 << 25
MAX_EDGES = 1 << 28
MAX_BLOCK_CYCLES = (1 << 32) - 1

WHOLE_SM = 1 << 16
"""The share of a block that issues in every cycle."""

LAUNCH = np.dtype(
    [
        ("x", "<u4"),  # the grid, in blocks
        ("y", "<u4"),
        ("z", "<u4"),
        ("threads", "<u4"),  # per block
        ("registers", "<u4"),  # per thread
        ("shared", "<u4"),  # bytes per block
    ]
)


class Waypoint(IntEnum):
    """The kinds of node that are not blocks."""

    JOIN = 0
    """Ends when its parents have, so that N blocks can precede M others with N + M edges."""
    TRANSFER = 1
    """A copy or a memset."""
    WAIT = 2
    """The host waits: all that comes after it follows all that came before. It has no edges."""


WAYPOINT = np.dtype(
    [
        ("kind", "u1"),
        ("launch", "<u4"),  # how many launches come before it
        ("cycles", "<u4"),  # a transfer's duration; a join's delays only the ideal schedule
    ]
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Workload:
    """Launches of blocks, and the dependencies between the blocks.

    Blocks are numbered in program order: launch by launch, x fastest. They are the first nodes of
    a graph, and any waypoints follow them, also in program order. Every edge leads to a later
    launch or waypoint. A task graph is one launch per level, with a level's tasks in input order;
    each task is a block of one warp that takes no registers and no shared memory.
    """

    name: str
    launches: NDArray[np.void]
    """One `LAUNCH` per launch."""
    cycles: NDArray[np.uint32]
    """Each block's duration when it has its SM to itself, at least 1."""
    child_start: NDArray[np.int64]
    """Node n's children are `children[child_start[n]:child_start[n + 1]]`, ascending, unique."""
    children: NDArray[np.uint32]
    level: NDArray[np.uint32]
    """For each node, the most blocks that must run one after another before it can start."""
    names: Sequence[str]
    """Each block's task or kernel."""
    scale: float | None = None
    """Cycles per unit of the input's weights; None where the input gave cycles."""
    work: NDArray[np.uint32] | None = None
    """For how many of its `cycles` each block issues. None if blocks never slow each other."""
    first_store: NDArray[np.uint32] | None = None
    """How many of its `cycles` each block has before it needs to write global memory."""
    waypoints: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, WAYPOINT))
    streams: Streams | None = None
    """None for one stream."""
    nested: Nested | None = None
    """What its blocks launch, if any do."""
    waiting: Mapping[int, Waiting] = field(default_factory=dict)
    """By number, the launches whose blocks wait for one another. Their `cycles` mean little."""
    guesses: Mapping[int, Guess] = field(default_factory=dict)
    """By number, the launches on which SEER may speculate. Only for a machine that has it."""
    exact: "Workload | None" = None
    """The same work with the dependencies of its real accesses, where the edges are foreseen."""
    stdout: bytes | None = None
    """What a program printed."""
    analysis_seconds: float | None = None
    """The host's time to foresee the edges."""
    accessed_bytes: int | None = None
    """Of global memory, summed over the footprints of a program's blocks."""
    fusion: FusionReport | None = None
    """What became of a program's launches, if they were to be fused."""

    @property
    def blocks(self) -> int:
        return len(self.cycles)

    @property
    def nodes(self) -> int:
        return self.blocks + len(self.waypoints)

    @property
    def edges(self) -> int:
        return len(self.children)

    @property
    def levels(self) -> int:
        return int(self.level[: self.blocks].max()) + 1 if self.blocks else 0

    @cached_property
    def first_block(self) -> NDArray[np.int64]:
        """The number of each launch's block 0, and then the count of all blocks."""
        return first_blocks(self.launches)

    @cached_property
    def transfers(self) -> NDArray[np.void]:
        """The waypoints that are transfers."""
        return self.waypoints[self.waypoints["kind"] == Waypoint.TRANSFER]

    @cached_property
    def flat(self) -> "Workload":
        """Every launch and block, the device's after the host's, as a log numbers them.

        Use it for shapes, names and durations only: with `nested`, it has no edges or waypoints.
        """
        if (nested := self.nested) is None:
            return self
        cycles, work = np.append(self.cycles, nested.cycles), None
        if self.work is not None or nested.work is not None:
            work = np.zeros_like(cycles)
            work[: self.blocks] = 0 if self.work is None else self.work
            work[self.blocks :] = 0 if nested.work is None else nested.work
        names = np.repeat(np.array(nested.names, object), np.diff(nested.first_block))
        return Workload(
            name=self.name,
            launches=np.append(self.launches, nested.launches),
            cycles=cycles,
            child_start=np.zeros(len(cycles) + 1, np.int64),
            children=np.zeros(0, np.uint32),
            level=np.zeros(len(cycles), np.uint32),
            names=[*self.names[:], *names],
            work=work,
        )

    def nodes_of(self, kind: Waypoint) -> NDArray[np.int64]:
        return self.blocks + np.flatnonzero(self.waypoints["kind"] == kind)

    def launch_of_blocks(self) -> NDArray[np.uint32]:
        """Each block's launch."""
        return np.repeat(np.arange(len(self.launches), dtype=np.uint32), np.diff(self.first_block))

    def parent_of_edges(self) -> NDArray[np.uint32]:
        """The parent of each entry of `children`."""
        return np.repeat(np.arange(self.nodes, dtype=np.uint32), np.diff(self.child_start))

    def phase_of_nodes(self) -> NDArray[np.uint32]:
        """How many host waits come before each node."""
        waits = self.waypoints["kind"] == Waypoint.WAIT
        after = self.waypoints["launch"][waits]
        launches = np.searchsorted(after, np.arange(len(self.launches)), "right")
        blocks = np.repeat(launches.astype(np.uint32), np.diff(self.first_block))
        return np.append(blocks, np.cumsum(waits, dtype=np.uint32))

    def steps(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The places of the launches, and of the transfers, in the program order of both."""
        launches, before = np.arange(len(self.launches)), self.transfers["launch"]
        return launches + np.searchsorted(before, launches, "right"), before + np.arange(
            len(before)
        )

    @cached_property
    def issue(self) -> Streams:
        """`streams`, or the one stream."""
        steps = len(self.launches) + len(self.transfers)
        return self.streams or Streams(steps=np.zeros(steps, STEP))

    def steps_before_waypoints(self) -> NDArray[np.int64]:
        is_transfer = self.waypoints["kind"] == Waypoint.TRANSFER
        return self.waypoints["launch"] + np.cumsum(is_transfer) - is_transfer

    def step_of_nodes(self) -> NDArray[np.int64]:
        """Each block's and each transfer's step, and -1 for the other nodes."""
        launches, transfers = self.steps()
        steps = np.full(self.nodes, -1)
        steps[: self.blocks] = np.repeat(launches, np.diff(self.first_block))
        steps[self.nodes_of(Waypoint.TRANSFER)] = transfers
        return steps

    def fence_of_steps(self) -> NDArray[np.int64]:
        """How many of the host's waits for all streams come before each step."""
        waits = np.delete(self.nodes_of(Waypoint.WAIT), self.issue.partial) - self.blocks
        steps = np.arange(len(self.issue.steps))
        return np.searchsorted(self.steps_before_waypoints()[waits], steps, "right")

    def heads(self) -> NDArray[np.uint32]:
        """The cycles that each block can have while it is speculative: never its last."""
        most = self.cycles.astype(np.uint32) - np.uint32(1)
        return most if self.first_store is None else np.minimum(self.first_store, most)

    def shares(self) -> NDArray[np.uint32]:
        """How much of its SM's issue each block wants, in parts of `WHOLE_SM`."""
        if self.work is None:
            return np.zeros(self.blocks, np.uint32)
        return (-(-self.work.astype(np.int64) * WHOLE_SM // self.cycles)).astype(np.uint32)
