"""Each kernel's barriers among the sixteen that a block has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..ptx import Function, Instruction, Integer, Name, Operand, Statement
from ._code import TRUE, code
from ._kernels import FusionError
from ._syncs import Sync, barrier_operands, is_barrier, sync_of

_BARRIERS = 16


@dataclass(frozen=True)
class Barriers:
    """How one kernel's barriers are rewritten."""

    numbers: Mapping[Operand, Operand]
    threads: Name | None
    """The kernel's threads, if they are not all of the block's."""
    attended: Operand | None
    """If threads that have left the kernel go on arriving at its barriers, the one that it uses."""
    counting: bool
    """Its own barriers reduce, so that attendance cannot be taken with the same instruction."""

    def rewrite(self, step: Instruction) -> Iterator[Statement]:
        if not is_barrier(step):
            yield step
        elif self.attended and sync_of(step) == Sync.BARRIER:
            yield from self._attend(step, Name(TRUE))
        else:
            number, *count = barrier_operands(step)
            own = self.numbers.get(number, number), *(count or filter(None, [self.threads]))
            first, *_, last = step.operands[0], step.operands[-1]
            yield replace(step, operands=(first, *own, last) if "red" in step.modifiers else own)

    def absence(self) -> list[Statement]:
        """The arrival of a thread that has left. `%f_p` then says whether any has not."""
        steps = list(self._attend(Instruction("bar", ("sync",)), Name(TRUE, negated=True)))
        return [*steps, *code("setp.ne.u32 %f_p, %f_count, 0;") * self.counting]

    def _attend(self, step: Instruction, present: Name) -> Iterator[Statement]:
        """All that arrive at a barrier must ask for the same reduction."""
        assert self.attended
        own = self.attended, *filter(None, [self.threads])

        def reduce(words: tuple[str, str], result: str, vote: Operand) -> Instruction:
            operands = Name(result), *own, vote
            return replace(step, opcode="barrier", modifiers=("red", *words), operands=operands)

        if not self.counting:
            yield reduce(("or", "pred"), "%f_p", present)
            return
        reduces = "red" in step.modifiers
        yield reduce(("popc", "u32"), "%f_count", present)
        yield reduce(("popc", "u32"), "%f_t", step.operands[-1] if reduces else present)
        if reduces:
            result, ayes = step.operands[0], Name("%f_t")
            if "popc" in step.modifiers:
                yield Instruction("mov", ("u32",), (result, ayes))
            elif "and" in step.modifiers:
                yield Instruction("setp", ("eq", "u32"), (result, ayes, Name("%f_count")))
            else:
                yield Instruction("setp", ("ne", "u32"), (result, ayes, Integer(0)))


def assign_barriers(
    kernels: Sequence[Function], attended: Sequence[bool], threads: Name | None
) -> list[Barriers]:
    """No number is used by both."""
    own = [[step for step in kernel.instructions() if is_barrier(step)] for kernel in kernels]
    assigned, taken = [], 0
    for kernel, steps, attends in zip(kernels, own, attended, strict=True):
        for step in steps:
            if not barrier_operands(step):
                raise FusionError(f"{step.place}: a barrier of {kernel.name} has no number")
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
        # All threads must be at the same one, so one number serves.
        one = new[barrier_operands(whole[0])[0]] if attends else None
        one = Integer(0) if isinstance(one, Name) else one
        assigned.append(Barriers(new, threads, one, any("red" in s.modifiers for s in whole)))
    if taken > _BARRIERS:
        raise FusionError(f"they need {taken} barriers, and a block has {_BARRIERS}")
    return assigned


def unaligned(step: Instruction) -> list[Instruction]:
    """A barrier at which threads may arrive from different copies of it."""
    if not is_barrier(step):
        return [step]
    words = tuple(word for word in step.modifiers if word != "aligned")
    return [replace(step, opcode="barrier", modifiers=words)]
