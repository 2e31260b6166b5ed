"""A program's kernels and variables, which it names by their addresses on the host."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ....spec.errors import InputError
from ...launch_limits import DEFAULT_SHARED, MAX_SHARED
from .._binary import Binary
from .._build import Built
from .._kernels import SMS, Kernel
from .._ledger import MAX_HEAP
from .._nvcc import architecture_of
from .._recorder import Recorder
from .._refusal import Code, RefusalError
from ..operations import DEFAULT_HEAP, Allocate, Launch
from .host_memory import HostMemory
from .program import Program
from .streams import Streams
from .verbs import verb

_LAUNCH_NANOSECONDS = 2000


class LimitReachedError(Exception):
    """The program asked for one launch more than it may make."""


@dataclass(eq=False)
class _Registered:
    binary: Binary | None
    """None for device code that came in an object or a library."""
    number: int | None = None
    """Its module's, once it is loaded."""
    symbols: Mapping[str, int] = field(default_factory=dict)


class Kernels:
    def __init__(
        self,
        recorder: Recorder,
        program: Program,
        host: HostMemory,
        streams: Streams,
        built: Built,
        limit: int | None,
    ) -> None:
        self._recorder, self._program, self._host, self._streams = recorder, program, host, streams
        self._built, self._limit = built, limit
        self._registered: list[_Registered] = []
        self._names: dict[int, tuple[_Registered, str]] = {}
        self._allowed_shared: dict[int, int] = {}
        self._heap = DEFAULT_HEAP

    @verb
    def add_binary(self, fat_binary: bytes) -> int:
        binary = self._built.binaries.get(hashlib.sha256(fat_binary).digest(), self._built.linked)
        self._registered.append(_Registered(binary))
        return len(self._registered)

    @verb
    def add_name(self, binary: int, handle: int, name: bytes) -> None:
        self._names[handle] = self._registered[binary - 1], name.decode()

    @verb
    def find_symbol(self, handle: int) -> tuple[int, ...]:
        if handle in self._names:
            registered, name = self._names[handle]
            self._load(registered, name)
            if address := registered.symbols.get(name):
                return address, self._recorder.ledger.allocations[address].size
        raise RefusalError("the symbol is not a variable on the device", Code.INVALID_SYMBOL)

    @verb
    def describe_parameter(self, handle: int, index: int) -> tuple[int, ...]:
        """Whether there is one, and its offset and size."""
        parameters = self._kernel(handle)[1].parameters if handle in self._names else ()
        return (True, *parameters[index]) if index < len(parameters) else (False,)

    @verb
    def describe_kernel(self, handle: int) -> tuple[int, ...]:
        kernel = self._kernel(handle)[1]
        binary = self._names[handle][0].binary
        assert binary
        dynamic = self._allowed_shared.get(handle, DEFAULT_SHARED) - kernel.shared
        target = architecture_of(binary.module)
        return kernel.registers, kernel.shared, kernel.local, kernel.max_threads, dynamic, target

    @verb
    def allow_shared(self, handle: int, dynamic: int) -> None:
        kernel = self._kernel(handle)[1]
        if kernel.shared + dynamic > MAX_SHARED:
            most = MAX_SHARED - kernel.shared
            raise kernel.refusal(f"can have at most {most} bytes of dynamic shared memory")
        self._allowed_shared[handle] = kernel.shared + dynamic

    @verb
    def set_heap(self, size: int) -> None:
        if size > MAX_HEAP:
            raise RefusalError(f"the heap cannot have {size:,} bytes", Code.MEMORY_ALLOCATION)
        self._heap = size

    @verb
    def occupancy(self, handle: int, threads: int, shared: int) -> int:
        kernel = self._kernel(handle)[1]
        if kernel.shared + shared > self._allowed_shared.get(handle, DEFAULT_SHARED):
            return 0
        return kernel.occupancy(threads, shared)

    @verb
    def launch(
        self,
        handle: int,
        grid_x: int,
        grid_y: int,
        grid_z: int,
        block_x: int,
        block_y: int,
        block_z: int,
        shared: int,
        stream: int,
        cooperative: int,
        arguments: bytes,
        *,
        links: bytes | None = None,
        wave: int = 0,
    ) -> None:
        module, kernel = self._kernel(handle)
        grid, block = (grid_x, grid_y, grid_z), (block_x, block_y, block_z)
        kernel.check(grid, block, shared, self._allowed_shared.get(handle, DEFAULT_SHARED))
        blocks = math.prod(grid)
        if cooperative and blocks > (room := kernel.room(block, shared)).blocks:
            cause = f"all {blocks:,} blocks of a cooperative launch must be resident, and {room}"
            raise RefusalError(cause, Code.COOPERATIVE_LAUNCH_TOO_LARGE)
        arguments = self._with_device_addresses(arguments)

        def work(stream: int) -> None:
            if self._recorder.launches == self._limit:
                raise LimitReachedError
            launch = Launch(
                module=module,
                kernel=kernel.name,
                grid=grid,
                block=block,
                shared=shared,
                arguments=arguments,
                stream=stream,
                heap=self._heap,
                links=links,
                wave=wave,
            )
            self._host.notice(arguments)
            with self._host.launching():
                outcome = self._recorder.launch(launch)
            self._program.held += outcome.printed
            busy = outcome.instructions // min(blocks, SMS)
            self._streams.nanoseconds += _LAUNCH_NANOSECONDS + busy

        self._streams.submit(stream, work)

    def unload(self) -> list[Allocate]:
        """Has variables start afresh when next used. Returns their present allocations."""
        unused = []
        for registered in self._registered:
            owned = [self._recorder.ledger.allocations[a] for a in registered.symbols.values()]
            # The program holds the address of a managed variable for good.
            if owned and all(allocation.kind == "symbol" for allocation in owned):
                registered.number, registered.symbols = None, {}
                unused += owned
        self._allowed_shared.clear()
        return unused

    def _kernel(self, handle: int) -> tuple[int, Kernel]:
        if handle not in self._names:
            raise RefusalError("the function is not a kernel", Code.INVALID_RESOURCE_HANDLE)
        registered, name = self._names[handle]
        module = self._load(registered, name)
        return module, self._recorder.ledger.kernel(module, name)

    def _load(self, registered: _Registered, wanted: str) -> int:
        if registered.number is None:
            if not (binary := registered.binary):
                raise InputError(f"{wanted} was compiled elsewhere; give its source instead")
            registered.number, registered.symbols = self._recorder.load(
                binary.text,
                binary.module,
                binary.kernel_registers,
                self._host.share,
                fused=self._built.fused,
            )
            for address in registered.symbols.values():
                self._host.loaded(address)
        return registered.number

    def _with_device_addresses(self, arguments: bytes) -> bytes:
        """An H100 also takes the host's own pointer to registered memory."""
        if not self._host.registered:
            return arguments
        words = np.frombuffer(arguments, np.uint64, len(arguments) // 8).tolist()
        changed = np.array([self._host.device_address(word) for word in words], np.uint64)
        return changed.tobytes() + arguments[changed.nbytes :]
