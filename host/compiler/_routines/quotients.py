"""Division and square roots as IEEE 754 has them. Unusual operands branch to a longer way."""

from collections.abc import Callable

from ....spec.isa import CANONICAL_NAN, Opcode, Relation, Rounding
from .._builder import Cell
from .._ir import INFINITY, ONE, SIGN, Value
from .estimates import reciprocal, root
from .floats import (
    FLUSH,
    MINUS,
    flushed,
    fma,
    fmul,
    is_nan,
    magnitude,
    passed,
    stands,
)
from .formats import normalised


def unless(unusual: Value, usual: Value, otherwise: Callable[[], Value]) -> Value:
    result = Cell(usual)
    with usual.code.when(unusual, rare=True):
        result.value = otherwise()
    return result.value


def is_outside(a: Value, least: int, beyond: int) -> Value:
    """Whether a float is not from 2**least to below 2**beyond."""
    return (a - (127 + least << 23)).above((beyond - least << 23) - 1)


def _is_ordinary(a: Value) -> Value:
    return ((a << 1) - 1).below(2 * INFINITY - 1)


def _quotient(a: Value, b: Value, rounding: int) -> Value:
    """For operands so near 1 that every remainder is exact."""
    r = quotient = reciprocal(b)
    if a.known != ONE:
        quotient = fmul(a, r)
        quotient = fma(fma(quotient, b, a, MINUS), r, quotient)
    return fma(fma(quotient, b, a, MINUS), r, quotient, rounding)


def _scaled_quotient(a: Value, b: Value, rounding: int, *, flush: bool) -> Value:
    """For any operands but 0, infinity and NaN: that of the significands, times a power of two."""
    (top, top_exponent), (bottom, bottom_exponent) = normalised(a), normalised(b)
    top |= (a ^ b) & SIGN
    quotient, exponent = _quotient(top, bottom, rounding), top_exponent - bottom_exponent
    if rounding == Rounding.NEAREST and not flush:
        # A subnormal result is rounded again, so it starts from the neighbour that is no tie.
        inward = _quotient(top, bottom, Rounding.ZERO)
        outward = inward + magnitude(fma(inward, bottom, top, MINUS)).differs(0)
        dropped = (1 - exponent - inward.field(23, 8)).apply(Opcode.MAX_S, 0)
        neighbour = (inward & 1 ^ dropped.equals(1)).choose(inward, outward)
        quotient = dropped.choose(neighbour, quotient)
    exponent = exponent.apply(Opcode.MAX_S, -200).apply(Opcode.MIN_S, 200)
    half = exponent.sar(1)
    return fmul(quotient + (half << 23), (exponent - half << 23) + ONE, rounding | FLUSH * flush)


def divide(a: Value, b: Value, rounding: int, *, flush: bool) -> Value:
    def in_full() -> Value:
        x, y = flushed(a, flush), flushed(b, flush)
        # Flipping the exponent of 0 or infinity gives the other.
        extreme = is_nan(y).choose(y, y ^ INFINITY)
        special = fmul(x, _is_ordinary(y).choose(y & SIGN | 1.0, extreme))
        ordinary = _is_ordinary(x) & _is_ordinary(y)
        return unless(ordinary, special, lambda: _scaled_quotient(x, y, rounding, flush=flush))

    # Doubling drops the signs.
    distances = [(word << 1) - (127 - 62 << 24) for word in (a, b) if word.known != ONE]
    distances = distances or [a.code.zero]
    unusual = distances[0].apply(Opcode.MAX_U, distances[-1]).above((124 << 24) - 1)
    return unless(unusual, _quotient(a, b, rounding), in_full)


def _of_root(
    x: Value,
    usual: Callable[[Value], Value],
    power: int,
    edge: Callable[[Value], Value],
    flush: bool,
) -> Value:
    """x to `power` halves. `edge` gives it for 0 and for infinity."""

    def in_full() -> Value:
        a = flushed(x, flush)
        small = a.below(2.0**-64)
        value = usual(fmul(a, small.choose(2.0**100, 0.25)))
        value = fmul(value, small.choose(2.0 ** (-50 * power), 2.0**power))
        special = stands(a, Relation.LESS | Relation.UNORDERED, 0.0).choose(CANONICAL_NAN, edge(a))
        return (a - 1).below(INFINITY - 1).choose(value, special)

    return unless(is_outside(x, -64, 126), usual(x), in_full)


def square_root(x: Value, rounding: int, *, flush: bool) -> Value:
    def usual(a: Value) -> Value:
        g, _, h = root(a)
        g = fma(fma(g, g, a, MINUS), h, g)
        return g if rounding == Rounding.NEAREST else fma(fma(g, g, a, MINUS), h, g, rounding)

    return _of_root(x, usual, 1, passed, flush)


def reciprocal_root(x: Value, *, flush: bool) -> Value:
    """Not rounded correctly."""

    def usual(a: Value) -> Value:
        g, h, _ = root(a)
        y = h + (1 << 23)
        return fma(y, fma(g, y, 1.0, MINUS), y)

    return _of_root(x, usual, -1, lambda a: a ^ INFINITY, flush)
