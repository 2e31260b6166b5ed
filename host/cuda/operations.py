"""What a program asked of the GPU, one operation at a time, in the order in which it asked.

There is one address space, and no address is used twice. Stream 0 is the null stream. A call that
failed, such as the launch of an empty grid, is no operation.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from ..ptx import Module

Dim3: TypeAlias = tuple[int, int, int]

DEFAULT_HEAP = 8 << 20


@dataclass(frozen=True, kw_only=True, slots=True)
class Allocate:
    """Memory that starts as zeros. A symbol is a variable of a module that is loaded next."""

    address: int
    size: int
    kind: Literal["device", "managed", "pinned", "symbol"]
    name: str
    """For messages: a variable's name, or such as `allocation 2 (app.cu:31)`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Free:
    address: int


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Load:
    """Makes a module's kernels available, and gives its variables their initial values.

    Modules are numbered from 0 in the order of their loads.
    """

    text: str
    module: "Module"
    """What runs: `text`, parsed, and `contracted` if `fused`."""
    symbols: Mapping[str, int]
    """The address of each global and constant variable."""
    registers: Mapping[str, int]
    """Per thread, by kernel."""
    fused: bool = True
    """Whether ptxas may fuse products into sums, as it does unless it is told not to."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Launch:
    module: int
    kernel: str
    grid: Dim3
    block: Dim3
    shared: int = 0
    """Bytes of dynamic shared memory."""
    arguments: bytes
    """As `ptx.layout` places the kernel's parameters."""
    stream: int = 0
    heap: int = DEFAULT_HEAP
    """Bytes for the kernels' `malloc`. The first launch that calls it fixes the size."""
    links: bytes | None = None
    """For a wave of a DepLink launch, the declaration, as `deplink.graph.encode` gives it."""
    wave: int = 0
    """Which wave. Each follows the one before it with no other operation of the GPU between."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Copy:
    """`rows` runs of `width` bytes. An address of None is pageable host memory."""

    to: int | None
    source: int | None
    width: int
    rows: int = 1
    to_pitch: int = 0
    source_pitch: int = 0
    data: bytes | None = None
    """The bytes, row after row, if `source` is None."""
    direction: Literal["to_device", "to_host", "in_device"]
    blocking: bool
    """The host waited for it, and so for all that came before it in its stream."""
    stream: int = 0
    checksum: int | None = None
    """The CRC-32 of what a copy to the host carried when it was recorded."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Memset:
    to: int
    value: int
    width: int
    rows: int = 1
    pitch: int = 0
    stream: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class HostWrite:
    """The host itself changed managed or pinned memory. It takes none of the GPU's time."""

    address: int
    data: bytes


@dataclass(frozen=True, kw_only=True, slots=True)
class CreateStream:
    stream: int
    priority: int = 0
    """As CUDA counts: lower is more urgent."""
    waits_for_null: bool = True
    """False for a non-blocking stream."""


@dataclass(frozen=True, kw_only=True, slots=True)
class RecordEvent:
    event: int
    stream: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class WaitEvent:
    """A stream waits for the latest record of an event."""

    event: int
    stream: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class Synchronize:
    """The host waited for a stream, for an event, or else for the whole device."""

    stream: int | None = None
    event: int | None = None


Operation: TypeAlias = (
    Allocate
    | Free
    | Load
    | Launch
    | Copy
    | Memset
    | HostWrite
    | CreateStream
    | RecordEvent
    | WaitEvent
    | Synchronize
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Capture:
    """A program's run."""

    name: str
    operations: tuple[Operation, ...]
    stdout: bytes = b""
    complete: bool = True
    """False if a limit on launches stopped the program."""

    @cached_property
    def loads(self) -> tuple[Load, ...]:
        """By the numbers of their modules."""
        return tuple(one for one in self.operations if isinstance(one, Load))

    @cached_property
    def launches(self) -> tuple[Launch, ...]:
        return tuple(one for one in self.operations if isinstance(one, Launch))
