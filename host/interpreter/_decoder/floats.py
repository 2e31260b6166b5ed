"""Floating-point arithmetic. Halves are worked on as f64, one at a time, and rounded once."""

from collections.abc import Mapping, Sequence

from ...ptx import Operand
from ...ptx.vocabulary import FLOAT_SOURCES, FLOATS, ROUNDINGS
from .._engine import Unit
from .translation import Rule, Translation

FRACTION_BITS = {"f16": 10, "f16x2": 10, "bf16": 7, "bf16x2": 7}

_FLUSHING = {"add", "sub", "mul", "div", "fma"}  # the engine has these with `.ftz`
_SLOW = {"div", "sqrt", "rsqrt", "rcp", "ex2", "lg2", "sin", "cos", "tanh"}


def worked_as(kind: str) -> str:
    return "f32" if kind == "f32" else "f64"


def elements(t: Translation, operand: Operand, kind: str, *, flush: bool) -> list[int]:
    """An operand's one or two numbers, as `worked_as` its type. `flush` is `.ftz`."""
    value = t.source(operand, kind)
    if kind not in FRACTION_BITS:
        return [t.compute("flush", value) if flush and kind == "f32" else value]
    halves = [value, t.field(value, 16, 16)] if kind.endswith("x2") else [value]
    form = t.constant(FRACTION_BITS[kind])
    if flush:
        halves = [t.compute("flush_half", half, form) for half in halves]
    return [t.compute("from_half", half, form) for half in halves]


def packed(
    t: Translation, values: Sequence[int], kind: str, rounding: str | None, *, flush: bool
) -> int:
    """The reverse of `elements`."""
    if kind not in FRACTION_BITS:
        return t.compute("flush", values[0]) if flush and kind == "f32" else values[0]
    form = t.constant(FRACTION_BITS[kind]), t.constant(ROUNDINGS.index(rounding or "rn"))
    halves = [t.compute("to_half.ftz" if flush else "to_half", value, *form) for value in values]
    return t.compute("join", *halves, t.constant(16)) if len(halves) == 2 else halves[0]


def _arithmetic(t: Translation) -> None:
    kind, rounding, flush = t.need(*FLOATS), t.take(*ROUNDINGS), bool(t.take("ftz"))
    result, *sources = t.operands(1 + FLOAT_SOURCES[t.opcode])
    approximate = t.opcode in _SLOW and t.take("approx", "full") == "approx"
    saturates, relu = t.take("sat"), kind in FRACTION_BITS and t.take("relu")
    keeps_nan = t.opcode in ("min", "max") and t.take("NaN")
    if kind == "f64" or t.opcode in _SLOW:
        t.unit = Unit.SLOW
    if kind not in FRACTION_BITS:
        t.round(rounding)

    name, work, values = "fma" if t.opcode == "mad" else t.opcode, worked_as(kind), []
    if flush and kind == "f32" and name in _FLUSHING and not approximate:
        work, flush = "ftz", False
    for group in zip(*(elements(t, one, kind, flush=flush) for one in sources), strict=True):
        if kind == "f64" and flush and approximate:
            value = t.compute(f"coarse_{t.opcode}", *group)
        elif t.opcode == "rcp":
            one = t.constant(0x3F800000) if work == "f32" else t.constant(0x3FF << 52, 2)
            value = t.compute(f"div.{work}", one, *group)
        elif t.opcode == "div" and approximate and kind == "f32":
            value = t.compute("div_approx", *group)
        elif name == "fma" and kind in FRACTION_BITS:
            value = t.compute("fma_to_odd", *group)
        else:
            value = t.compute(f"{name}.{work}", *group)
        if keeps_nan:
            value = t.compute(f"either_nan.{work}", value, *group)
        if saturates or relu:
            value = t.compute("relu" if relu else f"saturate.{worked_as(kind)}", value)
        values.append(value)
    t.write(result, kind, packed(t, values, kind, rounding, flush=flush))


RULES: Mapping[str, Rule] = dict.fromkeys(FLOAT_SOURCES, _arithmetic)
