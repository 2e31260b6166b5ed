"""A compiled kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ...spec.assembly import disassemble
from ...spec.errors import InputError
from ...spec.isa import PC_BITS, Instruction, Opcode
from ._launch import ConstantTable

_VALUE_BIT = 32


class Trap(IntEnum):
    """Why a `trap` is there. All but the first guard a launch from the device."""

    PROGRAM = 0
    POOL_EXHAUSTED = 1
    NO_KERNEL = 2
    NOT_COMPILED = 3
    NO_LAUNCHER = 4


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """It is for one machine, and for the launches that `lower` was told of."""

    name: str
    registers: int
    """Of each thread."""
    shared_bytes: int
    """A launch's dynamic bytes follow these."""
    local_bytes: int
    instructions: tuple[Instruction, ...] = field(repr=False)
    """As if the first had the number 0."""
    ptx_lines: tuple[int, ...] = field(repr=False)
    traps: Mapping[int, Trap] = field(default_factory=dict, repr=False, compare=False)
    """By instruction."""
    approximate: bool
    """It has an instruction whose result may differ from the interpreter's."""
    atomics: bool = False
    """Its source has some."""
    float_atomics: bool
    prints: bool
    """Its source calls printf, which is dropped."""
    children: frozenset[int] = frozenset()
    """Those of its pool's `children` that it may launch."""
    _table: ConstantTable | None = field(repr=False)

    def code(self, at: int) -> NDArray[np.uint64]:
        """Its words, for when the first is instruction `at`."""
        if not 0 <= at <= (1 << PC_BITS) - len(self.instructions):
            raise InputError(f"the RTL GPU has room for {1 << PC_BITS:,} instructions in all")
        branches, offset = (Opcode.BZ, Opcode.BNZ), at << _VALUE_BIT
        words = [one.encode() + offset * (one.opcode in branches) for one in self.instructions]
        return np.array(words, np.uint64)

    def constants(
        self, grid: Sequence[int], arguments: bytes, dynamic_shared: int, address: int
    ) -> NDArray[np.uint32]:
        """The whole lines that follow the header of a descriptor at a bus address.

        The first 60 words are the block's constants from 4 on. The code loads any others.
        """
        if self._table is None:
            raise ValueError("the constants of a launch from the device are its parent's to write")
        return self._table.words(grid, arguments, dynamic_shared, address)

    def listing(self) -> str:
        """Text that `assemble` takes, with each instruction's number and line of PTX."""
        texts = disassemble(self.instructions).splitlines()
        rows = (
            f"    {text:<44}# {number:<5} PTX line {line}\n"
            for number, (text, line) in enumerate(zip(texts, self.ptx_lines, strict=True))
        )
        sizes = f"{self.shared_bytes} shared bytes, {self.local_bytes} local bytes"
        return f"# {self.name}: {self.registers} registers, {sizes}\n{''.join(rows)}"
