"""Loads, stores, atomics, fences and hints."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...ptx import TYPE_BYTES, Address, Integer, Name, Operand, Vector
from ...ptx.vocabulary import BITS, FLOATS, INTEGERS
from .._engine import Unit
from .frame import rows_of
from .moves import WINDOWS, generic, pack, space_of, unpack
from .translation import RefusalError, Rule, Translation, bits_of, upper

_TYPES = tuple(TYPE_BYTES.keys() - {"pred"})
_SCOPES = ("cta", "cluster", "gpu", "sys")
HINTS = ("weak", "release", "nc", "ca", "cg", "cs", "lu", "wb", "wt", "L1", "L2", *_SCOPES)
POLLING = ("volatile", "relaxed", "acquire", "acq_rel", "mmio", "cv")
_WIDEST = 16
_ATOMICS = ("add", "and", "or", "xor", "exch", "cas", "min", "max", "inc", "dec")


class Place(NamedTuple):
    space: str
    """`generic`, `shared` or `local`."""
    base: int
    offset: int


def locate(t: Translation, address: Operand, space: str | None) -> Place:
    if not isinstance(address, Address) or address.coordinates:
        raise RefusalError("an operand is not an address")
    base, frame = address.base, t.frame
    if base in frame.local and base not in frame.registers:
        return Place("local", t.compute("local_address"), frame.local[base][1] + address.offset)
    shared = t.assembly.shared
    if space is None and ((frame.function.name, base) in shared or (None, base) in shared):
        space = "shared"
    value = t.source(Name(base) if base else Integer(0), "u32" if space in WINDOWS else "u64")
    return Place(space if space in WINDOWS else "generic", value, address.offset)


def _space(t: Translation) -> str | None:
    space = space_of(t)
    t.unit = Unit.ALU if space == "param" else Unit.SHARED
    return space


def _operands(t: Translation, count: int) -> Sequence[Operand]:
    """Without a cache policy, which is a hint like the modifiers that this removes."""
    hinted = "L2::cache_hint" in t.instruction.modifiers
    t.ignore(*HINTS, *POLLING)
    return t.operands(count, *[count + 1] * hinted)[:count]


def _vector_length(t: Translation) -> int:
    return int((t.take("v2", "v4", "v8") or "v1")[1])


def _items(operand: Operand, count: int) -> Sequence[Operand]:
    items = operand.items if isinstance(operand, Vector) else [operand]
    if len(items) != count:
        raise RefusalError(f"the vector has {len(items)} elements, not {count}")
    return items


def _data(t: Translation, operand: Operand, kind: str) -> tuple[Sequence[Operand], int]:
    """The elements that a load or store moves, and their bytes."""
    items = _items(operand, _vector_length(t))
    if (size := len(items) * TYPE_BYTES[kind]) > _WIDEST or len(items) > 4:
        raise t.unsupported()
    return items, size


def _load(t: Translation) -> None:
    space, kind = _space(t), t.need(*_TYPES)
    result, address = _operands(t, 2)
    items, size = _data(t, result, kind)
    rows, frame = -(-size // 4), t.frame
    if isinstance(address, Address) and address.base in frame.arguments:
        start = frame.arguments[address.base] + address.offset
        if 0 <= start <= frame.argument_bytes - size:
            return unpack(t, items, kind, t.assembly.argument(start, rows))

    place = locate(t, address, space)
    rooms = {kind if item == Name("_") else t.register(item, kind).type for item in items}
    # The engine fills a word with zeros above what it loads.
    direct = {rows_of(room) for room in rooms} == {rows_of(kind)} and (
        bits_of(kind) >= 32 or (len(items) == 1 and kind[0] != "s")
    )
    if direct:
        words = [upper(t.target(x, kind), row) for x in items for row in range(rows_of(kind))]
    else:
        value = t.temporary(rows)
        words = [upper(value, row) for row in range(rows)]
    t.timed = t.emit(f"load.{place.space}.{size}", place.base, *words, offset=place.offset)
    if place.space != "local" and set(POLLING).intersection(t.instruction.modifiers):
        t.emit(f"poll.{place.space}", place.base, words[0], offset=1)
    if not direct:
        unpack(t, items, kind, words[0])


def _store(t: Translation) -> None:
    space, kind = _space(t), t.need(*_TYPES)
    address, source = _operands(t, 2)
    items, size = _data(t, source, kind)
    if space == "const":
        raise RefusalError("constant memory cannot be written")
    place, words = locate(t, address, space), pack(t, items, kind)
    t.emit(f"store.{place.space}.{size}", place.base, *words, offset=place.offset)


def _atomic(t: Translation) -> None:
    space, operation, kind = _space(t), t.need(*_ATOMICS), t.need(*INTEGERS, *BITS, *FLOATS)
    t.take("noftz")
    operands = _operands(t, (t.opcode == "atom") + 2 + (operation == "cas"))
    address, *sources = operands[t.opcode == "atom" :]
    count = _vector_length(t)
    results = _items(operands[0], count) if t.opcode == "atom" else [Name("_")] * count
    place = locate(t, address, space)
    base = generic(t, place.base, place.space)
    signless = operation not in ("min", "max", "inc", "dec") and kind not in FLOATS
    name = f"atom.{operation}.{f'b{bits_of(kind)}' if signless else kind}"
    # Each element of a vector is an atomic of its own.
    for at, result in enumerate(results):
        values = [t.source(_items(source, count)[at], kind) for source in sources]
        target, offset = t.target(result, kind), place.offset + at * TYPE_BYTES[kind]
        t.timed = t.emit(name, target, base, values[0], values[-1], offset=offset)
        if isinstance(result, Name) and result.text in t.frame.read:
            t.emit("poll.generic", base, target, offset=operation not in ("add", "inc", "dec"))


def _fence(t: Translation) -> None:
    t.ignore(*(word.split("::")[0] for word in t.instruction.modifiers))
    t.emit("fence")


def _hint(t: Translation) -> None:
    t.ignore(*(word.split("::")[0] for word in t.instruction.modifiers))
    if t.opcode == "createpolicy":
        t.write(t.operands(1, 2, 3, 4)[0], "b64", t.constant(0, 2))


RULES: Mapping[str, Rule] = {
    **dict.fromkeys(("ld", "ldu"), _load),
    **dict.fromkeys(("atom", "red"), _atomic),
    **dict.fromkeys(("membar", "fence"), _fence),
    **dict.fromkeys(("prefetch", "prefetchu", "applypriority", "discard", "createpolicy"), _hint),
    **dict.fromkeys(("griddepcontrol", "pmevent", "setmaxnreg"), _hint),
    "st": _store,
}
