"""Comparing and selecting."""

from collections.abc import Mapping, Sequence

from ...ptx import Integer, Operand, Pair
from ...ptx.vocabulary import BITS, FLOATS, INTEGERS
from .._engine import Unit
from .floats import elements, worked_as
from .frame import rows_of
from .integers import ordered, wrapping
from .translation import RefusalError, Rule, Translation, upper

# The engine's test, whether its sources are swapped, and whether its answer is inverted.
_INTEGER_TESTS = {
    "eq": ("eq", False, False),
    "ne": ("eq", False, True),
    **dict.fromkeys(("lt", "lo"), ("lt", False, False)),
    **dict.fromkeys(("gt", "hi"), ("lt", True, False)),
    **dict.fromkeys(("ge", "hs"), ("lt", False, True)),
    **dict.fromkeys(("le", "ls"), ("lt", True, True)),
}
_FLOAT_TESTS = {
    **{test: (test, False, False) for test in ("eq", "ne", "lt", "le", "num")},
    "gt": ("lt", True, False),
    "ge": ("le", True, False),
    "equ": ("ne", False, True),
    "neu": ("eq", False, True),
    "ltu": ("le", True, True),
    "leu": ("lt", True, True),
    "gtu": ("le", False, True),
    "geu": ("lt", False, True),
    "nan": ("num", False, True),
}
# Bits for zero, subnormal, normal, infinite and NaN. PTX counts zero as normal.
_CLASSES = {
    "finite": 0b00111,
    "infinite": 0b01000,
    "number": 0b01111,
    "notanumber": 0b10000,
    "normal": 0b00101,
    "subnormal": 0b00010,
}
_ONE = {"f32": 0x3F800000, "f16": 0x3C00, "bf16": 0x3F80, "f16x2": 0x3C003C00, "bf16x2": 0x3F803F80}
_TYPES = (*INTEGERS, *BITS, *FLOATS)


def results(operand: Operand) -> Sequence[Operand]:
    """The one or two destinations in `a` or `a|b`."""
    if isinstance(operand, Pair) and len(operand.items) != 2:
        raise RefusalError("there are too many results")
    return operand.items if isinstance(operand, Pair) else [operand]


def _compare(t: Translation, kind: str, test: str, a: Operand, b: Operand) -> list[int]:
    """A predicate for each element."""
    if kind in FLOATS:
        name, swaps, inverts = _FLOAT_TESTS[test]
        name, flush = f"{name}.{worked_as(kind)}", bool(t.take("ftz"))
        pairs = list(zip(*(elements(t, x, kind, flush=flush) for x in (a, b)), strict=True))
        t.unit = Unit.SLOW if kind == "f64" else Unit.ALU
    else:
        name, swaps, inverts = _INTEGER_TESTS[test]
        name = f"{name}.{wrapping(kind) if name == 'eq' else ordered(kind)}"
        pairs = [(t.number(a, kind), t.number(b, kind))]
    return [t.compute(name, *pair[:: -1 if swaps else 1], t.constant(-inverts)) for pair in pairs]


def _conditions(t: Translation, kind: str, count: int) -> list[int]:
    """What `set` and `setp` work out. A second result of one comparison is from its opposite."""
    test = t.need(*(_FLOAT_TESTS if kind in FLOATS else _INTEGER_TESTS))
    combination = t.take("and", "or", "xor")
    _, a, b, *other = t.operands(4 if combination else 3)
    values = _compare(t, kind, test, a, b)
    if len(values) < count:
        values.append(t.compute("xor.b32", values[0], t.constant(-1)))
    if combination:
        third = t.source(other[0], "pred")
        values = [t.compute(f"{combination}.b32", value, third) for value in values]
    return values


def _set_predicate(t: Translation) -> None:
    targets = results(t.operands(3, 4)[0])
    values = _conditions(t, t.need(*_TYPES), len(targets))
    for target, value in zip(targets, values, strict=False):
        t.write(target, "pred", value)


def _set(t: Translation) -> None:
    kind = t.need("u16", "s16", "u32", "s32", *_ONE)
    value, *high = _conditions(t, t.need(*_TYPES), 1)
    if high:
        value = t.compute("join", value, high[0], t.constant(16))
    if kind in _ONE:
        value = t.compute("and.b32", value, t.constant(_ONE[kind]))
    t.write(t.instruction.operands[0], kind, value)


def _select(t: Translation) -> None:
    kind = t.need(*_TYPES)
    result, first, second, condition = t.operands(4)
    if t.opcode == "slct":
        (flag,) = _compare(t, t.need("s32", "f32"), "ge", condition, Integer(0))
    else:
        flag = t.source(condition, "pred")
    a, b, target = t.source(first, kind), t.source(second, kind), t.target(result, kind)
    for row in range(rows_of(kind)):
        t.emit("select", upper(target, row), upper(a, row), upper(b, row), flag)


def _classify(t: Translation) -> None:
    kinds, kind = _CLASSES[t.need(*_CLASSES)], t.need("f32", "f64")
    result, a = t.operands(2)
    t.write(result, "pred", t.compute(f"testp.{kind}", t.source(a, kind), t.constant(kinds)))


RULES: Mapping[str, Rule] = {
    "setp": _set_predicate,
    "set": _set,
    "selp": _select,
    "slct": _select,
    "testp": _classify,
}
