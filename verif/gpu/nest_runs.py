"""Choosing the GPU bench's runs that launch from the device, and following their `trace` ports."""

from collections.abc import Callable

from ...golden.gpu.top import Gpu
from ...golden.model import Record
from ...golden.sets import members_of
from ...spec.config import Config
from ...spec.nesting import Spawn
from ..lockstep import Bench
from ..scheduler.launcher import plans
from ..scheduler.launcher.ledger import Ledger
from ..scheduler.launcher.plans import SPAWN_FAULTS, Plan
from .nests import Nest

ABORT_WAIT = "a restart while a block is suspended"
_SOUND = (plans.BUSHY, plans.RECURSION, plans.CHAIN)
_ENDINGS = (plans.MISALIGNED, plans.TOO_DEEP, plans.QUEUE_FULL, plans.PARENTS_FILL, ABORT_WAIT)
_KINDS = [f"a spawn of kind {kind.name}" for kind in Spawn]
_MOST_TAILS = 64


def is_suspended(gpu: Gpu) -> bool:
    return any(warp.block.suspended for sm in gpu.sms for warp in sm.warps.values())


def _traces(kind: Spawn) -> Callable[[Gpu], object]:
    return lambda gpu: gpu.trace_spawn and gpu.trace_spawn.kind == kind


def _why_not(name: str, config: Config) -> str | None:
    if name in (plans.RECURSION, ABORT_WAIT, _KINDS[Spawn.WAIT]) and config.sms == 1:
        return "no SM is left for the children"
    if name == plans.CHAIN and config.device_slots == 1:
        return "there are too few slots"
    if name == plans.QUEUE_FULL and config.device_slots > _MOST_TAILS:
        return "the slots take too long to use up"
    return plans.why_not(name, config)


class NestRuns:
    """Call `step` in each cycle. It checks the run from `begin` until `stop`."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._nest: Nest | None = None
        self._goals = {f"a nest: {mood}": mood for mood in _SOUND}
        self._goals |= {f"ends in {ending}": ending for ending in _ENDINGS}
        for name, goal in list(self._goals.items()):
            bench.cover(name, waive=_why_not(goal, bench.case))
            if _why_not(goal, bench.case):
                del self._goals[name]
        for name, kind in zip(_KINDS, Spawn, strict=True):
            bench.cover(name, _traces(kind), waive=_why_not(name, bench.case))
        self._goals |= dict.fromkeys(_KINDS, plans.BUSHY)

    def choose(self, *, first: bool) -> str | None:
        """The goal of the next run, or None for one that launches nothing."""
        rng, missed = self._bench.rng, self._bench.coverage.missed()
        needed = [goal for name, goal in self._goals.items() if name in missed]
        if first or rng.random() < (0.6 if needed else 0.1 if missed else 0.5):
            return plans.BUSHY if first else rng.choice(needed or list(self._goals.values()))
        return None

    def begin(self, goal: str, bases: Record) -> tuple[Nest, Plan]:
        rng, mood = self._bench.rng, plans.RECURSION if goal == ABORT_WAIT else goal
        self._nest = nest = Nest(rng, self._bench.case, bases, mood)
        plan = Plan(mood, rng.choice([0, 0, 30]), nest.depth, len(nest.commands))
        self.ledger = Ledger(latency=plan.latency, deepest=plan.depth, serial=True)
        return nest, plan

    def stop(self) -> None:
        self._nest = None

    def step(self, ports: Gpu) -> None:
        if not (nest := self._nest):
            return
        ledger = self.ledger
        ledger.now += 1
        if ports.trace_resume:
            ledger.resume(ports.trace_resume.tag)
        if (spawn := ports.trace_spawn) and spawn.kind == Spawn.WAIT:
            ledger.wait(spawn.tag)
        elif spawn and spawn.command in nest.commands:
            command = nest.commands[spawn.command]
            self._bench.require(command.launch not in ledger.grids, "a grid is asked for twice")
            ledger.spawn(spawn.tag, spawn.kind, command)
        for sm in members_of(ports.trace_ended):
            ledger.retire(ports.trace_ended_tags >> 16 * sm & 0xFFFF)
        if ports.trace:
            ledger.dispatch(ports.trace)

    def ended(self, goal: str, errors: set[str]) -> None:
        """Check the errors that the run ended in."""
        expected = {SPAWN_FAULTS[goal]} if goal in SPAWN_FAULTS else set()
        self._bench.require(errors == expected, f"the errors are {errors}, not {expected}")
        if not errors:
            self.ledger.end()
        self._bench.hit(f"ends in {goal}" if errors else f"a nest: {goal}")
        self.stop()
