"""The host link of a GPU's bench, which also follows the blocks on the `trace` ports."""

from ...golden.gpu.top import Gpu
from ...golden.model import Record
from ...golden.sets import members_of
from ..lockstep import Bench
from ..sm.batches import Batch
from ..sm.launches import Launch
from .attempts import Attempts
from .workloads import parent_block

_LATENCIES = (0, 10, 60)


class Link:
    """A transfer changes memory only as it ends. Call `step` in each cycle."""

    def __init__(self, bench: Bench) -> None:
        self.dispatched: dict[tuple[int, ...], Record] = {}
        """By launch, x, y and z."""
        self._bench = bench
        self._batch: Batch | None = None
        self._offer: Record | None = None
        self._transfers = bench.delay(_LATENCIES)
        self._running: dict[int, tuple[int, int]] = {}
        self._ended: set[tuple[int, int]] = set()
        self._statuses: list[int] = []
        """Of the SMs' ends in the last cycle."""
        self.attempts = Attempts(bench) if "seer" in bench.case.engines else None
        bench.sink("transfer", rates=(1, 0.1))
        bench.drive("transferred", lambda: self._offer)

    @property
    def launches(self) -> list[Launch]:
        """Those of the run that it follows."""
        return self._batch.launches if self._batch else []

    def begin(self, batch: Batch, words: dict[int, int]) -> None:
        self._batch, self._words = batch, words
        self.dispatched, self._running, self._ended = {}, {}, set()
        if self.attempts:
            self.attempts.begin(batch)

    def stop(self) -> None:
        """Drop all transfers, as a restart is about to come."""
        self._batch, self._transfers = None, self._bench.delay(_LATENCIES)

    def end(self) -> None:
        blocks = sum(launch.blocks for launch in self._batch.launches) if self._batch else 0
        self._bench.require(len(self._ended) == blocks, "the trace lacks the end of a block")

    def step(self, ports: Gpu) -> None:
        if ports.fires("transferred"):
            self._offer = None
        if not (batch := self._batch):
            return
        if ports.fires("transfer"):
            self._transfers.put(ports.transfer)
        if not self._offer and (transfer := self._transfers.get()):
            batch.transfer(self._words)
            self._offer = transfer.only("tag")

        for sm in members_of(ports.trace_ended):
            self._ended.add(ended := self._running.pop(ports.trace_ended_tags >> 16 * sm & 0xFFFF))
            if self.attempts:
                self.attempts.ended(ended, self._statuses[sm])
        if self.attempts:
            self.attempts.step(ports, self._running)
            self._statuses = [sm.end.status if sm.end else 0 for sm in ports.sms]
        if (block := ports.trace) and block.launch < len(batch.launches):
            self._dispatch(batch, block)

    def _dispatch(self, batch: Batch, block: Record) -> None:
        name, number = (block.launch, block.x, block.y, block.z), block.x + block.y + block.z
        parent = block.launch - 1, parent_block(batch.launches[block.launch], number)
        again = self.attempts and self.attempts.dispatched((block.launch, number), block)
        self._bench.require(again or name not in self.dispatched, f"block {name} runs twice")
        speculative = self.attempts and block.speculative
        early = block.launch and parent not in self._ended and not speculative
        self._bench.require(not early, f"block {name} starts before its parent has ended")
        self.dispatched[name], self._running[block.tag] = block, (block.launch, number)
