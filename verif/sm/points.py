"""The cover points of an SM that runs random kernels."""

from collections.abc import Callable, Mapping

from ...golden.sets import from_flags
from ...golden.sm.top import Sm
from ...golden.sm.warps import DRAIN, Level, Phase
from ...spec.gpu import WARP_STATES
from ...spec.isa import Kind, Opcode
from ..lockstep import Bench


def _issues(m: Sm, *, round_robin: bool) -> bool:
    return m.issue.eligible.bit_count() > 1 and m.settings.round_robin == round_robin


def _resumes(m: Sm, opcode: Opcode) -> bool:
    resuming = m.divergence.resuming
    return resuming is not None and resuming.instruction.opcode == opcode


def _skips_join(m: Sm) -> bool:
    warp = m.fetch.decoding
    return warp is not None and warp.buffer.opcode == Opcode.JOIN and warp.whole


def _evicts(m: Sm) -> bool:
    cache = m.cache
    if cache.state != "idle" or cache.looked is None or cache.hit is not None:
        return False
    return any((block - cache.looked // 16) % cache.entries == 0 for block in cache.valid)


_POINTS: Mapping[str, Callable[[Sm], object]] = {
    "a miss while the code cache is busy": lambda m: (
        m.cache.looked is not None and m.cache.hit is None and m.cache.state != "idle"
    ),
    "a hit while the code cache fills": lambda m: m.cache.hit and m.cache.state == "filling",
    "the loader holds up a fetch": lambda m: (
        m.loader.lookup is not None and any(w.phase is Phase.HUNGRY for w in m.warps.values())
    ),
    "a descriptor of 16 lines": lambda m: m.loader.lines == 16,
    "a JOIN is skipped": _skips_join,
    "a JOIN is issued": lambda m: _resumes(m, Opcode.JOIN),
    "a short instruction goes the long way": lambda m: (
        m.lanes.kind == Kind.SHORT and (m.lanes.write_cycle or 0) > m.now + 1
    ),
    "arithmetic without a destination": lambda m: (
        m.lanes.kind in (Kind.SHORT, Kind.LONG) and m.lanes.write_cycle is None
    ),
    "arithmetic holds up a load's result": lambda m: (
        m.load_store.result and not m.load_store.result_ready
    ),
    "a branch diverges": lambda m: (
        (control := m.divergence.resuming)
        and control.instruction.opcode in (Opcode.BZ, Opcode.BNZ)
        and 0 != from_flags(control.running & (control.a == 0)) != from_flags(control.running)
    ),
    "threads run after they have yielded": lambda m: any(
        warp.level == Level.YIELDED for warp in m.warps.values()
    ),
    "threads run after a SYNC": lambda m: any(w.level == Level.SYNCED for w in m.warps.values()),
    "a fence": lambda m: (
        (slot := m.load_store.fenced) is not None and m.warps[slot].buffer is not DRAIN
    ),
    "a drain waits for a write": lambda m: (
        m.load_store.data.fences.o and m.load_store.fenced is None
    ),
}

_SEVERAL_WARPS: Mapping[str, Callable[[Sm], object]] = {
    "round robin has a choice": lambda m: _issues(m, round_robin=True),
    "greedy then oldest has a choice": lambda m: _issues(m, round_robin=False),
    "a barrier for all opens": lambda m: (
        len(m.barriers.freed) > 1 and not m.barriers.freed[0].barrier.warps
    ),
    "a barrier for some opens": lambda m: (
        len(m.barriers.freed) > 1 and m.barriers.freed[0].barrier.warps
    ),
    "a warp's end opens a barrier": lambda m: (
        m.barriers.freed and m.barriers.arrival.warp.level == Level.ENDED
    ),
}


def cover_sm(bench: Bench) -> None:
    config = bench.case
    for name, when in (_POINTS | _SEVERAL_WARPS).items():  # type: ignore[operator]
        bench.cover(name, when)
    for state in WARP_STATES:
        bench.cover(f"a warp counts as {state}", lambda m, s=state: m.states[s])  # type: ignore[misc]
    bench.cover(
        "two launches at once",
        lambda m: len({warp.block.header.entry for warp in m.warps.values()}) > 1,
        waive="an SM holds one block" if config.blocks_per_sm == 1 else None,
    )
    bench.cover(
        "code is evicted",
        _evicts,
        waive="the code cache is large" if config.code_cache_bytes > 2048 else None,
    )
    bench.cover(
        "a warp lacks only a slot of the scoreboard",
        lambda m: any(
            m.scoreboard.blockers[slot] and not m.scoreboard.awaits[slot]
            for slot, warp in m.warps.items()
            if warp.phase is Phase.BUFFERED
        ),
        waive="a kernel has few results under way" if config.scoreboard_slots > 2 else None,
    )
    bench.cover(
        "the load-store unit has no room",
        lambda m: m.issue.ready and not m.load_store.room,
        waive="it has room for most warps" if config.lanes > 8 else None,
    )
