"""Comparing and selecting."""

import operator
from collections.abc import Mapping

from ....spec.isa import Relation
from ...ptx import Integer, Operand
from ...ptx.vocabulary import BITS, FLOATS, INTEGERS
from .._ir import INFINITY, ONE, ONES, Value
from .._routines import floats as f32
from .._routines import wide
from .floats import elements
from .step import Rule, Step, items_of

_TYPES = (*INTEGERS, *BITS, *FLOATS)
_ORDERED = {"lt": 1, "eq": 2, "le": 3, "gt": 4, "ne": 5, "ge": 6}  # as `Relation`s
_INTEGER_TESTS = {**_ORDERED, "lo": 1, "ls": 3, "hi": 4, "hs": 6}
_FLOAT_TESTS = {
    **_ORDERED,
    **{f"{test}u": relation | Relation.UNORDERED for test, relation in _ORDERED.items()},
    **{"num": 7, "nan": Relation.UNORDERED},
}
_TRUE = {
    **dict.fromkeys(("u16", "s16", "u32", "s32"), ONES),
    **{"f32": ONE, "f16": 0x3C00, "f16x2": 0x3C00, "bf16": 0x3F80, "bf16x2": 0x3F80},
}
# The bits of a class's least magnitude, and of the next class's.
_CLASSES = {
    "finite": (0, INFINITY),
    "infinite": (INFINITY, INFINITY + 1),
    "number": (0, INFINITY + 1),
    "notanumber": (INFINITY + 1, 1 << 31),
    "subnormal": (1, 1 << 23),
    "normal": (1 << 23, INFINITY),
}


def _compare(step: Step, kind: str, test: str, a: Operand, b: Operand) -> list[Value]:
    """A predicate for each element."""
    if kind not in FLOATS:
        x, y = step.number(a, kind), step.number(b, kind)
        return [wide.compare(x, _INTEGER_TESTS[test], y, signed=kind[0] == "s")]
    flush = step.has("ftz")
    pairs = zip(*(elements(step, one, kind, flush=flush) for one in (a, b)), strict=True)
    relation = _FLOAT_TESTS[test]
    return [f32.stands(f32.flushed(x, flush), relation, f32.flushed(y, flush)) for x, y in pairs]


def _set(step: Step) -> None:
    kind = "pred" if step.opcode == "setp" else step.need(*_TRUE)
    source = step.need(*_TYPES)
    test = step.need(*(_FLOAT_TESTS if source in FLOATS else _INTEGER_TESTS))
    combination = step.take("and", "or", "xor")
    result, a, b, *other = step.operands(4 if combination else 3)
    values = _compare(step, source, test, a, b)
    if len(values) < len(items_of(result)):
        values.append(values[0] ^ 1)
    if combination:
        combine, third = getattr(operator, f"__{combination}__"), step.word(other[0], "pred")
        values = [combine(value, third) for value in values]
    if kind == "pred":
        for target, value in zip(items_of(result), values, strict=False):
            step.put(target, kind, value)
    elif len(values) == 2:
        step.put(result, kind, (values[0] | values[1] << 16) * (_TRUE[kind] & 0xFFFF))
    else:
        step.put(result, kind, values[0] * _TRUE[kind])


def _select(step: Step) -> None:
    kind = step.need(*_TYPES)
    result, a, b, c = step.operands(4)
    if step.opcode == "selp":
        condition = step.word(c, "pred")
    else:
        (condition,) = _compare(step, step.need("s32", "f32"), "ge", c, Integer(0))
    step.put(result, kind, *wide.choose(condition, step.words(a, kind), step.words(b, kind)))


def _classify(step: Step) -> None:
    name = step.need(*_CLASSES)
    result, source = step.operands(2)
    size = f32.magnitude(elements(step, source, step.need("f32", "f64"))[0])
    least, beyond = _CLASSES[name]
    inside = (size - least).below(beyond - least)
    step.put(result, "pred", inside | size.equals(0) if name == "normal" else inside)


RULES: Mapping[str, Rule] = {
    **dict.fromkeys(("set", "setp"), _set),
    **dict.fromkeys(("selp", "slct"), _select),
    "testp": _classify,
}
