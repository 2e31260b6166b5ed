"""The counters of docs/timing/scheduler.md."""

from collections.abc import Iterable

import numpy as np

from ...spec.registers import COUNTER_BITS, COUNTERS, CYCLE_COUNTERS
from ..model import Input, Model


class Counters(Model):
    """One total for each of `counters`."""

    events = Input()
    clear = Input()
    read = Input()

    def __init__(self, counters: Iterable[str] = COUNTERS) -> None:
        super().__init__()
        self._index = {name: index for index, name in enumerate(counters)}
        self._plain = [name for name in self._index if name not in CYCLE_COUNTERS]
        self.values = np.zeros(len(self._index), np.int64)
        self.counted: list[str] = []
        """The counters that the last cycle's events raise."""
        self.reads: dict[int, int] = {}
        """The counter whose value is taken, by cycle."""
        self.total: int | None = None

    def tick(self) -> None:
        index = self.reads.pop(self.now, None)
        self.total = None if index is None else int(self.values[index]) % (1 << COUNTER_BITS)
        if self.read is not None:
            self.reads[self.now + 2] = self.read

        for name in self.counted:
            self.values[self._index[name]] += 1
        if self.clear:
            self.values[:] = 0
        self.counted = [name for name in self._plain if getattr(self.events, name)]
        if self.events.busy_cycles:
            self.counted += [name for name in CYCLE_COUNTERS if getattr(self.events, name)][:1]
