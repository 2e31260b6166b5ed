"""Random numbers of the kinds that the generators share."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

_T = TypeVar("_T")


def pick(rng: Generator, choices: Sequence[_T]) -> _T:
    return choices[int(rng.integers(len(choices)))]


def sized(rng: Generator, low: float, high: float) -> int:
    """From `low` to `high`, with every order of magnitude equally likely."""
    return int(np.exp(rng.uniform(np.log(low), np.log(max(low, high) + 1))))


def durations(rng: Generator, count: int) -> NDArray[np.uint32]:
    """Blocks' cycles: alike, so that they retire in bursts, or spread, and perhaps stragglers."""
    longest = pick(rng, (1, 3, 30, 30, 200, 1000))
    cycles = rng.integers(pick(rng, (1, 1, longest)), longest + 1, count, np.uint32)
    if rng.random() < 0.3:
        cycles[rng.random(count) < 0.01] *= 200
    return cycles
