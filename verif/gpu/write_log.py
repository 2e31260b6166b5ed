"""The bench of the write log."""

from collections import deque

from ...golden.gpu import write_log as golden
from ...golden.model import Record
from ...golden.sm.load_store.data import MOST_WRITES
from ...hw.gpu.write_log import WriteLog
from ..sm.machines import SPECULATING, SpeculationBench, row_bits

_LEAST_CYCLES = 2
_FULL = "512 writes of an SM are under way"
_DRAINED = "a full queue runs dry"
_RESET = "a reset with writes under way"


class WriteLogBench(SpeculationBench):
    cases = {
        "three": SPECULATING["seer"].updated({"sms": 3}),
        "one": SPECULATING["wide_seer"].updated({"sms": 1}),
    }
    cycles = 1500

    def make_design(self) -> WriteLog:
        return WriteLog(self.case)

    def make_model(self) -> golden.WriteLog:
        return golden.WriteLog(self.case)

    def setup(self) -> None:
        sms = range(self.case.sms)
        self._writes: list[deque[Record]] = [deque() for _ in sms]
        self._sending = [self.pace([0, 0.05, 0.2, 0.5]) for _ in sms]
        self._landing = self.pace([1, 1, 0.5, 0.1])
        self._expected: int | None = None
        self._flooded = self.rng.choice(sms)
        self._flood = "filling" if self.now == 0 else None
        self.drive("sent", lambda: [self._send(sm) for sm in sms])
        self.drive("landed", self._land)

        self.cover("a write changes nothing", lambda m: m.taken and not m.taken.changes)
        self.cover("a write lands as soon as it may", lambda m: self._lands_at_once(m.taken))
        self.cover("writes land without a gap", lambda m: m.taken and m.written is not None)
        self.cover("a landing without a write", lambda m: any(m.landed) and not m.taken)
        for name in (_FULL, _DRAINED, _RESET):
            self.cover(name)

    def observe(self, ports: golden.WriteLog) -> None:
        self.require(ports.written == self._expected, "`written` is not the row that landed")
        self._expected = None
        for writes, sent, landed in zip(self._writes, ports.sent, ports.landed, strict=True):
            if landed and writes and (write := writes.popleft()).changes:
                self._expected = write.row
            writes += [sent] if sent else []

        flooded = len(self._writes[self._flooded])
        if self._flood == "filling" and flooded == MOST_WRITES:
            self.hit(_FULL)
            self._flood = "draining"
        elif self._flood == "draining" and not flooded:
            self.hit(_DRAINED)
            self._flood = None
        elif not self._flood and flooded and self.rng.random() < 0.005:
            self.hit(_RESET)
            self.reset()

    def _lands_at_once(self, write: Record | None) -> bool:
        return write is not None and self.now == write.at + _LEAST_CYCLES

    def _send(self, sm: int) -> Record | None:
        rng, filling = self.rng, self._flood == "filling" and sm == self._flooded
        if len(self._writes[sm]) == MOST_WRITES or not (filling or self._sending[sm]()):
            return None
        row = rng.getrandbits(row_bits(self.case))
        return Record(row=row, changes=rng.random() < 0.8, at=self.now)

    def _land(self) -> list[bool]:
        """An SM without writes has a landing now and then, as after a restart."""
        due = [
            sm
            for sm, writes in enumerate(self._writes)
            if (writes[0].at + _LEAST_CYCLES <= self.now if writes else self.rng.random() < 0.1)
            if (sm, self._flood) != (self._flooded, "filling")
        ]
        if self._flood == "draining" and self._flooded in due and self.rng.random() < 0.9:
            due = [self._flooded]
        landing = self._flood == "draining" or self._landing()
        chosen = self.rng.choice(due) if due and landing else None
        return [sm == chosen for sm in range(self.case.sms)]
