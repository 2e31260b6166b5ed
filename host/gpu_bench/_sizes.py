"""Sizes that are written as formulas, such as `32 * min(blocks, 128)`."""

import ast
import operator
from collections.abc import Callable, Mapping

from ...spec.errors import InputError

_OPERATORS: Mapping[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_LONGEST = 200


def whole_number(what: str, written: object, names: Mapping[str, int], low: int, high: int) -> int:
    """The value of a TOML integer or formula, which is `what` in messages."""
    if isinstance(written, str):
        try:
            value = _evaluate(_parse(written), names)
        except InputError as error:
            raise InputError(f"{what}, {written[:_LONGEST]!r}, {error.cause}") from None
    elif type(written) is int:
        value = written
    else:
        raise InputError(f"{what} must be a whole number or a formula, not {written!r}")
    if not low <= value <= high:
        raise InputError(f"{what} must be from {low} to {high}, not {value}")
    return value


def _parse(formula: str) -> ast.expr:
    if len(formula) > _LONGEST:
        raise InputError(f"is longer than {_LONGEST} characters")
    try:
        return ast.parse(formula.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise InputError("is no formula") from None


def _evaluate(node: ast.expr, names: Mapping[str, int]) -> int:
    match node:
        case ast.Constant(value=int(value)) if not isinstance(value, bool):
            return value
        case ast.Name(id=name):
            if name not in names:
                raise InputError(f"uses {name}, but can use only {', '.join(names)}")
            return names[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand, names)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            try:
                return _OPERATORS[type(op)](_evaluate(left, names), _evaluate(right, names))
            except ZeroDivisionError:
                raise InputError("divides by zero") from None
        case ast.Call(ast.Name(id="min" | "max" as name), [_, *_] as operands, []):
            return (min if name == "min" else max)(_evaluate(one, names) for one in operands)
    raise InputError("may have only whole numbers, names, + - * // %, min and max")
