"""The bench of the launcher. A wide `elapsed` skips idle cycles, and takes its clock round."""

from dataclasses import replace

from ....golden.scheduler.launcher import engine as golden
from ....golden.scheduler.queues.launch_timer import CLOCK_CYCLES
from ....golden.scheduler.tag_table import queue_depth
from ....hw.scheduler.launcher.engine import Launcher
from ....spec.config import Config
from ...lockstep import Bench
from ..machines import LAUNCHERS, check_launcher
from . import plans
from ._machine import Machine
from .plans import SPAWN_FAULTS
from .spawner import Spawner

_LATENCY_BITS = 32
_LONGEST = (1 << _LATENCY_BITS) - 4
_PATIENCE = 20_000
_AFTER_A_FAULT = 12
_NEARLY_STUCK = 7
_RESET, _LEAP = "a reset with live grids", "idle cycles are skipped"
_WRAP = "a grid is due after the clock wraps"
_MANY_OWED = "one of three grids that a block waits for completes"
_PILE = "a grid drains as another is taken and a third is queued"


class LauncherBench(Bench):
    cases = LAUNCHERS
    cycles = 5000

    @classmethod
    def check(cls, config: Config) -> None:
        check_launcher(config)

    def make_design(self) -> Launcher:
        return Launcher(self.case, elapsed_bits=_LATENCY_BITS)

    def make_model(self) -> golden.Launcher:
        return golden.Launcher(self.case)

    def setup(self) -> None:
        rng = self.rng
        self.sweep(max(queue_depth(self.case), self.case.device_slots))
        self._machine, self._memory = Machine(self), self.delay([0, 0, 3, 25])
        self._words: dict[int, int] = {}
        self._drained = False
        self._began: int | None = None
        self._halted_at: int | None = None
        self._teasing, self._teased, pausing = self.pace([0, 1]), 0, self.pace([0, 0, 0, 0.3])

        self.drive("start", self._start)
        self.drive("halt", lambda: self._halted_at is not None or pausing())
        self.drive("finished", self._machine.finished)
        self._machine.spawner = self._spawner = Spawner(self, lambda: self.model)
        self.drive("latency", lambda: self._spawner.plan.latency + rng.randrange(4))
        self.drive("nesting_depth", lambda: min(255, self._spawner.plan.depth + rng.getrandbits(1)))
        self.drive("elapsed", self._elapsed)
        self.drive("starved", self._starved)
        for name in ("block_ready", "dispatched", "retired"):
            self.drive(name, getattr(self._machine, name))
        self.sink("request", rates=[1, 1, 0.3])
        self.drive("response", self._memory.get)
        self._declare_points()

    def _declare_points(self) -> None:
        config = self.case
        for fault in SPAWN_FAULTS:
            self.cover(f"ends in {fault}", waive=plans.why_not(fault, config))
        self.cover(_RESET)
        self.cover(_LEAP, lambda m: m.elapsed > 1)
        self.cover(_WRAP, lambda m: m.starter.entering and m.starter.entering.due >= CLOCK_CYCLES)
        self.cover("a block is held up", lambda m: not m.free("block"))
        self.cover("a halt holds up a job", lambda m: m.halt and m.chore and not m.in_hand)
        self.cover("a spawn yields to another job", lambda m: m.spawn and m.may_take and m.chore)
        self.cover("a command comes late", lambda m: m.fetching)
        self.cover(
            "stuck for one cycle too few", lambda m: m.stuck_for == _NEARLY_STUCK and not m.stuck
        )
        self.cover("a new peak", lambda m: m.start and m.peak)
        self.cover(
            "a grid completes whose block's tag is another's",
            lambda m: (
                (grid := m.in_hand and m.effects.completed)
                and grid.debtor
                and m.running.get(grid.debtor.tag, grid.debtor) is not grid.debtor
            ),
            waive="one block runs at a time" if config.slots == 1 else None,
        )
        self.cover(
            _MANY_OWED,
            lambda m: (
                (grid := m.in_hand and m.effects.completed)
                and grid.debtor
                and grid.debtor.waits
                and grid.debtor.owes == 2
            ),
            waive="there is no room for them"
            if config.device_slots < 3 or config.sms < 2
            else None,
        )
        few = min(config.device_slots, config.slots) < plans.BURST_GRIDS
        self.cover(_PILE, waive="too few grids run at once" if few else None)

    def may_end(self) -> bool:
        return self._began is None or self._began == self.now - 1

    def observe(self, ports: golden.Launcher) -> None:
        self._spawner.step()
        self._machine.step(ports)
        if self._drained and ports.drains.level > 1 and ports.drains.fires("o"):
            self.hit(_PILE)
        self._drained = ports.draining is not None
        if ports.fires("request"):
            for first in range(ports.request.word, ports.request.word + 4 * ports.request.beats, 4):
                self._memory.put(sum(self._words[first + n] << 32 * n for n in range(4)))

        errors = {name for name in golden.FAULTS if getattr(ports, name)}
        if self._halted_at is not None:
            if self.now > self._halted_at + _AFTER_A_FAULT:
                self.reset()
        elif errors:
            self._spawner.failed(errors)
            self.hit(f"ends in {self._spawner.plan.mood}")
            self._halted_at = self.now
        elif self._began is not None:
            self._follow_run(ports, self._began)

    def _follow_run(self, ports: golden.Launcher, began: int) -> None:
        self.require(self.now < began + _PATIENCE + 8 * self.case.device_slots, "it does not end")
        if not self._machine.launches and not self._machine.queued:
            self._spawner.end()
            self.require(not ports.family.live, "a slot is still live at the end")
            self._began = None
        elif self._aborting and len(ports.family.live) > self.rng.randrange(3):
            self.hit(_RESET)
            self._halted_at = self.now

    def _start(self) -> bool:
        if self.sweeping or self._began is not None:
            return False
        rng, missed = self.rng, self.coverage.missed()
        faults = [fault for fault in SPAWN_FAULTS if not plans.why_not(fault, self.case)]
        needed = [fault for fault in faults if f"ends in {fault}" in missed]
        doomed = self.now > self.lead_in and rng.random() < (0.5 if needed else 0.1)
        fault = rng.choice(needed or faults) if doomed else None
        burst = rng.random() < (0.4 if _MANY_OWED in missed or _PILE in missed else 0.05)
        plan = plans.random_plan(self, fault or (plans.BURST if burst else None))
        if not fault and rng.random() < (0.5 if _WRAP in missed else 0.1):
            plan = replace(plan, latency=rng.choice([_LONGEST, rng.randrange(_LONGEST)]))
        self._aborting = not fault and rng.random() < (0.2 if _RESET in missed else 0.03)
        self._spawner.begin(plan, self._words, serial=False, slack=1)
        if fault:
            self._machine.begin(1, 1, graphs=fault == plans.OF_A_GRAPH)
        else:
            self._machine.begin(rng.randint(1, 4), rng.choice([1, 3, 6]), graphs=0.1)
        self._began = self.now
        return True

    def _elapsed(self) -> int:
        """At times a leap to just before the head is due. A fan needs its latency to pile up."""
        starter = self.model.starter
        left = (starter.head.due - starter.clock) % CLOCK_CYCLES if starter.head else 0
        mood = self._spawner.plan.mood
        least = plans.FAN_LATENCY if mood == plans.FAN else 20
        if (
            mood not in SPAWN_FAULTS
            and least < left <= CLOCK_CYCLES // 2
            and self.rng.random() < 0.3
        ):
            return left - self.rng.randint(1, 5)
        return 1

    def _starved(self) -> bool:
        """Also without a cause, but then never for long enough to be a fault."""
        teasing = self._teased < _NEARLY_STUCK and self._teasing()
        self._teased = self._teased + 1 if teasing else 0
        return self._machine.starved or teasing
