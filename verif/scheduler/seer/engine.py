"""The bench of the engine. It stands in for the queues, BlockMaestro, the tag table and the SMs."""

from collections import deque

from ....golden.model import Record
from ....golden.scheduler.queues.launch_table import LaunchTable
from ....golden.scheduler.seer import engine as golden
from ....golden.scheduler.seer.predictor import LEAST_SWEEP, LINES, LOAD_CYCLES
from ....golden.sets import as_set, members_of
from ....hw.scheduler.seer.engine import Seer
from ....spec.seer import LINE_WEIGHTS
from ._bench import SeerBench, random_weights
from .goals import declare_engine_points
from .guess_log import GuessLog
from .guesses import NO_NEEDS, Launch, random_queues
from .squasher import Squasher

_WEIGHTS_SPACING, _REUSE_CYCLES, _RELEASE_CYCLES = 6, 3, 2
_PATIENCE = 5000


class SeerEngineBench(SeerBench):
    cycles = 3000

    def make_design(self) -> Seer:
        return Seer(self.case)

    def make_model(self) -> golden.Seer:
        return golden.Seer(self.case)

    def setup(self) -> None:
        self._table, self._latencies = LaunchTable(self.case), self.delay([0, 0, 10])
        self._log: GuessLog | None = None
        self._queues: list[deque[Launch]] = []
        self._live: dict[int, Record] = {}
        self._announced: set[Launch] = set()
        self._safe: set[int] = set()
        self._running: dict[int, Record] = {}
        self._free_at = dict.fromkeys(self.tags, 0)
        self._weights_at, self._lines, self._moved_at = 0, 0, self.now
        self._bold = True
        self.sweep(max(LEAST_SWEEP, len(self.tags)))
        self._duration = self.latency([3, 40, 80 + 4 * len(self.tags)])
        self._starting = self.pace([1, 0.2])

        self.drive("started", lambda: self._table.started)
        self.drive("leading", lambda: self._table.leading)
        self.drive("follows", lambda: self._table.ranking.follows)
        self.drive("completed", lambda: self._table.completed and self._table.completed.slot)
        self.drive("unplaced", lambda: as_set(s for s, live in self._live.items() if live.unplaced))
        self.drive("start", self._start)
        self.drive("slot", self._command)
        self.drive("speculate", lambda: self._speculate)
        self.drive("weights", self._weights)
        self.linger("weights", LOAD_CYCLES - 1)
        self.source("first", self._first, rates=[1, 1, 0.3])
        self.drive("retired", self._retire)
        self.sink("dispatch", rates=[1, 1, 1, 0.5, 0.1])
        self.sink("child", rates=[1, 1, 0.5, 0.1])
        self._squasher = Squasher(self)
        declare_engine_points(self, lambda m: m)

    def may_end(self) -> bool:
        return not self._live or self.now > 2 * self.cycles

    def observe(self, ports: golden.Seer) -> None:
        self.require(not ports.bad_squash, "bad_squash, but nothing was wrong")
        self._squasher.step(ports)
        if self._log:
            self._follow_blocks(ports, self._log)
        self._follow_launches(ports)
        if self._log and not self._live and not any(self._queues):
            self._log.end()
            self._log = None
        self.require(self.now < self._moved_at + _PATIENCE + self.lead_in, "the engine hangs")

    def _follow_blocks(self, ports: golden.Seer, log: GuessLog) -> None:
        if ports.fires("child"):
            log.predict(ports.child.counter)
            self._safe.add(ports.child.counter)
        if ports.fires("dispatch"):
            log.dispatch(ports.dispatch)
            self._running[ports.dispatch.tag].end = self.now + 1 + self._duration()
        if (tag := ports.retired) is not None:
            log.retire(tag)
            self._squasher.retire(tag)
            block = self._running.pop(tag)
            self._live[block.slot].unretired.remove(block.number)
            self._free_at[tag], self._moved_at = self.now + _REUSE_CYCLES, self.now

    def _follow_launches(self, ports: golden.Seer) -> None:
        for slot in members_of(ports.leading):
            self._live[slot].led += 1
        if ports.completed is not None:
            del self._live[ports.completed]
        if self._admit:
            self._latencies.put(self._admit.slot)
        finished = as_set(slot for slot, live in self._live.items() if not live.unretired)
        inputs = {"admit": self._admit, "passed": self._latencies.get(), "finished": finished}
        self._table.apply(inputs | {"may_complete": True})
        self._table.step()

    def _start(self) -> bool:
        if self._log or not self.model.idle or not self._starting():
            return False
        queues = random_queues(self.rng, self.case, launches=self.rng.choice([12, 24]))
        for launch in (launch for queue in queues for launch in queue):
            launch.needs = NO_NEEDS
        self._log, self._queues = GuessLog(self.case, queues), [deque(queue) for queue in queues]
        self._squasher.begin(self._log, None)
        self._safe.clear()
        self._bold, self._lines = not self._bold or not self._weights_at, LINES
        return True

    def _command(self) -> int:
        """Announce a launch or admit one, and give its slot."""
        self._speculate = self._admit = None
        going = [n for n, q in enumerate(self._queues) if q and q[0].slot not in self._live]
        if not going or self.model.start or (self.model.history.clearing and self.chance(0.99)):
            return self.rng.choice(self.slots)
        queue = self.rng.choice(going)
        launch = self._queues[queue][0]
        if launch.speculate and launch not in self._announced:
            self._announced.add(launch)
            self._speculate = launch.speculate
            return launch.slot
        self._queues[queue].popleft()
        blocks = range(launch.blocks)
        self._live[launch.slot] = Record(
            launch=launch, unplaced=set(blocks), unretired=set(blocks), led=0
        )
        overlap = int(launch.speculate is not None)
        self._admit = Record(slot=launch.slot, queue=queue, overlap=overlap, urgent=0, graph=0)
        return launch.slot

    def _weights(self) -> Record | None:
        if self.now < self._weights_at or self.sweeping or not (self._lines or self.chance(0.01)):
            return None
        self._weights_at, self._lines = self.now + _WEIGHTS_SPACING, max(0, self._lines - 1)
        weights = random_weights(self.rng, LINE_WEIGHTS, bold=self._bold)
        return Record(line=self._lines, bits=int.from_bytes(weights, "little"))

    def _is_ready(self, live: Record, block: int) -> bool:
        launch = live.launch
        if live.led >= _RELEASE_CYCLES:
            return True
        if not launch.speculate or launch.speculate.counter + block not in self._safe:
            return False
        parent = self._live.get(launch.before.slot)
        waits = parent and parent.launch is launch.before
        return not (waits and parent and parent.unretired & {*launch.known_parents(block)})

    def _first(self) -> Record | None:
        tags = [t for t in self.tags if t not in self._running and self.now >= self._free_at[t]]
        ready = [
            (live.launch, block)
            for live in (self._live[slot] for slot in members_of(self._table.started) if tags)
            for block in sorted(live.unplaced)
            if self._is_ready(live, block)
        ]
        if not ready:
            return None
        (launch, number), tag = self.rng.choice(ready), self.rng.choice(tags)
        self._live[launch.slot].unplaced.remove(number)
        self._running[tag] = Record(slot=launch.slot, number=number, end=None)
        block = Record(launch=launch.number, parameters=launch.parameters, **launch.index(number))
        sm = tag // self.case.blocks_per_sm
        return Record(block=block.but(sm=sm, tag=tag), from_grid=1, slot=launch.slot)

    def _retire(self) -> int | None:
        ended = [tag for tag, block in self._running.items() if block.end and block.end <= self.now]
        ended = [tag for tag in ended if self._squasher.may_retire(tag)]
        return self.rng.choice(ended) if ended else None
