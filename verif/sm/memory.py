"""What an SM's memory ports and its lock are joined to, in a bench."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from ...golden.model import Record
from ...golden.sets import members_of
from ...spec.image import LINE_BYTES
from ..lockstep import Bench

_RATES = (1.0, 1.0, 1.0, 1.0, 0.7, 0.3)
_LATENCIES = (0, 0, 3, 10, 40)
_LINE_WORDS = LINE_BYTES // 4


class Words(dict[int, int]):
    """A memory by word address. A word that was never written has bits that stem from its place."""

    def __missing__(self, word: int) -> int:
        return (word * 0x9E3779B97F4A7C15 >> 20) % (1 << 32)

    def line(self, line: int) -> int:
        return sum(self[_LINE_WORDS * line + word] << 32 * word for word in range(_LINE_WORDS))

    def load(self, address: int, size: int) -> int:
        return (self[address // 4] >> 8 * (address % 4)) % (1 << 8 * size)

    def store(self, address: int, size: int, value: int) -> None:
        shift, mask = 8 * (address % 4), (1 << 8 * size) - 1
        self[address // 4] = self[address // 4] & ~(mask << shift) | (value & mask) << shift


class Reader:
    """Answers each request with `lines` lines, read either as it fires or as each is sent."""

    def __init__(
        self, bench: Bench, words: Words, ports: tuple[str, str], lines: int, limits: Sequence[int]
    ) -> None:
        self.stalled = False
        self._bench, self._words, self._lines = bench, words, lines
        self._request, response = ports
        self._latency, self._pace = bench.latency(limits), bench.pace(_RATES)
        self._due: deque[Record] = deque()
        bench.sink(self._request, rates=_RATES)
        bench.drive(response, self._response)

    def step(self, ports: Any) -> None:
        if ports.fires(self._request):
            first, early = getattr(ports, self._request), self._bench.rng.random() < 0.5
            due = self._bench.now + 1 + self._latency()
            self._due += (
                Record(due=due, line=line, data=self._words.line(line) if early else None)
                for line in range(first, first + self._lines)
            )

    def _response(self) -> int | None:
        if self.stalled or not self._due or self._due[0].due > self._bench.now or not self._pace():
            return None
        answer = self._due.popleft()
        return self._words.line(answer.line) if answer.data is None else answer.data


class Memory:
    """A write takes effect only as it lands, so reads overtake it. Call `step` in each cycle."""

    def __init__(self, bench: Bench) -> None:
        self.words = Words()
        self.writes = bench.delay(_LATENCIES)
        self.stalled = False
        """While this is set, no write lands."""
        self.reader = Reader(
            bench, self.words, ("read", "response"), bench.case.lanes // 4, _LATENCIES
        )
        self._granted, self._granting = False, bench.pace([1, 0.3, 0.1])
        bench.sink("write", rates=_RATES)
        bench.drive("landed", self._land)
        bench.drive("lock_grant", lambda: self._granted)

    def step(self, ports: Any) -> None:
        self.reader.step(ports)
        if ports.fires("write"):
            self.writes.put(ports.write)
        self._granted = ports.lock_request and (self._granted or self._granting())

    def _land(self) -> bool:
        if self.stalled or not (write := self.writes.get()):
            return False
        for byte in members_of(write.strobes):
            self.words.store(LINE_BYTES * write.line + byte, 1, write.data >> 8 * byte)
        return True
