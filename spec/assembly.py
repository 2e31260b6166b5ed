"""The SM's instructions as text. docs/isa.md gives the syntax."""

import re
import struct
from collections.abc import Iterable, Mapping
from dataclasses import replace

from .errors import InputError
from .isa import CONSTANTS, ZERO, Atomic, Instruction, Opcode, Relation, Source, Special

__all__ = ["assemble", "disassemble"]

_OPCODES = {opcode.name.lower(): opcode for opcode in Opcode}
_SPECIALS = {f"%{special.name.lower()}": special for special in Special}
_NAME = r"[A-Za-z_]\w*"
_RESERVED = r"rz|[rc]\d+"

# An opcode's suffixes, by the start of its name: groups of choices, at most one of each.
_ROUNDING = {"rz": 1, "rm": 2, "rp": 3}, {"ftz": 4}, {"negp": 8}, {"nega": 16}
_ACCESS = {"half": 1, "byte": 2}, {"signed": 4}, {"volatile": 8}
_ORDERED = {"lt": 1, "eq": 2, "le": 3, "gt": 4, "ne": 5, "ge": 6, "num": 7}
_SUFFIXES: Mapping[str, tuple[Mapping[str, int], ...]] = {
    "ADD": ({"x2": 1, "x4": 2, "x8": 3},),
    "SET": (_ORDERED, {"nan": Relation.UNORDERED}),
    "ATOM": ({atomic.name.lower(): atomic for atomic in Atomic},),
    **dict.fromkeys(("FADD", "FMUL", "FFMA"), _ROUNDING),
    **dict.fromkeys(("LD", "ST"), _ACCESS),
}
_OPERANDS = {
    **dict.fromkeys(("SEL", "MAD", "FFMA"), "d, a, b, c"),
    **dict.fromkeys(("FENCE", "JOIN", "YIELD", "SYNC", "EXIT", "TRAP"), ""),
    **dict.fromkeys(("BZ", "BNZ"), "a, b"),
    **dict.fromkeys(("LD", "SHFL_GET"), "d, [a + b]"),
    "ST": "[a + b], c",
    "ATOM": "d, [a + b], c",
    "SHFL_PUT": "c",
    "VOTE": "a",
    "BAR": "number, warps",
}


def assemble(text: str, at: int = 0) -> list[Instruction]:
    """A program whose first instruction has the number `at`. Raises `InputError` with the line."""
    labels: dict[str, int] = {}
    statements: list[tuple[int, str]] = []
    number = 0
    try:
        for number, line in enumerate(text.splitlines(), start=1):
            for part in line.partition("#")[0].split(";"):
                *names, statement = (piece.strip() for piece in part.split(":"))
                for name in names:
                    if not re.fullmatch(_NAME, name) or re.fullmatch(_RESERVED, name):
                        raise ValueError(f"'{name}' cannot be a label")
                    if name in labels:
                        raise ValueError(f"the label '{name}' is defined twice")
                    labels[name] = at + len(statements)
                statements += [(number, statement)] * bool(statement)
        instructions = []
        for number, statement in statements:  # noqa: B007 (a failure reports `number`)
            instructions.append(_parse(statement, labels))
    except ValueError as error:
        raise InputError(str(error), "<assembly>", number) from None
    return instructions


def disassemble(instructions: Iterable[Instruction]) -> str:
    """One line for each, from which `assemble` makes the same words."""
    return "".join(f"{_line(instruction)}\n" for instruction in instructions)


def _family(opcode: Opcode) -> str:
    return opcode.name if opcode.name in _OPERANDS else opcode.name.partition("_")[0]


def _template(opcode: Opcode, mode: int) -> str:
    if _family(opcode) == "ATOM" and mode == Atomic.CAS:
        return "d, [a], b, c"
    return _OPERANDS.get(_family(opcode), "d, a, b")


def _parse(statement: str, labels: Mapping[str, int]) -> Instruction:
    mnemonic, rest = [*statement.split(None, 1), ""][:2]
    if mnemonic == ".word":
        return Instruction.decode(_integer(rest, 0, 1 << 64))
    name, *suffixes = mnemonic.lower().split(".")
    if name not in _OPCODES:
        raise ValueError(f"there is no instruction '{name or mnemonic}'")
    opcode, mode = _OPCODES[name], 0
    for group in _SUFFIXES.get(_family(opcode), ()):
        if chosen := next((suffix for suffix in suffixes if suffix in group), None):
            mode |= int(group[chosen])
            suffixes.remove(chosen)
    if suffixes:
        raise ValueError(f"{name} cannot take .{suffixes[0]} here")

    template = _template(opcode, mode)
    wanted = template.split(", ") if template else []
    given = [operand.strip() for operand in rest.split(",")] if rest else []
    given += ["0"] * (opcode == Opcode.BAR and len(given) == 1)
    if len(given) != len(wanted):
        raise ValueError(f"{name} takes {f'`{template}`' if template else 'no operands'}")
    texts = {}
    for field, operand in zip(wanted, given, strict=True):
        if not field.startswith("["):
            texts[field] = operand
            continue
        match = re.fullmatch(r"\[\s*(\w+)\s*(?:\+\s*(\S+?)\s*)?\]", operand)
        if not match or (match[2] and "b" not in field):
            raise ValueError(f"'{operand}' is not of the form {field}")
        texts.update(a=match[1], b=match[2] or "0")

    registers = {field: _register(texts[field]) for field in "dac" if field in texts}
    instruction = Instruction(opcode, mode, **registers)
    if opcode == Opcode.BAR:
        value = _integer(texts["number"], 0, 16) | _integer(texts["warps"], 0, 128) << 4
        return replace(instruction, value=value)
    source, value = _operand(texts.get("b", "0"), labels)
    return replace(instruction, source=source, value=value)


def _integer(text: str, least: int, beyond: int) -> int:
    try:
        value = int(text, 0)
    except ValueError:
        raise ValueError(f"'{text}' is not an integer") from None
    if not least <= value < beyond:
        raise ValueError(f"{text} is not between {least} and {beyond - 1}")
    return value


def _register(text: str) -> int:
    if text == "rz":
        return ZERO
    if not re.fullmatch(r"r\d{1,2}", text) or int(text[1:]) > ZERO:
        raise ValueError(f"'{text}' is not a register; those are r0 to r{ZERO - 1} and rz")
    return int(text[1:])


def _operand(text: str, labels: Mapping[str, int]) -> tuple[Source, int]:
    if re.fullmatch(r"c\d+", text):
        return Source.CONSTANT, _integer(text[1:], 0, CONSTANTS)
    if re.fullmatch(_RESERVED, text):
        return Source.REGISTER, _register(text)
    if text.startswith("%"):
        if text not in _SPECIALS:
            raise ValueError(f"'{text}' is none of {', '.join(_SPECIALS)}")
        return Source.SPECIAL, _SPECIALS[text]
    if re.fullmatch(_NAME, text):
        if text not in labels:
            raise ValueError(f"there is no label '{text}'")
        return Source.IMMEDIATE, labels[text]
    if re.fullmatch(r"-?\d+\.\d*(e[-+]?\d+)?", text):
        try:
            return Source.IMMEDIATE, int.from_bytes(struct.pack("<f", float(text)), "little")
        except OverflowError:
            raise ValueError(f"{text} is too large for a float") from None
    return Source.IMMEDIATE, _integer(text, -1 << 31, 1 << 32) % (1 << 32)


def _line(instruction: Instruction) -> str:
    """Only `.word` can show an unknown opcode, or bits that the opcode ignores."""
    try:
        text = _text(instruction)
        if _parse(text, {}) == instruction:
            return text
    except ValueError:
        pass
    return f".word {instruction.encode():#018x}"


def _text(instruction: Instruction) -> str:
    opcode, mode, value = Opcode(instruction.opcode), instruction.mode, instruction.value
    mnemonic = opcode.name.lower()
    for group in _SUFFIXES.get(_family(opcode), ()):
        mask = 0
        for bits in group.values():
            mask |= int(bits)
        mnemonic += "".join(f".{name}" for name, bits in group.items() if bits == mode & mask)

    def register(number: int) -> str:
        return "rz" if number == ZERO else f"r{number}"

    if instruction.source == Source.REGISTER:
        b = register(value)
    elif instruction.source == Source.CONSTANT:
        b = f"c{value}"
    elif instruction.source == Source.SPECIAL:
        b = f"%{Special(value).name.lower()}"
    else:
        signed = value - (value >> 31 << 32)
        b = str(signed) if abs(signed) < 1 << 18 else f"{value:#010x}"
    texts = {field: register(getattr(instruction, field)) for field in "dac"}
    texts.update(b=b, number=str(value % 16), warps=str(value >> 4))
    operands = re.sub(r"\w+", lambda field: texts[field[0]], _template(opcode, mode))
    return f"{mnemonic} {operands.replace(' + 0]', ']')}".rstrip()
