"""A multiplier in two stages."""

from amaranth import Cat, Module, Value

from ..bits import words
from ..streams import named, stage


def multiplied(m: Module, name: str, enable: Value, a: Value, b: Value) -> Value:
    """The unsigned product, in the cycle after `enable`, of two factors of one even width.

    The halves' products go straight into registers, and are added after them: an FPGA's multipliers
    may be half a chip away, and the way there and back takes most of a cycle.
    """
    half = len(a) // 2
    (a0, a1), (b0, b1) = words(a, half), words(b, half)
    parts = stage(m, name, enable, low=a0 * b0, left=a1 * b0, right=a0 * b1, high=a1 * b1)
    upper = Cat(parts.low[half:], parts.high) + parts.left + parts.right
    return named(m, name, Cat(parts.low[:half], upper[: 3 * half]))
