"""Threads that leave a kernel while others still synchronize in it.

Barriers and shuffles do not wait for a thread that has ended. But one that has merely gone on to
the other kernel has not ended. So it stays at the end of the first, and arrives at each barrier
with a vote that it has left, until all vote so.

If only some lanes of a warp have left, the others must also drop them from their masks. That warp
runs a copy of the kernel in which the whole warp holds a roll call before each synchronization. A
lane names the mask that it waits with, and goes on when all in that mask have named it too or left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from ..ptx import Instruction, Integer, Name, Operand, Statement
from ._barriers import Barriers
from ._code import TRUE, code
from ._graph import Unit
from ._syncs import Sync, sync_of


def farewell(barriers: Barriers, roll_calls: bool) -> Unit:
    """The end of a kernel, where its threads wait for one another."""
    steps = list(_roll_call(None, "$left", present=False)) if roll_calls else []
    if barriers.attended:
        steps = [*code("$stay:"), *steps, *barriers.absence(), *code("@%f_p bra $stay;")]
    return Unit(tuple(steps), Sync.OTHER)


def with_roll_calls(unit: Unit) -> Unit:
    numbers = count()

    def rewrite(step: Instruction) -> Iterator[Statement]:
        sync = sync_of(step)
        if sync == Sync.MASKED:
            yield from _roll_call(step.operands[-1], f"$call{next(numbers)}", present=True)
            yield from code("and.b32 %f_mask, %f_key, %f_live;")
            step = replace(step, operands=(*step.operands[:-1], Name("%f_mask")))
        elif sync in (Sync.BARRIER, Sync.COUNTED):
            yield from _roll_call(None, f"$call{next(numbers)}", present=True)
        if sync == Sync.COUNTED:
            # Lanes that have left cannot know of this barrier, so their warp would never arrive.
            yield from code("setp.ne.u32 %f_p, %f_same, %f_live; @%f_p trap;")
        yield step

    return unit.rewritten(rewrite)


def _roll_call(mask: Operand | None, label: str, *, present: bool) -> Sequence[Statement]:
    """Without a mask, waits until no lane is at an instruction that has one."""
    return (
        Instruction("mov", ("b32",), (Name("%f_key"), mask or Integer(0))),
        *code(f"""{label}:
            match.any.sync.b32 %f_same, %f_key, -1;
            vote.sync.ballot.b32 %f_live, {"" if present else "!"}{TRUE}, -1;
            not.b32 %f_t, %f_same;
            and.b32 %f_t, %f_t, %f_live;
            {"and.b32 %f_t, %f_t, %f_key;" if mask else ""}
            setp.ne.u32 %f_p, %f_t, 0;
            @%f_p bra {label};"""),
    )
