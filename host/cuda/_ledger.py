"""What exists after each operation, and so whether the next one makes sense."""

from bisect import bisect_right
from dataclasses import replace

from ..deplink.graph import decode
from ..launch_limits import MAX_REGISTERS
from ..ptx import Module, Variable
from ._kernels import Kernel
from ._refusal import Code, RefusalError
from .operations import (
    Allocate,
    Copy,
    CreateStream,
    Free,
    HostWrite,
    Launch,
    Load,
    Memset,
    Operation,
    RecordEvent,
    Synchronize,
    WaitEvent,
)

MAX_HEAP = 2**35
# The interpreter keeps the kernels' heap at the top of its range.
ADDRESSES = range(2**36, 2**44 - 2 * MAX_HEAP)


def span(width: int, rows: int, pitch: int) -> int:
    """From the first byte of some rows to the end of the last."""
    return (rows - 1) * pitch + width


def stored_variables(module: Module) -> list[Variable]:
    """Those that need an address in global or constant memory."""
    return [v for v in module.variables if v.space in ("global", "const") and v.linkage != "extern"]


class Ledger:
    def __init__(self) -> None:
        self.allocations: dict[int, Allocate] = {}
        """The live ones, by address."""
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._loads: list[Load] = []
        self._kernels: dict[tuple[int, str], Kernel] = {}
        self._streams = {0}
        self._events: set[int] = set()
        self._last: Operation | None = None

    @property
    def modules(self) -> int:
        return len(self._loads)

    def find(self, address: int, margin: int = 0) -> Allocate | None:
        """The live allocation that holds a byte, or would if it had a margin on each side."""
        index = bisect_right(self._starts, address + margin) - 1
        if index < 0 or address >= self._ends[index] + margin:
            return None
        return self.allocations.get(self._starts[index])

    def require(self, address: int, width: int, rows: int = 1, pitch: int = 0) -> Allocate:
        """The live allocation that holds all of some rows."""
        if width < 1 or rows < 1 or (rows > 1 and pitch < width):
            raise RefusalError(f"there cannot be {rows} rows of {width} bytes, {pitch} apart")
        holder, size = self.find(address), span(width, rows, pitch)
        if holder is None:
            raise RefusalError(f"{address:#x} is in no live allocation")
        if (offset := address - holder.address) + size > holder.size:
            raise RefusalError(
                f"{size} bytes from offset {offset} pass the end of {holder.name}, "
                f"which has {holder.size}"
            )
        return holder

    def kernel(self, module: int, name: str) -> Kernel:
        if (module, name) not in self._kernels:
            if not 0 <= module < len(self._loads):
                raise RefusalError(f"module {module} was not loaded")
            load = self._loads[module]
            if name not in (kernel.name for kernel in load.module.kernels):
                raise RefusalError(f"{load.module.name} has no kernel {name}")
            self._kernels[module, name] = Kernel.of(load.module, name, load.registers[name])
        return self._kernels[module, name]

    def admit(self, operation: Operation) -> None:
        """Takes note of an operation, or raises `RefusalError` and changes nothing."""
        stream = getattr(operation, "stream", None)
        if not (stream is None or stream in self._streams or isinstance(operation, CreateStream)):
            raise RefusalError(f"stream {stream} was not created", Code.INVALID_RESOURCE_HANDLE)
        match operation:
            case Launch():
                self._launch(operation)
            case Copy():
                self._copy(operation)
            case Memset(to=to, value=value, width=width, rows=rows, pitch=pitch):
                self.require(to, width, rows, pitch)
                if not 0 <= value <= 255:
                    raise RefusalError(f"a memset's value is a byte, not {value}")
            case HostWrite(address=address, data=data):
                if (holder := self.require(address, len(data))).kind not in ("managed", "pinned"):
                    raise RefusalError(f"the host cannot write {holder.name} itself")
            case Allocate():
                self._allocate(operation)
            case Free(address=address):
                if not self.allocations.pop(address, None):
                    raise RefusalError(f"no live allocation starts at {address:#x}")
            case Load():
                self._load(operation)
            case CreateStream(stream=created):
                if created in self._streams or created < 0:
                    raise RefusalError(f"stream {created} cannot be created")
                self._streams.add(created)
            case RecordEvent(event=recorded):
                self._events.add(recorded)
            case WaitEvent(event=event) | Synchronize(event=event):
                if event is not None and event not in self._events:
                    raise RefusalError(f"event {event} was not recorded")
        if not isinstance(operation, HostWrite):
            self._last = operation

    def _allocate(self, allocation: Allocate) -> None:
        start, end = allocation.address, allocation.address + allocation.size
        if not ADDRESSES.start <= start < end <= ADDRESSES.stop:
            raise RefusalError(f"{allocation.size} bytes cannot be allocated at {start:#x}")
        index = bisect_right(self._ends, start)
        if index < len(self._starts) and self._starts[index] < end:
            raise RefusalError(f"{allocation.name} takes addresses that were used before")
        self._starts.insert(index, start)
        self._ends.insert(index, end)
        self.allocations[start] = allocation

    def _load(self, load: Load) -> None:
        for variable in stored_variables(load.module):
            if variable.name not in load.symbols:
                raise RefusalError(f"the variable {variable.name} has no address")
            self.require(load.symbols[variable.name], max(variable.size, 1))
        for address in load.symbols.values():
            self.require(address, 1)
        for kernel in load.module.kernels:
            if not 1 <= load.registers.get(kernel.name, 0) <= MAX_REGISTERS:
                raise RefusalError(f"{kernel.name} must have 1 to {MAX_REGISTERS} registers")
        self._loads.append(load)

    def _launch(self, launch: Launch) -> None:
        kernel = self.kernel(launch.module, launch.kernel)
        kernel.check(launch.grid, launch.block, launch.shared)
        if not 0 <= launch.heap <= MAX_HEAP:
            raise RefusalError(f"the heap cannot have {launch.heap:,} bytes")
        if len(launch.arguments) != kernel.argument_bytes:
            raise RefusalError(
                f"{kernel.name} takes {kernel.argument_bytes} bytes of arguments, "
                f"not {len(launch.arguments)}"
            )
        if launch.links is not None or launch.wave:
            self._wave(launch)

    def _wave(self, launch: Launch) -> None:
        graph, wave, last = decode(launch.links or b""), launch.wave, self._last
        if not 0 <= wave < graph.waves or launch.grid != graph.wave_grid(wave):
            raise RefusalError(f"the declared graph has no wave {wave} of the grid {launch.grid}")
        if wave and not (
            isinstance(last, Launch)
            and launch == replace(last, grid=launch.grid, arguments=launch.arguments, wave=wave)
            and wave == last.wave + 1
        ):
            raise RefusalError(f"wave {wave} does not follow the wave before it")

    def _copy(self, copy: Copy) -> None:
        if copy.to is not None:
            self.require(copy.to, copy.width, copy.rows, copy.to_pitch)
        elif copy.direction != "to_host" or not copy.blocking:
            raise RefusalError("a copy to pageable memory goes to the host, and blocks")
        if copy.source is not None:
            self.require(copy.source, copy.width, copy.rows, copy.source_pitch)
        elif copy.direction != "to_device" or len(copy.data or b"") != copy.width * copy.rows:
            raise RefusalError("a copy from pageable memory goes to the device, with all its data")
