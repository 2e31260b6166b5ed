"""Each kernel's barriers among the sixteen that a block has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..ptx import Function, Instruction, Integer, Name, Operand, Statement, Variable
from ._code import code
from ._graph import negated
from ._kernels import FusionError
from ._syncs import Sync, barrier_operands, is_barrier, sync_of

_BARRIERS = 16

ATTENDANCE = (
    *(Variable(f"${letter}attendance", "shared", "b32", shape=(3,)) for letter in "ab"),
    *(Variable(f"%{letter}round", "reg", "b32") for letter in "ab"),
    *(Variable(f"%{letter}others", "reg", "pred") for letter in "ab"),
)


@dataclass(frozen=True)
class Attendance:
    """A barrier at which threads that have left the kernel go on arriving, until all have.

    Threads count their rounds. One that is still there stores the round's number before it
    arrives, and those that have left look for it afterwards. Rounds take turns with two words, so
    a late reader is safe. What the words held at first can only add two idle rounds.

    All that arrive at a barrier must ask for the same reduction, so the kernel's own reductions
    count in a third word instead.
    """

    letter: str
    barrier: Instruction

    def start(self) -> Sequence[Statement]:
        return code(f"mov.u32 %{self.letter}round, 0;")

    def presence(self) -> Iterator[Statement]:
        yield from self._next_round()
        yield from code(f"st.shared.u32 [%f_word], %{self.letter}round;")
        yield self.barrier

    @property
    def others(self) -> str:
        """The predicate by which `absence` says whether any thread is still there."""
        return f"%{self.letter}others"

    def absence(self) -> Iterator[Statement]:
        yield from self._next_round()
        yield self.barrier
        yield from code(f"""
            ld.shared.u32 %f_t, [%f_word];
            setp.eq.u32 {self.others}, %f_t, %{self.letter}round;""")

    def count(self, step: Instruction, half: int) -> Iterator[Statement]:
        """What follows each of the two rounds of a reduction, whose word only ever grows."""
        result, *_, vote = step.operands
        word = f"[${self.letter}attendance+8]"
        assert isinstance(vote, Name)
        if half == 0:
            (add,) = code(f"red.shared.add.u32 {word}, 1;")
            assert isinstance(add, Instruction)
            yield replace(add, guard=negated(vote) if "and" in step.modifiers else vote)
            return
        yield from code(f"ld.shared.u32 %f_t, {word}; sub.u32 %f_t, %f_t, %f_before;")
        if "popc" in step.modifiers:
            yield Instruction("mov", ("u32",), (result, Name("%f_t")))
        else:
            relation = "eq" if "and" in step.modifiers else "ne"
            yield Instruction("setp", (relation, "u32"), (result, Name("%f_t"), Integer(0)))

    def _next_round(self) -> Sequence[Statement]:
        return code(f"""
            add.u32 %{self.letter}round, %{self.letter}round, 1;
            and.b32 %f_t, %{self.letter}round, 1;
            mov.u32 %f_word, ${self.letter}attendance;
            mad.lo.u32 %f_word, %f_t, 4, %f_word;""")


@dataclass(frozen=True)
class Barriers:
    """How one kernel's barriers are rewritten."""

    numbers: Mapping[Operand, Operand]
    threads: Name | None
    """The kernel's threads, if they are not all of the block's."""
    attendance: Attendance | None

    def rewrite(self, step: Instruction) -> Iterator[Statement]:
        if not is_barrier(step):
            yield step
        elif self.attendance and sync_of(step) == Sync.BARRIER:
            reduces = "red" in step.modifiers
            if reduces:
                word = f"[${self.attendance.letter}attendance+8]"
                yield from code(f"ld.shared.u32 %f_before, {word};")
            for half in range(1 + reduces):
                yield from self.attendance.presence()
                yield from self.attendance.count(step, half) if reduces else ()
        else:
            number, *count = barrier_operands(step)
            own = self.numbers.get(number, number), *(count or filter(None, [self.threads]))
            first, last = step.operands[0], step.operands[-1]
            yield replace(step, operands=(first, *own, last) if "red" in step.modifiers else own)


def assign_barriers(
    kernels: Sequence[Function], attended: Sequence[bool], threads: Name | None
) -> list[Barriers]:
    """No number is used by both."""
    own = [[step for step in kernel.instructions() if is_barrier(step)] for kernel in kernels]
    assigned, taken = [], 0
    for letter, kernel, steps, attends in zip("ab", kernels, own, attended, strict=True):
        for step in steps:
            if not barrier_operands(step):
                raise FusionError(f"{step.place}: a barrier of {kernel.name} has no number")
            if "red" in step.modifiers and not isinstance(step.operands[-1], Name):
                raise FusionError(f"{step.place}: a barrier of {kernel.name} reduces no predicate")
        whole = [step for step in steps if sync_of(step) == Sync.BARRIER]
        numbers = dict.fromkeys(barrier_operands(step)[0] for step in steps)
        if all(own) and not all(isinstance(number, Integer) for number in numbers):
            raise FusionError(
                f"{kernel.name} computes a barrier's number, which may be the other's"
            )
        new: dict[Operand, Operand] = {number: number for number in numbers}
        if all(own):
            new = {number: Integer(at) for at, number in enumerate(numbers, taken)}
            taken += len(new)
        for_all = {barrier_operands(step)[0] for step in whole}
        if attends and any(barrier_operands(s)[0] in for_all for s in steps if s not in whole):
            raise FusionError(
                f"{kernel.name} uses a barrier both with and without a count of threads, "
                "and some of its threads may not get there"
            )
        attendance = None
        if attends:
            # All threads must be at the same one, so one number serves.
            one = new[barrier_operands(whole[0])[0]]
            one = one if isinstance(one, Integer) else Integer(0)
            operands = (one, threads) if threads else (one,)
            attendance = Attendance(letter, Instruction("barrier", ("sync",), operands))
        assigned.append(Barriers(new, threads, attendance))
    if taken > _BARRIERS:
        raise FusionError(f"they need {taken} barriers, and a block has {_BARRIERS}")
    return assigned


def unaligned(step: Instruction) -> list[Instruction]:
    """A barrier at which threads may arrive from different copies of it."""
    if not is_barrier(step):
        return [step]
    words = tuple(word for word in step.modifiers if word != "aligned")
    return [replace(step, opcode="barrier", modifiers=words)]
