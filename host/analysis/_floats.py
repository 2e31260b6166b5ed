"""The floating-point instructions whose result IEEE 754 fixes.

The others, such as the approximate functions, have no rule, so their results are data.
"""

from collections.abc import Callable

from ..ptx.vocabulary import ROUNDINGS, TO_WHOLE
from ._integers import BITS, Rule
from ._values import Graph, Node

_SOURCES = {"add": 2, "sub": 2, "mul": 2, "div": 2, "fma": 3, "mad": 3, "sqrt": 1, "rcp": 1}
_UNROUNDED = {"add": 2, "sub": 2, "mul": 2, "min": 2, "max": 2, "neg": 1, "abs": 1, "copysign": 2}
_ONE = {32: 0x3F80_0000, 64: 0x3FF0 << 48}


def float_rule(opcode: str, options: tuple[str, ...], kind: str) -> Rule | None:
    rounding = [option for option in options if option != "ftz"]
    count = (_SOURCES if rounding else _UNROUNDED).get(opcode)
    if count is None or rounding[1:] or not set(rounding) <= set(ROUNDINGS):
        return None
    bits, mode = BITS[kind], ROUNDINGS.index(rounding[0]) if rounding else 0
    sign = 1 << bits - 1

    def build(g: Graph, *sources: Node) -> Node:
        match opcode:
            case "neg":
                return g.binary("xor", sources[0], sign)
            case "abs":
                return g.binary("and", sources[0], sign - 1)
            case "copysign":
                size = g.binary("and", sources[1], sign - 1)
                return g.binary("or", g.binary("and", sources[0], sign), size)
            case "sub":
                op, sources = "fadd", (sources[0], g.binary("xor", sources[1], sign))
            case "rcp":
                op, sources = "fdiv", (g.constant(_ONE[bits], bits), sources[0])
            case _:
                op = "fma" if count == 3 else f"f{opcode}"
        return g.make(op, bits, *sources, value=mode)

    return Rule((kind,) * count, _flushing(build, "ftz" in options, "ftz" in options))


def conversion_rule(options: tuple[str, ...], to: str, source: str) -> Rule | None:
    """`cvt` from or to a floating-point type."""
    rounding = [option for option in options if option != "ftz"]
    bits, build = BITS[to], None
    if source[0] != "f":
        if rounding == ["rn"]:
            signed = source[0] == "s"
            return Rule((source,), lambda g, a: g.make("float", bits, a, value=signed))
    elif rounding and rounding[0] in TO_WHOLE:
        mode = TO_WHOLE.index(rounding[0])

        def whole(g: Graph, a: Node) -> Node:
            a = g.make("fround", a.bits, a, value=mode)
            return a if to == source else g.make("integer", bits, a, value=to[0] == "s")

        if rounding[1:] in ([], ["sat"]) if to[0] != "f" else (to == source and not rounding[1:]):
            build = whole
    elif to[0] == "f" and rounding in ([], ["rn"]):

        def build(g: Graph, a: Node) -> Node:
            return a if to == source else g.make("fresize", bits, a)

    flush = "ftz" in options
    return build and Rule((source,), _flushing(build, flush, flush and to == "f32"))


def compare_floats(g: Graph, relation: str, a: Node, b: Node, flush: bool) -> Node | None:
    if flush:
        a, b = _flushed(g, a), _flushed(g, b)
    below, above = g.make("fless", 1, a, b), g.make("fless", 1, b, a)
    equal = g.make("fequal", 1, a, b)
    # Each ordered relation, the unordered one that negates it, and the cases in which it holds.
    for ordered, opposite, cases in (
        ("eq", "neu", [equal]),
        ("ne", "equ", [below, above]),
        ("lt", "geu", [below]),
        ("le", "gtu", [below, equal]),
        ("gt", "leu", [above]),
        ("ge", "ltu", [above, equal]),
        ("num", "nan", [below, equal, above]),
    ):
        if relation in (ordered, opposite):
            holds = g.false
            for case in cases:
                holds = g.either(case, holds)
            return holds if relation == ordered else g.negation(holds)
    return None


def _flushing(build: Callable[..., Node], sources: bool, result: bool) -> Callable[..., Node]:
    def flushed(g: Graph, *args: Node) -> Node:
        node = build(g, *(_flushed(g, arg) for arg in args))
        return _flushed(g, node) if result else node

    return flushed if sources else build


def _flushed(g: Graph, a: Node) -> Node:
    if a.bits != 32:
        return a
    subnormal = g.binary("equal", g.binary("and", a, 0x7F80_0000), 0)
    return g.select(subnormal, g.binary("and", a, 1 << 31), a)
