"""A PTX module as immutable values. Keywords are kept without their dots.

The representation knows PTX's syntax and not its instruction set, so an instruction of a later
release is read and printed like any other. Line numbers take no part in comparisons.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import TypeAlias

from ..launch_limits import MAX_THREADS

TYPE_BYTES: Mapping[str, int] = {
    **{f"{kind}{bits}": bits // 8 for kind in "bus" for bits in (8, 16, 32, 64)},
    **{"pred": 1, "f16": 2, "bf16": 2, "f32": 4, "tf32": 4, "f64": 8, "b128": 16},
    **dict.fromkeys(("f16x2", "bf16x2", "u16x2", "s16x2"), 4),
    **dict.fromkeys(("f32x2", "texref", "samplerref", "surfref"), 8),
}


@dataclass(frozen=True, slots=True)
class Name:
    """A register, variable, function or label, or `_`. A component is part of it, as in `%tid.x`.

    `negated` is the `!` of a predicate, or the `-` of a video instruction's operand. In an
    initializer, `generic` asks for the generic address, and `mask` picks one byte of it.
    """

    text: str
    negated: bool = False
    offset: int = 0
    generic: bool = False
    mask: int | None = None


@dataclass(frozen=True, slots=True)
class Integer:
    value: int


@dataclass(frozen=True, slots=True)
class Float:
    """A literal's IEEE bits. A decimal literal has 64, whatever the instruction's type."""

    bits: int
    width: int


@dataclass(frozen=True, slots=True)
class Address:
    """`[base + offset]`. `coordinates` follow a texture, surface or tensor."""

    base: str | None
    offset: int = 0
    coordinates: tuple["Operand", ...] = ()


@dataclass(frozen=True, slots=True)
class Vector:
    """`{a, b}`."""

    items: tuple["Operand", ...]


@dataclass(frozen=True, slots=True)
class Group:
    """`(a, b)`: the results or the arguments of a call."""

    items: tuple["Operand", ...]


@dataclass(frozen=True, slots=True)
class Pair:
    """`a|b`: two destinations."""

    items: tuple["Operand", ...]


Operand: TypeAlias = Name | Integer | Float | Address | Vector | Group | Pair


@dataclass(frozen=True, slots=True)
class SourceLine:
    """The line of CUDA that an instruction came from."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{PurePath(self.file).name}:{self.line}"


# Their first operand is not a destination, although it is no address. A call has its own rule.
_WITHOUT_RESULT = {"bar", "barrier", "bra", "brx", "nanosleep", "pmevent", "stackrestore"}


@dataclass(frozen=True, slots=True)
class Instruction:
    """`@guard opcode.modifiers operands;`"""

    opcode: str
    modifiers: tuple[str, ...] = ()
    operands: tuple[Operand, ...] = ()
    guard: Name | None = None
    source: SourceLine | None = None
    line: int = field(default=0, compare=False)

    @property
    def types(self) -> tuple[str, ...]:
        """The modifiers that are types, in their order."""
        return tuple(word for word in self.modifiers if word in TYPE_BYTES)

    @property
    def result(self) -> Operand | None:
        """The first operand, if the instruction writes it."""
        first = self.operands[0] if self.operands else None
        if self.opcode == "call":
            return first if isinstance(first, Group) else None
        if self.opcode in _WITHOUT_RESULT and "red" not in self.modifiers:
            return None
        return first if isinstance(first, Name | Vector | Pair) else None

    def defines(self) -> list[str]:
        """The names that it writes."""
        return [name for name in _names(self.result) if name != "_"]

    def uses(self) -> list[str]:
        """The names that it reads or refers to, its guard's among them."""
        sources = self.operands[self.result is not None :]
        return [name for operand in (self.guard, *sources) for name in _names(operand)]

    def renamed(self, rename: Callable[[str], str]) -> "Instruction":
        """A copy with each name, less any component, put through `rename`."""
        guard = self.guard and replace(self.guard, text=rename(self.guard.text))
        return replace(self, guard=guard, operands=renamed(self.operands, rename))

    @property
    def place(self) -> str:
        """Where it stands, for a message: `app.cu:12 (PTX line 40)`."""
        return f"{self.source} (PTX line {self.line})" if self.source else f"PTX line {self.line}"


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    line: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Directive:
    """Any other directive, such as `maxntid`, `pragma` or `branchtargets`.

    Its words are numbers, names, strings in their quotes, or a `callprototype`'s whole text.
    """

    name: str
    words: tuple[int | str, ...] = ()
    label: str | None = None
    line: int = field(default=0, compare=False)


Statement: TypeAlias = Instruction | Label | Directive


@dataclass(frozen=True, slots=True)
class Variable:
    """A register, a parameter, or a variable in memory."""

    name: str
    space: str
    type: str
    vector: int = 1
    shape: tuple[int | None, ...] = ()
    """An array's dimensions; None is one that was left open."""
    align: int | None = None
    count: int | None = None
    """`%r<3>` declares `%r0` to `%r2`."""
    linkage: str | None = None
    managed: bool = False
    qualifiers: tuple[str, ...] = ()
    """What follows the type, such as `ptr`, `global` and `align 16` on a kernel's parameter."""
    initializer: tuple[Operand, ...] | None = None
    """The leading elements, row by row. The rest are zero."""
    line: int = field(default=0, compare=False)

    @property
    def size(self) -> int:
        """In bytes; 0 for an array of open size."""
        return TYPE_BYTES[self.type] * self.vector * math.prod(n or 0 for n in self.shape)

    @property
    def alignment(self) -> int:
        return self.align or TYPE_BYTES[self.type] * self.vector

    def names(self) -> list[str]:
        """Every name that it declares."""
        if self.count is None:
            return [self.name]
        return [f"{self.name}{number}" for number in range(self.count)]


@dataclass(frozen=True, kw_only=True)
class Function:
    """A kernel or a device function. It has one scope: names from inner ones were made unique."""

    name: str
    kernel: bool
    linkage: str | None = None
    results: tuple[Variable, ...] = ()
    parameters: tuple[Variable, ...] = ()
    directives: tuple[Directive, ...] = ()
    variables: tuple[Variable, ...] = ()
    body: tuple[Statement, ...] | None = None
    """None if the function is only declared."""
    line: int = field(default=0, compare=False)

    def instructions(self) -> Iterator[Instruction]:
        return (statement for statement in self.body or () if isinstance(statement, Instruction))

    @property
    def most_threads(self) -> int:
        """The largest block that a kernel's launch bounds allow."""
        bounds = (one.words for one in self.directives if one.name in ("maxntid", "reqntid"))
        return min([MAX_THREADS, *(math.prod(map(int, words)) for words in bounds)])


@dataclass(frozen=True, kw_only=True)
class Module:
    """A file of PTX. Each function stands once, and those that are only declared come first."""

    version: str
    target: tuple[str, ...]
    address_size: int = 64
    variables: tuple[Variable, ...] = ()
    functions: tuple[Function, ...] = ()
    directives: tuple[Directive, ...] = ()
    name: str = field(default="<ptx>", compare=False)

    @cached_property
    def function(self) -> Mapping[str, Function]:
        """The functions by name."""
        return {function.name: function for function in self.functions}

    @property
    def kernels(self) -> list[Function]:
        return [f for f in self.functions if f.kernel and f.body is not None]


def layout(variables: Iterable[Variable]) -> tuple[dict[str, int], int]:
    """The offsets of variables, such as a kernel's parameters, laid out in order; and their end."""
    offsets, end = {}, 0
    for variable in variables:
        offsets[variable.name] = start = -(-end // variable.alignment) * variable.alignment
        end = start + variable.size
    return offsets, end


def renamed(operands: Iterable[Operand], rename: Callable[[str], str]) -> tuple[Operand, ...]:
    """Operands with each name, less any component, put through `rename`."""

    def one(operand: Operand) -> Operand:
        if isinstance(operand, Name):
            stem, dot, component = operand.text.partition(".")
            return replace(operand, text=rename(stem) + dot + component)
        if isinstance(operand, Address):
            base = operand.base and rename(operand.base)
            return Address(base, operand.offset, renamed(operand.coordinates, rename))
        if isinstance(operand, Vector | Group | Pair):
            return type(operand)(renamed(operand.items, rename))
        return operand

    return tuple(map(one, operands))


def _names(operand: Operand | None) -> Iterator[str]:
    if isinstance(operand, Name):
        yield operand.text
    elif isinstance(operand, Address):
        yield from [operand.base] if operand.base else []
        yield from _names(Vector(operand.coordinates))
    elif isinstance(operand, Vector | Group | Pair):
        for item in operand.items:
            yield from _names(item)
