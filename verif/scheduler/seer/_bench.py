"""What the benches of SEER's units share: their sizes, and random blocks and commands."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from random import Random
from typing import Any, ClassVar

import numpy as np

from ....golden.model import Record
from ....spec.config import Config
from ....spec.seer import CLASSES, CONTEXTS
from ...lockstep import Bench
from ..machines import SPECULATING

_SHIFTS = 32


class SeerBench(Bench):
    cases: ClassVar[Mapping[str, Config | Record]] = SPECULATING

    def __init__(self, case: Config, seed: int = 0) -> None:
        super().__init__(replace(case, engines=(*case.engines, "maestro", "seer")), seed)
        self.slots, self.tags = range(case.launch_slots), range(case.slots)

    def cover_all(self, points: Mapping[str, Callable[[Any], object]]) -> None:
        for name, when in points.items():
            self.cover(name, when)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def random_block(self, tag: int) -> Record:
        """A `DISPATCH` without `speculative`."""
        widths = {"launch": 32, "parameters": 32, "x": 32, "y": 16, "z": 16}
        fields = {name: self.rng.getrandbits(width) for name, width in widths.items()}
        return Record(**fields, sm=self.rng.randrange(self.case.sms), tag=tag)


def random_axis(rng: Random) -> Record:
    return Record(axis=rng.randrange(4), shift=rng.randrange(rng.choice([3, 12, _SHIFTS])))


def random_features(rng: Random) -> dict[str, int]:
    """The fields of a `SPECULATE` that no grid decides. Most share two contexts."""
    return {
        "context": rng.choice([0, CONTEXTS - 1, rng.randrange(CONTEXTS)]),
        "throttled": rng.getrandbits(1),
        "tree": rng.randrange(CLASSES),
        "size": rng.randrange(CLASSES),
    }


def random_weights(rng: Random, count: int, *, bold: bool) -> bytes:
    """If `bold`, they call nearly every bin safe."""
    return np.array([rng.randint(-20 if bold else -100, 127) for _ in range(count)], "i1").tobytes()
