"""The cover points of an SM whose blocks speculate."""

from collections.abc import Callable, Mapping
from functools import partial

from ...golden.sets import members_of
from ...golden.sm.issue import is_held, kind_of
from ...golden.sm.top import Sm
from ...golden.sm.warps import DRAIN, Level, Phase, Warp
from ...spec.gpu import Fault
from ...spec.isa import Instruction, Kind, Opcode
from ..lockstep import Bench


def _blocked(m: Sm, warp: Warp) -> bool:
    return warp.phase is Phase.BUFFERED and bool(m.scoreboard.on_memory >> warp.slot & 1)


def _held(m: Sm, warp: Warp) -> bool:
    clear = warp.phase is Phase.BUFFERED and m.scoreboard.clear >> warp.slot & 1
    return bool(clear) and is_held(warp.buffer)


DOOMS: Mapping[str, Callable[[Sm, Warp], bool]] = {
    f"a doomed warp is {state}": holds
    for state, holds in {
        "hungry": lambda m, w: w.phase is Phase.HUNGRY,
        "missed": lambda m, w: w.phase is Phase.MISSED,
        "blocked by a load": lambda m, w: _blocked(m, w) and w.buffer is not DRAIN,
        "held": _held,
        "resolving": lambda m, w: w.phase is Phase.RESOLVING,
        "at a barrier": lambda m, w: w.phase is Phase.AT_BARRIER,
        "fenced": lambda m, w: w.phase is Phase.FENCED and w.buffer is not DRAIN,
        "draining after its end": lambda m, w: w.phase is Phase.FENCED and w.level == Level.ENDED,
    }.items()
}
"""Each is reached if it holds for a doomed warp."""


def _any_warp(warps: str, holds: Callable[[Sm, Warp], bool], m: Sm) -> bool:
    slots = members_of(getattr(m.speculation, warps))
    return any(holds(m, m.warps[slot]) for slot in slots if slot in m.warps)


def _holds(*opcodes: Opcode) -> Callable[[Sm], bool]:
    return partial(
        _any_warp, "speculative", lambda m, w: _held(m, w) and w.buffer.opcode in opcodes
    )


def _suppresses(status: Fault, m: Sm) -> bool:
    return any(f.status == status and m.speculation.faulted >> f.block & 1 for f in m.block_faults)


def _refuses(m: Sm, holds: Callable[[Instruction], bool]) -> bool:
    warp = m.speculation.refused
    return warp in m.speculation.members and holds(warp.buffer)


def _finished(m: Sm, blocks: int) -> bool:
    """One of the blocks has only warps that have run to their end."""
    return any(
        block.warps and all(w.phase is Phase.DONE and w.level == Level.ENDED for w in block.warps)
        for slot, block in m.loader.blocks.items()
        if blocks >> slot & 1
    )


def _gives_way(m: Sm) -> bool:
    waiting = m.issue.ready & m.speculation.speculative & ~m.speculation.doomed
    return bool(waiting and m.issue.firm_waited) and m.now >= m.issue.lanes_free_from


def _passes_over_a_used_slot(m: Sm) -> bool:
    unused = set(members_of(m.detector.used)) - set(m.loader.blocks)
    return m.loader.slot is not None and any(slot < m.loader.slot for slot in unused)


_POINTS: Mapping[str, Callable[[Sm], object]] = {
    **{name: partial(_any_warp, "doomed", holds) for name, holds in DOOMS.items()},
    **{
        f"{status.name} dooms a block": partial(_suppresses, status)
        for status in Fault
        if status != Fault.BAD_DESCRIPTOR
    },
    "an illegal access dooms a block": lambda m: _refuses(m, lambda i: kind_of(i) == Kind.MEMORY),
    "an illegal fence becomes a drain": lambda m: _refuses(m, lambda i: i.opcode == Opcode.FENCE),
    "a conflict dooms a block": lambda m: m.detector.conflicting & m.detector.watched,
    "a conflict dooms a judged block": lambda m: (
        m.detector.conflicting & m.detector.speculative & ~m.detector.doomed & ~m.detector.watched
    ),
    "an overflow dooms a block": lambda m: m.detector.overflowing,
    "a store is held": _holds(Opcode.ST_GLOBAL),
    "an atomic is held": _holds(Opcode.ATOM_GLOBAL),
    "a branch through a register is held": _holds(Opcode.BZ, Opcode.BNZ),
    "a finished block waits for its commit": lambda m: _finished(m, m.detector.watched),
    "a finished block is doomed": lambda m: _finished(m, m.detector.doomed),
    "a commit while a block is being loaded": lambda m: (
        m.commit and m.loader.state != "idle" and m.detector.watched >> m.loader.loading.slot & 1
    ),
    "an early block waits for the detector": lambda m: (
        m.loader.state == "idle" and m.loader.early and m.detector.busy
    ),
    "a new warp had a busy slot of the scoreboard": lambda m: any(
        m.scoreboard.busy[slot] for slot in members_of(m.loader.started)
    ),
}

_SEVERAL_BLOCKS: Mapping[str, Callable[[Sm], object]] = {
    "a speculative warp gives way": _gives_way,
    "a speculative warp gives way to a miss": lambda m: (
        _gives_way(m) and m.speculation.behind & ~m.speculation.speculative
    ),
    "a commit leaves the L1 to firm blocks": lambda m: (
        m.commit and m.warps and not m.detector.watching and m.load_store.lookup.valid
    ),
    "a commit while a block is in the loader's queue": lambda m: (
        m.commit and any(block.speculative for block in m.loader.queue.store)
    ),
    "a block is in the loader's queue over two commits": lambda m: (
        m.loader.slot is not None
        and m.loader.queue.o.speculative
        and m.loader.commits == m.loader.queue.o.commits + 2
    ),
    "the loader passes over a used slot": _passes_over_a_used_slot,
}

POINTS = (*_POINTS, *_SEVERAL_BLOCKS)


def cover_speculation(bench: Bench) -> None:
    for name, when in _POINTS.items():
        bench.cover(name, when)
    alone = "an SM holds one block" if bench.case.blocks_per_sm == 1 else None
    for name, when in _SEVERAL_BLOCKS.items():
        bench.cover(name, when, waive=alone)
