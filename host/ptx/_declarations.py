"""The parser's actions for variables and parameters."""

import math
from dataclasses import replace
from typing import Any

from lark import Token

from ...spec.errors import InputError
from ._operands import Operands, plain
from ._syntax import TYPE_BYTES, Integer, Operand, Variable, Vector

_LINKAGES = ("visible", "extern", "weak", "common")
_SPACES = ("reg", "param", "global", "const", "shared", "local", "tex")
_MOST_NAMES = 1 << 22
_MOST_PADDED = 1 << 18


class Declarations(Operands):
    def qualifiers(self, parts: list[str]) -> list[str]:
        return [part.removeprefix(".") for part in parts]

    def align(self, parts: list[Token]) -> str:
        bytes_ = self.number(parts[0])
        if bytes_.bit_count() != 1:
            raise InputError(f"alignment {bytes_} is not a power of two", line=parts[0].line)
        return f"align {bytes_}"

    def attribute(self, parts: list[Token]) -> str:
        return parts[0]

    def count(self, parts: list[Token]) -> int:
        if (count := self.number(parts[0])) > _MOST_NAMES:
            raise InputError(f"{count} registers are too many", line=parts[0].line)
        return count

    def dimension(self, parts: list[Any]) -> Any:
        return plain(parts[0])

    def shape(self, parts: list[Any]) -> list[Any]:
        return parts

    declarator = shape

    def parameter(self, parts: list[Any]) -> Variable:
        return _variable(parts[0], *parts[1])

    def parameters(self, parts: list[Any]) -> tuple[Variable, ...]:
        return tuple(filter(None, parts))

    def declaration(self, parts: list[Any]) -> tuple[Variable, ...]:
        return tuple(_variable(parts[0], *declarator) for declarator in parts[1:])


def _variable(
    qualifiers: list[str], name: Token, count: int | None, sizes: list[Any], initializer: Any
) -> Variable:
    def first(choices: Any) -> str | None:
        return next((word for word in qualifiers if word in choices), None)

    if "." in name:
        raise InputError(f"'{name}' cannot be declared: a name has no dot", line=name.line)
    space, kind, vector = first(_SPACES), first(TYPE_BYTES), first(("v2", "v4", "v8"))
    if space is None or kind is None:
        lack = "state space" if space is None else "known type"
        raise InputError(f"'{name}' is declared without a {lack}", line=name.line)
    if not all(size is None or (isinstance(size, Integer) and size.value >= 0) for size in sizes):
        raise InputError(f"a size of '{name}' is not a whole number", line=name.line)
    # An alignment after `ptr` is that of what the pointer points to.
    pointer = qualifiers.index("ptr") if "ptr" in qualifiers else len(qualifiers)
    aligns = [int(word[6:]) for word in qualifiers[:pointer] if word.startswith("align ")]
    variable = Variable(
        str(name),
        space,
        kind,
        vector=int(vector[1:]) if vector else 1,
        shape=tuple(size and size.value for size in sizes),
        align=aligns[0] if aligns else None,
        count=count,
        linkage=first(_LINKAGES),
        managed="managed" in qualifiers,
        qualifiers=tuple(qualifiers[pointer:]),
        line=name.line or 0,
    )
    return variable if initializer is None else _initialized(variable, plain(initializer))


def _initialized(variable: Variable, initializer: Operand) -> Variable:
    shape = variable.shape
    row = [size or 0 for size in shape[1:]] + [variable.vector] * (variable.vector > 1)
    elements = _elements(initializer, row)
    if shape and shape[0] is None:
        shape = (-(-len(elements) // max(math.prod(row), 1)), *shape[1:])
    variable = replace(variable, shape=shape, initializer=tuple(elements))
    if len(elements) * TYPE_BYTES[variable.type] > variable.size:
        raise InputError(f"'{variable.name}' has too many initial values", line=variable.line)
    return variable


def _elements(initializer: Operand, row: list[int]) -> list[Operand]:
    """The values in a list whose inner lists have the shape `row`, and are padded to it."""
    if not isinstance(initializer, Vector):
        return [initializer]
    elements: list[Operand] = []
    for item in initializer.items:
        if isinstance(item, Vector):
            padding = -len(elements) % max(math.prod(row), 1)
            if padding and len(elements) + padding > _MOST_PADDED:
                raise InputError("an initializer leaves too large a gap")
            elements += [Integer(0)] * padding
        elements += _elements(item, row[1:])
    return elements
