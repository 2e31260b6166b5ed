"""The bench of the counters."""

from ...golden.model import Record
from ...golden.scheduler import counters as golden
from ...hw.scheduler.counters import Counters
from ...spec.registers import COUNTERS, CYCLE_COUNTERS, LAUNCHER_COUNTERS, SEER_COUNTERS
from ..lockstep import Bench

_READ_SPACING = 4


class CountersBench(Bench):
    cases = {
        "ordinary": Record(counters=COUNTERS),
        "launcher": Record(counters={**COUNTERS, **LAUNCHER_COUNTERS}),
        "seer": Record(counters={**COUNTERS, **LAUNCHER_COUNTERS, **SEER_COUNTERS}),
    }
    cycles = 4000

    def make_design(self) -> Counters:
        return Counters(counters=self.case.counters)

    def make_model(self) -> golden.Counters:
        return golden.Counters(self.case.counters)

    def setup(self) -> None:
        paces = {name: self.pace([0, 0.3, 1]) for name in self.case.counters}
        paces["busy_cycles"] = self.pace([1, 1, 1, 0.5])
        self._reading, self._last_read = self.pace([1, 1, 0.5, 0.1]), -_READ_SPACING
        self.drive("events", lambda: Record(**{name: pace() for name, pace in paces.items()}))
        self.drive("clear", self.pace([0] * 8 + [0.02, 0.3]))
        self.drive("elapsed", lambda: 1)
        self.drive("read", self._read)
        for name in CYCLE_COUNTERS:
            self.cover(f"a cycle counts as {name}")
        self.cover("a total beyond a byte", lambda m: (m.total or 0) > 255)
        self.cover("a clear under a read", lambda m: m.clear and m.reads)
        self.cover("a clear drops events", lambda m: m.clear and m.counted)
        self.cover("a reset with counts")

    def observe(self, ports: golden.Counters) -> None:
        for name in set(ports.counted) & set(CYCLE_COUNTERS):
            self.hit(f"a cycle counts as {name}")
        if ports.now > 2500 and ports.values.any():
            self.hit("a reset with counts")
            self.reset()

    def _read(self) -> int | None:
        if self.now < self._last_read + _READ_SPACING or not self._reading():
            return None
        self._last_read = self.now
        return self.rng.randrange(len(self.case.counters))
