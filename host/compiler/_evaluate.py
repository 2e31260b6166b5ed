"""What the SM's arithmetic gives for operands that the host knows."""

import math
import struct
from collections.abc import Callable, Mapping
from fractions import Fraction

from ...spec.isa import CANONICAL_NAN, FloatMode, Opcode, Relation, Rounding
from ._ir import INFINITY, ONE, ONES, SIGN


def signed(word: int) -> int:
    return word - (word >> 31 << 32)


def _real(word: int) -> float:
    return float(struct.unpack("<f", word.to_bytes(4, "little"))[0])


def _relation(a: float, b: float) -> int:
    if a == b:
        return Relation.EQUAL
    return Relation.LESS if a < b else Relation.GREATER if a > b else Relation.UNORDERED


def _extreme(choose: Callable[..., int], a: int, b: int) -> int:
    numbers = [word for word in (a, b) if word & ~SIGN <= INFINITY]
    return choose(numbers, key=lambda x: ~x + SIGN if x & SIGN else x, default=CANONICAL_NAN)


_BINARY: Mapping[int, Callable[[int, int], int]] = {
    Opcode.SUB: lambda a, b: a - b,
    Opcode.AND: lambda a, b: a & b,
    Opcode.OR: lambda a, b: a | b,
    Opcode.XOR: lambda a, b: a ^ b,
    Opcode.SHL: lambda a, b: a << min(b, 32),
    Opcode.SHR: lambda a, b: a >> b,
    Opcode.SAR: lambda a, b: signed(a) >> b,
    Opcode.MIN_U: min,
    Opcode.MAX_U: max,
    Opcode.MIN_S: lambda a, b: min(a, b, key=signed),
    Opcode.MAX_S: lambda a, b: max(a, b, key=signed),
    Opcode.MIN_F: lambda a, b: _extreme(min, a, b),
    Opcode.MAX_F: lambda a, b: _extreme(max, a, b),
    Opcode.MULHI_U: lambda a, b: a * b >> 32,
    Opcode.MULHI_S: lambda a, b: signed(a) * signed(b) >> 32,
}
_COMPARED: Mapping[int, Callable[[int], float]] = {
    Opcode.SET_U: int,
    Opcode.SET_S: signed,
    Opcode.SET_F: _real,
}


def evaluate(op: int, mode: int, a: int, b: int, c: int = 0) -> int:
    if op in _BINARY:
        return _BINARY[op](a, b) & ONES
    if op in _COMPARED:
        return int(bool(mode & _relation(_COMPARED[op](a), _COMPARED[op](b))))
    if op == Opcode.ADD:
        return (a << mode) + b & ONES
    if op == Opcode.MAD:
        return a * b + c & ONES
    if op == Opcode.SEL:
        return a if c else b
    a ^= SIGN if mode & FloatMode.NEGATE_PRODUCT else 0
    if op == Opcode.FMUL:
        return _fused(mode, a, b, (a ^ b) & SIGN)
    b, c = (ONE, b) if op == Opcode.FADD else (b, c)
    return _fused(mode, a, b, c ^ (SIGN if mode & FloatMode.NEGATE_ADDEND else 0))


def _fused(mode: int, *words: int) -> int:
    flush, rounding = bool(mode & FloatMode.FLUSH), mode % 4
    a, b, c = (_real(x & SIGN if flush and not x & INFINITY else x) for x in words)
    if not math.isfinite(rough := a * b + c):
        return CANONICAL_NAN if math.isnan(rough) else INFINITY | SIGN * (rough < 0)
    exact = Fraction(a * b) + Fraction(c)  # a double holds the product
    if not exact:
        signs = (words[0] ^ words[1]) & SIGN, words[2] & SIGN
        return max(signs) if rounding == Rounding.DOWN else min(signs)

    size, sign = abs(exact), SIGN * (exact < 0)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = exponent if flush else max(exponent, -126)
    units = size / Fraction(2) ** (exponent - 23)
    if rounding == Rounding.NEAREST:
        kept, largest = round(units), INFINITY
    elif rounding == (Rounding.DOWN if sign else Rounding.UP):
        kept, largest = math.ceil(units), INFINITY
    else:
        kept, largest = math.floor(units), INFINITY - 1
    bits = (exponent + 126 << 23) + kept
    return sign if flush and bits < 1 << 23 else sign | min(bits, largest)
