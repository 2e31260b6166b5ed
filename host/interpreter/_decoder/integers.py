"""Integer arithmetic and logic."""

from collections.abc import Mapping

from ...ptx import Integer, Operand
from ...ptx.vocabulary import BITS, INTEGER_PAIRS, INTEGERS
from .._engine import Unit
from .frame import CARRY, rows_of
from .translation import Rule, Translation, bits_of, upper


def wrapping(kind: str) -> str:
    """The engine's type for what does not depend on the sign."""
    return f"b{32 * rows_of(kind)}"


def ordered(kind: str) -> str:
    """The engine's type for what does."""
    return f"{'s' if kind[0] == 's' else 'u'}{32 * rows_of(kind)}"


def clamped(t: Translation, value: int, source: str, kind: str) -> int:
    """A value of the engine's type `source`, limited to the range of another type."""

    def limits(of: str) -> tuple[int, int]:
        bits = bits_of(of)
        return (-1 << bits - 1, (1 << bits - 1) - 1) if of[0] == "s" else (0, (1 << bits) - 1)

    (least, most), (lowest, highest) = limits(kind), limits(source)
    if least > lowest:
        value = t.compute(f"max.{source}", value, t.constant(least, rows_of(source)))
    if most < highest:
        value = t.compute(f"min.{source}", value, t.constant(most, rows_of(source)))
    return value


def _add(t: Translation) -> None:
    kind = t.need(*INTEGERS, *INTEGER_PAIRS)
    result, *sources = t.operands(3)
    a, b = (t.source(operand, kind) for operand in sources)
    if kind in INTEGER_PAIRS:
        high = t.compute(f"{t.opcode}.b32", t.field(a, 16, 16), t.field(b, 16, 16))
        value = t.compute("join", t.compute(f"{t.opcode}.b32", a, b), high, t.constant(16))
    elif kind == "s32" and t.take("sat"):
        a, b = t.widened(a, signed=True), t.widened(b, signed=True)
        value = clamped(t, t.compute(f"{t.opcode}.b64", a, b), "s64", kind)
    else:
        value = _sum(t, kind, a, b)
    t.write(result, kind, value)


def _sum(t: Translation, kind: str, a: int, b: int) -> int:
    """With the carries that the instruction asks for. To subtract is to add the complement."""
    subtracts, carries_in = t.opcode.startswith("sub"), t.opcode.endswith("c")
    carries_out, width = t.take("cc"), wrapping(kind)
    if not (carries_in or carries_out):
        return t.compute(f"{'sub' if subtracts else 'add'}.{width}", a, b)
    flag = t.frame.registers[CARRY].operand
    carry = t.widened(flag, signed=False) if carries_in else t.constant(subtracts, 2)
    b = t.compute(f"xor.{width}", b, t.constant(-1, 2)) if subtracts else b
    if carries_out:
        t.emit(f"carry.{width}", flag, a, b, carry)
    return t.compute(f"add.{width}", t.compute(f"add.{width}", a, b), carry)


def _multiply(t: Translation) -> None:
    part, kind = t.need("lo", "hi", "wide"), t.need(*INTEGERS)
    adds = t.opcode.startswith("mad")
    result, a, b, *addend = t.operands(3 + adds)
    if part == "wide" and bits_of(kind) == 64:
        raise t.unsupported()
    whole = f"{kind[0]}{2 * bits_of(kind)}" if part == "wide" else kind
    if t.opcode == "mad" and part == "lo" and "cc" not in t.instruction.modifiers:
        sources = (t.source(operand, kind) for operand in (a, b, *addend))
        return t.write(result, kind, t.compute(f"mad.{wrapping(kind)}", *sources))
    value = _product(t, part, kind, a, b)
    if adds and (part, kind) == ("hi", "s32") and t.take("sat"):
        terms = t.widened(value, signed=True), t.widened(t.source(addend[0], kind), signed=True)
        value = clamped(t, t.compute("add.b64", *terms), "s64", kind)
    elif adds:
        value = _sum(t, whole, value, t.source(addend[0], whole))
    t.write(result, whole, value)


def _product(t: Translation, part: str, kind: str, a: Operand, b: Operand) -> int:
    if t.opcode.endswith("24"):
        if bits_of(kind) != 32 or part == "wide":
            raise t.unsupported()
        factors = (t.field(t.source(x, kind), 0, 24, signed=kind == "s32") for x in (a, b))
        product = t.compute(f"mul_wide.{kind}", *factors)
        return t.compute("shr.u64", product, t.constant(16)) if part == "hi" else product
    if part == "lo":
        return t.compute(f"mul.{wrapping(kind)}", t.source(a, kind), t.source(b, kind))
    if bits_of(kind) == 16:
        product = t.compute("mul.b32", t.number(a, kind), t.number(b, kind))
        return t.field(product, 16, 16) if part == "hi" else product
    if bits_of(kind) == 64:
        return t.compute(f"mul_high.{kind}", t.source(a, kind), t.source(b, kind))
    if isinstance(b, Integer) and 0 < b.value < 1 << 31 and b.value.bit_count() == 1:
        shift = b.value.bit_length() - 1
        product = t.compute(f"scale_wide.{kind}", t.source(a, kind), offset=shift)
    else:
        product = t.compute(f"mul_wide.{kind}", t.source(a, kind), t.source(b, kind))
    return upper(product) if part == "hi" else product


def _divide(t: Translation) -> None:
    kind = t.need(*INTEGERS)
    result, a, b = t.operands(3)
    t.unit = Unit.SLOW
    name = f"{t.opcode}.{ordered(kind)}"
    t.write(result, kind, t.compute(name, t.number(a, kind), t.number(b, kind)))


def _extreme(t: Translation) -> None:
    kind, relu = t.need(*INTEGERS, *INTEGER_PAIRS), t.take("relu")
    result, *sources = t.operands(3)

    def extreme(start: int, bits: int) -> int:
        a, b = (t.field(t.source(x, kind), start, bits, signed=kind[0] == "s") for x in sources)
        value = t.compute(f"{t.opcode}.{ordered(kind)}", a, b)
        return t.compute(f"max.{ordered(kind)}", value, t.constant(0, 2)) if relu else value

    if kind in INTEGER_PAIRS:
        t.write(result, kind, t.compute("join", extreme(0, 16), extreme(16, 16), t.constant(16)))
    else:
        t.write(result, kind, extreme(0, bits_of(kind)))


def _sum_of_distance(t: Translation) -> None:
    kind = t.need(*INTEGERS)
    result, a, b, c = t.operands(4)
    distance = t.compute(f"distance.{ordered(kind)}", t.number(a, kind), t.number(b, kind))
    t.write(result, kind, t.compute(f"add.{wrapping(kind)}", distance, t.source(c, kind)))


def _unary(t: Translation) -> None:
    kind = t.need(*INTEGERS, *BITS, "pred")
    result, a = t.operands(2)
    zero, width = t.constant(0, 2), wrapping(kind)
    if t.opcode == "abs":
        value = t.compute(f"abs.{ordered(kind)}", t.number(a, kind))
    elif t.opcode == "neg":
        value = t.compute(f"sub.{width}", zero, t.source(a, kind))
    elif t.opcode == "not":
        value = t.compute(f"xor.{width}", t.source(a, kind), t.constant(-1, 2))
    else:
        is_zero = t.compute(f"eq.{width}", t.number(a, kind), zero, zero)
        value = t.widened(t.field(is_zero, 0, 1), signed=False)
    t.write(result, kind, value)


def _logic(t: Translation) -> None:
    kind = t.need(*INTEGERS, *BITS, "pred")
    result, a, b = t.operands(3)
    name = f"{t.opcode}.{wrapping(kind)}"
    t.write(result, kind, t.compute(name, t.source(a, kind), t.source(b, kind)))


def _shift(t: Translation) -> None:
    kind = t.need(*INTEGERS, *BITS)
    result, a, b = t.operands(3)
    amount = t.source(b, "u32")
    if t.opcode == "shl":
        value = t.compute(f"shl.{wrapping(kind)}", t.source(a, kind), amount)
    else:
        value = t.compute(f"shr.{ordered(kind)}", t.number(a, kind), amount)
    t.write(result, kind, value)


RULES: Mapping[str, Rule] = {
    **dict.fromkeys(("add", "addc", "sub", "subc"), _add),
    **dict.fromkeys(("mul", "mul24", "mad", "madc", "mad24"), _multiply),
    **dict.fromkeys(("div", "rem"), _divide),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("abs", "neg", "not", "cnot"), _unary),
    **dict.fromkeys(("and", "or", "xor"), _logic),
    **dict.fromkeys(("shl", "shr"), _shift),
    "sad": _sum_of_distance,
}
