"""What the rules for single instructions work with."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from ...interpreter import Window, literal_bits
from ...ptx import TYPE_BYTES, Float, Instruction, Integer, Name, Operand, Pair, Vector
from ...ptx.vocabulary import ROUNDINGS
from .._ir import Pseudo, Value, Words
from .._launch import Given
from .._routines import wide
from .frame import Frame, words_of
from .specials import special
from .unit import Refusal

_COOPERATIVE = ", for the grid barrier of cooperative groups (<gridloom/grid_barrier.cuh> works)"


class RefusalError(Exception):
    """The SM cannot run an instruction. That is no error if nothing leads to it."""


class DoubleError(RefusalError):
    """Nor is this one if nothing needs the instruction's result."""

    def __init__(self) -> None:
        super().__init__("the RTL SM has no f64 arithmetic")


def bits_of(kind: str) -> int:
    return 8 * TYPE_BYTES[kind]


def items_of(operand: Operand) -> Sequence[Operand]:
    return operand.items if isinstance(operand, Vector | Pair) else [operand]


class Step:
    """One instruction. A rule takes the modifiers that it heeds, and any other is refused."""

    def __init__(self, instruction: Instruction, frame: Frame) -> None:
        self.instruction, self.opcode = instruction, instruction.opcode
        self.frame, self.unit, self.code = frame, frame.unit, frame.unit.code
        self.modifiers = list(instruction.modifiers)

    def take(self, *choices: str) -> str | None:
        for at, word in enumerate(self.modifiers):
            if word in choices:
                return self.modifiers.pop(at)
        return None

    def has(self, *choices: str) -> bool:
        return self.take(*choices) is not None

    def need(self, *choices: str) -> str:
        if (word := self.take(*choices)) is None:
            raise self.unsupported()
        return word

    def drop(self, *stems: str) -> None:
        self.modifiers = [word for word in self.modifiers if word.partition("::")[0] not in stems]

    def rounding(self) -> int:
        return ROUNDINGS.index(self.take(*ROUNDINGS) or "rn")

    def operands(self, *counts: int) -> Sequence[Operand]:
        if len(self.instruction.operands) not in counts:
            raise RefusalError(f"{self.opcode} takes {' or '.join(map(str, counts))} operands")
        return self.instruction.operands

    def unsupported(self) -> RefusalError:
        return RefusalError(f"the RTL SM lacks this form of {self.opcode}")

    def refuse(self, op: Pseudo, cause: str) -> Value:
        self.unit.refusals.append(Refusal(self.instruction, cause))
        return self.code.emit(op, mode=len(self.unit.refusals) - 1)

    def room(self, operand: Operand, kind: str) -> tuple[str, str]:
        """The name and type of a register that can hold a type."""
        if not isinstance(operand, Name) or operand.offset:
            raise RefusalError("an operand should be a register")
        if (room := self.frame.type_of(operand.text)) is None:
            hint = _COOPERATIVE * (operand.text in ("%envreg1", "%envreg2"))
            raise RefusalError(f"the RTL SM has no '{operand.text}'{hint}")
        if (room == "pred") != (kind == "pred") or TYPE_BYTES[room] < TYPE_BYTES[kind]:
            raise RefusalError(f"'{operand.text}' is a .{room} and not a .{kind}")
        return operand.text, room

    def words(self, operand: Operand, kind: str) -> Words:
        """An operand's value. The bits above a narrow type mean nothing."""
        if isinstance(operand, Integer | Float):
            bits = literal_bits(operand, kind)
            bits = int(bool(bits)) if kind == "pred" else bits
            return wide.literal(bits, (self.code.zero,) * words_of(kind))
        if isinstance(operand, Name) and operand.negated and kind != "pred":
            raise self.unsupported()
        if isinstance(operand, Name) and not self.frame.type_of(operand.text):
            value = self._address(operand.text, operand.offset) or special(self.unit, operand.text)
            if value and kind not in ("pred", "b128"):
                return value[: words_of(kind)]
        value = self.frame.read(self.room(operand, kind)[0], kind)
        return (value[0] ^ 1,) if isinstance(operand, Name) and operand.negated else value

    def word(self, operand: Operand, kind: str = "b32") -> Value:
        return self.words(operand, kind)[0]

    def number(self, operand: Operand, kind: str) -> Words:
        """The same, with a narrow integer extended to a word."""
        value = self.words(operand, kind)
        return value if bits_of(kind) >= 32 else (_extended(value[0], kind),)

    def put(self, operand: Operand, kind: str, *value: Value, extended: bool = False) -> None:
        """Set a result. If its register is wider than the type, the value is extended."""
        if operand == Name("_"):
            return
        name, room = self.room(operand, kind)
        value = value[: words_of(kind)]
        if bits_of(kind) < min(32, bits_of(room)) and not extended:
            value = (_extended(value[0], kind),)
        if len(value) < words_of(room):
            if words_of(room) > 2:
                raise self.unsupported()
            value = wide.widened(value[0], signed=kind[0] == "s")
        self.frame.write(name, value)

    def _address(self, name: str, offset: int) -> Words | None:
        """That of a variable or function in its own space. A parameter's is generic."""
        frame, unit, code = self.frame, self.unit, self.code
        if name in frame.local:
            window = Window.LOCAL if frame.variables[name].space == "param" else 0
            unit.windows.add(window)
            return code.word(frame.local[name] + offset), code.word(window)
        if frame.function.kernel and name in unit.arguments:
            start = code.launch(Given("arguments_address"))
            return start + (unit.arguments[name] + offset), code.word(Window.PARAMETER)
        shared = unit.shared.get((frame.function.name, name), unit.shared.get((None, name)))
        address = unit.addresses.get(name) if shared is None else shared
        return None if address is None else wide.literal(address + offset, (code.zero,) * 2)


def _extended(value: Value, kind: str) -> Value:
    return value.field(0, bits_of(kind), signed=kind[0] == "s")


Rule: TypeAlias = Callable[[Step], None]
