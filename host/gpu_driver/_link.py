"""The host's part in a run: copies, memsets, and its own writes to memory that it shares."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ...spec.result import Contents
from ..cuda.operations import Copy, HostWrite, Launch, Memset
from ..interpreter import initial_bytes
from ._bus import Bytes, rows_at, views_of
from ._program import GpuProgram


class HostLink:
    """Loads a program into `memory`, and then serves one run of it.

    `memory` is the bus from address 0, and starts as zeros. It gets the code, the descriptors and
    all that the program did before its first launch. Steps are numbered as the scheduler's
    `launch` field is: the launches, and then the transfers. `observer` gets the place among the
    capture's operations of each step and each write of the host, as it begins during the run.
    """

    def __init__(
        self, program: GpuProgram, memory: Bytes, *, observer: Callable[[int], None] | None = None
    ) -> None:
        self._program, self._memory = program, memory
        self._observer = observer or (lambda _: None)
        self._operations = operations = program.capture.operations
        launches = [at for at, one in enumerate(operations) if isinstance(one, Launch)]
        between = range(launches[0], launches[-1])
        transfers = [at for at in between if isinstance(operations[at], Copy | Memset)]
        self._steps, self._last_launch = launches + transfers, launches[-1]
        self._host_writes = deque(at for at in between if isinstance(operations[at], HostWrite))
        self._in_flight: dict[int, Bytes] = {}
        self._readbacks: dict[int, Bytes] = {}

        layout = program.layout
        self._store(layout.descriptor_address, layout.descriptors.tobytes())
        self._store(layout.code_address, layout.code.tobytes())
        if pool := program.pool:
            self._store(
                pool.table, pool.table_words(program.children, layout.child_entries).tobytes()
            )
        # No address is used twice, so even a module that is loaded late can be initialized now.
        for load in program.capture.loads:
            for variable in load.module.variables:
                if variable.initializer and variable.name in load.symbols:
                    values = initial_bytes(variable, load.module, load.symbols)
                    self._store(load.symbols[variable.name], values)
        self._apply(range(launches[0]))

    def start(self, step: int) -> None:
        """A launch's first block, or a transfer, was dispatched. A copy reads its source now.

        The host's earlier writes land first. Its waits keep them from landing too early.
        """
        at = self._steps[step]
        while self._host_writes and self._host_writes[0] < at:
            self._observer(self._host_writes[0])
            self._write(self._host_writes.popleft())
        self._observer(at)
        self._read(at)

    def end(self, step: int) -> None:
        """A transfer has had its time, and writes. Only then may its tag be returned."""
        self._write(self._steps[step])

    def finish(self) -> Contents:
        """After the run: do all that followed the last launch, and give the results."""
        self._apply(range(self._last_launch, len(self._operations)))
        readbacks = [self._readbacks[at].ravel() for at in sorted(self._readbacks)]
        return Contents(readbacks, views_of(self._memory, self._program.allocations))

    def _apply(self, places: range) -> None:
        for at in places:
            self._read(at)
            self._write(at)

    def _read(self, at: int) -> None:
        if not isinstance(copy := self._operations[at], Copy):
            return
        if copy.source is None:
            data = np.frombuffer(copy.data or b"", np.uint8).reshape(copy.rows, copy.width)
        else:
            shape = copy.width, copy.rows, copy.source_pitch
            data = rows_at(self._memory, copy.source, *shape).copy()
        self._in_flight[at] = data
        if copy.direction == "to_host":
            self._readbacks[at] = data

    def _write(self, at: int) -> None:
        match self._operations[at]:
            case Copy(to=to, width=width, rows=rows, to_pitch=pitch):
                carried = self._in_flight.pop(at, None)
                if to is not None and carried is not None:
                    rows_at(self._memory, to, width, rows, pitch)[:] = carried
            case Memset(to=to, value=value, width=width, rows=rows, pitch=pitch):
                rows_at(self._memory, to, width, rows, pitch).fill(value)
            case HostWrite(address=address, data=data):
                place = rows_at(self._memory, address, len(data))
                changes = self._program.host_changes[at]
                np.copyto(place, np.frombuffer(data, np.uint8), where=changes)

    def _store(self, address: int, data: bytes) -> None:
        rows_at(self._memory, address, len(data))[:] = np.frombuffer(data, np.uint8)
