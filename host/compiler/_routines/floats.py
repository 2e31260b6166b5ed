"""The SM's floating-point instructions, and the small steps between them."""

from collections.abc import Sequence

from ....spec.isa import FloatMode, Opcode, Relation, Rounding
from .._ir import SIGN, Operand, Value

FLUSH, MINUS, LESS_ADDEND = FloatMode.FLUSH, FloatMode.NEGATE_PRODUCT, FloatMode.NEGATE_ADDEND
AT_LEAST = Relation.GREATER | Relation.EQUAL


def fadd(a: Value, b: Operand, mode: int = 0) -> Value:
    return a.apply(Opcode.FADD, b, mode=mode)


def fmul(a: Value, b: Operand, mode: int = 0) -> Value:
    return a.apply(Opcode.FMUL, b, mode=mode)


def fma(a: Value, b: Operand, c: Operand, mode: int = 0) -> Value:
    return a.apply(Opcode.FFMA, b, c, mode=mode)


def stands(a: Value, relation: int, b: Operand) -> Value:
    return a.apply(Opcode.SET_F, b, mode=relation)


def is_nan(a: Value) -> Value:
    return stands(a, Relation.UNORDERED, a)


def passed(a: Value, mode: int = 0) -> Value:
    """As an arithmetic instruction passes it on: a NaN is the canonical one."""
    return fadd(a, -0.0, mode)


def flushed(a: Value, flush: bool) -> Value:
    return passed(a, FLUSH) if flush else a


def magnitude(a: Value) -> Value:
    return a & ~SIGN


def saturated(a: Value) -> Value:
    return a.apply(Opcode.MAX_F, 0.0).apply(Opcode.MIN_F, 1.0)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The highest power's comes first."""
    total = x.code.word(coefficients[0])
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


def fma_to_odd(a: Value, b: Value, c: Value) -> Value:
    """An inexact result has an odd last bit, so that it can be rounded again to fewer bits."""
    down = fma(a, b, c, Rounding.DOWN)
    return (down & 1).choose(down, fma(a, b, c, Rounding.UP))


def whole(a: Value, rounding: int) -> Value:
    """Rounded to a whole number, by a sum whose last bit is worth 1."""
    sign = a & SIGN
    large = sign | 2.0**23
    rounded = fadd(fadd(a, large, rounding), large, LESS_ADDEND) | sign
    return stands(magnitude(a), Relation.LESS, 2.0**23).choose(rounded, passed(a))


def from_word(a: Value, rounding: int = Rounding.NEAREST, *, signed: bool = False) -> Value:
    """Each half goes into the fraction of a power of two. Only the last sum is inexact."""
    if a.most < 1 << 23:
        return fadd(a | 2.0**23, -(2.0**23))
    high = (a.sar(16) if signed else a >> 16) + 1.5 * 2.0**39
    value = fadd(fadd(high, -(1.5 * 2.0**39 + 2.0**23)), a & 0xFFFF | 2.0**23, rounding)
    return a.choose(value, 0) if rounding == Rounding.DOWN else value


def truncated(a: Value) -> Value:
    """The whole part of a float from +0 to below 2**32. Any greater gives 0."""
    return (a << 8 | SIGN) >> 158 - (a >> 23)
