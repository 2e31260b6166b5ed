"""The bench of the count bank."""

from collections import deque

from ....golden.model import Record
from ....golden.scheduler.dats import count_bank as golden
from ....hw.scheduler.dats.count_bank import CountBank
from ...lockstep import Bench

_VALUES = 1 << golden.COUNT_BITS


class CountBankBench(Bench):
    cases = {"tiny": Record(rows=2), "ordinary": Record(rows=16)}
    cycles = 1000

    def make_design(self) -> CountBank:
        return CountBank(self.case.rows)

    def make_model(self) -> golden.CountBank:
        return golden.CountBank(self.case.rows)

    def setup(self) -> None:
        rows = self.case.rows
        self._earlier: deque[int | None] = deque([None, None], 2)
        self._busy = self.pace()
        self.sweep(rows)
        self.drive("next_row", lambda: self.rng.randrange(self.rng.choice([2, rows])))
        self.drive("amount", self._amount)
        self.cover("zero", lambda m: m.zero is True)
        self.cover("negative", lambda m: m.negative is True)
        self.cover("a count of 2^24 or more", lambda m: m.counts[m.row] >= 1 << 24)
        self.cover(
            "one row in adjacent cycles",
            lambda m: m.amount is not None and m.row == self._earlier[1],
        )
        self.cover(
            "one row two cycles apart",
            lambda m: m.amount is not None and self._earlier[0] == m.row != self._earlier[1],
        )

    def observe(self, ports: golden.CountBank) -> None:
        self._earlier.append(None if ports.amount is None else ports.row)

    def _amount(self) -> int | None:
        """One that leaves zero, or just not zero, or anything."""
        rng = self.rng
        if self.model.now <= self.case.rows or not self._busy():  # its row is read after the sweep
            return None
        bit = 1 << rng.randrange(golden.COUNT_BITS)
        left = rng.choice([0, 0, 1, -1, bit, rng.randrange(_VALUES)])
        return int(self.model.counts[self.model.row] - left) % _VALUES
