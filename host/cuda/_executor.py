"""Carrying out operations, for a running program, the Python API and `replay` alike."""

import mmap
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.progress import Progress, silent
from ...spec.residency import Room
from ..interpreter import DEFAULT_BUDGET, Interpreter, KernelError, Memory, Outcome, initial_bytes
from ._ledger import Ledger, span, stored_variables
from ._options import check_limit
from .operations import Allocate, Capture, Copy, Free, HostWrite, Launch, Load, Memset, Operation

Observer: TypeAlias = Callable[[Operation, Outcome | None], None]
"""Called after each operation, in order. A launch has an `Outcome`."""

Bytes: TypeAlias = NDArray[np.uint8]

_LARGE = 1 << 26
_MAP_NORESERVE = 0x4000


class ChecksumError(InputError):
    """A copy to the host from the allocation `holder` is not what was recorded."""

    def __init__(self, operation: int, holder: str) -> None:
        super().__init__(
            f"operation {operation} copies other bytes from {holder} to the host than when it was "
            "captured; capture the program again"
        )
        self.operation, self.holder = operation, holder

    def __reduce__(self) -> tuple[type, tuple[int, str]]:
        return type(self), (self.operation, self.holder)


def zeros(size: int) -> Bytes:
    """Memory whose pages cost nothing until they are touched, however many there are."""
    if size < _LARGE:
        return np.zeros(size, np.uint8)
    try:
        return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE), np.uint8)
    except OSError as error:
        raise InputError(f"{size:,} bytes cannot be reserved here: {error.strerror}") from error


class Executor:
    """Does each operation at once. The order of asking is one that every stream allows."""

    def __init__(
        self,
        *,
        config: Config | None = None,
        observer: Observer | None = None,
        budget: int | None = None,
        memory: Memory | None = None,
        rooms: Mapping[int, Room] | None = None,
    ) -> None:
        check_limit("budget", budget)
        self.ledger = Ledger()
        self.memory = memory or Memory()
        self.operations: list[Operation] = []
        self.launches = 0
        self._interpreters: list[Interpreter] = []
        self._config, self._observer = config, observer
        self._budget = budget or DEFAULT_BUDGET
        self._rooms = rooms or {}

    def execute(self, operation: Operation) -> bytes:
        """Returns what a copy carried to the host, and otherwise nothing."""
        if isinstance(operation, Launch):
            self.launch(operation)
            return b""
        self.ledger.admit(operation)
        fetched = b""
        match operation:
            case Copy():
                operation, fetched = self._copy(operation)
            case Memset(to=to, value=value, width=width, rows=rows, pitch=pitch):
                self.rows(to, width, rows, pitch).fill(value)
            case HostWrite(address=address, data=data):
                self._store(address, data)
            case Allocate(address=address, size=size, name=name):
                self.memory.map(address, zeros(size), name)
            case Free(address=address):
                self.memory.unmap(address)
            case Load():
                self._load(operation)
        self._record(operation)
        return fetched

    def launch(self, launch: Launch) -> Outcome:
        self.ledger.admit(launch)
        self.memory.heap_bytes = launch.heap
        kernel = self.ledger.kernel(launch.module, launch.kernel)
        try:
            outcome = self._interpreters[launch.module].run(
                launch.kernel,
                launch.grid,
                launch.block,
                launch.arguments,
                shared=launch.shared,
                budget=self._budget,
                config=self._config,
                room=self._rooms.get(self.launches) or kernel.room(launch.block, launch.shared),
            )
        except KernelError as error:
            raise KernelError(f"launch {self.launches}: {error}", error.printed) from error
        if launch.links is not None and outcome.descendants:
            raise KernelError(
                f"launch {self.launches}: a DepLink kernel cannot launch from the device",
                outcome.printed,
            )
        self.launches += 1
        self._record(launch, outcome)
        return outcome

    def note(self, operation: Allocate | HostWrite) -> None:
        """Records an operation that the caller carries out in `memory` itself."""
        self.ledger.admit(operation)
        self._record(operation)

    def rows(self, address: int, width: int, rows: int = 1, pitch: int = 0) -> Bytes:
        """A view of bytes that the ledger has vouched for."""
        whole = self.memory.view(address, span(width, rows, pitch))
        assert whole is not None
        return np.ndarray((rows, width), np.uint8, whole, strides=(pitch if rows > 1 else width, 1))

    def _record(self, operation: Operation, outcome: Outcome | None = None) -> None:
        self.operations.append(operation)
        if self._observer:
            self._observer(operation, outcome)

    def _store(self, address: int, data: bytes) -> None:
        self.rows(address, len(data))[:] = np.frombuffer(data, np.uint8)

    def _load(self, load: Load) -> None:
        for variable in stored_variables(load.module):
            if variable.initializer:
                contents = initial_bytes(variable, load.module, load.symbols)
                self.ledger.require(load.symbols[variable.name], len(contents))
                self._store(load.symbols[variable.name], contents)
        self._interpreters.append(Interpreter(load.module, self.memory, load.symbols))

    def _copy(self, copy: Copy) -> tuple[Copy, bytes]:
        if copy.source is None:
            source = np.frombuffer(copy.data or b"", np.uint8).reshape(copy.rows, copy.width)
        else:
            source = self.rows(copy.source, copy.width, copy.rows, copy.source_pitch)
        fetched = source.tobytes() if copy.direction == "to_host" else b""
        if copy.to is not None:
            self.rows(copy.to, copy.width, copy.rows, copy.to_pitch)[:] = source
        if not fetched:
            return copy, fetched
        checksum = zlib.crc32(fetched)
        if copy.checksum is None:
            return replace(copy, checksum=checksum), fetched
        if copy.checksum != checksum:
            holder = self.ledger.require(copy.source or 0, 1)
            raise ChecksumError(len(self.operations), holder.name)
        return copy, fetched


def replay(
    capture: Capture,
    *,
    config: Config | None = None,
    observer: Observer | None = None,
    launches: int | None = None,
    budget: int | None = None,
    memory: Memory | None = None,
    rooms: Mapping[int, Room] | None = None,
    progress: Progress = silent,
) -> list[bytes]:
    """Runs a capture again, up to the launch after `launches`. Returns its copies to the host.

    With a `config`, each `Outcome` has the launch's footprint and its blocks' cycles. `memory`
    is an empty one to use, so that the caller can look into it. `rooms` replace an H100's for some
    launches. Raises `InputError` if a kernel faults, or if a copy differs from the recorded one.
    """
    check_limit("launches", launches)
    executor = Executor(config=config, observer=observer, budget=budget, memory=memory, rooms=rooms)
    total = len(capture.launches[:launches])
    copies = []
    for operation in capture.operations:
        if isinstance(operation, Launch):
            if executor.launches == total:
                break
            progress(f"Running {capture.name}", executor.launches, total)
        if fetched := executor.execute(operation):
            copies.append(fetched)
    return copies
