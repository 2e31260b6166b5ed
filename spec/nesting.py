"""Grids that blocks launch: CUDA's dynamic parallelism."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


class Spawn(IntEnum):
    """What a running block can ask for. A grid is *complete* when its blocks have retired and all
    that they launched is complete."""

    ORDERED = 0
    """A grid that follows the completion of this block's last ordered one."""
    DETACHED = 1
    """Fire and forget: a grid that follows nothing."""
    TAIL = 2
    """A grid that follows the block's whole grid, that grid's other children and earlier tails."""
    WAIT = 3
    """No grid: the block goes on when those that it has launched, but for tails, are complete."""


SPAWN = np.dtype(
    [
        ("block", "<u4"),  # who asks
        ("cycle", "<u4"),  # after how many of its own `cycles`, in which waiting does not count
        ("kind", "u1"),
        ("launch", "<u4"),  # the grid; 0 for a wait
    ]
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Nested:
    """A workload's launches from the device.

    They are numbered on from the host's launches, each after its parent's, and their blocks on from
    the host's blocks; `spawns` uses those numbers. They are no nodes of the workload's graph: what
    follows any block of a launch that spawns follows the completion of that whole launch.
    """

    launches: NDArray[np.void]
    """One `workload.LAUNCH` for each."""
    names: Sequence[str]
    """Each launch's kernel."""
    cycles: NDArray[np.uint32]
    """Of each block, as in `Workload`."""
    work: NDArray[np.uint32] | None = None
    spawns: NDArray[np.void]
    """`SPAWN` rows, by block and then in that block's order, in which `cycle` never falls and never
    exceeds the block's `cycles`. Each launch is in exactly one."""

    @cached_property
    def first_block(self) -> NDArray[np.int64]:
        """Where each launch's blocks begin in `cycles`, and then the count of all."""
        return first_blocks(self.launches)


def first_blocks(launches: NDArray[np.void]) -> NDArray[np.int64]:
    """How many blocks come before each `workload.LAUNCH`, and then the count of all."""
    sizes = launches["x"].astype(np.int64) * launches["y"] * launches["z"]
    return np.concatenate(([0], np.cumsum(sizes)))
