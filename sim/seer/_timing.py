"""Roughly when the blocks of one launch run, for the trainer's model."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ...spec.resources import block_demands, room_per_sm
from ...spec.speculation import Binning
from ...spec.workload import Workload

_JITTER = 0.25
"""How far a block's duration strays from the interpreter's estimate, either way."""
_CROWDING = 1.5
"""Blocks slow each other by more than their issue, since they also share the L1 and the bus."""


@dataclass(frozen=True)
class Launch:
    """A launch's blocks on a machine."""

    binning: Binning
    room: int
    """How many the machine holds."""
    cycles: list[float]
    heads: list[float]
    """The part of `cycles` that comes before the first global store."""
    loads: list[float]
    """The part of the machine that each would use."""

    @classmethod
    def of(cls, workload: Workload, config: Config, number: int) -> "Launch":
        row, blocks = workload.launches[number], slice(*workload.first_block[number:][:2])
        fitting, _ = room_per_sm(block_demands(workload.launches[number:][:1], config)[0], config)
        cycles = workload.cycles[blocks].astype(float)
        work = 0 * cycles if workload.work is None else workload.work[blocks]
        heads = cycles if workload.first_store is None else workload.first_store[blocks]
        return cls(
            Binning.of(*(int(row[axis]) for axis in "xyz")),
            config.sms * fitting,
            cycles.tolist(),
            np.minimum(heads, cycles).tolist(),
            (work / cycles * _CROWDING / config.sms).tolist(),
        )

    def run(self, early: Mapping[int, float], random: Random) -> tuple[NDArray[np.int64], int]:
        """When each block ends, and when the last one starts.

        `early` has the blocks that hold their room already, oldest first, and their cycles so far.
        """
        waiting = deque([*early, *(n for n in range(len(self.cycles)) if n not in early)])
        left: dict[int, float] = {}
        ends, now, placed = np.zeros(len(self.cycles), np.int64), 0.0, 0
        while waiting or left:
            while waiting and len(left) < self.room:
                block, placed = waiting.popleft(), int(now)
                stretch = 1 + _JITTER * (2 * random.random() - 1)
                left[block] = (self.cycles[block] - early.get(block, 0) + 1) * stretch
            paces = self._paces(left)
            step, first = min((cycles / paces[block], block) for block, cycles in left.items())
            now += step
            del left[first]
            ends[first] = int(now) + 1
            for block in left:
                left[block] = max(left[block] - step * paces[block], 0)
        return ends, placed

    def _paces(self, running: Mapping[int, float]) -> dict[int, float]:
        """Half-way between equal shares and oldest first, as memory and issue are given out."""
        total, older, paces = 0.0, 0.0, {}
        for block in running:  # `sum` rounds differently in some versions of Python
            total += self.loads[block]
        for block in running:
            older += self.loads[block]
            paces[block] = 1 / max(1, total / 2 + older)
        return paces
