"""`atom` and `red`. What the SM lacks is a loop around its compare-and-swap."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ....spec.isa import Atomic, Opcode, Rounding, Space
from ...ptx import TYPE_BYTES, Name
from ...ptx.vocabulary import BITS, FLOATS, INTEGERS
from .._builder import Cell
from .._ir import LOCK_FREE, Pseudo, Value, Words
from .._routines.floats import fadd
from .._routines.formats import from_half
from .floats import HALVES, packed
from .frame import words_of
from .moves import space_of
from .places import hinted_operands, in_each_space, locate, ordering, vector_items
from .step import RefusalError, Rule, Step

_PLAIN = {
    "add": Atomic.ADD,
    "and": Atomic.AND,
    "or": Atomic.OR,
    "xor": Atomic.XOR,
    "exch": Atomic.EXCHANGE,
}
_ONE_WORD = "the RTL SM's atomics are of one word"


def _atomic(space: Space, address: Value, mode: int, c: Value, b: Value | int = 0) -> Value:
    return address.code.emit(Opcode(Opcode.ATOM_GLOBAL | space), address, b, c, mode=mode)


def _swapped(space: Space, address: Value, size: int, update: Callable[[Value], Value]) -> Value:
    """Updates a word or a half, and gives what it was."""
    code, shift = address.code, (address & 4 - size) << 3
    address, mask = address & ~(4 - size), (1 << 8 * size) - 1 << shift
    seen = Cell(code.emit(Opcode(Opcode.LD_GLOBAL | space), address, 0))
    top = code.begin_loop()
    old = seen.value
    new = old & ~mask | update((old & mask) >> shift) << shift & mask
    seen.value = _atomic(space, address, Atomic.CAS | LOCK_FREE, new, old)
    code.repeat(top, seen.value.differs(old))
    return seen.value >> shift


def _add_halves(kind: str, b: Value, old: Value) -> Value:
    form, starts = HALVES[kind], range(0, 8 * TYPE_BYTES[kind], 16)
    sums = [fadd(from_half(old >> at, form), from_half(b >> at, form)) for at in starts]
    return packed(sums, kind, Rounding.NEAREST)


def _two_words(step: Step, name: str, address: Value, b: Words, space: Space) -> Words:
    """Memory ends up right, but no thread sees both words of one moment."""
    low = _atomic(space, address, _PLAIN[name], b[0])
    carry = (low + b[0]).below(low) if name == "add" else 0
    _atomic(space, address + 4, _PLAIN[name], b[1] + carry)
    return (step.refuse(Pseudo.UNKNOWN, f"{_ONE_WORD}, so it cannot give this result"),) * 2


def _one_word(
    name: str, kind: str, address: Value, sources: Sequence[Value], space: Space
) -> Words:
    b, c, size = sources[0], sources[-1], TYPE_BYTES[kind]
    if kind in HALVES:
        old = _swapped(space, address, size, partial(_add_halves, kind, b))
    elif name == "cas" and size == 2:
        old = _swapped(space, address, size, lambda old: old.equals(b & 0xFFFF).choose(c, old))
    elif name == "cas":
        old = _atomic(space, address, Atomic.CAS, c, b)
    elif name == "inc":
        old = _swapped(space, address, size, lambda old: old.below(b).choose(old + 1, 0))
    elif name == "dec":
        old = _swapped(space, address, size, lambda old: (old - 1).apply(Opcode.MIN_U, b))
    elif kind == "f32":
        old = _atomic(space, address, Atomic.FADD if space else Atomic.FADD_FLUSH, b)
    elif name in _PLAIN:
        old = _atomic(space, address, _PLAIN[name], b)
    else:
        old = _atomic(space, address, Atomic[f"{name}_{'s' if kind == 's32' else 'u'}".upper()], b)
    return (old,)


def _update(step: Step) -> None:
    space, name = space_of(step), step.need(*_PLAIN, "cas", "min", "max", "inc", "dec")
    kind, gives = step.need(*INTEGERS, *BITS, *FLOATS), step.opcode == "atom"
    step.take("noftz")
    if kind == "f64" or (words_of(kind) == 2 and name not in ("add", "and", "or", "xor")):
        raise RefusalError(_ONE_WORD)
    narrow = kind.endswith("16") and kind not in HALVES
    if (kind in FLOATS and name != "add") or (narrow and name != "cas") or space == "local":
        raise step.unsupported()
    step.unit.atomics = True
    step.unit.float_atomics |= kind in FLOATS
    operands = hinted_operands(step, gives + 2 + (name == "cas"))
    place = locate(step, operands[gives], space)
    columns = [vector_items(step, operand) for operand in operands[gives + 1 :]]
    results = vector_items(step, operands[0]) if gives else [Name("_")] * len(columns[0])
    with ordering(step):
        for at, (result, *sources) in enumerate(zip(results, *columns, strict=True)):
            address = place.address + at * TYPE_BYTES[kind]
            if words_of(kind) == 2:
                access = partial(_two_words, step, name, address, step.words(sources[0], kind))
            else:
                access = partial(
                    _one_word, name, kind, address, [step.word(x, kind) for x in sources]
                )
            step.put(result, kind, *in_each_space(place, access, words_of(kind), local=False))


RULES: Mapping[str, Rule] = dict.fromkeys(("atom", "red"), _update)
