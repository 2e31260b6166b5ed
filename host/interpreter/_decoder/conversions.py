"""`cvt`."""

from collections.abc import Mapping

from ...ptx import Operand
from ...ptx.vocabulary import FLOATS, INTEGERS, ROUNDINGS, TO_WHOLE
from .._engine import Unit
from .floats import FRACTION_BITS, elements, packed, worked_as
from .integers import clamped, ordered
from .translation import Rule, Translation, bits_of

_INTEGERS = ("u8", "s8", *INTEGERS)


def _convert(t: Translation) -> None:
    kind, source = t.need(*_INTEGERS, *FLOATS), t.need(*_INTEGERS, *FLOATS)
    result, *operands = t.operands(3 if kind.endswith("x2") else 2)
    if source.endswith("x2"):
        raise t.unsupported()
    if "f64" in (kind, source):
        t.unit = Unit.SLOW
    if kind in FLOATS:
        value = _to_float(t, kind, source, operands)
    elif source in FLOATS:
        value = _float_to_integer(t, kind, source, operands[0])
    else:
        value = t.number(operands[0], source)
        if bits_of(kind) == 64 > bits_of(source):
            value, source = t.widened(value, signed=source[0] == "s"), source[0] + "64"
        if t.take("sat"):
            value = clamped(t, value, ordered(source), kind)
    t.write_extended(result, kind, value)


def _float_to_integer(t: Translation, kind: str, source: str, operand: Operand) -> int:
    t.take("sat")  # it always does
    (value,) = elements(t, operand, source, flush=bool(t.take("ftz")))
    work = worked_as(source)
    if (rounding := t.need(*TO_WHOLE)) != "rzi":
        value = t.compute(f"{rounding}.{work}", value)
    bits = bits_of(kind)
    nan = 1 << bits - 1 if source == "f64" or bits == 64 else 0
    nan = t.constant(-nan if kind[0] == "s" else nan, 2)
    return clamped(t, t.compute(f"to.{ordered(kind)}.{work}", value, nan), ordered(kind), kind)


def _to_float(t: Translation, kind: str, source: str, operands: list[Operand]) -> int:
    rounding, saturates = t.take(*ROUNDINGS), t.take("sat")
    whole, relu = source == kind and t.take(*TO_WHOLE), kind in FRACTION_BITS and t.take("relu")
    flush = bool(t.take("ftz")) and kind not in FRACTION_BITS
    if kind not in FRACTION_BITS:
        t.round(rounding)
    values = []
    for operand in reversed(operands):
        if source in FLOATS:
            value = _from_float(t, kind, source, operand, flush=flush)
        else:
            value = t.number(operand, source)
            if kind in FRACTION_BITS and bits_of(source) == 64:
                value = t.compute("sticky", value, t.constant(source[0] == "s"))
            value = t.compute(f"from.{ordered(source)}.{worked_as(kind)}", value)
        if whole:
            value = t.compute(f"{whole}.{worked_as(kind)}", value)
        if saturates or relu:
            value = t.compute("relu" if relu else f"saturate.{worked_as(kind)}", value)
        values.append(value)
    value = packed(t, values, kind, rounding, flush=False)
    if source == "f64" and kind in ("f16", "bf16"):
        return t.compute("half_payload", value, values[0], t.constant(FRACTION_BITS[kind]))
    return value


def _from_float(t: Translation, kind: str, source: str, operand: Operand, *, flush: bool) -> int:
    """A number as the result's type is `worked_as`. Each pair of types has its way with a NaN."""
    if (kind, source) == ("f32", "bf16"):
        value = t.compute("shl.b32", t.source(operand, source), t.constant(16))
        return t.compute("flush", value) if flush else value
    (value,) = elements(t, operand, source, flush=flush and source == "f32")
    if source == "f32":
        value = t.compute("canonical", value) if flush else value
        return value if kind == "f32" else t.compute("widen", value)
    if kind == "f32":
        value = t.compute("narrow.ftz" if flush else "narrow", value)
        return value if source == "f64" else t.compute("canonical", value)
    return t.compute("quiet", value) if kind == "f64" != source else value


RULES: Mapping[str, Rule] = {"cvt": _convert}
