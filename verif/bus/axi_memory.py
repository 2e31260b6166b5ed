"""A memory behind cocotbext-axi's channels, as disorderly as AXI allows.

That library's own RAM answers one burst at a time, at once. Here each access has a latency, and
only those of one ID keep their order.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any

import cocotb
from cocotbext.axi import AxiReadBus, AxiResp, AxiWriteBus
from cocotbext.axi import axi_channels as channels

from ...golden.model import Record
from ...spec.image import LINE_BYTES
from ..lockstep import Bench

_LATENCIES = (0, 0, 4, 20, 60)
_RATES = (1.0, 1.0, 1.0, 1.0, 0.8, 0.5, 0.2)
_LINE_WORDS = LINE_BYTES // 4
_PAGE_BYTES = 4096


def write_line(words: dict[int, int], first: int, data: int, strobes: int) -> None:
    """Change the bytes that have a strobe, in the line from word `first`."""
    for byte in range(LINE_BYTES):
        if strobes >> byte & 1:
            word, mask = first + byte // 4, 0xFF << 8 * (byte % 4)
            words[word] = words.get(word, 0) & ~mask | data >> 32 * (byte // 4) & mask


class _Slave:
    """`words` is the memory, by word address. An access fails if `fails()`. `step` each cycle."""

    def __init__(
        self, bench: Bench, words: dict[int, int], source: Any, latencies: Sequence[int]
    ) -> None:
        self.words = words
        self.fails: Callable[[], bool] = lambda: False
        self.stalled = False
        """While this is set, nothing is answered."""
        self.held = False
        """While this is set, nothing is accepted."""
        self.reordered = 0
        """Answers that overtook an earlier access."""
        self._bench, self._source = bench, source
        self._latency = bench.latency(latencies)
        self._paces = {source: bench.pace(_RATES)}
        self._waiting: dict[int, deque[Record]] = defaultdict(deque)

    def step(self) -> None:
        for channel, pace in self._paces.items():
            channel.pause = not pace() or (self.held and channel is not self._source)
        if self.stalled or not self._source.empty():
            return
        heads = [queue[0] for queue in self._waiting.values() if queue]
        if due := [access for access in heads if access.due <= self._bench.now]:
            access = self._waiting[self._bench.rng.choice(due).id].popleft()
            self.reordered += any(other.arrived < access.arrived for other in heads)
            self._source.send_nowait(self._answer(access))

    def _accept(self, axi_id: int, parts: Sequence[Record]) -> None:
        now = self._bench.now
        due = now + self._latency()
        self._waiting[axi_id] += (part.but(id=axi_id, arrived=now, due=due) for part in parts)

    def _response(self) -> AxiResp:
        failure = self._bench.rng.choice([AxiResp.SLVERR, AxiResp.DECERR])
        return failure if self.fails() else AxiResp.OKAY

    def _answer(self, access: Record) -> Any:
        raise NotImplementedError


class ReadSlave(_Slave):
    """Reads memory as a burst is accepted, or as it is answered. Unwritten words are random."""

    def __init__(
        self,
        bench: Bench,
        dut: Any,
        prefix: str,
        words: dict[int, int],
        latencies: Sequence[int] = _LATENCIES,
    ) -> None:
        bus = AxiReadBus.from_prefix(dut, prefix)
        super().__init__(bench, words, channels.AxiRSource(bus.r, dut.clk), latencies)
        self._addresses = channels.AxiARSink(bus.ar, dut.clk)
        self._paces[self._addresses] = bench.pace(_RATES)
        self._crossed = False
        self.unwritten = 0
        """Words read that `words` lacks."""
        cocotb.start_soon(self._serve())

    def step(self) -> None:
        self._bench.require(not self._crossed, "a read burst crosses a 4 KB boundary")
        super().step()

    def send_stray(self, axi_id: int, *, last: bool) -> None:
        """Send a beat that nobody asked for."""
        self._source.send_nowait(channels.AxiRTransaction(rid=axi_id, rlast=last))

    async def _serve(self) -> None:
        while True:
            burst = await self._addresses.recv()
            start, size, count = int(burst.araddr), 1 << int(burst.arsize), int(burst.arlen) + 1
            self._crossed |= start % _PAGE_BYTES + count * size > _PAGE_BYTES
            early, beats = self._bench.rng.random() < 0.5, []
            for index in range(count):
                words = range((start + index * size) // 4, (start + (index + 1) * size) // 4)
                data = self._line(words) if early else None
                beats.append(Record(words=words, data=data, last=index == count - 1))
            self._accept(int(burst.arid), beats)

    def _line(self, words: range) -> int:
        lanes = [self._bench.rng.getrandbits(32) for _ in range(_LINE_WORDS)]
        for word in words:
            self.unwritten += word not in self.words
            lanes[word % _LINE_WORDS] = self.words.get(word, lanes[word % _LINE_WORDS])
        return sum(lane << 32 * index for index, lane in enumerate(lanes))

    def _answer(self, access: Record) -> Any:
        data = self._line(access.words) if access.data is None else access.data
        return channels.AxiRTransaction(
            rid=access.id, rdata=data, rresp=self._response(), rlast=access.last
        )


class WriteSlave(_Slave):
    """Takes single beats. Memory changes only as a write is answered."""

    def __init__(
        self,
        bench: Bench,
        dut: Any,
        prefix: str,
        words: dict[int, int],
        latencies: Sequence[int] = _LATENCIES,
    ) -> None:
        bus = AxiWriteBus.from_prefix(dut, prefix)
        super().__init__(bench, words, channels.AxiBSource(bus.b, dut.clk), latencies)
        self._addresses = channels.AxiAWSink(bus.aw, dut.clk)
        self._data = channels.AxiWSink(bus.w, dut.clk)
        self._paces |= {self._addresses: bench.pace(_RATES), self._data: bench.pace(_RATES)}
        cocotb.start_soon(self._serve())

    async def _serve(self) -> None:
        while True:
            address, beat = await self._addresses.recv(), await self._data.recv()
            first = int(address.awaddr) // LINE_BYTES * _LINE_WORDS
            write = Record(first=first, data=int(beat.wdata), strobes=int(beat.wstrb))
            self._accept(int(address.awid), [write])

    def _answer(self, access: Record) -> Any:
        if (response := self._response()) == AxiResp.OKAY:
            write_line(self.words, access.first, access.data, access.strobes)
        return channels.AxiBTransaction(bid=access.id, bresp=response)
