"""Integer arithmetic and logic."""

import operator
from collections.abc import Callable, Mapping

from ....spec.isa import Opcode, Relation
from ...ptx.vocabulary import BITS, INTEGER_PAIRS, INTEGERS
from .._ir import Value, Words
from .._routines import wide
from .._routines.division import divide
from .step import Rule, Step, bits_of


def _binary(step: Step, kind: str, function: Callable[[Words, Words], Words]) -> None:
    """On extended operands, or on each half of a pair."""
    result, *sources = step.operands(3)
    a, b = (step.number(source, kind) for source in sources)
    if kind not in INTEGER_PAIRS:
        return step.put(result, kind, *function(a, b))
    halves = [[(x[0].field(at, 16, signed=kind[0] == "s"),) for x in (a, b)] for at in (0, 16)]
    low, high = (function(*operands)[0] for operands in halves)
    step.put(result, kind, low & 0xFFFF | high << 16)


def _sum(step: Step, kind: str, a: Words, b: Words) -> Words:
    """With the carries or the saturation that the instruction asks for."""
    subtracts, carries_in = step.opcode.startswith("sub"), step.opcode.endswith("c")
    plain = wide.subtract if subtracts else wide.add
    if kind == "s32" and step.has("sat"):
        exact = plain(wide.widened(a[0], signed=True), wide.widened(b[0], signed=True))
        return wide.clamped(exact, 32, signed=True, to_signed=True)
    carries_out, flag = step.has("cc"), (step.frame, "carry")
    if not (carries_in or carries_out):
        return plain(a, b)
    carry = step.code.read(flag, 1) if carries_in else step.code.word(subtracts)
    total, carry = wide.add_with_carry(a, wide.inverted(b) if subtracts else b, carry)
    if carries_out:
        step.code.write(flag, carry)
    return total


def _add(step: Step) -> None:
    kind = step.need(*INTEGERS, *INTEGER_PAIRS)
    if kind in INTEGER_PAIRS:
        return _binary(step, kind, lambda a, b: _sum(step, kind, a, b))
    result, a, b = step.operands(3)
    step.put(result, kind, *_sum(step, kind, step.words(a, kind), step.words(b, kind)))


def _multiply(step: Step) -> None:
    part, kind = step.need("lo", "hi", "wide"), step.need(*INTEGERS)
    signed, bits, short = kind[0] == "s", bits_of(kind), step.opcode.endswith("24")
    if (part == "wide" and (short or bits == 64)) or (short and bits != 32):
        raise step.unsupported()
    result, first, second, *addend = step.operands(4 if step.opcode.startswith("mad") else 3)
    a, b = step.number(first, kind), step.number(second, kind)
    if short:
        a, b = (a[0].field(0, 24, signed=signed),), (b[0].field(0, 24, signed=signed),)
    if part == "lo" or bits == 16:
        value = wide.shift_right(wide.multiply_low(a, b), 16 if part == "hi" else 0)
    elif short:
        value = wide.shift_right(wide.multiply_wide(a[0], b[0], signed=signed), 16)[:1]
    elif part == "wide":
        value = wide.multiply_wide(a[0], b[0], signed=signed)
    else:
        value = wide.multiply_high(a, b, signed=signed)
    kind = f"{kind[0]}{2 * bits}" if part == "wide" else kind
    if addend:
        value = _sum(step, kind, value, step.words(addend[0], kind))
    step.put(result, kind, *value)


def _divide(step: Step) -> None:
    kind = step.need(*INTEGERS)
    _binary(step, kind, lambda a, b: divide(a, b, signed=kind[0] == "s")[step.opcode == "rem"])


def _extreme(step: Step) -> None:
    kind, relu = step.need(*INTEGERS, *INTEGER_PAIRS), step.has("relu")

    def extreme(a: Words, b: Words) -> Words:
        value = wide.extreme(step.opcode, a, b, signed=kind[0] == "s")
        return (value[0].apply(Opcode.MAX_S, 0),) if relu else value

    _binary(step, kind, extreme)


def _sum_of_distance(step: Step) -> None:
    kind = step.need(*INTEGERS)
    result, *sources = step.operands(4)
    a, b, c = (step.number(source, kind) for source in sources)
    below = wide.compare(a, Relation.LESS, b, signed=kind[0] == "s")
    step.put(result, kind, *wide.add(wide.negated_if(-below, wide.subtract(a, b)), c))


def _unary(step: Step) -> None:
    kind = step.need(*INTEGERS, *BITS, *["pred"] * (step.opcode == "not"))
    result, source = step.operands(2)
    a = step.number(source, kind)
    if step.opcode == "abs":
        value = wide.absolute(a)
    elif step.opcode == "neg":
        value = wide.subtract(wide.literal(0, a), a)
    elif step.opcode == "cnot":
        value = wide.any_bit(a).equals(0), step.code.zero
    else:
        value = (a[0] ^ 1,) if kind == "pred" else wide.inverted(a)
    step.put(result, kind, *value)


def _logic(step: Step) -> None:
    kind = step.need(*INTEGERS, *BITS, "pred")
    result, a, b = step.operands(3)
    function: Callable[[Value, Value], Value] = getattr(operator, f"__{step.opcode}__")
    step.put(result, kind, *wide.each(function, step.words(a, kind), step.words(b, kind)))


def _shift(step: Step) -> None:
    kind = step.need(*INTEGERS, *BITS)
    result, a, amount = step.operands(3)
    if step.opcode == "shl":
        value = wide.shift_left(step.words(a, kind), step.word(amount))
    else:
        value = wide.shift_right(step.number(a, kind), step.word(amount), signed=kind[0] == "s")
    step.put(result, kind, *value)


RULES: Mapping[str, Rule] = {
    "sad": _sum_of_distance,
    **dict.fromkeys(("add", "sub", "addc", "subc"), _add),
    **dict.fromkeys(("mul", "mad", "madc", "mul24", "mad24"), _multiply),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("div", "rem"), _divide),
    **dict.fromkeys(("and", "or", "xor"), _logic),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("neg", "abs", "not", "cnot"), _unary),
}
