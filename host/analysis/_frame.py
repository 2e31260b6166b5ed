"""One call of a function, as it is walked: what its names stand for, and what it has stored."""

import struct
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..ptx import Address, Float, Instruction, Integer, Module, Name, Operand, Variable, layout
from ._body import Body
from ._integers import BITS
from ._slots import Slots
from ._values import SHARED, Graph, Loop, Node, Occasion, Place

SHAPE = (
    *(f"%{name}.{axis}" for name in ("ntid", "nctaid") for axis in "xyz"),
    "%dynamic_smem_size",
)
"""The `input` nodes that are not symbols."""

_INDICES = {f"%tid.{axis}": ("thread", number) for number, axis in enumerate("xyz")}
_INDICES |= {f"%ctaid.{axis}": ("block", number) for number, axis in enumerate("xyz")}


class State(NamedTuple):
    registers: dict[str, Node]
    slots: Slots


class Site(NamedTuple):
    """An access that may go to global or constant memory, in one call of its function."""

    instruction: Instruction
    use: int
    address: Node
    size: int | None
    """None if nothing but its allocation bounds it."""
    when: Occasion


class Mark(NamedTuple):
    """An instruction that an address tree may show, in one call of its function."""

    instruction: Instruction
    conditions: list[Node]
    """Its predicate, and the index of a jump through a table."""
    address: Node | None
    sources: list[Node]
    """With an address, the other values that it reads."""


@dataclass
class Kernel:
    """What all the frames of one walk share."""

    module: Module
    graph: Graph
    variables: dict[str, Variable]
    arguments: Node
    """The `place` of the kernel's parameters."""
    leaked: bool
    """A local address has been stored, so any load may give one."""
    passed: bool = False
    """A local address has been stored or passed, so a forgotten slot may hold one."""
    sites: list[Site] = field(default_factory=list)
    marks: list[Mark] | None = None
    """None unless an address tree is wanted."""


class Frame:
    def __init__(self, kernel: Kernel, body: Body, path: tuple[int, ...], loop: Loop) -> None:
        self.kernel, self.graph, self.body = kernel, kernel.graph, body
        self.path = path
        """Tells this call from the function's others."""
        self.loop, self.reach = loop, self.graph.true
        self.registers: dict[str, Node] = {}
        self.slots: Slots = {}
        self.addresses: dict[str, Node] = {}
        """Of the variables that have been named so far."""
        self.returned: list[Node] = []
        """The places of the last call's results."""
        if not path:
            for name, offset in layout(body.function.parameters)[0].items():
                self.addresses[name] = self.graph.offset(kernel.arguments, offset)

    def read(self, operand: Operand, kind: str) -> Node:
        g, bits = self.graph, BITS[kind]
        if isinstance(operand, Name):
            node = self.named(operand.text)
            if operand.negated:
                return g.negation(node) if node.bits == bits == 1 else g.data(bits, node)
            if node.bits != bits:
                node = g.fit(node, bits)
            return g.offset(node, operand.offset) if operand.offset and bits > 1 else node
        if isinstance(operand, Integer) and kind[0] != "f":
            return g.constant(operand.value if bits > 1 else bool(operand.value), bits)
        if isinstance(operand, Float):
            if operand.width == bits:
                return g.constant(operand.bits, bits)
            if kind[0] == "f":
                return g.make("fresize", bits, g.constant(operand.bits, operand.width))
        if isinstance(operand, Integer) and abs(operand.value) < 1 << 24:
            packed = struct.pack("<f" if bits == 32 else "<d", operand.value)
            return g.constant(int.from_bytes(packed, "little"), bits)
        return g.data(bits)

    def address(self, operand: Address) -> Node:
        g = self.graph
        if operand.base is None:
            return g.constant(operand.offset, 64)
        return g.offset(g.fit(self.named(operand.base), 64), operand.offset)

    def named(self, name: str) -> Node:
        """A register's value, or a variable's address."""
        node = self.registers.get(name) or self.addresses.get(name)
        if node is not None and node is not self.graph.undefined:
            return node
        if name in self.body.widths:
            return self.graph.data(self.body.widths[name])
        variable = self.body.variables.get(name) or self.kernel.variables.get(name)
        if variable is None:
            return self._special(name)
        self.addresses[name] = node = self._variable(variable)
        return node

    def write(self, operand: Operand, value: Node, guard: Node, signed: bool = False) -> None:
        g = self.graph
        if not isinstance(operand, Name) or not (bits := self.body.widths.get(operand.text)):
            self.kernel.leaked |= value.local
            return
        if value.bits != bits:
            value = g.fit(value, bits, signed)
        if guard is not g.true:
            value = g.select(guard, value, self.registers.get(operand.text, g.undefined))
        self.registers[operand.text] = value

    def write_data(self, instruction: Instruction, guard: Node, *, loaded: bool = False) -> None:
        """Makes every result data: loaded by the instruction, or computed from its sources."""
        sources = [] if loaded else [self.named(name) for name in instruction.uses()]
        for name in instruction.defines():
            bits = self.body.widths.get(name, 64)
            value = self.loaded(instruction, bits) if loaded else self.graph.data(bits, *sources)
            self.write(Name(name), value, guard)

    def loaded(self, instruction: Instruction | None, bits: int) -> Node:
        node = self.graph.fresh("data", bits, (), instruction)
        node.local = self.kernel.leaked
        return node

    def touch(
        self, instruction: Instruction, use: int, address: Node, size: int | None, guard: Node
    ) -> None:
        self.kernel.sites.append(Site(instruction, use, address, size, self.when(guard)))

    def mark(self, instruction: Instruction, guard: Node) -> Mark:
        """Call it before the instruction takes effect."""
        conditions = [guard] if instruction.guard else []
        if instruction.opcode == "brx":
            conditions.append(self.read(instruction.operands[0], "u32"))
        address = next((one for one in instruction.operands if isinstance(one, Address)), None)
        if address is None:
            return Mark(instruction, conditions, None, [])
        others = tuple(one for one in instruction.operands[1:] if one is not address)
        names = replace(instruction, guard=None, operands=(Integer(0), *others)).uses()
        return Mark(instruction, conditions, self.address(address), [*map(self.named, names)])

    def when(self, guard: Node) -> Occasion:
        return Occasion(self.loop, self.graph.both(self.reach, guard))

    def _variable(self, variable: Variable) -> Node:
        g = self.graph
        if variable.space in ("global", "const"):
            return g.make("input", 64, value=variable.name)
        if variable.space == "shared":
            return g.place(SHARED)
        if variable.space in ("local", "param"):
            return g.place(Place(variable.name, self.path, variable.size, variable.alignment))
        return g.data(64)

    def _special(self, name: str) -> Node:
        g = self.graph
        if name in SHAPE:
            return g.make("input", 32, value=name)
        if name in _INDICES:
            op, axis = _INDICES[name]
            node = g.make(op, 32, value=axis)
            node.loop = g.block if op == "block" else g.launch
            return node
        if name == "%laneid":
            return g.binary("and", g.make("thread", 32, value=3), 31)
        return self.loaded(None, 64)
