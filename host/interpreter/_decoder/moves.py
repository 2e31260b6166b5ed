"""Moving, packing and unpacking values, and converting addresses."""

from collections.abc import Mapping, Sequence

from ...ptx import TYPE_BYTES, Operand, Vector
from ...ptx.vocabulary import SPACES
from .._engine import Window
from .frame import rows_of
from .translation import RefusalError, Rule, Translation, bits_of, upper

WINDOWS = {"shared": Window.SHARED, "local": Window.LOCAL}


def space_of(t: Translation) -> str | None:
    """The instruction's state space, or None if it is generic."""
    return SPACES.get(t.take(*SPACES) or "")


def pack(t: Translation, items: Sequence[Operand], kind: str) -> list[int]:
    """The words that hold some elements side by side."""
    values, bits = [t.source(item, kind) for item in items], bits_of(kind)
    if bits >= 32:
        return [upper(value, row) for value in values for row in range(bits // 32)]
    words = values[:: 32 // bits]
    for at, value in enumerate(values):
        word, start = divmod(at * bits, 32)
        if start:
            words[word] = t.compute("join", words[word], value, t.constant(start))
    return words


def unpack(t: Translation, items: Sequence[Operand], kind: str, value: int) -> None:
    """The reverse, from consecutive rows."""
    bits = bits_of(kind)
    for at, item in enumerate(items):
        row, start = divmod(at * bits, 32)
        word = upper(value, row)
        t.write_extended(item, kind, t.field(word, start, bits) if start else word)


def generic(t: Translation, address: int, space: str | None) -> int:
    """An address in some space as a generic one."""
    if space not in WINDOWS:
        return address
    value = t.compute("mov.b32", address)
    t.emit("mov.b32", upper(value), t.constant(WINDOWS[space]))
    return value


def _move(t: Translation) -> None:
    kind = t.need(*TYPE_BYTES)
    result, source = t.operands(2)
    vector = result if isinstance(result, Vector) else source
    if not isinstance(vector, Vector):
        return t.write(result, kind, t.source(source, kind))
    if len(vector.items) not in (1, 2, 4) or TYPE_BYTES[kind] < len(vector.items) or kind == "pred":
        raise RefusalError(f"a .{kind} is not made of {len(vector.items)} parts")
    part = f"b{bits_of(kind) // len(vector.items)}"
    if vector is result:
        return unpack(t, vector.items, part, t.source(source, kind))
    words, target = pack(t, vector.items, part), t.target(result, kind)
    for row in range(rows_of(kind)):
        t.emit("mov.b32", upper(target, row), words[row])


def _convert_address(t: Translation) -> None:
    to_space, space, kind = t.take("to"), SPACES[t.need(*SPACES)], t.need("u64")
    result, source = t.operands(2)
    value = t.source(source, kind)
    if to_space and space in WINDOWS:
        value = t.widened(value, signed=False)
    t.write(result, kind, value if to_space else generic(t, value, space))


def _is_in_space(t: Translation) -> None:
    space = SPACES[t.need(*SPACES)]
    result, source = t.operands(2)
    window, no = upper(t.source(source, "u64")), t.constant(0)
    if space == "global":
        value = t.compute("lt.u32", window, t.constant(Window.SHARED), no)
    elif space == "const":
        # Constant memory is part of global memory here, and only its variables tell it apart.
        value, address = no, t.source(source, "u64")
        for variable in t.assembly.module.variables:
            if variable.space == "const" and (start := t.address_of(variable.name)):
                offset = t.compute("sub.b64", address, start)
                inside = t.compute("lt.u64", offset, t.constant(variable.size, 2), no)
                value = t.compute("or.b32", value, inside)
    else:
        value = t.compute("eq.b32", window, t.constant(WINDOWS.get(space, Window.PARAMETER)), no)
    t.write(result, "pred", value)


RULES: Mapping[str, Rule] = {"mov": _move, "cvta": _convert_address, "isspacep": _is_in_space}
