"""Conversions between integers and the floating-point formats."""

from typing import NamedTuple

from ....spec.isa import Opcode, Relation, Rounding
from .._ir import INFINITY, SIGN, Operand, Value, Words
from . import wide
from .bits import leading_zeros
from .floats import AT_LEAST, fadd, fmul, from_word, is_nan, magnitude, stands, truncated

_HALF_NAN = 0x7FFF


class Format(NamedTuple):
    exponent: int
    fraction: int

    @property
    def top(self) -> int:
        """The exponent field of infinity."""
        return (1 << self.exponent) - 1


F16, BF16, F32 = Format(5, 10), Format(8, 7), Format(8, 23)


class Number(NamedTuple):
    """One that is finite and not 0, and has not been rounded."""

    sign: Value
    """0 or `SIGN`."""
    exponent: Value
    significand: Words
    """Two words, of which the top bit is 1 and is worth 2**exponent."""


def normalised(a: Value) -> tuple[Value, Value]:
    """A float's magnitude as one from 1 to below 2, and an exponent."""
    small = (a & INFINITY).equals(0)
    a = small.choose(fmul(a, 2.0**32), a)
    return a & 0x7FFFFF | 1.0, a.field(23, 8) - (small << 5) - 127


def number_of_float(a: Value) -> Number:
    significand, exponent = normalised(a)
    return Number(a & SIGN, exponent, (a.code.zero, significand << 8 | SIGN))


def number_of_integer(a: Words, *, signed: bool) -> Number:
    sign = a[-1] & SIGN * signed
    size = wide.absolute(a) if signed else a
    zeros = leading_zeros(size)
    significand = (a[0].code.zero, *wide.shift_left(size, zeros))[-2:]
    return Number(sign, 32 * len(a) - 1 - zeros, significand)


def _increment(sign: Value, kept: Value, dropped: Value, rounding: int) -> Value:
    """`dropped` is a fraction of the last bit of `kept`. Its own last bit stands for the rest."""
    if rounding == Rounding.NEAREST:
        return (dropped | kept & 1).above(SIGN)
    return _is_outward(sign, rounding) & dropped.differs(0)


def _is_outward(sign: Value, rounding: int) -> Value:
    if rounding in (Rounding.DOWN, Rounding.UP):
        return sign >> 31 ^ (rounding == Rounding.UP)
    return sign.code.word(rounding == Rounding.NEAREST)


def rounded(number: Number, form: Format, rounding: int, *, flush: bool = False) -> Value:
    """The bits of a format of at most one word."""
    sign, (low, high) = number.sign, number.significand
    significand = high >> 1 | (high & 1 | low).differs(0)
    # One less than the field, since the significand's leading bit adds to it.
    field = (number.exponent + (form.top // 2 - 1)).apply(Opcode.MIN_S, form.top)
    limited = field.apply(Opcode.MAX_S, -2 if flush else 0)
    amount = sign.code.word(30 - form.fraction)
    if not flush:
        amount = (limited - field + amount).apply(Opcode.MIN_U, 32)
    kept = significand >> amount
    bits = kept + _increment(sign, kept, significand << 32 - amount, rounding)
    bits += limited << form.fraction
    if flush:
        tiny = (limited + (bits - (limited << form.fraction) >> form.fraction + 1)).sar(31)
        bits &= ~tiny
    largest = _is_outward(sign, rounding) + ((form.top << form.fraction) - 1)
    return bits.apply(Opcode.MIN_U, largest) | sign >> 31 - form.exponent - form.fraction


def rounded_double(number: Number, rounding: int) -> Words:
    """For a number well within the range of f64."""
    kept = wide.shift_right(number.significand, 11)
    step = _increment(number.sign, kept[0], number.significand[0] << 21, rounding)
    return wide.add(kept, (step, number.exponent + 1022 << 20 | number.sign))


def from_integer(a: Words, form: Format, rounding: int, *, signed: bool) -> Value:
    if len(a) == 2 and a[1].known == 0:
        a, signed = a[:1], False
    if form == F32 and len(a) == 1:
        return from_word(a[0], rounding, signed=signed)
    return wide.any_bit(a).choose(rounded(number_of_integer(a, signed=signed), form, rounding), 0)


def double_of_integer(a: Words, rounding: int, *, signed: bool) -> Words:
    bits = rounded_double(number_of_integer(a, signed=signed), rounding)
    return wide.choose(wide.any_bit(a), bits, wide.literal(0, bits))


def to_integer(a: Value, words: int, *, signed: bool) -> Words:
    """Truncates and saturates. A NaN gives 0, or 2**63 in two words."""
    size = magnitude(a) if signed else a.apply(Opcode.MAX_F, 0.0)
    if words == 1:
        result: Words = (truncated(size),)
    else:
        result = wide.shift_right((a.code.zero, size << 8 | SIGN), 190 - (size >> 23))
    bits = 32 * words - signed
    limit = wide.literal((1 << bits) - 1, result)
    if signed:
        sign = a.sar(31)
        result, limit = wide.negated_if(sign, result), tuple(word ^ sign for word in limit)
    result = wide.choose(stands(size, AT_LEAST, 2.0**bits), limit, result)
    return result if words == 1 else (result[0], is_nan(a).choose(SIGN, result[1]))


def from_half(half: Value, form: Format) -> Value:
    """The low 16 bits as a float. That of an f16 NaN is the canonical one."""
    if form == BF16:
        return half << 16
    bits = (half << 16).sar(3) & 0x8FFFE000
    return fmul((~half & 0x7C00).choose(bits, bits | INFINITY), 2.0**112)


def to_half(a: Value, form: Format, rounding: int, *, flush: bool = False) -> Value:
    size, sign = magnitude(a), a >> 16 & 0x8000
    if rounding != Rounding.NEAREST or flush:
        bits = rounded(number_of_float(a), form, rounding, flush=flush)
        bits = size.equals(INFINITY).choose(sign | form.top << form.fraction, bits)
        bits = size.choose(bits, sign)
    elif form == BF16:
        bits = a + a.field(16, 1) + 0x7FFF >> 16
    else:
        # The last bit of the sum is worth as much as that of the result.
        size = size.apply(Opcode.MIN_F, 2.0**16)
        power = (size & INFINITY).apply(Opcode.MAX_U, 2.0**-14)
        large = power + (13 << 23)
        bits = fadd(size, large) - large + (power - 2.0**-14 >> 13) | sign
    return is_nan(a).choose(_HALF_NAN, bits)


def to_double(a: Value) -> Words:
    size, sign = magnitude(a), a & SIGN
    significand, exponent = normalised(a)
    field = size.below(INFINITY).choose(size.choose(exponent + 1023, 0), 0x7FF)
    return significand << 29, sign | field << 20 | significand.field(3, 20) | is_nan(a) << 19


def from_double(a: Words, rounding: int, *, flush: bool) -> Value:
    sign, field = a[1] & SIGN, a[1].field(20, 11)
    low, high = wide.shift_left(a, 11)
    finite = rounded(Number(sign, field - 1023, (low, high | SIGN)), F32, rounding, flush=flush)
    quiet: Operand = (low | high << 1).choose(1 << 22, 0)
    endless = sign | INFINITY | high >> 8 | quiet
    zero = wide.compare((a[0], a[1] << 1), Relation.EQUAL, wide.literal(0, a), signed=False)
    return field.equals(0x7FF).choose(endless, zero.choose(sign, finite))


def scaled_double(a: Words, factor: int) -> Words:
    """The product of two doubles, for a whole `a` and a positive `factor` near enough to 1."""
    low, high = wide.shift_left(a, 11)
    first, second = (low, high | SIGN), wide.literal(factor << 11 | 1 << 63, a)
    low, high = wide.multiply_high(first, second)
    carried = high >> 31
    low, high = wide.shift_left((low, high), carried ^ 1)
    low |= wide.any_bit(wide.multiply_low(first, second)).differs(0)
    exponent = a[1].field(20, 11) + carried + ((factor >> 52) - 2046)
    product = rounded_double(Number(a[1] & SIGN, exponent, (low, high)), Rounding.NEAREST)
    return wide.choose(a[1] << 1, product, a)
