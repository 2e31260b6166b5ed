"""The memory in which threads describe the grids that they launch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...spec.gpu import CODE_BLOCK_BYTES, DESCRIPTOR, MAILBOX_BYTES
from ...spec.image import LINE_BYTES, Format, pack, unpack
from ..ptx import Module
from ..rounding import round_up
from ._kernel import Kernel

Shape: TypeAlias = tuple[int | None, int | None, int | None]
"""A block's sides. None is one that the launching thread chooses as it runs."""

DESCRIPTOR_OFFSET = 2 * LINE_BYTES
"""A record is a `GRID` command, and then a descriptor whose constants are `SIZES` and arguments."""
SIZES: Format = dict.fromkeys(
    ("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z", "dynamic_shared", "arguments"),
    32,
)
"""The last is their address."""
ARGUMENTS_OFFSET = DESCRIPTOR_OFFSET + LINE_BYTES + 4 * len(SIZES)

_CHILD: Format = {"registers": 32, "entry": 32, "shared_bytes": 32, "reserved": 32}
"""A line of the table: what is known of a kernel only once it is compiled, or else zeros."""

DEVICE_LAUNCH = 1 << 31
SPREAD = 4
"""Records begin only in the last of so many parts of the code cache. If a descriptor had the entry
of a running kernel's code, the two would evict each other at each of its lines."""
_HEAD_BYTES = 1 << 16


class Child(NamedTuple):
    """A kernel as some thread may launch it."""

    module: Module
    kernel: str
    block: Shape


class Record(NamedTuple):
    """What a thread launched."""

    entry: int
    grid: tuple[int, int, int]
    threads: int
    dynamic_shared: int


def record_room(code_cache_bytes: int) -> int:
    """The bytes at the end of the code cache in which records begin."""
    return max(code_cache_bytes // SPREAD, CODE_BLOCK_BYTES)


def record_bytes(argument_bytes: int) -> int:
    """Whole blocks of the code cache, which would keep a neighbour's place as it was before."""
    return round_up(ARGUMENTS_OFFSET + argument_bytes, CODE_BLOCK_BYTES)


@dataclass(frozen=True, eq=False)
class LaunchPool:
    """From `address`: the mailbox, a counter, a spare record, the records and the table.

    The records have `size` bytes, spread over `SPREAD` times as many. `address` should be a
    multiple of the code cache's size.
    All but the table must start as zeros. `lower` adds to `children` whatever a kernel may launch.
    A command's `launch` is 2**31 plus its address over `CODE_BLOCK_BYTES`.
    """

    address: int
    size: int
    children: list[Child] = field(default_factory=list)
    """One for each line of the table."""

    @property
    def counter(self) -> int:
        """The address of a word: the bytes of records that have been taken."""
        return self.address + MAILBOX_BYTES

    @property
    def spare(self) -> int:
        """Where stores go that have no effect, such as the arguments of an empty grid."""
        return self.counter + CODE_BLOCK_BYTES

    @property
    def records(self) -> int:
        return self.address + _HEAD_BYTES

    @property
    def table(self) -> int:
        return self.records + SPREAD * self.size

    @property
    def end(self) -> int:
        return self.table + LINE_BYTES * len(self.children)

    def number(self, child: Child) -> int:
        """Its line of the table, which is added if it is new."""
        for number, other in enumerate(self.children):
            if other.module is child.module and other[1:] == child[1:]:
                return number
        self.children.append(child)
        return len(self.children) - 1

    def table_words(
        self, kernels: Sequence[Kernel | None], entries: Sequence[int]
    ) -> NDArray[np.uint32]:
        """The table, for `children` that were compiled and placed so."""
        registers = [max(kernel.registers, 1) if kernel else 0 for kernel in kernels]
        shared = [kernel.shared_bytes if kernel else 0 for kernel in kernels]
        return pack(_CHILD, registers=registers, entry=entries, shared_bytes=shared).ravel()

    def launch_number(self, command: int) -> int:
        """The `launch` of the command at an address."""
        return DEVICE_LAUNCH | command // CODE_BLOCK_BYTES

    def read(self, memory: NDArray[np.uint8], command: int) -> Record:
        """The record at an address of the bus."""
        data = memory[command + DESCRIPTOR_OFFSET : command + ARGUMENTS_OFFSET].tobytes()
        fields = unpack({**DESCRIPTOR, **SIZES}, int.from_bytes(data, "little"))
        grid = fields["grid_x"], fields["grid_y"], fields["grid_z"]
        return Record(fields["entry"], grid, fields["threads"], fields["dynamic_shared"])
