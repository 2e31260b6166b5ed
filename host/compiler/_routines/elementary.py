"""PTX's approximate functions, by minimax polynomials. docs/compiler.md gives their errors."""

import math

from ....spec.isa import CANONICAL_NAN, Opcode, Relation, Rounding
from .._ir import INFINITY, SIGN, Value
from .estimates import rough_reciprocal
from .floats import (
    FLUSH,
    LESS_ADDEND,
    MINUS,
    fadd,
    flushed,
    fma,
    fmul,
    is_nan,
    magnitude,
    polynomial,
    stands,
)
from .quotients import is_outside, unless

_WHOLE = 1.5 * 2.0**23
"""A sum with this has a whole number in its low bits."""

# 2**x, from 0 to 1
_POWER = (0.000216129192, 0.00124678446, 0.00967545155, 0.0554852821, 0.240229309, 0.693147063, 1.0)
# log2(1 + x) / x, with 1 + x within a factor of sqrt(2) from 1
_LOGARITHM = (
    *(0.125835374, -0.207268938, 0.21571584, -0.238944948, 0.287916243),
    *(-0.360703677, 0.480910629, -0.721347332, 1.44269502),
)
# (sin(x) - x) / x**3 in powers of x**2, up to x = 1.6
_SINE = (2.60017032e-06, -0.00019807159, 0.00833303481, -0.166666582)
_PI = (3.1415927410125732, -8.742278e-08)


def _power_of_two(x: Value) -> Value:
    """Subnormal results are flushed, and a NaN is lost."""
    x = x.apply(Opcode.MAX_F, -127.0).apply(Opcode.MIN_F, 128.0)
    biased = fadd(x, _WHOLE + 127, Rounding.DOWN)
    fraction = fadd(x, fadd(biased, _WHOLE + 127, LESS_ADDEND), LESS_ADDEND)
    return fmul(polynomial(fraction, _POWER), biased << 23, FLUSH)


def power_of_two(x: Value, *, flush: bool) -> Value:
    if flush:
        value = _power_of_two(x)
    else:
        small = stands(x, Relation.LESS, -126.0)
        value = _power_of_two(small.choose(fadd(x, 64.0), x))
        value = small.choose(fmul(value, 2.0**-64), value)
    return is_nan(x).choose(CANONICAL_NAN, value)


def logarithm(x: Value, *, flush: bool) -> Value:
    def usual(a: Value, scale: int = 0) -> Value:
        exponent = (a - math.sqrt(0.5)).sar(23)
        fraction = fadd(a - (exponent << 23), -1.0)
        whole = fadd(exponent + _WHOLE, -_WHOLE - scale)
        return fma(polynomial(fraction, _LOGARITHM), fraction, whole)

    def in_full() -> Value:
        a = flushed(x, flush)
        special = magnitude(a).choose(a.equals(INFINITY).choose(a, CANONICAL_NAN), -math.inf)
        if flush:
            return special
        return (a - 1).below((1 << 23) - 1).choose(usual(fmul(a, 2.0**32), 32), special)

    return unless(is_outside(x, -126, 128), usual(x), in_full)


def _sine(x: Value, turns: Value, odd: Value) -> Value:
    """The sine of x less `turns` times pi, negated if `odd` is odd."""
    r = fma(turns, _PI[1], fma(turns, _PI[0], x, MINUS), MINUS)
    # Only an x of many millions, whose sine means little, can be left outside these limits.
    r = r.apply(Opcode.MAX_F, -1.6).apply(Opcode.MIN_F, 1.6) ^ odd << 31
    square = fmul(r, r)
    value = fma(fmul(polynomial(square, _SINE), square), r, r)
    return fma(x, 0.0, value)  # NaN unless x is finite


def sine(x: Value, *, flush: bool) -> Value:
    turns = fma(x, 1 / math.pi, _WHOLE)
    return _sine(flushed(x, flush), fadd(turns, -_WHOLE), turns)


def cosine(x: Value, *, flush: bool) -> Value:
    turns = fma(x, 1 / math.pi, _WHOLE, Rounding.DOWN)
    return _sine(x, fadd(fadd(turns, -_WHOLE), 0.5), ~turns)


def hyperbolic_tangent(x: Value, *, flush: bool) -> Value:
    size = magnitude(x)
    decay = _power_of_two(fmul(size, -2 / math.log(2)))
    top, bottom = fadd(decay, 1.0, MINUS), fadd(decay, 1.0)
    inverse = rough_reciprocal(bottom)
    large = fmul(top, inverse)
    large = fma(fma(large, bottom, top, MINUS), inverse, large) | x & SIGN
    small = fmul(x, polynomial(fmul(x, x), (2 / 15, -1 / 3, 1.0)))
    return stands(size, Relation.GREATER, 0.125).choose(large, small)
