"""What the interpreter makes of a program's memory, and where the RTL may round differently."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ...spec.errors import InputWarning
from ...spec.progress import Progress
from ...spec.result import Contents
from ..cuda import replay
from ..cuda.operations import Allocate, Capture, Copy, HostWrite, Memset, Operation
from ..footprint import READ, WRITE
from ..interpreter import Memory, Outcome
from ._bus import Bytes, bus_address, bus_memory, rows_at, views_of


@dataclass(frozen=True, eq=False)
class Reference:
    expected: Contents
    inexact: Contents | None
    host_changes: Mapping[int, NDArray[np.bool_]]


def interpret(
    capture: Capture,
    inexact: Sequence[bool],
    config: Config,
    budget: int | None,
    progress: Progress,
) -> Reference:
    """Replay a capture in which those launches are `inexact`. See `GpuProgram` for the results."""
    memory, operations = Memory(), capture.operations
    allocations = [operation for operation in operations if isinstance(operation, Allocate)]
    influence = _Influence(allocations, inexact) if any(inexact) else None
    final: dict[int, Bytes] = {}  # a view outlives its allocation's Free
    changes: dict[int, NDArray[np.bool_]] = {}
    upcoming = enumerate(operations[1:], 1)

    def view(address: int, size: int) -> Bytes:
        found = memory.view(address, size)
        assert found is not None
        return found

    def observe(operation: Operation, outcome: Outcome | None) -> None:
        if isinstance(operation, Allocate):
            final[operation.address] = view(operation.address, operation.size)
        if influence:
            influence.follow(operation, outcome)
        number, write = next(upcoming, (0, None))
        if isinstance(write, HostWrite):
            data = np.frombuffer(write.data, np.uint8)
            changes[number] = view(write.address, len(data)) != data
            if influence:
                influence.clear(write.address, changes[number])

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)  # the first run has given them
        readbacks = replay(
            capture,
            config=config if influence else None,
            observer=observe,
            budget=budget,
            memory=memory,
            progress=progress,
        )
    expected = Contents([np.frombuffer(data, np.uint8) for data in readbacks], final)
    return Reference(expected, influence.contents() if influence else None, changes)


class _Influence:
    """Marks the bytes written by inexact launches, and by those that read a marked byte."""

    def __init__(self, allocations: Sequence[Allocate], inexact: Sequence[bool]) -> None:
        self._allocations, self._inexact = allocations, iter(inexact)
        ends = (bus_address(one.address) + one.size for one in allocations)
        self._marks = bus_memory(max(ends, default=1))
        self._readbacks: list[Bytes] = []

    def follow(self, operation: Operation, outcome: Outcome | None) -> None:
        match operation:
            case _ if outcome:
                reads = self._boxes(outcome, READ)
                marked = next(self._inexact) or any(box.any() for box in reads)
                for box in self._boxes(outcome, WRITE):
                    box.fill(marked)
            case Copy(to=to, source=source, width=width, rows=rows):
                marks = np.zeros((rows, width), np.uint8)
                if source is not None:
                    marks[:] = rows_at(self._marks, source, width, rows, operation.source_pitch)
                if to is not None:
                    rows_at(self._marks, to, width, rows, operation.to_pitch)[:] = marks
                if operation.direction == "to_host":
                    self._readbacks.append(marks.ravel())
            case Memset(to=to, width=width, rows=rows, pitch=pitch):
                rows_at(self._marks, to, width, rows, pitch).fill(0)

    def clear(self, address: int, which: NDArray[np.bool_]) -> None:
        rows_at(self._marks, address, len(which))[0][which] = 0

    def contents(self) -> Contents:
        return Contents(self._readbacks, views_of(self._marks, self._allocations))

    def _boxes(self, outcome: Outcome, use: int) -> list[Bytes]:
        boxes = outcome.footprint[outcome.footprint["use"] == use]
        shapes = set(boxes[["address", "width", "rows", "stride"]].tolist())
        return [rows_at(self._marks, *shape) for shape in shapes]
