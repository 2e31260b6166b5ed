"""The compiler's representation: blocks of 32-bit values in static single assignment form."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from enum import IntEnum
from typing import TYPE_CHECKING, TypeAlias

from ...spec.isa import AccessMode, Opcode, Relation

if TYPE_CHECKING:
    from ._builder import Builder

ONES = 0xFFFFFFFF
SIGN = 0x80000000
INFINITY, ONE = 0x7F800000, 0x3F800000
"""Of f32."""

INVARIANT = 32
"""In a load's mode: no store of this launch changes what it reads."""
LOCK_FREE = 64
"""In an atomic's mode: a loop around it ends without the help of other threads."""


class Pseudo(IntEnum):
    """The operations that the SM lacks. The first four are leaves, which `b` can be."""

    IMMEDIATE = 0x100  # its mode
    CONSTANT = 0x101  # the block's constant of that number
    SPECIAL = 0x102  # a special register that never changes for a thread
    LAUNCH = 0x103  # a formula of `Builder.formulas`, which the host works out for each launch
    PHI = 0x104  # the operand in the place of the predecessor that a thread came from
    IN_WINDOW = 0x105  # whether an address's high word is its mode
    SAMPLE = 0x106  # a special register that changes
    BALLOT = 0x107  # of a `VOTE`, or with mode 1 of a `SYNC`
    ORDER = 0x108  # no access moves across it
    MEET = 0x109  # where the threads of a mask must be together: see `_back.waits`
    UNKNOWN = 0x10A  # a result that the SM cannot compute; its mode numbers the reason
    REFUSED = 0x10B  # the same, for an effect


class Meeting(IntEnum):
    """The mode of a `MEET`. All but the first are of a whole warp."""

    OTHER = 0
    BARRIER = 1
    SHUFFLE = 2
    EXCHANGE = 3
    """Between the two halves of a shuffle."""


PURE = frozenset({*(op for op in Opcode if op < Opcode.LD_GLOBAL), Pseudo.IN_WINDOW})
LOADS = frozenset({Opcode.LD_GLOBAL, Opcode.LD_LOCAL, Opcode.LD_SHARED, Opcode.SHFL_GET})
STORES = frozenset({Opcode.ST_GLOBAL, Opcode.ST_LOCAL, Opcode.ST_SHARED, Opcode.SHFL_PUT})
ATOMICS = frozenset({Opcode.ATOM_GLOBAL, Opcode.ATOM_SHARED})
_REMOVABLE = PURE | {Pseudo.PHI, Pseudo.SAMPLE, Pseudo.BALLOT, Pseudo.UNKNOWN}

Operand: TypeAlias = "Value | int | float"
Words: TypeAlias = tuple["Value", ...]
"""A value of any width, low word first."""


class Value:
    """An operation and its result. `operands` are the instruction's a, b and c.

    Python's operators add to the builder's current block, and take a word as unsigned.
    A predicate is 0 or 1.
    """

    __slots__ = ("block", "code", "known", "line", "mode", "most", "number", "op", "operands", "to")

    def __init__(self, code: "Builder", op: int, mode: int, operands: list["Value"]) -> None:
        self.code, self.op, self.mode, self.operands = code, op, mode, operands
        self.number, self.line = next(code.numbers), code.line
        self.block: Block | None = None
        """None for a leaf."""
        self.known: int | None = None
        """An immediate's bits."""
        self.most = ONES
        self.to: Value | None = None
        """What replaces it, until `settle` has told its users."""

    @property
    def current(self) -> "Value":
        value = self
        while value.to:
            value = value.to
        return value

    @property
    def removable(self) -> bool:
        return self.op in _REMOVABLE or (self.op in LOADS and not self.mode & AccessMode.VOLATILE)

    def __add__(self, other: Operand) -> "Value":
        return self.code.compute(Opcode.ADD, self, other)

    def __sub__(self, other: Operand) -> "Value":
        return self.code.compute(Opcode.SUB, self, other)

    def __rsub__(self, other: int) -> "Value":
        return self.code.compute(Opcode.SUB, other, self)

    def __neg__(self) -> "Value":
        return 0 - self

    def __mul__(self, other: Operand) -> "Value":
        return self.code.compute(Opcode.MAD, self, other, 0)

    def __and__(self, other: Operand) -> "Value":
        return self.code.compute(Opcode.AND, self, other)

    def __or__(self, other: Operand) -> "Value":
        return self.code.compute(Opcode.OR, self, other)

    def __xor__(self, other: Operand) -> "Value":
        return self.code.compute(Opcode.XOR, self, other)

    def __invert__(self) -> "Value":
        return self ^ ONES

    def __lshift__(self, other: Operand) -> "Value":
        return self.code.compute(Opcode.SHL, self, other)

    def __rlshift__(self, other: int) -> "Value":
        return self.code.compute(Opcode.SHL, other, self)

    def __rshift__(self, other: Operand) -> "Value":
        return self.code.compute(Opcode.SHR, self, other)

    def apply(self, op: Opcode, *others: Operand, mode: int = 0) -> "Value":
        return self.code.compute(op, self, *others, mode=mode)

    def sar(self, amount: Operand) -> "Value":
        return self.apply(Opcode.SAR, amount)

    def equals(self, other: Operand) -> "Value":
        return self.apply(Opcode.SET_U, other, mode=Relation.EQUAL)

    def differs(self, other: Operand) -> "Value":
        return self.apply(Opcode.SET_U, other, mode=Relation.LESS | Relation.GREATER)

    def below(self, other: Operand) -> "Value":
        return self.apply(Opcode.SET_U, other, mode=Relation.LESS)

    def above(self, other: Operand) -> "Value":
        return self.apply(Opcode.SET_U, other, mode=Relation.GREATER)

    def choose(self, unless_zero: Operand, otherwise: Operand) -> "Value":
        return self.code.compute(Opcode.SEL, unless_zero, otherwise, self)

    def field(self, start: int, bits: int, *, signed: bool = False) -> "Value":
        """Some of its bits, extended to a word."""
        if signed:
            return (self << 32 - start - bits).sar(32 - bits)
        return self >> start & (1 << bits) - 1


class Block:
    """With a `condition`, threads for which it is not 0 go to the first successor of two."""

    def __init__(self, number: int, *, rare: bool = False) -> None:
        self.number, self.rare = number, rare
        self.phis: list[Value] = []
        self.body: list[Value] = []
        self.condition: Value | None = None
        self.line = 0
        """That of its branch."""
        self.successors: list[Block] = []
        self.predecessors: list[Block] = []
        self.subtree = range(number, number + 1)
        """It dominates the blocks whose ranges start within its own."""

        # While the program is being built:
        self.variables: dict[Hashable, Value] = {}
        self.complete = True
        """It will get no more predecessors."""
        self.opens: object = None
        """The scope whose variables are 0 as it starts."""

    def dominates(self, other: "Block") -> bool:
        return other.subtree.start in self.subtree

    def lead_to(self, *successors: "Block") -> None:
        self.successors = list(successors)
        for successor in successors:
            successor.predecessors.append(self)

    def take_branch(self, other: "Block") -> None:
        """End as another block did, which then leads nowhere."""
        self.condition, self.line, self.successors = other.condition, other.line, other.successors
        other.condition, other.successors = None, []
        for successor in self.successors:
            successor.predecessors[successor.predecessors.index(other)] = self

    def forget(self, predecessor: "Block") -> list[Value]:
        """Remove an edge's end, and give what it brought to the phis."""
        at = self.predecessors.index(predecessor)
        del self.predecessors[at]
        return [phi.operands.pop(at) for phi in self.phis]

    def admit(self, predecessor: "Block", values: Iterable[Value]) -> None:
        """The reverse."""
        self.predecessors.append(predecessor)
        for phi, value in zip(self.phis, values, strict=True):
            phi.operands.append(value)

    def brought_by(self, predecessor: "Block") -> list[Value]:
        at = self.predecessors.index(predecessor)
        return [phi.operands[at] for phi in self.phis]


def values(blocks: Iterable[Block]) -> Iterator[Value]:
    for block in blocks:
        yield from block.phis
        yield from block.body


def settle(blocks: Iterable[Block]) -> None:
    """Drop the values that were replaced, and have their users take the replacements."""
    for block in blocks:
        block.phis = [phi for phi in block.phis if not phi.to]
        block.body = [value for value in block.body if not value.to]
        for value in (*block.phis, *block.body):
            value.operands = [one.current if one.to else one for one in value.operands]
        block.condition = block.condition and block.condition.current


def users(blocks: Iterable[Block]) -> dict[Value, list[Value | Block]]:
    """Once for each use. A block uses its condition."""
    found: dict[Value, list[Value | Block]] = defaultdict(list)
    for block in blocks:
        for value in (*block.phis, *block.body):
            for operand in value.operands:
                found[operand].append(value)
        if block.condition:
            found[block.condition].append(block)
    return found
