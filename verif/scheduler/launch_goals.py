"""BlockMaestro's cover points in the benches of the core and of the top, and runs to reach them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...spec.config import ENCODINGS, OVERFLOWS, PRIORITIES, Config
from ..lockstep import Bench
from .machines import without_dats, without_maestro
from .workloads import Launches, Wish, random_wish

_KEYS = {"priority": PRIORITIES, "encoding": ENCODINGS, "overflow": OVERFLOWS}
_PRELAUNCH, _STAMPS = "a program under prelaunch", "a program with stamps"
_EARLY, _STREAMS = "a block starts before its launch leads", "launches of two queues run"
_WITHDRAWN, _BESIDE = "a preemption withdraws a block", "both engines offer a block"
_VOIDED, _HELD = "a full backlog drops a list", "a full backlog holds up a retirement"
_MISSED, _EVICTED = "a list is not in its buffer", "a line of counters is evicted"

SEEN: dict[str, Callable[[Any], object]] = {
    _EARLY: lambda core: core.taken and not core.commands.leading >> core.taken.slot & 1,
    _STREAMS: lambda core: (core.commands.leading & core.commands.started).bit_count() > 1,
    _WITHDRAWN: lambda core: (
        core.preempt and core.placer.staged and not core.placer.staged.ticket.from_graph
    ),
    _BESIDE: lambda core: core.maestro.block and core.dats.block,
    _VOIDED: lambda core: core.maestro.status.voided,
    _HELD: lambda core: core.tags.ticket and not core.maestro.accepting,
    _MISSED: lambda core: core.maestro.status.streamed,
    _EVICTED: lambda core: core.maestro.status.spilled,
}
_SMALL_BUFFER = 16


class LaunchGoals:
    """Declares them, notes when they are reached, and wishes for a run that one still needs."""

    def __init__(self, bench: Bench) -> None:
        self._bench, config = bench, bench.case
        settings = [_setting(key, value) for key, values in _KEYS.items() for value in values]
        self.names = [_PRELAUNCH, _STAMPS, *settings, *SEEN]
        for name in self.names:
            bench.cover(name, waive=without_maestro(config) or _why_not(name, config))

    def see(self, core: Any) -> None:
        """Look at a cycle of the core's model."""
        if core.has_maestro and core.commands.busy:
            for name, reached in SEEN.items():
                if reached(core):
                    self._bench.hit(name)

    def completed(self, launches: Launches) -> None:
        wish = launches.wish
        names = [_PRELAUNCH] * (wish.scheduler == "prelaunch") + [_STAMPS] * wish.stamps
        if launches.list_lines():
            names += (_setting(key, value) for key, value in wish.keys.items())
        for name in names:
            self._bench.hit(name)

    def wish(self) -> Wish:
        rng, missed = self._bench.rng, self._bench.coverage.missed()
        wish, wanted = random_wish(rng), [name for name in self.names if name in missed]
        for key, values in _KEYS.items():
            untried = [value for value in values if _setting(key, value) in missed]
            wish.keys[key] = rng.choice(untried or values)
        wish = replace(wish, stamps=wish.stamps or _STAMPS in missed)
        goal = rng.choice(wanted or self.names)
        if goal == _PRELAUNCH:
            return replace(wish, scheduler="prelaunch")
        if _why_not(goal, self._bench.case):
            return wish
        wish = replace(wish, scheduler="maestro")
        if goal in (_STREAMS, _WITHDRAWN):
            return replace(wish, streams=True, launches=8)
        if goal in (_VOIDED, _HELD, _EVICTED):
            keys = {"encoding": "lists", "overflow": "stall" if goal == _HELD else "void"}
            return replace(wish, keys=wish.keys | keys, streams=False, launches=3, side=6)
        return replace(wish, graph=32) if goal == _BESIDE else wish


def _setting(key: str, value: str) -> str:
    return f"lists are used with {key} = {value}"


def _why_not(name: str, config: Config) -> str | None:
    sizes = {
        **dict.fromkeys((_VOIDED, _HELD), config.backlog_slots),
        _MISSED: config.list_slots,
        _EVICTED: config.counter_slots,
    }
    if sizes.get(name, 0) > _SMALL_BUFFER:
        return "BlockMaestro's buffers take too long to overflow"
    if name == _BESIDE:
        too_few = min(config.queues, config.launch_slots) < 4
        return without_dats(config) or ("no queue is left for a graph" if too_few else None)
    return None
