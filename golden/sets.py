"""Sets of slots, queues, warps or lanes, as numbers with a bit for each."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]


def as_set(members: Iterable[int]) -> int:
    return sum(1 << int(member) for member in set(members))


def members_of(bits: int) -> list[int]:
    """In ascending order."""
    return [member for member in range(bits.bit_length()) if bits >> member & 1]


def from_flags(flags: Flags) -> int:
    return as_set(np.flatnonzero(flags))


def to_flags(bits: int, count: int) -> Flags:
    return bits >> np.arange(count) & 1 != 0


def next_in_turn(candidates: Sequence[int], last: int | None) -> int | None:
    """The lowest of some ascending numbers that is above `last`, or else the lowest, if any."""
    later = [number for number in candidates if last is not None and number > last]
    return next(iter(later or candidates), None)
