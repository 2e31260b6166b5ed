"""The bench of the read port."""

from typing import Any

from ...golden.bus import read_port as golden
from ...golden.model import Record
from ...hw.bus.layouts import ID_BITS, MAX_BURST, WORD_ADDRESS_BITS
from ...hw.bus.read_port import ReadPort
from ..lockstep import Bench
from .axi_memory import ReadSlave


class ReadPortBench(Bench):
    cases = {
        "tiny": Record(narrow=(False,), beats=1),
        "ordinary": Record(narrow=(False, False, False, False, True), beats=48),
        "crowded": Record(narrow=(*[False] * 4, True, False, True, False), beats=6),
    }

    def make_design(self) -> ReadPort:
        return ReadPort(**vars(self.case))

    def make_model(self) -> golden.ReadPort:
        return golden.ReadPort(**vars(self.case))

    def attach(self, dut: Any) -> None:
        self._memory = ReadSlave(self, dut, "axi", {})
        self._memory.fails = self.pace([0, 0, 0.1])

    def setup(self) -> None:
        clients = len(self.case.narrow)
        rates = [1, 0.2, 0.02, 0.02, 0, 0]
        self.source("requests", self._request, count=clients, rates=rates)
        self.drive("halt", self.pace([0, 0, 0, 0.3, 1]))
        self._stray = self.pace([0, 0, 0.02])

        self.cover("AR held up", lambda m: m.axi_ar and not m.axi_ar_ready)
        self.cover("halted with a client asking", lambda m: m.halt and m.asking)
        self.cover("past the limit of beats", lambda m: m.in_flight > m.limit)
        self.cover("an error response", lambda m: m.failed and m.beat.id < clients)
        self.cover("an unknown ID", lambda m: m.failed and m.beat.id >= clients)
        self.cover("idle again", lambda m: m.idle and m.now > 100)
        alone = "there is one client" if clients == 1 else None
        for name, when in {
            "three clients ask": lambda m: len(m.asking) >= 3 and m.granted is not None,
            "a narrow read at the limit": lambda m: m.in_flight >= m.limit and m.granted,
            "a grant as a burst closes": lambda m: m.beat and m.beat.last and m.granted,
            "reads return out of order": lambda m: self._memory.reordered,
        }.items():
            self.cover(name, when, waive=alone)

    def observe(self, ports: golden.ReadPort) -> None:
        self._memory.step()
        if self._stray():
            axi_id = self.rng.randrange(len(self.case.narrow), 1 << ID_BITS)
            self._memory.send_stray(axi_id, last=self.rng.random() < 0.5)

    def _request(self, client: int) -> Record:
        word = self.rng.getrandbits(WORD_ADDRESS_BITS)
        if self.case.narrow[client]:
            return Record(word=word, beats=1)
        line = word // 4
        return Record(word=4 * line, beats=self.rng.randint(1, MAX_BURST - line % MAX_BURST))
