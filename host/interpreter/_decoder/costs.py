"""What each instruction becomes on the RTL SM, for the pipeline model.

This estimates what `host.compiler` does without running it, so it also covers what that refuses.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...ptx import Instruction, Integer, Name
from ...ptx.ordering import is_fence
from .._engine import COST, Kind, Unit
from .assembly import Step
from .kernel import Kernel
from .savings import Savings

_SPACES = ("generic", "shared", "local")
# The instructions on a routine's usual path.
_ROUTINES = {
    **{"rcp": 13, "sqrt": 19, "rsqrt": 18, "ex2": 16, "lg2": 20, "sin": 17, "cos": 19, "tanh": 35},
    **{"popc": 12, "clz": 9, "bfind": 10, "brev": 23, "bfe": 2, "bfi": 4, "prmt": 12, "shf": 3},
    **{"abs": 2, "copysign": 3, "mul24": 5, "mad24": 5, "dp4a": 18, "redux": 187, "match": 187},
}
_BRANCHING = ("rcp", "sqrt", "rsqrt", "lg2", "redux", "match")
# For a divisor that is a literal, that is fixed for the launch, and that varies.
_DIVISIONS = {"u": (2, 9, 29), "s": (8, 15, 37)}
_SHUFFLES = {"idx": 2, "bfly": 3, "up": 4, "down": 5}
_CONTROL = ("bra", "brx", "ret", "exit", "trap", "bar", "barrier")


class _Cost(NamedTuple):
    """`Cost` of pipeline.h, less its position."""

    instructions: int = 1
    kind: Kind = Kind.INTEGER
    control: bool = False
    space: int = 0
    bytes: int = 0


def estimate_costs(kernel: Kernel, position: int) -> NDArray[np.void]:
    """A `COST` for each step, for code that starts at an instruction's `position`."""
    savings: dict[int, Savings] = {}
    for function in kernel.functions:
        savings |= dict.fromkeys(map(id, function.instructions()), Savings(function))
    rows = []
    for step in kernel.steps:
        cost = _Cost(0) if step.unit == Unit.NONE else _cost(step, savings[id(step.origin)])
        rows.append((position, *cost))
        position += cost.instructions
    return np.array(rows, COST)


def _cost(step: Step, savings: Savings) -> _Cost:
    one = step.origin
    if id(one) in savings.removed or "warp" in one.modifiers:
        return _Cost(0)
    action, *details = step.name.split(".")
    if action in ("load", "store"):
        kind, size = Kind[action.upper()], int(details[1])
        return _Cost(-(-size // 4), kind, space=_SPACES.index(details[0]), bytes=size)
    if action == "copy_async":
        return _Cost(step.offset // 4, Kind.COPY)
    if action == "atom":
        return _Cost(1, Kind.FLOAT_ATOMIC if "f" in details[1] else Kind.ATOMIC)
    if one.opcode in _CONTROL:
        moved = one.guard is not None and savings.is_fixed(one.guard)
        return _Cost(1 + moved, control=id(one) not in savings.selections)
    if is_fence(one):
        return _Cost(1, Kind.FENCE)
    if one.opcode == "shfl":
        hoisted = id(one) in savings.looping and savings.is_fixed(one.operands[2])
        count = max(_SHUFFLES.get(word, 0) for word in one.modifiers)
        return _Cost(2 if hoisted else count, Kind.SHUFFLE)
    if one.opcode == "vote":
        return _Cost(2, control=True)
    if "f64" in one.types and step.unit == Unit.SLOW:
        return _Cost(1, Kind.SLOW)
    return _arithmetic(one, savings)


def _arithmetic(one: Instruction, savings: Savings) -> _Cost:
    floats = ["f" in kind for kind in one.types]
    if one.opcode in _ROUTINES:
        return _Cost(_ROUTINES[one.opcode], Kind.ROUTINE, one.opcode in _BRANCHING)
    if one.opcode in ("div", "rem"):
        divisor = one.operands[2]
        if any(floats):
            return _Cost(9 if savings.is_fixed(divisor) else 17, Kind.ROUTINE, control=True)
        unknown = isinstance(divisor, Name) + (not savings.is_fixed(divisor))
        return _Cost(_DIVISIONS[one.types[0][0]][unknown], Kind.ROUTINE)
    if one.opcode == "cvt" and any(floats):
        return _Cost(6 if floats[0] else 12, Kind.ROUTINE)
    if one.opcode in ("mul", "mad"):
        factor = one.operands[2]
        shifts = isinstance(factor, Integer) and factor.value.bit_count() == 1 and not any(floats)
        return _Cost(1, Kind.INTEGER if shifts and one.opcode == "mul" else Kind.FLOATING)
    long = any(floats) and one.opcode in ("add", "sub", "fma", "neg")
    return _Cost(1 + (one.uses() == ["%tid.y"]), Kind.FLOATING if long else Kind.INTEGER)
