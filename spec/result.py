"""What a simulator returns, whichever it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from .image import STAMPS
from .nesting import Nested
from .speculation import Speculation
from .workload import Workload

__all__ = ["LOG", "Contents", "Run"]

LOG = np.dtype(
    [
        ("launch", "<u4"),
        ("block", "<u4"),  # linear index in the launch, x fastest
        ("sm", "<u4"),
        ("start", "<i8"),  # the cycle of the dispatch; the doorbell rings in cycle 0
        ("end", "<i8"),  # the cycle in which the SM first offers to retire the block
    ],
    align=True,
)

TIMES = np.dtype([(name, "<i8") for name in STAMPS])

SPAWN_TIMES = np.dtype(
    [
        ("asked", "<i8"),  # the cycle in which the block came to it
        ("taken", "<i8"),  # in which the scheduler took it
        ("resumed", "<i8"),  # from which the block went on
    ]
)
"""What never happened is -1."""


@dataclass(frozen=True, eq=False)
class Contents:
    """The bytes that a program computed."""

    readbacks: Sequence[NDArray[np.uint8]]
    """Its copies to the host, in program order."""
    allocations: Mapping[int, NDArray[np.uint8]]
    """What each held when it was freed or the program ended, by the program's own address."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """One workload under one scheduler."""

    scheduler: str
    cycles: int
    """From the doorbell to the last retirement."""
    log: NDArray[np.void]
    """One `LOG` row per block dispatched, in the order of dispatch, numbered as `Workload.flat`."""
    transfers: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, LOG))
    """The same for the workload's transfers, whose number among them stands in `launch`."""
    counters: Mapping[str, int]
    """The counter registers at the end, by name. A launcher adds `device_peak` too, and the RTL GPU
    `spec.gpu.GPU_COUNTERS`."""
    launches: NDArray[np.void] | None = None
    """Each launch's `TIMES`, as the scheduler stamped them. Grids have them, with BlockMaestro."""
    spawns: NDArray[np.void] | None = None
    """The `SPAWN_TIMES` of each row of `Nested.spawns`."""
    nested: Nested | None = None
    """What the blocks of the RTL GPU launched. For this run, it replaces the workload's."""
    speculation: Speculation | None = None
    """Under `seer`."""
    graph_bytes: int = 0
    """What the dependencies took in memory."""
    contents: Contents | None = None
    """What the RTL GPU computed."""
    samples: Mapping[str, NDArray[np.int64]] | None = None
    """For each of the RTL GPU's own counters, rows of a cycle and its value then."""

    def as_launched(self, workload: Workload) -> Workload:
        """The workload with the launches from the device that the log's numbers refer to."""
        return workload if self.nested is None else replace(workload, nested=self.nested)
