"""The bench of the interconnect."""

from collections import deque

from ...golden.bus.axi import DECERR, OKAY, SLVERR, address
from ...golden.gpu import interconnect as golden
from ...golden.model import Record
from ...hw.gpu.interconnect import Interconnect
from ...hw.sm.layouts import LINE_WRITE
from ..sm.machines import NARROW, WIDE, GpuPartBench

_RESPONSES = (OKAY,) * 12 + (1, SLVERR, DECERR)
_IDLE = "idle again"


class InterconnectBench(GpuPartBench):
    cases = {"narrow": NARROW, "wide": WIDE.updated({"sms": 3})}
    cycles = 1500

    def make_design(self) -> Interconnect:
        return Interconnect(self.case)

    def make_model(self) -> golden.Interconnect:
        return golden.Interconnect(self.case)

    def setup(self) -> None:
        rng, sms = self.rng, self.case.sms
        self._owed: dict[str, dict[int, deque[bool]]] = {"r": {}, "b": {}}
        """For each ID, whether each response that is due is a burst's last."""
        self._answering = self.pace([1, 1, 1, 0.3])
        halting = self.pace([0, 0, 1], 60)
        self.drive("halt", lambda: halting() or self._must_drain())
        self.source("scheduler_ar", lambda: self._address(rng.randint(1, 8)), rates=(0, 0.02))
        self.source("scheduler_aw", lambda: self._address(1), rates=(0, 0.1, 1))
        self.source("scheduler_w", self._data, rates=(0, 0.1, 1))
        for name in ("scheduler_r_ready", "scheduler_b_ready"):
            self.drive(name, lambda: True)
        self.source("sms_code_request", lambda _: rng.getrandbits(28), count=sms, rates=(0, 0.01))
        self.source("sms_read", lambda _: rng.getrandbits(28), count=sms, rates=(0, 0.02, 0.1))
        self.source("sms_write", lambda _: self.random(LINE_WRITE), count=sms, rates=(0, 0.1, 0.5))
        for channel in ("ar", "aw", "w"):
            self.sink(f"axi_{channel}")
        self.drive("axi_r", lambda: self._response("r"))
        self.drive("axi_b", lambda: self._response("b"))

        self.cover("the read queue is full", lambda m: not m.read_queue.i_ready)
        self.cover("the write queue is full", lambda m: not m.write_queue.i_ready)
        self.cover("AW goes before W", lambda m: m.aw_taken)
        self.cover("W goes before AW", lambda m: m.w_taken)
        self.cover(
            "the scheduler's AW waits for its W", lambda m: m.scheduler_aw and not m.scheduler_w
        )
        self.cover("halt holds up an SM", lambda m: m.halt and any(m.sms_write))
        self.cover(_IDLE, lambda m: m.idle and m.now > 200)
        self.cover("an SM's read fails", lambda m: m.read_failed and m.read_for_sm)
        self.cover("an SM's write fails", lambda m: m.write_failed and any(m.sms_landed))
        self.cover("a stray beat", lambda m: m.read_failed and not m.read_for_sm)
        self.cover("a stray write response", lambda m: m.write_failed and not any(m.sms_landed))
        self.cover("the scheduler's read fails", lambda m: m.scheduler_r and m.scheduler_r.resp)

    def observe(self, ports: golden.Interconnect) -> None:
        if ports.fires("axi_ar"):
            lasts = [False] * ports.axi_ar.len + [True]
            self._owed["r"].setdefault(ports.axi_ar.id, deque()).extend(lasts)
        if ports.write_queue.fires("o"):
            self._owed["b"].setdefault(ports.write_queue.o.aw.id, deque()).append(True)
        for_sms = (owed for of in self._owed.values() for n, owed in of.items() if n >= 16)
        self.require(not ports.idle or not any(for_sms), "it is idle while an SM is owed an answer")

    def _must_drain(self) -> bool:
        """Requests can outrun the answers for good, so an overdue run halts until it is idle."""
        return self.now > self.cycles and not self.coverage.hits[_IDLE]

    def _address(self, beats: int) -> Record:
        ids = range(golden.FIRST_SM_ID)
        axi_id, word = self.rng.choice([ids[-1], self.rng.choice(ids)]), self.rng.getrandbits(30)
        return address(axi_id=axi_id, word=word, beats=beats, size=self.rng.choice([2, 4]))

    def _data(self) -> Record:
        return Record(data=self.rng.getrandbits(128), strb=self.rng.getrandbits(16), last=1)

    def _response(self, channel: str) -> Record | None:
        rng, model = self.rng, self.model
        answer = Record(data=rng.getrandbits(128), resp=rng.choice(_RESPONSES))
        if rng.random() < 0.02:
            strays = [model.data_ids.stop - 1, model.data_ids[0] | 128, 255]
            strays += [*model.code_ids] * (channel == "b")
            known = [*model.data_ids, *model.code_ids] if channel == "r" else model.data_ids
            return answer.but(id=rng.choice([n for n in strays if n not in known]), last=1)
        waiting = [axi_id for axi_id, owed in self._owed[channel].items() if owed]
        if not waiting or not self._answering():
            return None
        axi_id = rng.choice(waiting)
        return answer.but(id=axi_id, last=self._owed[channel][axi_id].popleft())
