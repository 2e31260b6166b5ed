"""What the rules for single instructions work with."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from ...ptx import TYPE_BYTES, Float, Instruction, Integer, Name, Operand
from ...ptx.vocabulary import ROUNDINGS
from .._engine import ROW_BYTES, STEP, Unit, Window, operation
from .._variables import literal_bits
from . import specials
from .assembly import Assembly, Step
from .frame import Frame, Register, reads, rows_of, writes


class RefusalError(Exception):
    """An instruction cannot run. That is an error only for a thread that reaches it."""


def bits_of(kind: str) -> int:
    return 32 if kind == "pred" else 8 * TYPE_BYTES[kind]


def upper(value: int, rows: int = 1) -> int:
    """A later row of a value."""
    return value + rows * ROW_BYTES


class Translation:
    """The steps of one instruction. A value is the operand of its first row.

    A rule takes each modifier that it honours, so that any other is refused and not overlooked.
    """

    def __init__(self, instruction: Instruction, frame: Frame, assembly: Assembly) -> None:
        self.instruction, self.frame, self.assembly = instruction, frame, assembly
        self.opcode = instruction.opcode
        self.constant = assembly.constant
        self.unit = Unit.ALU
        self.timed: Step | None = None
        """The step that is counted and timed, if not the last."""
        self.whole_path = False
        """Its steps cannot be guarded one by one: they run for a whole path or not at all."""
        self._modifiers = list(instruction.modifiers)
        self._steps: list[Step] = []
        self._free_row = frame.temporaries
        self._fresh: int | None = None
        self._rounds = False

    def take(self, *choices: str) -> str | None:
        """Remove and give the first modifier that is among some."""
        found = next((word for word in self._modifiers if word in choices), None)
        if found:
            self._modifiers.remove(found)
        return found

    def need(self, *choices: str) -> str:
        if found := self.take(*choices):
            return found
        raise self.unsupported()

    def ignore(self, *prefixes: str) -> None:
        """Remove the modifiers that are among some, whatever follows a `::`."""
        self._modifiers = [word for word in self._modifiers if word.split("::")[0] not in prefixes]

    def operands(self, *counts: int) -> Sequence[Operand]:
        if (count := len(self.instruction.operands)) not in counts:
            wanted = " or ".join(map(str, counts))
            raise RefusalError(f"{self.opcode} takes {wanted} operands, not {count}")
        return self.instruction.operands

    def unsupported(self) -> RefusalError:
        return RefusalError(f"unsupported instruction {self.opcode}")

    def register(self, operand: Operand, kind: str) -> Register:
        if not isinstance(operand, Name) or operand.offset:
            raise RefusalError("an operand is of the wrong kind")
        if (register := self.frame.registers.get(operand.text)) is None:
            raise RefusalError(f"'{operand.text}' is undeclared or unsupported")
        predicates = (register.type == "pred") + (kind == "pred")
        if predicates == 1 or TYPE_BYTES[register.type] < TYPE_BYTES[kind]:
            raise RefusalError(f"'{operand.text}' is a .{register.type} where a .{kind} belongs")
        return register

    def source(self, operand: Operand, kind: str) -> int:
        """An operand's value. The bits above a narrow type mean nothing."""
        if isinstance(operand, Integer | Float):
            bits = literal_bits(operand, kind)
            return self.constant(-bool(bits) if kind == "pred" else bits, rows_of(kind))
        if not isinstance(operand, Name) or (operand.negated and kind != "pred"):
            raise RefusalError("an operand is of the wrong kind")
        if operand.text not in self.frame.registers and kind not in ("pred", "b128"):
            value = self.address_of(operand.text, operand.offset)
            if value := value or specials.read(self, operand.text, kind):
                return value
        value = self.register(operand, kind).operand
        return self.compute("xor.b32", value, self.constant(-1)) if operand.negated else value

    def number(self, operand: Operand, kind: str) -> int:
        """An operand's value, extended to 32 bits if it is a narrower integer."""
        return self.field(self.source(operand, kind), 0, bits_of(kind), signed=kind[0] == "s")

    def address_of(self, name: str, offset: int = 0) -> int | None:
        """A variable's or function's address in its own space; a parameter's is generic."""
        frame, shared = self.frame, self.assembly.shared
        if name in frame.local:
            variable, start = frame.local[name]
            low = self.compute("local_address", offset=start + offset)
            high = Window.LOCAL if variable.space == "param" else 0
            self.emit("mov.b32", upper(low), self.constant(high))
            return low
        if name in frame.arguments:
            return self.constant((Window.PARAMETER << 32) + frame.arguments[name] + offset, 2)
        address = shared.get((frame.function.name, name)) or shared.get((None, name))
        address = address or self.assembly.addresses.get(name)
        return address and self.constant(address + offset, 2)

    def temporary(self, rows: int = 2) -> int:
        self._free_row += rows
        self.frame.rows = max(self.frame.rows, self._free_row)
        return (self._free_row - rows) * ROW_BYTES

    def emit(self, name: str, *operands: int, offset: int = 0) -> Step:
        if operation(name) is None:
            raise self.unsupported()
        self._fresh = None
        self._steps.append(Step(name, self.instruction, operands, offset))
        return self._steps[-1]

    def compute(self, name: str, *sources: int, offset: int = 0) -> int:
        result = self.temporary()
        self.emit(name, result, *sources, offset=offset)
        self._fresh = result
        return result

    def field(self, value: int, start: int, bits: int, *, signed: bool = False) -> int:
        """Some bits of a word, extended to 32. A whole word or more is left as it is."""
        if bits >= 32:
            return value
        above, rest = self.constant(32 - start - bits), self.constant(32 - bits)
        return self.compute("field.s32" if signed else "field.u32", value, above, rest)

    def widened(self, value: int, *, signed: bool) -> int:
        return self.compute("scale_wide.s32" if signed else "scale_wide.u32", value)

    def round(self, rounding: str | None) -> None:
        """Have the steps that follow round in some way."""
        if rounding not in (None, "rn"):
            self.emit("set_rounding", offset=ROUNDINGS.index(rounding))
            self._rounds = True

    def target(self, operand: Operand, kind: str) -> int:
        if operand == Name("_"):
            return self.temporary(4)
        register = self.register(operand, kind)
        if rows_of(register.type) != rows_of(kind):
            raise RefusalError(f"the result is a .{register.type} where a .{kind} belongs")
        return register.operand

    def write(self, operand: Operand, kind: str, value: int) -> None:
        """Set a destination. A value that was computed last must not be used again."""
        target, rows = self.target(operand, kind), rows_of(kind)
        last = operation(self._steps[-1].name) if value == self._fresh else None
        if last and last.result_rows == rows:
            self._steps[-1].operands = (target, *self._steps[-1].operands[1:])
            self._fresh = None
        elif value != target:
            for row in range(0, rows, 2):
                self.emit(f"mov.b{32 * min(rows, 2)}", upper(target, row), upper(value, row))

    def write_extended(self, operand: Operand, kind: str, value: int) -> None:
        """Set a destination that may be wider than the type, as `ld` and `cvt` can."""
        room = kind if operand == Name("_") else self.register(operand, kind).type
        if bits_of(room) > bits_of(kind):
            if bits_of(room) > 64:
                raise RefusalError(f"the result is a .{room} where a .{kind} belongs")
            value = self.field(value, 0, bits_of(kind), signed=kind[0] == "s")
            value = self.widened(value, signed=kind[0] == "s") if bits_of(room) == 64 else value
        self.write(operand, room, value)

    def finish(self, *, counted: bool) -> list[Step]:
        if self._modifiers:
            raise RefusalError(f"unsupported instruction {self.opcode} with .{self._modifiers[0]}")
        if self._rounds:
            self.emit("set_rounding")
        if counted and not self._steps:
            self.emit("nothing")
        steps, guard = self._steps, self.instruction.guard
        if guard:
            flag = self.register(guard, "pred").operand
            if self.whole_path or guard.text in self.instruction.defines():
                end = len(self.assembly.steps) + len(steps) + 1
                self.timed = Step("branch", self.instruction, (), end, flag, not guard.negated)
                steps = [self.timed, *steps]
            else:
                for step in steps:
                    step.guard, step.inverted = flag, guard.negated
        if counted:
            timed = self.timed or steps[-1]
            timed.unit = self.unit
            timed.waits = self._entries(reads(self.instruction), "waits")
            timed.results = self._entries(writes(self.instruction), "results")
        return steps

    def refusal(self, cause: str) -> Step:
        """The step that stands for an instruction that cannot run."""
        step = Step("refuse", self.instruction, refusal=cause)
        guard = self.instruction.guard
        if guard and (register := self.frame.registers.get(guard.text)):
            step.guard, step.inverted = register.operand, guard.negated
        return step

    def _entries(self, names: Sequence[str], field: str) -> list[int]:
        registers = (self.frame.registers[name] for name in names if name in self.frame.registers)
        rows = dict.fromkeys(register.operand // ROW_BYTES for register in registers)
        return list(rows)[: STEP[field].shape[0]]


Rule: TypeAlias = Callable[[Translation], None]
