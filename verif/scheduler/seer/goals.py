"""SEER's cover points in the benches of the engine, the core and the top."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ....golden.model import Record
from ....golden.sets import as_set
from ....spec.seer import TALLIES
from ...lockstep import Bench
from ..machines import too_few_tags, without_launcher

_Point = Callable[[Any], object]
_SMALL_RING = 16


def _early(seer: Any) -> Record | None:
    """The command of the episode, if a block of it is dispatched."""
    return seer.judge.command if seer.fires("dispatch") and seer.dispatch.speculative else None


def _is_open(seer: Any) -> bool:
    return bool(seer.judge.episode.open)


def _saturates(seer: Any) -> bool:
    if not (outcome := seer.attempts.outcome):
        return False
    tally = seer.history.contexts[outcome.context].tallies[outcome.distance]
    return bool(tally == TALLIES[0 if outcome.squashed else -1])


def _follows_unproven(seer: Any) -> bool:
    slots = as_set(seer.attempts.firsts[tag].slot for tag in seer.attempts.unproven)
    return bool(_early(seer) and slots & seer.judge.episode.ahead)


_ANYWHERE: dict[str, _Point] = {
    "a launch leads before it is picked": lambda m: as_set(m.judge.armed) & m.leading,
    "a launch leads during its first survey": lambda m: (
        m.judge.state == "count" and m.judge.over and not m.judge.safe
    ),
    "an episode has a second survey": lambda m: m.judge.survey and m.judge.safe,
    "a launch waits for the history": lambda m: m.history.clearing and m.judge.wanting,
    "a bin is called unsafe": lambda m: m.predictor.verdict is False,
    "a commit drops a range": lambda m: m.judge.in_hand and m.judge.over,
}
_WITH_ROOM: dict[str, _Point] = {
    "a block passes": lambda m: m.attempts.outcome and not m.attempts.outcome.squashed,
    "the throttle rests": lambda m: m.throttled,
    "a tally saturates": _saturates,
    "a dispatch is held up over a commit": lambda m: (
        _is_open(m) and m.judge.over and not m.free("first")
    ),
    "a reissue meets a first block": lambda m: m.attempts.again and m.first,
    "a bin of several blocks starts": lambda m: (
        (command := _early(m)) and not command.own.axis and m.dispatch.x % command.bin_blocks
    ),
    "a bin of rows starts": lambda m: (command := _early(m)) and command.own.axis == 1,
    "a bin of planes starts": lambda m: (command := _early(m)) and command.own.axis == 2,
    "a block starts early beside a parent that did": _follows_unproven,
}
_WITH_QUEUES: dict[str, _Point] = {
    "a firm block starts in an episode": lambda m: (
        _is_open(m) and m.fires("first") and m.first.from_grid and not _early(m)
    ),
    "a launch waits for another's episode": lambda m: (
        _is_open(m) and m.judge.armed & m.judge.wanting
    ),
}


def declare_engine_points(bench: Bench, seer: Callable[[Any], Any]) -> list[str]:
    """`seer` finds the engine in the bench's model. Give the points' names."""
    few = too_few_tags(bench.case)
    groups = ((_ANYWHERE, None), (_WITH_ROOM, few), (_WITH_QUEUES, few or _one_queue(bench)))
    for points, waiver in groups:
        for name, when in points.items():
            bench.cover(name, partial(_holds, when, seer), waive=waiver)
    return [name for points, _ in groups for name in points]


def declare_core_points(bench: Bench, core: Callable[[Any], Any]) -> list[str]:
    """Those, and the points where the engine meets the rest of the core."""
    config = bench.case
    large = "the rings take too long to fill" if config.scan_slots > _SMALL_RING else None
    points: dict[str, tuple[_Point, str | None]] = {
        "a counter beyond the ring is called safe": (
            lambda m: m.predicted is not None and (t := m.maestro.counters.task) and not t.unload,
            large,
        ),
        "a list's child meets SEER's": (lambda m: m.seer.child and m.maestro.expander.child, large),
        "a preemption in an episode": (lambda m: _is_open(m.seer) and m.preempt, _one_queue(bench)),
        "a device's block starts in an episode": (
            lambda m: _is_open(m.seer) and m.events.device_blocks,
            without_launcher(config) or _one_queue(bench) or too_few_tags(config),
        ),
    }
    for name, (when, waiver) in points.items():
        bench.cover(name, partial(_holds, when, core), waive=waiver)
    return [*points, *declare_engine_points(bench, lambda model: core(model).seer)]


def _one_queue(bench: Bench) -> str | None:
    return "one queue has guesses" if bench.case.launch_slots < 4 else None


def _holds(when: _Point, part: Callable[[Any], Any], model: Any) -> object:
    return when(part(model))
