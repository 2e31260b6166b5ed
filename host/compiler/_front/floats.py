"""Floating-point arithmetic. Halves are worked on as f32, in ways that round only once."""

from collections.abc import Mapping, Sequence

from ....spec.isa import CANONICAL_NAN, Opcode, Relation
from ...ptx import Float, Operand
from ...ptx.vocabulary import FLOAT_SOURCES, FLOATS
from .._ir import SIGN, Value
from .._routines import elementary, formats, quotients
from .._routines import floats as f32
from .step import DoubleError, Rule, Step

HALVES = {"f16": formats.F16, "f16x2": formats.F16, "bf16": formats.BF16, "bf16x2": formats.BF16}

_APPROXIMATE = {
    "ex2": elementary.power_of_two,
    "lg2": elementary.logarithm,
    "sin": elementary.sine,
    "cos": elementary.cosine,
    "tanh": elementary.hyperbolic_tangent,
    "rsqrt": quotients.reciprocal_root,
}
# pi / 2**65, by which CUDA's sinf, cosf and tanf scale a large argument that they have reduced.
_REDUCTION_SCALE = Float(0x3BF921FB54442D19, 64)


def elements(step: Step, operand: Operand, kind: str, *, flush: bool = False) -> list[Value]:
    """An operand's one or two numbers as f32. Only halves heed `flush`."""
    if kind == "f64":
        raise DoubleError
    value = step.word(operand, kind)
    if kind not in HALVES:
        return [value]
    form, halves = HALVES[kind], [value, value >> 16][: 1 + kind.endswith("x2")]
    if flush:
        halves = [(half & form.top << form.fraction).choose(half, half & 0x8000) for half in halves]
    return [formats.from_half(half, form) for half in halves]


def packed(values: Sequence[Value], kind: str, rounding: int, *, flush: bool = False) -> Value:
    """The reverse."""
    if kind not in HALVES:
        return values[0]
    low, *high = (formats.to_half(value, HALVES[kind], rounding, flush=flush) for value in values)
    return low | high[0] << 16 if high else low


def limited(value: Value, limit: str | None) -> Value:
    """By `.sat` or `.relu`."""
    if limit == "relu":
        return f32.stands(value, Relation.LESS | Relation.EQUAL, 0.0).choose(0, value)
    return f32.saturated(value) if limit else value


def _result(step: Step, operands: Sequence[Value], rounding: int, *, flush: bool) -> Value:
    name, (a, b, c) = step.opcode, (*operands, *operands, *operands)[:3]
    mode = rounding | f32.FLUSH * flush
    if name in _APPROXIMATE:
        step.unit.approximate = True
        return _APPROXIMATE[name](a, flush=flush)
    match name:
        case "add" | "sub":
            return f32.fadd(a, b, mode | f32.LESS_ADDEND * (name == "sub"))
        case "mul":
            return f32.fmul(a, b, mode)
        case "fma" | "mad":
            return f32.fma(a, b, c, mode)
        case "neg":
            return f32.passed(a, mode | f32.MINUS)
        case "abs":
            return f32.passed(f32.magnitude(a), mode)
        case "copysign":
            return a & SIGN | f32.magnitude(b)
        case "sqrt":
            return quotients.square_root(a, rounding, flush=flush)
        case "rcp":
            return quotients.divide(step.code.word(1.0), a, rounding, flush=flush)
        case "div":
            if "approx" in step.instruction.modifiers:  # the largest divisors count as infinite
                b = f32.magnitude(b).above(2.0**126).choose(f32.fmul(b, 2.0**126), b)
            return quotients.divide(a, b, rounding, flush=flush)
    op = Opcode.MIN_F if name == "min" else Opcode.MAX_F
    value = f32.flushed(a, flush).apply(op, f32.flushed(b, flush))
    if "NaN" in step.instruction.modifiers:
        return f32.stands(a, Relation.UNORDERED, b).choose(CANONICAL_NAN, value)
    return value


def _double(step: Step) -> None:
    result, *sources = step.instruction.operands
    if step.opcode == "mul" and sources[1] == _REDUCTION_SCALE and not step.rounding():
        a = step.words(sources[0], "f64")
        if a[1] in step.unit.whole_doubles:
            return step.put(result, "f64", *formats.scaled_double(a, _REDUCTION_SCALE.bits))
    raise DoubleError


def _arithmetic(step: Step) -> None:
    result, *sources = step.operands(1 + FLOAT_SOURCES[step.opcode])
    if (kind := step.need(*FLOATS)) == "f64":
        return _double(step)
    rounding, flush, limit = step.rounding(), step.has("ftz"), step.take("sat", "relu")
    step.take("approx", "full", *["NaN"] * (step.opcode in ("min", "max")))
    if kind in HALVES and rounding:
        raise step.unsupported()
    values = []
    for group in zip(*(elements(step, one, kind, flush=flush) for one in sources), strict=True):
        if kind in HALVES and len(group) == 3:
            value = f32.fma_to_odd(*group)
        else:
            value = _result(step, group, rounding, flush=flush and kind == "f32")
        values.append(limited(value, limit))
    step.put(result, kind, packed(values, kind, rounding, flush=flush))


RULES: Mapping[str, Rule] = dict.fromkeys(FLOAT_SOURCES, _arithmetic)
