"""What comes of a launch."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import InputError
from ...spec.residency import Waiting
from ..footprint import BOX


@dataclass(frozen=True, eq=False, slots=True)
class Descendants:
    """The grids that a launch's threads launched, and theirs, in the order of their asking.

    They are numbered from 1, and their blocks on from those of the launch itself.
    """

    kernels: tuple[str, ...]
    grids: NDArray[np.void]
    """Each one's `kernel` (among `kernels`), `grid`, `block`, dynamic `shared` and `depth`;
    and the fields of its `Waiting`, or zeros."""
    spawns: NDArray[np.void]
    """`SPAWN` rows, by block and then in that block's order. The cycles need a `config`."""
    cycles: NDArray[np.uint32]
    work: NDArray[np.uint32]


@dataclass(frozen=True, eq=False, slots=True)
class Outcome:
    """What a launch did besides changing memory. The arrays are empty without a `config`."""

    printed: bytes
    instructions: int
    """Each counted once for the lanes of a warp that ran it together."""
    footprint: NDArray[np.void] = field(default_factory=lambda: np.empty(0, BOX))
    """Exactly the bytes of global and constant memory that each block, with its descendants,
    touched."""
    cycles: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))
    """Each block's duration, alone on an SM."""
    work: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))
    """The cycles of those for which it occupies the issue port, or its busiest unit."""
    first_store: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))
    """Its `cycles`, less the longest that a warp lasts from its first write to global memory."""
    descendants: Descendants | None = None
    waiting: Waiting | None = None
    """If its blocks wait for one another."""


class KernelError(InputError):
    """A fault in a running kernel. `printed` is what its launch had printed until then."""

    def __init__(self, cause: str, printed: bytes = b"") -> None:
        super().__init__(cause)
        self.printed = printed
