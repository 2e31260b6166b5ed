"""The bench of the counter cache."""

from collections import deque

from ....golden.model import ANY, Record
from ....golden.scheduler.maestro import counter_cache as golden
from ....golden.scheduler.maestro.launches import COUNTERS
from ....hw.scheduler.maestro.counter_cache import CounterCache
from ....hw.scheduler.queues.layouts import SETUP
from ....spec.image import COUNTER_ALIGNMENT
from ..dats._memory import Memory
from ._bench import BRISK, MaestroBench


class CounterCacheBench(MaestroBench):
    cycles = 1500

    def make_design(self) -> CounterCache:
        return CounterCache(self.case)

    def make_model(self) -> golden.CounterCache:
        return golden.CounterCache(self.case)

    def setup(self) -> None:
        self._memory = Memory(self)
        self._awaited: deque[list[int]] = deque()
        """What each unload that has fired should give."""
        self._shown: list[int] = []
        self._peeked = self._counter = 0
        self._begin_run()
        self.source("task", self._task, rates=BRISK)
        self.drive("start", self._start)
        self.drive("setup", lambda: self._setup)
        self.drive("peek", lambda: self.rng.choice([self._counter, self.random(9)]) % self.group)
        self.sink("request", rates=BRISK)
        self.drive("response", self._memory.response)
        self.sink("write", rates=BRISK)
        self.drive("writes_idle", lambda: self._memory.settled and self.chance(0.8))
        self.cover_all(
            {
                "a changed line is evicted": lambda m: m.evicted,
                "a miss waits for writes": lambda m: m.missing and not m.writes_idle,
                "a write waits": lambda m: m.write and not m.write_ready,
                "the queue is full": lambda m: m.queue.level == m.queue.depth,
                "one counter in adjacent cycles": lambda m: (
                    m.leaves and m.queue.o == m.stage and not m.stage.unload
                ),
                "an unload right after a lowering": lambda m: (
                    m.leaves and m.queue.o and m.queue.o.unload > m.stage.unload
                ),
                "a start forgets a changed line": lambda m: (
                    m.start and any(line.changed for line in m.lines.values())
                ),
            }
        )
        self.cover("a count is checked")

    def observe(self, ports: golden.CounterCache) -> None:
        self._memory.landed()
        if ports.request and ports.request_ready:
            self._memory.read(ports.request)
        if ports.write and ports.write_ready:
            self._memory.write(ports.write)
        if ports.count is not ANY:
            self.require(ports.count == self._shown[self._peeked], "an update is lost")
            self.hit("a count is checked")
        self._peeked = ports.peek
        if ports.unloaded:
            self._shown = self._awaited.popleft()
        if ports.fires("task"):
            first = ports.task.counter
            if ports.task.unload:
                self._awaited.append([self._count(first + n) for n in range(self.group)])
            else:
                self._counts[first] = (self._count(first) - 1) % 256
        if ports.start:
            self._begin_run()

    def _begin_run(self) -> None:
        config, rng = self.case, self.rng
        self._setup: Record = self.random(SETUP).but(counters=self.near_carry(22, 2))
        self._counts: dict[int, int] = {}
        self._left = rng.randint(50, 250)
        first = rng.randrange(COUNTERS)
        apart = (0, config.counter_line, config.counter_slots, COUNTERS // 2)
        self._haunts = [(first + distance) % COUNTERS for distance in apart]

    def _count(self, counter: int) -> int:
        """What the counter would be in a memory without a cache."""
        word, lane = divmod(COUNTER_ALIGNMENT * self._setup.counters + counter, 4)
        return self._counts.get(counter, self._memory.word(word) >> 8 * lane & 255)

    def _start(self) -> bool:
        model = self.model
        return not self._left and not model.task and model.idle and self._memory.settled

    def _task(self) -> Record | None:
        if not self._left:
            return None
        self._left -= 1
        if self.chance(max(0.03, 1 / self.case.counter_line)):
            self._counter = self.rng.choice(self._haunts)
        self._counter ^= self.rng.choice([0, 0, 1, 2, self.rng.randrange(self.group)])
        unload = self.chance(0.1)
        return Record(counter=self._counter - unload * (self._counter % self.group), unload=unload)
