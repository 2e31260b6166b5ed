"""The bench of the command fetcher."""

from ....golden.model import Record
from ....golden.scheduler.queues import command_fetcher as golden
from ....golden.sets import members_of
from ....hw.bus.layouts import LINE_BITS
from ....hw.scheduler.queues.command_fetcher import CommandFetcher
from ...lockstep import Bench
from ..machines import QUEUED


class CommandFetcherBench(Bench):
    cases = QUEUED
    cycles = 1500

    def make_design(self) -> CommandFetcher:
        return CommandFetcher(self.case)

    def make_model(self) -> golden.CommandFetcher:
        return golden.CommandFetcher(self.case)

    def setup(self) -> None:
        self._memory, self._asked = self.delay([0, 0, 2, 30]), 0
        self._forking, self._reading = self.pace([0.05, 0.5]), self.pace([0.2, 0.8])
        self._popping = self.pace([0, 0.1, 0.3, 0.5, 1])
        self.drive("fork", self._fork)
        self.sink("request", rates=[1, 1, 0.3])
        self.drive("response", self._memory.get)
        self.drive("read", self._read)
        self.drive("pop", lambda: self._available() if self._popping() else None)

        for name, when in {
            "a full queue": lambda m: any(m.unread[q] and q not in m.wanting for q in m.queues),
            "several queues want": lambda m: m.serving is None and m.wanting[1:],
            "a request held up": lambda m: not m.free("request"),
            "a fork delays the fetcher": lambda m: m.fork and m.has_asked,
            "commands on their way": lambda m: len(m.awaited) > 1,
            "a read with its pop": lambda m: m.read and m.read.queue == m.pop,
            "a pop with a request": lambda m: m.pop is not None and m.fires("request"),
            "a queue ends": lambda m: m.pop and not m.unread[m.pop] and len(m.held[m.pop]) == 1,
            "the end of memory": lambda m: m.fork and m.fork.last < m.fork.first,
        }.items():
            self.cover(name, when)

    def observe(self, ports: golden.CommandFetcher) -> None:
        for _ in range(self._asked):
            self._memory.put(self.rng.getrandbits(LINE_BITS))
        self._asked = ports.request.beats if ports.request and ports.request_ready else 0

    def _fork(self) -> Record | None:
        rng, end = self.rng, golden.COMMAND_ADDRESSES
        queue = rng.randrange(self.case.queues)
        if queue in members_of(self.model.open) or not self._forking():
            return None
        first = rng.choice([rng.randrange(end), (1 << rng.randrange(28)) - 1, end - 1])
        more = rng.choice([0, 1, 3, self.case.command_slots + 2])
        return Record(queue=queue, first=first, last=(first + more) % end)

    def _read(self) -> Record | None:
        if (queue := self._available()) is None or not self._reading():
            return None
        return Record(queue=queue, second=self.rng.getrandbits(1))

    def _available(self) -> int | None:
        return self.rng.choice(members_of(self.model.available)) if self.model.available else None
