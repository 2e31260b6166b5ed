"""The bench of the SM: batches of random kernels, a memory, and each fault."""

from collections import deque

import numpy as np

from ...golden.model import Record
from ...golden.sm import top as golden
from ...golden.sm.code_cache import BLOCK_LINES
from ...hw.sm.top import Sm
from ...spec.config import Config
from ...spec.gpu import WARP_STATES
from ...spec.image import LINE_BYTES
from ...spec.resources import capacity
from ...spec.seer import SQUASHED
from .batches import Batch, random_bases
from .drills import DRILLS
from .episodes import Episodes
from .faults import FAULTS
from .generator import Decks
from .launches import Launch
from .machines import MACHINES, NESTING, SPECULATING, GpuPartBench, check_programs_fit
from .memory import Memory, Reader
from .points import cover_sm
from .streaks import LEAST_RATE, MIXES, Streak, without_streaks
from .suspensions import add_suspensions
from .tangles import Tangle

_PATIENCE = 50_000
_SPECULATION_CYCLES = 40_000
_AFTER_A_FAULT = 25
_TANGLE = "a tangle of control instructions"
_REPLACED = "other code at the same addresses"


class SmBench(GpuPartBench):
    cases = {**MACHINES, "launcher": NESTING, **SPECULATING}
    cycles = 5000
    policies: tuple[int, ...] = (0, 1)
    """The values of `round_robin` to change between."""

    def __init__(self, case: Config, seed: int = 0) -> None:
        super().__init__(case, seed)
        self.rates: dict[str, float] = {}
        """The rate of issue in the last streak of each mix."""
        self._decks = Decks(self.rng)

    @classmethod
    def check(cls, config: Config) -> None:
        check_programs_fit(config)

    def make_design(self) -> Sm:
        return Sm(self.case)

    def make_model(self) -> golden.Sm:
        return golden.Sm(self.case)

    def setup(self) -> None:
        cover_sm(self)
        for name in FAULTS:
            self.cover(f"ends in {name}")
        self.cover(_REPLACED)
        self.cover(_TANGLE)
        for drill in DRILLS:
            self.cover(drill.point)
        for mix in MIXES:
            self.cover(f"a streak of {mix} instructions", waive=without_streaks(self.case))

        self._memory = Memory(self)
        code_ports = ("code_request", "code_response")
        self._code = Reader(self, self._memory.words, code_ports, BLOCK_LINES, (0, 3, 20))
        self._bases = random_bases(self.rng)
        self._room = np.array(capacity(self.case))
        self._running: dict[int, Launch] = {}
        self._reset_at: int | None = None
        self._episodes = None
        if "seer" in self.case.engines:
            self._episodes = Episodes(self, self._memory.words, self._decks)
            self.cycles = SmBench.cycles + _SPECULATION_CYCLES
        self._begin_batch()

        index, round_robin = self.rng.randrange(self.case.sms), self.pace(self.policies, 150)
        self.drive("index", lambda: index)
        self.drive("settings", lambda: self._batch.settings.but(round_robin=round_robin()))
        self.drive("flush", lambda: self.now == self._began)
        self.source("block", self._block, rates=(1, 1, 0.1))
        self.sink("end", rates=(1, 0.3, 0.05))
        if self._episodes:
            self._episodes.drive()
        if self.case.device_slots:
            add_suspensions(self, lambda: not isinstance(self._batch, Streak))

    def may_end(self) -> bool:
        return self.now == self._began

    def observe(self, ports: golden.Sm) -> None:
        self._memory.step(ports)
        self._code.step(ports)
        if self._episodes:
            self._episodes.step(ports)
        counted = sum(getattr(ports.activity, state) for state in WARP_STATES)
        self.require(counted == self.case.warps_per_sm or not ports.now, "`activity` misses warps")
        self.require(self.now < self._began + _PATIENCE, "the blocks do not end")

        if isinstance(self._batch, Streak):
            self._batch.see(self.now, ports.activity)
        if ports.write and self.case.device_slots:
            self._check_write_tag(ports.write_tag, ports.write.line)
        if ports.end and ports.end_ready and not (self._episodes and ports.end.status == SQUASHED):
            self._retire(ports.end)
        if self._reset_at is not None:
            self.require(not ports.end or ports.end.status, "a block ends after a fault")
            if self.now == self._reset_at:
                self.reset()
        elif not self._waiting and not self._running:
            self._end_batch()
            self._begin_batch(delay=1)

    def next_batch(self) -> Batch:
        """The first is sound, so that even a short run sees one. Then come those still needed."""
        rng, missed = self.rng, self.coverage.missed()
        common = rng, self.case, self._decks, self._bases
        wanted = [drill for drill in DRILLS if drill.point in missed]
        if _REPLACED not in missed and (wanted or rng.random() < 0.1):
            return rng.choice(wanted or DRILLS)(*common)
        if self._episodes and (gamble := self._episodes.gamble(self._bases)):
            return gamble
        if _REPLACED in missed:
            return Batch(*common, launches=3, pieces=4)
        if mixes := [mix for mix in MIXES if f"a streak of {mix} instructions" in missed]:
            return Streak(*common, mixes[0])
        if _TANGLE in missed or rng.random() < 0.6 * (not missed):
            self.hit(_TANGLE)
            return Tangle(*common)
        needed = [name for name in FAULTS if f"ends in {name}" in missed]
        if needed or rng.random() < 0.3 * (not missed):
            fault = rng.choice(needed or list(FAULTS))
            launches, pieces = rng.choice([1, 1, 2]), 0 if missed else 3
            warps = (2,) if fault.startswith("two") else (1, 1, 2)
            return Batch(*common, launches=launches, pieces=pieces, warps=warps, fault=fault)
        return Batch(*common, launches=2, pieces=5)

    def _check_write_tag(self, tag: int, line: int) -> None:
        """A write to a launch's results is of one of its blocks."""
        for launch in self._batch.launches if not self._batch.fault else ():
            if launch.output <= LINE_BYTES * line < launch.output + launch.output_bytes:
                self.require(self._running.get(tag) is launch, f"a write has the tag {tag}")

    def _end_batch(self) -> None:
        batch = self._batch
        self.require(not batch.fault, f"{batch.fault} went unnoticed")
        batch.check_memory(self._memory.words)
        if isinstance(batch, Streak):
            self.rates[batch.mix] = batch.rate
            failure = f"independent instructions issue at {batch.rate:.0%} of the lanes' rate"
            self.require(batch.rate >= LEAST_RATE, failure)
            self.hit(f"a streak of {batch.mix} instructions")
        if isinstance(batch, DRILLS):
            self.hit(batch.point)
        self.hit(_REPLACED)

    def _begin_batch(self, delay: int = 0) -> None:
        rng, self._batch = self.rng, self.next_batch()
        self._memory.words.update(self._batch.words)
        if self._episodes:
            self._episodes.begin(self._batch)
        blocks = [(launch, n) for launch in self._batch.launches for n in range(launch.blocks)]
        self._waiting = deque(rng.sample(blocks, len(blocks)))
        self._began = self.now + delay

    def _block(self) -> Record | None:
        if self._episodes and (reissue := self._episodes.reissue()):
            return reissue
        if not self._waiting or self.now == self._began:
            return None
        if self._episodes and self._episodes.holds_back():
            return None
        launch, number = self._waiting[0]
        if np.any(self._room < launch.needs(self.case)):
            return None
        self._waiting.popleft()
        self._room -= launch.needs(self.case)
        tag = self.rng.choice([tag for tag in range(self.case.slots) if tag not in self._running])
        self._running[tag] = launch
        x, y, z = launch.index(number)
        block = Record(parameters=launch.parameters, x=x, y=y, z=z, tag=tag)
        return self._episodes.first(launch, number, block) if self._episodes else block

    def _retire(self, end: Record) -> None:
        self.require(end.tag in self._running, f"no block has the tag {end.tag}")
        launch = self._running.pop(end.tag)
        if end.status:
            self._batch.check_fault(launch, end.status, end.pc)
            if self._batch.fault:
                self.hit(f"ends in {self._batch.fault}")
            self._reset_at = self.now + _AFTER_A_FAULT
        else:
            self._room += launch.needs(self.case)
