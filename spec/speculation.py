"""The launches on which SEER may speculate, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .seer import BINS, CENTRE_FRACTION


@dataclass(frozen=True, eq=False, kw_only=True)
class Guess:
    """A launch that waits for all of the one before it, because data decides some addresses."""

    parent: int
    """That launch. In their stream, only transfers that can move ahead of it part the two."""
    context: int
    """Shared by guesses about the same two kernels; below `seer.CONTEXTS`."""
    tree: int
    """The feature of that name: a class of the two kernels' address trees."""
    size: int
    """The feature of that name: a class of the two launches' values."""
    known: NDArray[np.uint32]
    """Rows of a block of `parent`, and one of this launch that reads what it writes by static
    addresses. Blocks are linear indices."""
    real: NDArray[np.uint32]
    """The same for all that the interpreter saw. It is for models and scores, never the image."""


@dataclass(frozen=True)
class Binning:
    """A grid's bins. Block (x, y, z) is in the one of its index on `axis`, shifted right."""

    axis: int
    shift: int
    blocks: int
    bin_blocks: int
    """In each bin but the last, which has the rest."""

    @classmethod
    def of(cls, x: int, y: int, z: int) -> "Binning":
        """The finest bins along the slowest axis, which makes each a run of linear indices."""
        axis, extent = (2, z) if z > 1 else (1, y) if y > 1 else (0, x)
        shift = ((extent - 1) // BINS).bit_length()
        return cls(axis, shift, x * y * z, x * y * z // extent << shift)

    @property
    def bins(self) -> int:
        return -(-self.blocks // self.bin_blocks)

    def centres(self, parent: "Binning") -> tuple[int, int]:
        """`origin` and `step`: they lay the middle of each bin on the same share of `parent`."""
        share = (self.bin_blocks * parent.blocks << CENTRE_FRACTION) // parent.bin_blocks
        step, last = share // self.blocks, (parent.bins << CENTRE_FRACTION) - 1
        return min(step // 2, last - step * (self.bins - 1)), min(step, last)


ATTEMPT = np.dtype(
    [
        ("launch", "<u4"),
        ("block", "<u4"),
        ("sm", "<u4"),
        ("start", "<i8"),  # the cycle of the speculative dispatch
        ("commit", "<i8"),  # of the next commit
        ("squash", "<i8"),  # in which the scheduler took its squash; -1 if it passed
        ("held", "<i8"),  # from which a timed block stood before its first store; -1 on RTL SMs
    ],
    align=True,
)

PREDICTION = np.dtype([("launch", "<u4"), ("block", "<u4"), ("cycle", "<i8")], align=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Speculation:
    """What SEER did in a run."""

    attempts: NDArray[np.void]
    """An `ATTEMPT` for each block that started early, in that order. A squashed one keeps its
    room until it is dispatched again, which the run's log has."""
    predictions: NDArray[np.void]
    """A `PREDICTION` for each block that the predictor called safe."""
    guesses: Mapping[int, Guess]
    """By launch, those of the workload on which the image speculated."""
