"""Suspending and waking an SM's blocks at random, which must not change what they compute."""

from collections.abc import Callable

from ...golden.sm.top import Sm
from ...golden.sm.warps import Block, Phase
from ..lockstep import Bench


def _named(model: Sm, tag: int | None) -> Block | None:
    return next((block for block in model.loader.blocks.values() if block.tag == tag), None)


def _is_held(model: Sm) -> bool:
    warps = (warp for warp in model.warps.values() if warp.phase is Phase.BUFFERED)
    return any(warp.block.suspended and model.scoreboard.clear >> warp.slot & 1 for warp in warps)


def _is_loading(model: Sm) -> bool:
    block = _named(model, model.suspend)
    return block is model.loader.loading and model.loader.action == "start"


def add_suspensions(bench: Bench, allowed: Callable[[], bool]) -> None:
    """Drive `suspend`, only while that is `allowed`, and `wake`."""
    rng, suspending, waking = bench.rng, bench.pace([0, 0.02, 0.2]), bench.pace([0.05, 0.3, 1], 30)

    def some_tag() -> int:
        tags = [block.tag for block in bench.model.loader.blocks.values()]
        return rng.choice([*tags, *tags, rng.randrange(bench.case.slots)])

    def wake() -> int | None:
        tag = some_tag() if waking() else None
        return None if tag == bench.model.suspend else tag

    bench.drive("suspend", lambda: some_tag() if allowed() and suspending() else None)
    bench.drive("wake", wake)
    bench.cover("a suspension holds up a warp", _is_held)
    bench.cover("a block wakes", lambda m: (block := _named(m, m.wake)) and block.suspended)
    bench.cover("a suspension comes one cycle too early", _is_loading)
    bench.cover("a suspended block ends", lambda m: m.ending and m.ending.suspended)
    bench.cover(
        "a block issues beside a suspended one",
        lambda m: m.issue.chosen and _is_held(m),
        waive="an SM holds one block" if bench.case.blocks_per_sm == 1 else None,
    )
