"""Instructions on bits, fields and bytes."""

from collections.abc import Mapping

from ....spec.isa import Opcode
from ...ptx import Operand
from ...ptx.vocabulary import PERMUTATIONS
from .._ir import ONES, Value
from .._routines import bits, wide
from .step import Rule, Step, bits_of

_NUMBERS = ("u32", "s32", "u64", "s64")


def _count(step: Step) -> None:
    kind = step.need("b32", "b64")
    result, source = step.operands(2)
    a = step.words(source, kind)
    if step.opcode == "brev":
        step.put(result, kind, *map(bits.reversed_bits, reversed(a)))
    elif step.opcode == "clz":
        step.put(result, "u32", bits.leading_zeros(a))
    else:
        step.put(result, "u32", sum(map(bits.population, a), step.code.zero))


def _find(step: Step) -> None:
    kind = step.need(*_NUMBERS)
    result, source = step.operands(2)
    a = step.words(source, kind)
    a = tuple(word ^ a[-1].sar(31) for word in a) if kind[0] == "s" else a
    zeros = bits.leading_zeros(a)
    shift = step.has("shiftamt")
    step.put(
        result, "u32", wide.any_bit(a).choose(zeros, ONES) if shift else 32 * len(a) - 1 - zeros
    )


def _position(step: Step, operand: Operand, kind: str) -> Value:
    """A GPU's 64-bit forms heed the whole operand."""
    return step.word(operand) & (255 if bits_of(kind) == 32 else ONES)


def _extract(step: Step) -> None:
    kind = step.need(*_NUMBERS)
    result, a, *place = step.operands(4)
    start, length = (_position(step, operand, kind) for operand in place)
    step.put(
        result, kind, *bits.extracted(step.words(a, kind), start, length, signed=kind[0] == "s")
    )


def _insert(step: Step) -> None:
    kind = step.need("b32", "b64")
    result, field, into, *place = step.operands(5)
    start, length = (_position(step, operand, kind) for operand in place)
    value = bits.inserted(step.words(field, kind), step.words(into, kind), start, length)
    step.put(result, kind, *value)


def _amount(step: Step, operand: Operand, *, clamps: bool) -> Value:
    return step.word(operand).apply(Opcode.MIN_U, 32) if clamps else step.word(operand) & 31


def _clamping(step: Step) -> None:
    kind, clamps = step.need("b32", "u32", "s32"), step.need("clamp", "wrap") == "clamp"
    result, a, *rest = step.operands(4 if step.opcode == "shf" else 3)
    amount = _amount(step, rest[-1], clamps=clamps)
    if step.opcode == "bmsk":
        value = bits.low_ones(amount, 1)[0] << _amount(step, a, clamps=clamps)
    elif step.opcode == "szext":
        (value,) = bits.extracted((step.word(a),), step.code.zero, amount, signed=kind == "s32")
    else:
        right = amount if step.need("l", "r") == "r" else 32 - amount
        value = step.word(a) >> right | step.word(rest[0]) << 32 - right
    step.put(result, kind, value)


def _table(step: Step) -> None:
    result, *sources, table = step.operands(5)
    if (rows := step.word(table, step.need("b32")).known) is None:
        raise step.unsupported()
    step.put(result, "b32", bits.looked_up([step.word(source) for source in sources], rows & 255))


def _permute(step: Step, a: Value, b: Value, selectors: Value) -> Value:
    step.need("b32")
    if mode := step.take(*PERMUTATIONS):
        high, low = divmod(PERMUTATIONS[mode], 1 << 32)
        pair = (selectors & 2).choose(high, low)
        selectors = pair >> ((selectors & 1) << 4)
    return bits.permuted(a, b, selectors)


def _nth_one(step: Step, a: Value, b: Value, c: Value) -> Value:
    step.need("b32")
    return bits.nth_one(a, b, c)


def _dot_product(step: Step, a: Value, b: Value, total: Value) -> Value:
    first, second = (step.need("u32", "s32") == "s32" for _ in range(2))
    size = 8 if step.opcode == "dp4a" else 16
    start = 16 if size == 16 and step.need("lo", "hi") == "hi" else 0
    for at in range(32 // size):
        byte = b.field(start + 8 * at, 8, signed=second)
        total = a.field(size * at, size, signed=first).apply(Opcode.MAD, byte, total)
    return total


def _byte_distances(step: Step, a: Value, b: Value, c: Value) -> Value:
    step.need("u32", "s32")
    signed = step.need(step.need("u32", "s32")) == "s32"
    adds = step.has("add")
    total = c if adds else step.code.zero
    for at in range(0, 32, 8):
        difference = a.field(at, 8, signed=signed) - b.field(at, 8, signed=signed)
        total += wide.absolute((difference,))[0] << (0 if adds else at)
    return total


_OF_THREE_WORDS = {
    "prmt": _permute,
    "fns": _nth_one,
    "dp2a": _dot_product,
    "dp4a": _dot_product,
    "vabsdiff4": _byte_distances,
}


def _of_three_words(step: Step) -> None:
    result, *sources = step.operands(4)
    step.put(result, "b32", _OF_THREE_WORDS[step.opcode](step, *map(step.word, sources)))


RULES: Mapping[str, Rule] = {
    "bfind": _find,
    "bfe": _extract,
    "bfi": _insert,
    "lop3": _table,
    **dict.fromkeys(("brev", "clz", "popc"), _count),
    **dict.fromkeys(("bmsk", "shf", "szext"), _clamping),
    **dict.fromkeys(_OF_THREE_WORDS, _of_three_words),
}
