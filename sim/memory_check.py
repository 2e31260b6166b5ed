"""Comparing what the RTL GPU computed with what the interpreter did."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..host.cuda.operations import Copy
from ..spec.errors import CheckError
from ..spec.result import Contents, Run

if TYPE_CHECKING:
    from ..host.gpu_driver import GpuProgram

__all__ = ["Agreement", "check_memory"]

TOLERANCE = 1e-4
"""By how much an f32 word may differ, if `GpuProgram.inexact` marks it: as a part of its own
magnitude, or of the median of the distinct magnitudes marked around it if that is larger."""

_BYTES_AT_ONCE = 1 << 22
_EXPONENT = 0x7F800000
_LEAST_NORMAL = float(np.finfo(np.float32).tiny)
_NEAR_UNDERFLOW = 1e-30

_Bytes = NDArray[np.uint8]
_Words = NDArray[np.intp]


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """How a run's memory passed."""

    readbacks: int
    allocations: int
    bytes: int
    tolerated_words: int
    """Those that differ within `TOLERANCE`. With none, every byte is the same."""
    largest_difference: float


def check_memory(program: "GpuProgram", run: Run) -> Agreement:
    """Raise `CheckError`, naming the first wrong word, unless a run has the interpreter's bytes.

    That goes for every copy to the host, and for the last contents of every allocation.
    """
    if run.contents is None:
        raise ValueError("only a run on the RTL GPU has memory to check")
    expected = _arrays(program.expected)
    marks = _arrays(program.inexact) if program.inexact else [None] * len(expected)
    tolerated, largest, wrong, first = 0, 0.0, 0, ""
    for number, (ours, theirs, marked) in enumerate(
        zip(_arrays(run.contents), expected, marks, strict=True)
    ):
        for words in _differing(ours, theirs):
            differences = _differences(ours, theirs, marked, words)
            close = differences <= TOLERANCE
            tolerated += int(close.sum())
            largest = max(largest, float(differences[close].max(initial=0)))
            wrong += int((~close).sum())
            if wrong and not first:
                at = int(np.argmin(close))
                offset = 4 * int(words[at])
                first = (
                    f"{_place(program, number, offset)} is {_value(ours, offset)} on the RTL GPU "
                    f"and {_value(theirs, offset)} in the interpreter"
                )
                if np.isfinite(differences[at]):
                    first += f", {differences[at]:.1e} apart where {TOLERANCE:.0e} is allowed"
    if wrong:
        count = "1 word differs" if wrong == 1 else f"{wrong:,} words differ"
        raise CheckError(f"{run.scheduler}: wrong memory: {first}; {count} in all")
    return Agreement(
        readbacks=len(program.expected.readbacks),
        allocations=len(program.allocations),
        bytes=sum(map(len, expected)),
        tolerated_words=tolerated,
        largest_difference=largest,
    )


def likely_cause(program: "GpuProgram", run: Run) -> str:
    """What to look for in a run whose memory is wrong although its schedule is right."""
    if _differs_only_where_inexact(program, run):
        return (
            "Approximate instructions or float atomics can have influenced every word that "
            "differs. Both results may be right if the program magnifies their rounding, as a sum "
            "that cancels or a conversion to an integer does. If not, look for a race."
        )
    kernels = {
        id(kernel): kernel for kernel in (*program.kernels, *filter(None, program.children))
    }.values()
    if any(kernel.atomics for kernel in kernels):
        return (
            "The program has atomics. If its result depends on their order, as when they hand out "
            "places in a list, both results may be right."
        )
    if run.nested:
        return (
            "Every dependency between launches was kept, so look for a race between a thread and a "
            "grid that it has not waited for, between two such grids, or within one launch."
        )
    return (
        "Every dependency between launches was kept, so look for a race between the threads of one "
        "launch, or for a read of shared or local memory that was never written."
    )


def _differs_only_where_inexact(program: "GpuProgram", run: Run) -> bool:
    if not (program.inexact and run.contents):
        return False
    arrays = map(_arrays, (run.contents, program.expected, program.inexact))
    return all(marks[ours != theirs].all() for ours, theirs, marks in zip(*arrays, strict=True))


def _arrays(contents: Contents) -> list[_Bytes]:
    return [*contents.readbacks, *contents.allocations.values()]


def _differing(ours: _Bytes, theirs: _Bytes) -> Iterator[_Words]:
    """The numbers of the words that differ, a batch at a time. The last word may be short."""
    for low in range(0, len(theirs), _BYTES_AT_ONCE):
        part = slice(low, low + _BYTES_AT_ONCE)
        if len(offsets := np.flatnonzero(ours[part] != theirs[part])):
            yield np.unique((low + offsets) // 4)


def _differences(
    ours: _Bytes, theirs: _Bytes, marks: _Bytes | None, words: _Words
) -> NDArray[np.float64]:
    """As `TOLERANCE` measures them; infinite or NaN for a word that has to be the same."""
    differences = np.full(len(words), np.inf)
    if marks is None:
        return differences
    ours_bits, theirs_bits, mark_bits = (
        a[: len(a) // 4 * 4].view("<u4") for a in (ours, theirs, marks)
    )
    loose = np.flatnonzero(words < len(mark_bits))
    loose = loose[mark_bits[words[loose]] != 0]
    a, b = ours_bits[words[loose]], theirs_bits[words[loose]]
    with np.errstate(all="ignore"):
        # Each magnitude counts once, or a stand-in for infinity such as 1e30 could be the median.
        around = np.unique(np.abs(theirs_bits[mark_bits != 0].view("<f4").astype(float)))
        around = around[np.isfinite(around) & (around >= _LEAST_NORMAL)]
        typical = around[(len(around) - 1) // 2] if len(around) else _LEAST_NORMAL
        x, y = a.view("<f4").astype(float), b.view("<f4").astype(float)
        # Small integers look like subnormal floats, and negative ones like NaNs. So a subnormal
        # counts as a float only in an array that fades away, and only by its own magnitude.
        is_float = ((a | b) & _EXPONENT != 0) | ((a | b) << 1 == 0)
        scale = np.where(is_float, np.maximum(abs(y), typical), abs(y))
        is_float |= (around < _NEAR_UNDERFLOW).any()
        differences[loose[is_float]] = (abs(x - y) / scale)[is_float]
    return differences


def _place(program: "GpuProgram", number: int, offset: int) -> str:
    """Of a byte of one of `_arrays`."""
    copies = [
        operation
        for operation in program.capture.operations
        if isinstance(operation, Copy) and operation.direction == "to_host"
    ]
    if number >= len(copies):
        return f"in the end, offset {offset} of {program.allocations[number - len(copies)].name}"
    copy = copies[number]
    row, column = divmod(offset, copy.width)
    address = (copy.source or 0) + row * copy.source_pitch + column
    holder = next(one for one in program.allocations if 0 <= address - one.address < one.size)
    return f"in readback {number}, offset {address - holder.address} of {holder.name}"


def _value(data: _Bytes, offset: int) -> str:
    word = data[offset : offset + 4].tobytes()
    bits = int.from_bytes(word, "little")
    text = f"0x{bits:0{2 * len(word)}x}"
    if bits & _EXPONENT in (0, _EXPONENT):
        return f"{text} ({int.from_bytes(word, 'little', signed=len(word) == 4)})"
    return f"{text} ({np.frombuffer(word, '<f4')[0]!s} as f32)"
