"""The parser's actions for operands and constant expressions."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from lark import Token, Transformer

from ...spec.errors import InputError
from ._syntax import Address, Float, Group, Integer, Name, Operand, Pair, Vector

_WARP_SIZE = Integer(32)
_CONSTANTS = range(-(1 << 63), 1 << 64)
_DEEPEST = 32


@dataclass(frozen=True)
class _Bracketed:
    """`(a)`, which only its instruction tells from a call's list of one."""

    inner: Operand


def plain(operand: Any) -> Any:
    """An expression without its brackets."""
    return operand.inner if isinstance(operand, _Bracketed) else operand


class Operands(Transformer[Token, Any]):
    def operands(self, parts: list[Any], *, call: bool = False) -> tuple[Operand, ...]:
        return tuple(
            Group((part.inner,)) if call and isinstance(part, _Bracketed) else plain(part)
            for part in parts
            if part is not None
        )

    def number(self, token: Token) -> int:
        digits = token.rstrip("uU")
        base = 8 if digits[0] == "0" and digits.isdigit() else 0
        if len(digits) > 66 or (value := int(digits, base)) >> 64:
            raise InputError(f"{token[:30]} does not fit in 64 bits", line=token.line)
        return value

    def name(self, parts: list[Token]) -> Name | Integer:
        return _WARP_SIZE if parts[0] == "WARP_SZ" else Name(str(parts[0]))

    def integer(self, parts: list[Token]) -> Integer:
        return Integer(self.number(parts[0]))

    def decimal(self, parts: list[Token]) -> Float:
        return Float(int.from_bytes(struct.pack("<d", float(parts[0])), "little"), 64)

    def bits(self, parts: list[Token]) -> Float:
        return Float(int(parts[0][2:], 16), 4 * (len(parts[0]) - 2))

    def bracketed(self, parts: list[Any]) -> _Bracketed:
        return _Bracketed(plain(parts[0]))

    def applied(self, parts: list[Any]) -> Operand:
        operator, operand = parts[0], plain(parts[1])
        if operator == "generic" and isinstance(operand, Name):
            return replace(operand, generic=True)
        if operator.type == "INT" and (mask := self.number(operator)):
            if isinstance(operand, Name):
                return replace(operand, mask=mask)
            if isinstance(operand, Integer):
                return Integer((operand.value & mask) // (mask & -mask))
        raise InputError(f"cannot apply '{operator}' here", line=operator.line)

    def unary(self, parts: list[Any]) -> Operand:
        sign, operand = parts[0], plain(parts[1])
        if sign == "+":
            return operand
        if isinstance(operand, Integer):
            value = {"-": -operand.value, "!": int(not operand.value), "~": ~operand.value}[sign]
            return Integer(value if value in _CONSTANTS else value % (1 << 64))
        if isinstance(operand, Float) and sign == "-":
            return Float(operand.bits ^ 1 << operand.width - 1, operand.width)
        if isinstance(operand, Name) and sign != "~":
            return replace(operand, negated=not operand.negated)
        raise InputError(f"cannot apply '{sign}' here", line=sign.line)

    def binary(self, parts: list[Any]) -> Operand:
        left, sign, right = map(plain, parts)
        if isinstance(left, Name) and isinstance(right, Integer) and sign in ("+", "-"):
            offset = left.offset + right.value * (1 if sign == "+" else -1)
            if offset in _CONSTANTS:
                return replace(left, offset=offset)
        if isinstance(left, Integer) and isinstance(right, Integer):
            value = _arithmetic(left.value, sign, right.value)
            if value is not None and value in _CONSTANTS:
                return Integer(value)
        raise InputError(f"cannot work out this constant '{sign}'", line=sign.line)

    def address(self, parts: list[Any]) -> Address:
        place, *coordinates = self.operands(parts)
        _check_depth(coordinates)
        if isinstance(place, Name):
            return Address(place.text, place.offset, tuple(coordinates))
        if isinstance(place, Integer):
            return Address(None, place.value, tuple(coordinates))
        raise InputError("an address is a floating-point number")

    def vector(self, parts: list[Any]) -> Vector:
        _check_depth(items := self.operands(parts))
        return Vector(items)

    def group(self, parts: list[Any]) -> Group:
        return Group(self.operands(parts))

    def pair(self, parts: list[Any]) -> Pair:
        return Pair(self.operands(parts))


def _check_depth(operands: Iterable[Operand], depth: int = 1) -> None:
    """The parser has no limit of its own, but all that walks an operand does."""
    if depth > _DEEPEST:
        raise InputError("braces are nested too deeply")
    for operand in operands:
        if isinstance(operand, Vector):
            _check_depth(operand.items, depth + 1)
        elif isinstance(operand, Address):
            _check_depth(operand.coordinates, depth + 1)


def _arithmetic(left: int, sign: str, right: int) -> int | None:
    if sign == "/":
        return abs(left) // abs(right) * (-1 if left * right < 0 else 1) if right else None
    if sign in ("<<", ">>"):
        return (left << right if sign == "<<" else left >> right) if 0 <= right < 64 else None
    return {"+": left + right, "-": left - right, "*": left * right}[sign]
