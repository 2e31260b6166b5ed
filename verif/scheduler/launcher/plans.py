"""How the blocks of a run behave towards the launcher, and the cover points that they aim at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ....golden.scheduler.launcher.engine import Launcher
from ....spec.config import Config
from ....spec.nesting import Spawn
from ....spec.resources import capacity
from ...lockstep import Bench

QUIET, BUSHY, RECURSION, CHAIN, TAILS = "quiet", "bushy", "recursion", "chain", "tails"
EACH, FAN = "a child for each launch", "more children than can be fetched"
BURST = "a wait for many children, which end together"
"""The moods of sound runs. Only the launcher's own bench has `BURST`."""

STRAY, MISALIGNED = "a spawn of no block", "a misaligned spawn"
OF_A_GRAPH, IMPATIENT = "a spawn of a graph's block", "a retirement in a wait"
BAD_COMMAND, BAD_SHAPE = "a bad command from the device", "a bad shape from the device"
TOO_DEEP, QUEUE_FULL, PARENTS_FILL = "too_deep", "launch_queue_full", "parents_fill_gpu"
SPAWN_FAULTS: Mapping[str, str] = {
    **dict.fromkeys((STRAY, MISALIGNED, OF_A_GRAPH, IMPATIENT), "bad_spawn"),
    BAD_COMMAND: "bad_command",
    BAD_SHAPE: "bad_shape",
    **{name: name for name in (TOO_DEEP, QUEUE_FULL, PARENTS_FILL)},
}
"""The other moods, each with the error that it must end in."""

LONG_CHAIN, DEEP = "a long chain of tails", "recursion three deep"
WAIT_FOR_CHILDREN, SLOT_REUSED = "a wait for children", "a slot is used again"
FULL = "every slot is live"
TWO_ROOTS = "two launches of the host wait for their descendants"
UNFETCHED = "a grid waits to be fetched"
FAN_LATENCY, BURST_GRIDS = 150, 8
_MANY_SLOTS = 16


@dataclass(frozen=True)
class Plan:
    """`depth` is the run's `nesting_depth`, and `budget` the most grids of a sound one."""

    mood: str
    latency: int
    depth: int
    budget: int


@dataclass(frozen=True)
class _Point:
    """Runs of `mood` reach it, given so many `slots`."""

    mood: str
    slots: int
    when: Callable[[Any], object] | None = None


def _admits(kind: Spawn) -> Callable[[Any], object]:
    return lambda m: m.admitted and m.in_hand.spawn.kind == kind


def _takes_place(m: Any) -> Any:
    """The grid whose place a tail is taking."""
    return m.eligible and m.effects.eligible is m.in_hand.grid and m.in_hand.grid


_POINTS: Mapping[str, _Point] = {
    "an ordered grid": _Point(BUSHY, 1, _admits(Spawn.ORDERED)),
    "a detached grid": _Point(BUSHY, 1, _admits(Spawn.DETACHED)),
    "a tail": _Point(BUSHY, 1, _admits(Spawn.TAIL)),
    "a wait for nothing": _Point(BUSHY, 1, lambda m: m.resume is not None and m.in_hand.spawn),
    WAIT_FOR_CHILDREN: _Point(BUSHY, 1, lambda m: m.resume is not None and m.effects.completed),
    "an ordered grid follows another": _Point(
        BUSHY, 2, lambda m: m.eligible and m.effects.completed
    ),
    "a tail follows a launch of the host": _Point(
        TAILS, 1, lambda m: m.eligible and m.in_hand.grid and not m.in_hand.grid.parent
    ),
    "a tail takes a grid's place": _Point(CHAIN, 2, _takes_place),
    "a tail's tail goes before those that it inherited": _Point(
        TAILS, 4, lambda m: m.admitted and (g := m.in_hand.block.grid).tails and g.inherited
    ),
    FULL: _Point(TAILS, 1, lambda m: not m.family.free),
    TWO_ROOTS: _Point(EACH, 2, lambda m: m.held.bit_count() > 1),
    UNFETCHED: _Point(FAN, 1, lambda m: m.starter.queue.o and not m.request),
    SLOT_REUSED: _Point(CHAIN, 1),
    LONG_CHAIN: _Point(CHAIN, 2),
    DEEP: _Point(RECURSION, 3),
}


def long_chain(config: Config) -> int:
    """So many tails in a row would not fit in a small launcher, if each kept a slot."""
    return min(config.device_slots, _MANY_SLOTS) + 2


def declare_points(bench: Bench, launcher: Callable[[], Launcher]) -> None:
    config = bench.case
    for name, point in _POINTS.items():
        waiver = "there are too few slots" if config.device_slots < point.slots else None
        if name in (FULL, SLOT_REUSED) and config.device_slots > _MANY_SLOTS:
            waiver = "the slots take too long to use up"
        if name == WAIT_FOR_CHILDREN and config.sms == 1:
            waiver = "no SM is left for the children"
        if name == UNFETCHED and config.command_slots >= min(config.device_slots, _MANY_SLOTS):
            waiver = "too many commands are fetched ahead"
        if name == TWO_ROOTS and "maestro" not in config.engines:
            waiver = "there is no BlockMaestro"
        bench.cover(name, point.when and partial(_holds, point.when, launcher), waive=waiver)


def _holds(when: Callable[[Any], object], launcher: Callable[[], Launcher], _: Any) -> object:
    return when(launcher())


def why_not(fault: str, config: Config) -> str | None:
    """The reason, if any, that blocks on this machine cannot have one of `SPAWN_FAULTS`."""
    waiters = min(config.sms + 1, config.slots)
    if fault == PARENTS_FILL and waiters > min(config.device_slots, 255):
        return "the launcher cannot hold a waiting parent for each SM"
    if fault == BAD_SHAPE and capacity(config)[1:] == (255, 4095, 4095):
        return "every shape fits"
    return None


def random_plan(bench: Bench, mood: str | None) -> Plan:
    """Without a `mood`, one for a sound run, favouring those that a cover point still needs."""
    rng, config = bench.rng, bench.case
    wanted = [_POINTS[name].mood for name in bench.coverage.missed() if name in _POINTS]
    mood = mood or rng.choice(
        wanted or [QUIET, BUSHY, BUSHY, BUSHY, RECURSION, CHAIN, TAILS, EACH, FAN]
    )
    depths = {
        TOO_DEEP: [rng.randrange(min(config.device_slots, 4))],
        RECURSION: [3, 4, 132],
        PARENTS_FILL: [255],
        CHAIN: [0, 1, 1, 24],
    }
    latencies = {
        CHAIN: [0, 3],
        BURST: [0, 40],
        EACH: [40, 150],
        FAN: [FAN_LATENCY],
        IMPATIENT: [1 << 20],
    }  # the wait must outlast its block
    budgets = {
        CHAIN: long_chain(config) + 1,
        FAN: min(config.command_slots, _MANY_SLOTS) + 2,
        BURST: BURST_GRIDS,
    }
    return Plan(
        mood=mood,
        latency=rng.choice(latencies.get(mood, [0, 0, 1, 5, 40])),
        depth=rng.choice(depths.get(mood, [1, 2, 3, 24])),
        budget=budgets.get(mood) or rng.choice([4, 8, 16]),
    )
