"""Fusing multiplications into additions, as ptxas does.

PTX lets a `mul` and an `add` or `sub` without rounding modifiers become one `fma`, and a GPU's
results show that they do. nvcc leaves many such pairs, the subtractions above all.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ._syntax import (
    Directive,
    Function,
    Instruction,
    Label,
    Module,
    Name,
    Operand,
    Statement,
    Variable,
)

_PLAIN = (("f32",), ("ftz", "f32"), ("f64",))
_REACH = 512
"""Instructions after a product in which its sums are looked for, which keeps the pass linear."""
_ENDS_A_RUN = ("bra", "brx", "call", "ret", "exit", "trap")
_BRANCHED_AROUND = ("ld", "st", "atom", "red", "bar", "barrier", "shfl", "vote", "match", "redux")
"""With a guard, each of these is a basic block of its own to ptxas."""


def contracted(module: Module) -> Module:
    """The module with each product fused that only sums in its own basic block use."""
    return replace(module, functions=tuple(map(_contracted, module.functions)))


def _contracted(function: Function) -> Function:
    if function.body is None:
        return function
    body = function.body
    uses = Counter(name for step in function.instructions() for name in step.uses())
    runs = _Runs(body, uses)
    fused: dict[int, list[Statement]] = {}
    temporaries: list[Variable] = []

    def negated(operand: Operand, step: Instruction, before: list[Statement]) -> Name:
        name = Name(f"%negated${len(temporaries)}")
        temporaries.append(Variable(name.text, "reg", step.modifiers[-1]))
        before.append(replace(step, opcode="neg", operands=(name, operand), guard=None))
        return name

    for at, product in enumerate(body):
        if not isinstance(product, Instruction) or not _is_plain(product, "mul") or product.guard:
            continue
        result, *factors = product.operands
        sums = dict(_sums_of(runs.after(at), product))
        if not sums or len(sums) != uses[product.defines()[0]] or not fused.keys().isdisjoint(sums):
            continue
        fused[at] = []
        for place, total in sums.items():
            steps: list[Statement] = []
            target, left, right = total.operands
            factor, addend = factors[0], right if left == result else left
            if total.opcode == "sub" and left == result:
                addend = negated(addend, total, steps)
            elif total.opcode == "sub":
                factor = negated(factor, total, steps)
            operands = (target, factor, factors[1], addend)
            modifiers = ("rn", *total.modifiers)
            fused[place] = [
                *steps,
                replace(total, opcode="fma", modifiers=modifiers, operands=operands),
            ]
    if not fused:
        return function
    statements = (new for at, old in enumerate(body) for new in fused.get(at, [old]))
    return replace(function, body=tuple(statements), variables=(*function.variables, *temporaries))


def _is_plain(step: Instruction, *opcodes: str) -> bool:
    plain = step.modifiers in _PLAIN
    return step.opcode in opcodes and plain and len(step.operands) == 3 and len(step.defines()) == 1


class _Runs:
    """Basic blocks as ptxas has them: a label with only one way in does not begin one."""

    def __init__(self, body: tuple[Statement, ...], uses: Counter[str]) -> None:
        self._body = body
        tables = (step.words for step in body if isinstance(step, Directive))
        self._jumps = uses + Counter(str(word) for words in tables for word in words)
        self._places = {step.name: at for at, step in enumerate(body) if isinstance(step, Label)}

    def after(self, at: int) -> Iterator[tuple[int, Instruction]]:
        """The rest of a statement's block."""
        while (at := at + 1) < len(self._body):
            step = self._body[at]
            if isinstance(step, Label) and not self._jumps[step.name]:
                continue
            if not isinstance(step, Instruction):
                return
            if step.opcode == "bra" and (to := self._only_way_to(at, step)) is not None:
                at = to
            elif step.opcode in _ENDS_A_RUN or (step.guard and step.opcode in _BRANCHED_AROUND):
                return
            else:
                yield at, step

    def _only_way_to(self, at: int, jump: Instruction) -> int | None:
        """The place of a branch's label, if all threads go there and come from nowhere else."""
        target = jump.operands[0] if jump.operands else None
        if not isinstance(target, Name) or self._jumps[target.text] != 1:
            return None
        to = self._places.get(target.text)
        if to == at + 1:
            return to
        before = self._body[to - 1] if to and not jump.guard else None
        if not isinstance(before, Instruction) or before.guard:
            return None
        return to if before.opcode in ("bra", "brx", "ret", "exit") else None


def _sums_of(
    run: Iterator[tuple[int, Instruction]], product: Instruction
) -> Iterator[tuple[int, Instruction]]:
    """The sums that use a product while it and its factors still stand."""
    names = {*product.defines(), *product.uses()}
    if product.defines()[0] in product.uses():
        return
    for place, step in islice(run, _REACH):
        alike = _is_plain(step, "add", "sub") and step.modifiers == product.modifiers
        if alike and product.operands[0] in step.operands[1:]:
            yield place, step
        if not names.isdisjoint(step.defines()):
            return
