"""Moving, packing and unpacking values, and converting addresses."""

from collections.abc import Mapping, Sequence

from ....spec.isa import Relation
from ...interpreter import Window
from ...ptx import TYPE_BYTES, Name, Operand, Vector
from ...ptx.vocabulary import SPACES
from .._ir import Words
from .._routines import wide
from .step import Rule, Step, bits_of, items_of

WINDOWS = {"shared": Window.SHARED, "local": Window.LOCAL}


def space_of(step: Step) -> str | None:
    """The instruction's state space, or None if it is generic."""
    return SPACES.get(step.take(*SPACES) or "")


def pack(step: Step, items: Sequence[Operand], kind: str) -> Words:
    """The words that hold some elements side by side."""
    bits = bits_of(kind)
    if bits >= 32 or len(items) == 1:
        return tuple(word for item in items for word in step.words(item, kind))
    words = [step.code.zero] * -(-len(items) * bits // 32)
    for at, item in enumerate(items):
        number, start = divmod(at * bits, 32)
        value = step.word(item, kind)
        words[number] |= (value if start + bits == 32 else value.field(0, bits)) << start
    return tuple(words)


def unpack(step: Step, items: Sequence[Operand], kind: str, words: Words) -> None:
    """The reverse."""
    for at, item in enumerate(items):
        number, start = divmod(at * bits_of(kind), 32)
        step.put(item, kind, words[number] >> start, *words[number + 1 :])


def _move(step: Step) -> None:
    kind = step.need(*TYPE_BYTES)
    result, source = step.operands(2)
    if not isinstance(result, Vector) and not isinstance(source, Vector):
        return step.put(result, kind, *step.words(source, kind))
    items = items_of(result if isinstance(result, Vector) else source)
    if len(items) not in (1, 2, 4) or (part := f"b{bits_of(kind) // len(items)}") not in TYPE_BYTES:
        raise step.unsupported()
    if isinstance(result, Vector):
        unpack(step, items, part, step.words(source, kind))
    else:
        step.put(result, kind, *pack(step, items, part))


def _convert_address(step: Step) -> None:
    to_space, space, kind = step.has("to"), space_of(step), step.need("u64")
    result, source = step.operands(2)
    low, high = step.words(source, kind)
    if space in WINDOWS:
        window = 0 if to_space else WINDOWS[space]
        step.unit.windows.add(window)
        high = step.code.word(window)
    step.put(result, kind, low, high)


def _is_in_space(step: Step) -> None:
    space = space_of(step)
    result, source = step.operands(2)
    address = step.words(source, "u64")
    if space == "global":
        inside = address[1].below(Window.SHARED)
    elif space == "const":
        inside = step.code.zero
        for variable in step.unit.module.variables:
            if variable.space == "const":
                offset = wide.subtract(address, step.words(Name(variable.name), "u64"))
                size = wide.literal(variable.size, offset)
                inside |= wide.compare(offset, Relation.LESS, size, signed=False)
    else:
        inside = address[1].equals(WINDOWS.get(space or "", Window.PARAMETER))
    step.put(result, "pred", inside)


RULES: Mapping[str, Rule] = {"mov": _move, "cvta": _convert_address, "isspacep": _is_in_space}
