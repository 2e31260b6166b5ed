"""The registers, parameters and local variables of one inlined copy of a function."""

from collections import Counter

from ....spec.isa import Opcode
from ...ptx import TYPE_BYTES, Function, Name
from ...ptx.flow import Flow
from ...rounding import round_up
from .._graph import subtrees
from .._ir import ONES, Block, Words
from .unit import Unit


def words_of(kind: str) -> int:
    return -(-TYPE_BYTES[kind] // 4)


class Frame:
    """A parameter is kept as variables of one word, unless its address is taken."""

    def __init__(self, function: Function, unit: Unit, caller: "Frame | None", end: Block) -> None:
        self.function, self.unit, self.caller, self.end = function, unit, caller, end
        self.flow = Flow(function)
        self.position = 0
        """The block of `flow` that is being translated."""
        passed = () if function.kernel else (*function.results, *function.parameters)
        declared = (*passed, *function.variables)
        self.variables = {v.name: v for v in declared if v.space in ("local", "param")}
        registers = [v for v in declared if v.space == "reg" and v.vector == 1]
        self._types: dict[str, str | None] = {v.name: v.type for v in registers if v.count is None}
        self._families = [v for v in registers if v.count is not None]

        others = [one for one in function.instructions() if one.opcode != "call"]
        named = {x.text for one in others for x in one.operands if isinstance(x, Name)}
        self.local: dict[str, int] = {}
        self.local_end: int = caller.local_end if caller else 0
        for variable in self.variables.values():
            if variable.space == "local" or variable.name in named:
                self.local[variable.name] = round_up(self.local_end, max(4, variable.alignment))
                self.local_end = round_up(self.local[variable.name] + variable.size, 4)
        unit.local_bytes = max(unit.local_bytes, self.local_end)

        # Most registers are written once. Reading those needs no phis, and finds the constants.
        writes = Counter(variable.name for variable in passed)
        for one in function.instructions():
            writes.update(one.defines() * (2 if one.guard or one.opcode == "call" else 1))
        self._once = {name for name, count in writes.items() if count == 1}
        self._written: dict[str, tuple[range, Words]] = {}
        self._subtrees = subtrees(self.flow.dominator)

    def type_of(self, name: str) -> str | None:
        """That of a register."""
        if name not in self._types:
            self._types[name] = None
            for family in self._families:
                number = name.removeprefix(family.name)
                if number != name and number.isdecimal() and int(number) < (family.count or 0):
                    self._types[name] = family.type
        return self._types[name]

    def read(self, name: str, kind: str) -> Words:
        """The low words of a register, as many as a type has."""
        subtree, words = self._written.get(name, (range(0), ()))
        if self._subtrees[self.position].start in subtree:
            return words[: words_of(kind)]
        most = 1 if kind == "pred" else ONES
        return tuple(self.unit.code.read((self, name, at), most) for at in range(words_of(kind)))

    def write(self, name: str, words: Words) -> None:
        if name in self._once:
            self._written[name] = self._subtrees[self.position], words
        for at, word in enumerate(words):
            self.unit.code.write((self, name, at), word)

    def passed_bytes(self, name: str) -> int | None:
        """The size of a parameter or register that a call can pass."""
        if name in self.variables:
            return self.variables[name].size
        return TYPE_BYTES[kind] if (kind := self.type_of(name)) else None

    def give(self, name: str) -> Words:
        """All of a parameter or register."""
        code = self.unit.code
        if kind := self.type_of(name):
            return self.read(name, kind)
        words = range(-(-self.variables[name].size // 4))
        if name in self.local:
            return tuple(code.emit(Opcode.LD_LOCAL, self.local[name] + 4 * at, 0) for at in words)
        return tuple(code.read((self, name, at)) for at in words)

    def receive(self, name: str, words: Words) -> None:
        """The reverse."""
        words = words[: -(-(self.passed_bytes(name) or 0) // 4)]
        if name not in self.local:
            return self.write(name, words)
        for at, word in enumerate(words):
            self.unit.code.emit(Opcode.ST_LOCAL, self.local[name] + 4 * at, 0, word)
