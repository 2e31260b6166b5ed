"""Threads that leave a kernel while others still synchronize in it.

Barriers and shuffles do not wait for a thread that has ended. But one that has merely gone on to
the other kernel has not ended. So it stays at the end of the first, and arrives at each barrier
until all have left.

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
from ._graph import Graph, Unit
from ._kernels import FusionError
from ._syncs import Sync, barrier_operands, may_poll, sync_of

ROLL_CALL_KEY = "%f_key"
"""The register that only roll calls use."""


def farewell(barriers: Barriers, before: Sequence[Statement] = ()) -> Unit:
    """The end of a kernel, where its threads wait for one another."""
    attendance = barriers.attendance
    arrival = [*attendance.absence(), *code("@%f_p bra $stay;")] if attendance else []
    steps = (*before, *arrival)
    return Unit(steps and (*code("$stay:"), *steps), Sync.OTHER)


class RollCalls:
    """The code of a warp that some lanes may have left."""

    def __init__(self, graph: Graph, barriers: Barriers) -> None:
        self._barriers, self._labels = barriers, count()
        steps = (step for node in graph.nodes.values() for step in node.instructions)
        self._counted = list(dict.fromkeys(s for s in steps if sync_of(s) == Sync.COUNTED))

    def before_syncs(self, unit: Unit) -> Unit:
        def rewrite(step: Instruction) -> Iterator[Statement]:
            def before_round() -> Iterator[Statement]:
                yield from self._wait(None, present=True)
                yield from self._announce(step if sync_of(step) == Sync.COUNTED else None)

            if sync_of(step) == Sync.MASKED:
                yield from self._wait(step.operands[-1], present=True)
                yield from code("and.b32 %f_mask, %f_key, %f_live;")
                step = replace(step, operands=(*step.operands[:-1], Name("%f_mask")))
            elif Sync.SPIN in unit.sync and (may_poll(step) or step.opcode in ("membar", "fence")):
                # The lane that this one waits for may be waiting for a roll call.
                yield from _roll_call(Name("%lanemask_eq"), present=True)
            yield from self._barriers.rewrite(step, before_round)

        return unit.rewritten(rewrite)

    def farewell(self) -> Unit:
        """A warp arrives at a barrier with a count only when all its lanes have."""
        steps = [*self._wait(None, present=False), *self._announce(None)]
        for number, step in enumerate(self._counted, 1):
            barrier = barrier_operands(step)[0]
            if "red" in step.modifiers or not isinstance(barrier, Integer):
                raise FusionError(
                    f"{step.place}: threads may leave before a barrier with a computed number, "
                    "or one with a count that reduces"
                )
            steps += code(f"setp.ne.u32 %f_p, %f_which, {number}; @%f_p bra $not{number};")
            steps += self._barriers.rewrite(replace(step, operands=(barrier, Name("%f_count"))))
            steps += code(f"bra $stay; $not{number}:")
        return farewell(self._barriers, steps)

    def _wait(self, mask: Operand | None, *, present: bool) -> Iterator[Statement]:
        """Without a mask, waits until no lane is at an instruction that has one."""
        label = f"$call{next(self._labels)}"
        yield from code(f"{label}:")
        yield from _roll_call(mask or Integer(0), present=present)
        yield from code(f"""
            not.b32 %f_t, %f_same;
            and.b32 %f_t, %f_t, %f_live;
            {"and.b32 %f_t, %f_t, %f_key;" if mask else ""}
            setp.ne.u32 %f_p, %f_t, 0;
            @%f_p bra {label};""")

    def _announce(self, counted: Instruction | None) -> Iterator[Statement]:
        """Tells the lanes that have left at which barrier the others are, and its count."""
        if not self._counted:
            return
        number = self._counted.index(counted) + 1 if counted else 0
        threads = barrier_operands(counted)[1] if counted else Integer(0)
        yield Instruction("mov", ("b32",), (Name("%f_count"), threads))
        yield from code(f"""
            mov.b32 %f_which, {number};
            bfind.u32 %f_lane, %f_live;
            shfl.sync.idx.b32 %f_which, %f_which, %f_lane, 31, -1;
            shfl.sync.idx.b32 %f_count, %f_count, %f_lane, 31, -1;
            setp.ne.u32 %f_p, %f_live, 0;
            selp.b32 %f_which, %f_which, 0, %f_p;""")


def _roll_call(key: Operand, *, present: bool) -> Iterator[Statement]:
    yield Instruction("mov", ("b32",), (Name(ROLL_CALL_KEY), key))
    yield from code(f"""
        match.any.sync.b32 %f_same, %f_key, -1;
        vote.sync.ballot.b32 %f_live, {"" if present else "!"}{TRUE}, -1;""")
