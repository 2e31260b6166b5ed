"""What all the functions of a kernel share: its steps, its constants and its symbols."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ....spec.errors import InputError
from ...ptx import Function, Instruction, Module
from ...rounding import round_up
from .._engine import MOST_SHARED, ROW_BYTES, SHARED_START, Unit
from .._variables import function_addresses

# From sm_80 on, the driver gives each block some shared memory for cooperative groups' large tiles.
_SCRATCH, _SCRATCH_BYTES = "%reserved_smem_offset_1", 1024


@dataclass(slots=True)
class Step:
    """`Step` of program.h. An operand is a row's byte offset, plus 1 among the constants."""

    name: str
    origin: Instruction
    operands: Sequence[int] = ()
    offset: int = 0
    guard: int = 0
    inverted: bool = False
    unit: Unit = Unit.NONE
    waits: Sequence[int] = ()
    results: Sequence[int] = ()
    refusal: str = ""


class Assembly:
    def __init__(
        self, module: Module, functions: Sequence[Function], symbols: Mapping[str, int]
    ) -> None:
        self.module = module
        self.steps: list[Step] = []
        self.constants: list[int] = []
        """The word in each row."""
        self.parameter_rows: list[tuple[int, int]] = []
        """The constants that a launch fills, each with its offset in the arguments."""
        self.addresses = {**function_addresses(module), **symbols}
        self.shared: dict[tuple[str | None, str], int] = {}
        """Addresses by function, which is None for the module's own, and name."""
        self.static_shared = self._place_shared(functions)
        private = (v for f in functions for v in f.variables if v.space in ("local", "param"))
        self.frame_alignment = max(16, max((v.alignment for v in private), default=0))
        self._known: dict[tuple[int, int], int] = {}

    def constant(self, value: int, rows: int = 1) -> int:
        key = value % (1 << 32 * rows), rows
        if key not in self._known:
            self._known[key] = len(self.constants) * ROW_BYTES + 1
            self.constants += (value >> 32 * row & 0xFFFFFFFF for row in range(rows))
        return self._known[key]

    def argument(self, offset: int, rows: int) -> int:
        """Constants that hold the kernel's arguments from an offset on."""
        first = len(self.constants)
        self.constants += [0] * rows
        self.parameter_rows += ((first + row, offset + 4 * row) for row in range(rows))
        return first * ROW_BYTES + 1

    def _place_shared(self, functions: Sequence[Function]) -> int:
        used = {name for f in functions for one in f.instructions() for name in one.uses()}
        declared = [(None, v) for v in self.module.variables if v.name in used]
        owned = [*declared, *((f.name, v) for f in functions for v in f.variables)]
        owned = [(owner, variable) for owner, variable in owned if variable.space == "shared"]
        dynamic = [(owner, v) for owner, v in owned if None in v.shape]
        end = SHARED_START
        if _SCRATCH in used:
            self.shared[None, _SCRATCH] = end
            end += _SCRATCH_BYTES
        for owner, variable in owned:
            if (owner, variable) not in dynamic:
                self.shared[owner, variable.name] = start = round_up(end, variable.alignment)
                end = start + variable.size
        if dynamic:
            end = round_up(end, max(16, *(variable.alignment for _, variable in dynamic)))
            self.shared |= {(owner, variable.name): end for owner, variable in dynamic}
        if (size := end - SHARED_START) > MOST_SHARED:
            raise InputError(f"{functions[0].name} declares {size} bytes of shared memory")
        return size
