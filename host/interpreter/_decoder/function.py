"""One function's steps, ordered so that only the last of a loop leads back."""

from collections.abc import Mapping, Sequence

from ....spec.errors import InputError
from ...ptx import Function, Instruction, instruction_text
from ...ptx.flow import EXIT, Flow, Loop
from ...ptx.vocabulary import FLOATS
from . import (
    accesses,
    asynchronous,
    bits,
    collectives,
    comparisons,
    control,
    conversions,
    floats,
    integers,
    moves,
)
from .assembly import Assembly, Step
from .frame import Frame
from .spinning import Spinning, with_wait_apart
from .translation import RefusalError, Rule, Translation

_MOST_ROWS = 1 << 16
_MOST_LOCAL = 512 << 10
_WATCHES = 2
"""In the offset of a `poll` step."""
_RULES: Mapping[str, Rule] = {
    **accesses.RULES,
    **asynchronous.RULES,
    **bits.RULES,
    **collectives.RULES,
    **comparisons.RULES,
    **control.RULES,
    **conversions.RULES,
    **integers.RULES,
    **moves.RULES,
}


def assemble(function: Function, assembly: Assembly) -> tuple[int, ...]:
    """Add a function's steps, and give its `Function` of program.h."""
    entry = len(assembly.steps)
    frame = _Assembler(function, assembly).frame
    if frame.rows > _MOST_ROWS:
        raise InputError(f"{function.name} has more than {_MOST_ROWS} words in registers at once")
    if frame.local_bytes > _MOST_LOCAL:
        raise InputError(
            f"{function.name} needs {frame.local_bytes} bytes of local memory; "
            f"a thread can have {_MOST_LOCAL}"
        )
    address, local_rows = assembly.addresses[function.name], -(-frame.local_bytes // 4)
    return address, entry, frame.rows, frame.cleared, local_rows, frame.passed_bytes // 4


class _Assembler:
    def __init__(self, function: Function, assembly: Assembly) -> None:
        self._assembly, self._steps = assembly, assembly.steps
        self._flow = Flow(function)
        self.frame = Frame(function, self._flow, assembly.frame_alignment)
        self._latest = Instruction("ret", line=function.line)
        self._starts: dict[int | Loop, int] = {}
        """Where each block begins, and where each loop turns back."""
        self._branches: list[tuple[Step, int | Loop]] = []

        self._translate(self._latest, control.receive, counted=False)
        self._add(self._flow.nest, {}, EXIT)
        self._starts[EXIT] = len(self._steps)
        self._translate(Instruction("ret", line=self._latest.line), counted=False)
        for step, target in self._branches:
            step.offset = self._starts[target]

    def _add(
        self, parts: Sequence[int | Loop], open_: Mapping[int, Loop], then: int | Loop
    ) -> None:
        """`open_` has the enclosing loops by header, and `then` is what follows the parts."""
        entries = [part.header if isinstance(part, Loop) else part for part in parts]
        followers: list[int | Loop] = [*entries[1:], then]
        for part, following in zip(parts, followers, strict=True):
            if isinstance(part, Loop):
                self._add_loop(with_wait_apart(self._flow, part), open_)
            else:
                self._add_block(part, open_, following)

    def _add_loop(self, loop: Loop, open_: Mapping[int, Loop]) -> None:
        entry, spinning = len(self._steps), Spinning(self._flow, loop)
        waits, polls = spinning.only_waits(), spinning.polls()
        if not open_:
            self._steps.append(Step("enter_loop", self._latest))
        if waits:
            self._steps.append(Step("enter_wait", self._latest))
        self._add(loop.parts, {**open_, loop.header: loop}, loop)
        for step in self._steps[entry:]:
            if step.name == "poll.generic" and id(step.origin) in polls:
                step.offset |= _WATCHES
        self._starts[loop] = len(self._steps)
        back = Step("wait" if waits else "loop", self._latest, offset=self._starts[loop.header])
        self._steps.append(back)
        self._starts[loop.header] = entry

    def _add_block(self, number: int, open_: Mapping[int, Loop], following: int | Loop) -> None:
        self._starts[number] = len(self._steps)
        block = self._flow.blocks[number]
        targets = [open_.get(successor, successor) for successor in block.successors]
        for instruction in block.instructions:
            self._latest = instruction
            self._translate(instruction)
        last = block.instructions[-1] if block.instructions else Instruction("")
        if last.opcode == "bra":
            branch = self._steps[-1]
            if branch.name == "branch" and last.guard and targets[0] == following:
                branch.inverted = not branch.inverted
                targets.reverse()
            self._branches.append((branch, targets.pop(0)))
        elif last.opcode == "brx":
            # Lanes that the guard stops fall into the table, so their own branch comes first.
            self._steps[-1].offset = len(targets) - bool(last.guard)
            for target in (targets[-1], *targets[: self._steps[-1].offset]):
                self._branch(target)
            return
        elif last.opcode in ("ret", "exit", "trap"):
            targets.pop(0)
        if targets and targets[0] != following:
            self._branch(targets[0])

    def _branch(self, target: int | Loop) -> None:
        self._steps.append(Step("branch", self._latest))
        self._branches.append((self._steps[-1], target))

    def _translate(
        self, instruction: Instruction, rule: Rule | None = None, *, counted: bool = True
    ) -> None:
        translation = Translation(instruction, self.frame, self._assembly)
        if rule is None and any(kind in FLOATS for kind in instruction.types):
            rule = floats.RULES.get(instruction.opcode)
        rule = rule or _RULES.get(instruction.opcode)
        try:
            if rule is None:
                raise translation.unsupported()
            rule(translation)
            self._steps += translation.finish(counted=counted)
        except RefusalError as refusal:
            text = instruction_text(instruction)
            self._steps.append(translation.refusal(f"{refusal}: `{text}`"))
