"""Writing random code in which every value reaches the result, and none is read unwritten."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from random import Random

from ...spec.isa import PC_BITS, ZERO, Instruction, Opcode, Source

Operand = tuple[Source, int]

_VALUES = 4
REGISTERS = 7 + _VALUES
"""The least that a program needs."""
SIZED = [opcode for opcode in Opcode if opcode.name.startswith(("LD", "ST"))]
"""The opcodes whose mode holds a size."""


def register(number: int) -> Operand:
    return Source.REGISTER, number


def special(number: int) -> Operand:
    return Source.SPECIAL, number


def constant(number: int) -> Operand:
    return Source.CONSTANT, number


class Writer:
    """Instructions from `entry` on, with registers chosen by chance from the first `registers`.

    `data` holds what a thread has computed, and `loose` what depends on timing or placement.
    `thread`, `own` and `counter` are the generator's, and `address` is for the next instruction.
    """

    def __init__(self, rng: Random, entry: int, registers: int) -> None:
        self.rng, self.entry = rng, entry
        self.instructions: list[Instruction] = []
        numbers = rng.sample(range(registers), REGISTERS)
        self.thread, self.own, self.address, self.counter, self.loose = numbers[:5]
        self.data, self._values = numbers[5:7], numbers[7:]
        self._pending: list[int] = []

    @property
    def pc(self) -> int:
        return self.entry + len(self.instructions)

    def emit(
        self,
        opcode: int,
        d: int = ZERO,
        a: int = ZERO,
        b: Operand | int = 0,
        c: int = ZERO,
        mode: int = 0,
    ) -> int:
        """Add an instruction, and give its `d`. A `b` that is a number is an immediate."""
        source, value = b if isinstance(b, tuple) else (Source.IMMEDIATE, b % (1 << 32))
        if source != Source.IMMEDIATE:
            value |= self.rng.getrandbits(26) << 6
        self.instructions.append(Instruction(opcode, mode, d, a, c, source, value))
        return d

    def operand(self) -> int:
        """A register that every running thread has written."""
        return self.rng.choice([*self.data, *self._pending, *self._pending[-1:], self.thread])

    def result(
        self, opcode: int, a: int = ZERO, b: Operand | int = 0, c: int = ZERO, mode: int = 0
    ) -> None:
        """Add an instruction whose result is folded into `data` some time later."""
        if len(self._pending) == _VALUES:
            self._fold(self._pending.pop(0))
        d = self.rng.choice([value for value in self._values if value not in self._pending])
        if self._pending and self.rng.random() < 0.1:
            d = self._pending.pop()  # a write after a write
        self._pending.append(self.emit(opcode, d, a, b, c, mode))

    def settle(self) -> None:
        """Fold every result, as the threads that run are about to change."""
        while self._pending:
            self._fold(self._pending.pop(0))

    def condition(self) -> int:
        """A register that is 0 for some of the threads, for all or for none."""
        self.settle()
        bits = self.rng.choice([1, 3, 4, 16, 32, 0x101])
        return self.emit(Opcode.AND, self.address, self.operand(), bits)

    @contextmanager
    def skipped(self, opcode: Opcode, condition: int, *, direct: bool = False) -> Iterator[None]:
        """A branch over the code that is added meanwhile, directly or through a register."""
        self.settle()
        place = len(self.instructions)
        if not direct and self.rng.random() < 0.25:
            self.emit(opcode, a=condition, b=register(self.emit(Opcode.ADD, self._values[0])))
        else:
            self.emit(opcode, a=condition)
        yield
        self.settle()
        target = self.pc | self.rng.getrandbits(32 - PC_BITS) << PC_BITS
        self.instructions[place] = replace(self.instructions[place], value=target)

    def _fold(self, value: int) -> None:
        data = self.rng.choice(self.data)
        self.emit(
            self.rng.choice([Opcode.XOR, Opcode.ADD, Opcode.RSUB]), data, data, register(value)
        )
