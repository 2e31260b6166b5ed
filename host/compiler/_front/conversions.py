"""`cvt`."""

from collections.abc import Mapping, Sequence

from ...ptx import Operand
from ...ptx.vocabulary import FLOATS, INTEGERS, TO_WHOLE
from .._ir import Words
from .._routines import floats as f32
from .._routines import formats, wide
from .floats import HALVES, elements, limited, packed
from .frame import words_of
from .step import DoubleError, Rule, Step, bits_of

_TYPES = ("u8", "s8", *INTEGERS, *FLOATS)


def _convert(step: Step) -> None:
    kind, source = step.need(*_TYPES), step.need(*_TYPES)
    result, *operands = step.operands(3 if kind.endswith("x2") else 2)
    if source.endswith("x2") or (kind.endswith("x2") and source != "f32"):
        raise step.unsupported()
    if source in FLOATS and "f64" in (kind, source):
        value = _with_double(step, kind, source, operands[0])
    elif source in FLOATS:
        rule = _between_floats if kind in FLOATS else _float_to_integer
        value = rule(step, kind, source, operands)
    else:
        value = _from_integer(step, kind, source, step.number(operands[0], source))
    step.put(result, kind, *value)


def _from_integer(step: Step, kind: str, source: str, a: Words) -> Words:
    signed = source[0] == "s"
    if kind == "f64":
        value = formats.double_of_integer(a, step.rounding(), signed=signed)
        step.unit.whole_doubles.add(value[1])
        return value
    if kind in FLOATS:
        step.take("ftz")
        if step.has("sat"):
            a = wide.clamped(a, 1, signed=signed, to_signed=False)
        form = HALVES.get(kind, formats.F32)
        return (formats.from_integer(a, form, step.rounding(), signed=signed),)
    a = wide.widened(a[0], signed=signed) if words_of(kind) > len(a) else a
    if step.has("sat"):
        return wide.clamped(a, bits_of(kind), signed=signed, to_signed=kind[0] == "s")
    return a


def _float_to_integer(step: Step, kind: str, source: str, operands: Sequence[Operand]) -> Words:
    step.take("sat")
    signed, flush, rounding = kind[0] == "s", step.has("ftz"), step.need(*TO_WHOLE)
    (a,) = elements(step, operands[0], source, flush=flush)
    if rounding != "rzi":
        a = f32.whole(f32.flushed(a, flush), TO_WHOLE.index(rounding))
    value = formats.to_integer(a, words_of(kind), signed=signed)
    return wide.clamped(value, bits_of(kind), signed=signed, to_signed=signed)


def _between_floats(step: Step, kind: str, source: str, operands: Sequence[Operand]) -> Words:
    rounding, limit = step.rounding(), step.take("sat", "relu")
    flush, whole = step.has("ftz") and kind == "f32", kind == source and step.take(*TO_WHOLE)
    values = []
    for operand in reversed(operands):
        a = f32.flushed(elements(step, operand, source)[0], flush)
        values.append(limited(f32.whole(a, TO_WHOLE.index(whole)) if whole else a, limit))
    return (packed(values, kind, rounding),)


def _with_double(step: Step, kind: str, source: str, operand: Operand) -> Words:
    if "f32" not in (kind, source) or step.has("sat"):
        raise DoubleError
    a, flush = step.words(operand, source), step.has("ftz")
    if kind == "f64":
        return formats.to_double(f32.flushed(a[0], flush))
    return (formats.from_double(a, step.rounding(), flush=flush),)


RULES: Mapping[str, Rule] = {"cvt": _convert}
