"""Operations on bits, written on whole words so that they also simulate quickly."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.utils import ceil_log2


def above_lowest(m: Module, mask: Value) -> Value:
    """Ones strictly above the lowest set bit of `mask`.

    A prefix tree: a subtraction would pin the logic around it to the two ends of a carry chain.
    """
    above = mask << 1
    for step in range(ceil_log2(len(mask))):
        wider = Signal(len(mask), name=f"above{step}")
        m.d.comb += wider.eq(above | above << (1 << step))
        above = wider
    return above[: len(mask)]


def lowest(m: Module, mask: Value) -> Value:
    """Only the lowest set bit of `mask`."""
    one_hot = Signal(len(mask), name="lowest")
    m.d.comb += one_hot.eq(mask & ~above_lowest(m, mask))
    return one_hot


def lowest_index(m: Module, mask: Value) -> Value:
    """The index of the lowest set bit, by a tree of choices between ever larger halves."""
    planes: list[Value] = []
    occupied = mask
    for step in range(max(1, ceil_log2(len(mask)))):
        half, empty = 1 << step, ~occupied
        merged = [plane & occupied | plane >> half & empty for plane in planes]
        merged += [empty, occupied | occupied >> half]
        *planes, occupied = [Signal(len(mask), name=f"tree{step}") for _ in merged]
        m.d.comb += [signal.eq(v) for signal, v in zip([*planes, occupied], merged, strict=True)]
    return Cat(plane[0] for plane in planes)


def preferring(m: Module, mask: Value, preferred: Value) -> Value:
    """The bits of `mask` among `preferred`, or all of them if there is none."""
    first = mask & preferred
    candidates = Signal(len(mask), name="candidates")
    m.d.comb += candidates.eq(Mux(first.any(), first, mask))
    return candidates


def next_after(m: Module, mask: Value, last: Value) -> Value:
    """Round robin: the lowest bit of `mask` above the one bit of `last`, or else its lowest."""
    return lowest(m, preferring(m, mask, above_lowest(m, last)))


def in_turn(m: Module, mask: Value, later: Value) -> Value:
    """A larger and quicker `next_after`, for a caller that keeps `above_lowest` in a register."""
    first = mask & later
    chosen = Signal(len(mask), name="in_turn")
    m.d.comb += chosen.eq(Mux(first.any(), lowest(m, first), lowest(m, mask)))
    return chosen


def below(a: Value, b: Value) -> Value:
    """`a < b` for unsigned values, as a borrow: synthesis may add a test of equality to a `<`."""
    return (a - b)[-1]


def encode(one_hot: Value) -> Value:
    """The index of the one set bit."""
    width = len(one_hot)
    return Cat(
        (one_hot & Const(sum(1 << i for i in range(width) if i >> bit & 1), width)).any()
        for bit in range(max(1, ceil_log2(width)))
    )


def select(one_hot: Value, values: Iterable[Value]) -> Value:
    """The value whose bit is set, or zero."""
    return reduce(or_, (Mux(bit, value, 0) for bit, value in zip(one_hot, values, strict=True)))


def pick(index: Value, values: Sequence[Any]) -> Value:
    """`values[index]`, as a tree of choices, of which a simulator follows only one branch."""
    if len(values) == 1:
        return Value.cast(values[0])
    bit = ceil_log2(len(values)) - 1
    return Mux(index[bit], pick(index, values[1 << bit :]), pick(index, values[: 1 << bit]))


def first(conditions: Iterable[Value], values: Sequence[Any]) -> Value:
    """The value of the first condition that holds, or else the last."""
    chosen = Value.cast(values[-1])
    for condition, value in reversed(list(zip(conditions, values, strict=True))[:-1]):
        chosen = Mux(condition, value, chosen)
    return chosen


def by_highest(mask: Value, values: Sequence[int]) -> Value:
    """The value of the highest set bit, or else of bit 0, as a tree of choices."""
    if len(mask) == 1:
        return Const(values[0])
    cut = len(mask) - (1 << ceil_log2(len(mask)) - 1)
    high, low = by_highest(mask[cut:], values[cut:]), by_highest(mask[:cut], values[:cut])
    return Mux(mask[cut:].any(), high, low)


def population(m: Module, mask: Value) -> Value:
    """How many bits are set, by sums of ever wider fields."""
    width, total = len(mask), mask
    for step in range(ceil_log2(width)):
        evens = Const(sum(1 << i for i in range(width) if not i >> step & 1), width)
        wider = Signal(width, name=f"sums{step}")
        m.d.comb += wider.eq((total & evens) + (total >> (1 << step) & evens))
        total = wider
    return total[: width.bit_length()]


def member(valid: Value, index: Value, width: int) -> Value:
    """A mask with bit `index` set, if `valid`."""
    return Mux(valid, (1 << index)[:width], 0)


def words(value: Value, width: int = 32) -> list[Value]:
    return [value[low : low + width] for low in range(0, len(value), width)]
