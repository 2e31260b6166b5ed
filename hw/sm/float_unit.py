"""The fused multiply-add of one lane."""

from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ...spec.isa import CANONICAL_NAN, Rounding
from ..bits import by_highest
from ..streams import Flow, delayed, named, stage
from .layouts import FLOAT_OPERATION
from .multiplier import multiplied

LATENCY = 6
ONE = 0x3F800000

_FRAME = 51
"""The product's 48 bits and three below them, of which the last is sticky."""
_INFINITY = 0x7F800000
_FLAGS = StructLayout({"rounding": 2, "flush": 1, "nan": 1, "infinite": 1, "infinite_sign": 1})


class FloatUnit(wiring.Component):
    """a * b + c in IEEE binary32, rounded once. It takes one a cycle, and answers `LATENCY` later.

    Of the product and the addend, the one with the lower exponent is shifted right. So the sum's
    exponent is never below the least normal one, and subnormals only limit the shift to the left.
    A subnormal factor needs no normalizing: a product that is not shifted has at least 24 bits,
    and the frame then still has a guard bit above its sticky one.
    """

    def __init__(self) -> None:
        super().__init__({"operation": In(Flow(FLOAT_OPERATION)), "result": Out(Flow(32))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid = delayed(m, "valid", self.operation.valid, LATENCY)
        s1 = self._unpack(m, valid[0])

        # Multiply, in two stages, and compare the exponents.
        ahead = named(m, "ahead", s1.product_exponent - s1.addend_exponent - 1)
        leads = named(m, "product_leads", ~ahead[-1] & ~s1.product_zero)
        distance = named(m, "distance", Mux(ahead[-1], ~ahead, ahead + 1)[:9])
        s2 = stage(
            m,
            "s2",
            valid[1],
            addend=s1.c,
            product_leads=leads,
            shift=Mux(distance[6:].any(), 63, distance[:6]),
            exponent=Mux(leads, s1.product_exponent[:9], s1.addend_exponent),
            sign=Mux(leads, s1.product_sign, s1.addend_sign),
            subtract=s1.product_sign ^ s1.addend_sign,
            flags=s1.flags,
        )
        product = multiplied(m, "product", valid[1], s1.a, s1.b)
        addend = Cat(Const(0, len(product) - 24), s2.addend)
        s3 = stage(
            m,
            "s3",
            valid[2],
            leader=Mux(s2.product_leads, product, addend),
            behind=Mux(s2.product_leads, addend, product),
            **_carry(s2, "shift", "exponent", "sign", "subtract", "flags"),
        )

        # Align
        behind = s3.behind.shift_left(3)
        lost = (behind & ~(Const(-1, _FRAME).as_unsigned() << s3.shift)[:_FRAME]).any()
        kept = _carry(s3, "leader", "exponent", "sign", "subtract", "flags")
        s4 = stage(m, "s4", valid[3], trailer=behind >> s3.shift | lost, **kept)

        # Add. A marker bit stops the count of leading zeros at the least normal exponent.
        leader, flip = s4.leader.shift_left(3), s4.subtract.as_signed()
        total = named(m, "total", (leader + (s4.trailer ^ flip) + s4.subtract)[: _FRAME + 1])
        negative = s4.subtract & total[-1]
        s5 = stage(
            m,
            "s5",
            valid[4],
            sum=Mux(negative, (s4.trailer - leader)[:_FRAME], total),
            marker=Const(1 << _FRAME) >> s4.exponent,
            sign=s4.sign ^ negative,
            **_carry(s4, "exponent", "subtract", "flags"),
        )

        # Normalize
        marked = named(m, "marked", s5.sum | s5.marker)
        zeros = named(m, "zeros", by_highest(marked, range(_FRAME, -1, -1)))
        normal = s5.sum
        for bit in reversed(range(len(zeros))):  # the count's high bits are known first
            shifted = normal.shift_left(1 << bit)[: _FRAME + 1]
            normal = named(m, f"normal{bit}", Mux(zeros[bit], shifted, normal))
        cancelled = s5.subtract & (s5.sum == 0)
        s6 = stage(
            m,
            "s6",
            valid[5],
            magnitude=Cat(normal[-24:-1], Mux(normal[-1], (s5.exponent + 1 - zeros)[:9], 0)),
            guard=normal[-25],
            half_guard=normal[-26],
            sticky=normal[:-25].any(),
            sign=Mux(cancelled, s5.flags.rounding == Rounding.DOWN, s5.sign),
            flags=s5.flags,
        )
        m.d.comb += [self.result.valid.eq(valid[6]), self.result.payload.eq(_rounded(m, s6))]
        return m

    def _unpack(self, m: Module, valid: Value) -> Any:
        operation = self.operation.payload
        a, b, c = (_number(m, name, operation[name], operation.flush) for name in "abc")
        sign, infinite, zero = a.sign ^ b.sign, a.extreme | b.extreme, a.zero | b.zero
        invalid = infinite & (zero | c.extreme & (sign ^ c.sign))
        flags = Signal(_FLAGS)
        m.d.comb += [
            flags.rounding.eq(operation.rounding),
            flags.flush.eq(operation.flush),
            flags.nan.eq(a.nan | b.nan | c.nan | invalid),
            flags.infinite.eq(infinite | c.extreme),
            flags.infinite_sign.eq(Mux(infinite, sign, c.sign)),
        ]
        return stage(
            m,
            "s1",
            valid,
            a=a.significand,
            b=b.significand,
            c=c.significand,
            product_exponent=(a.exponent + b.exponent - 126)[:10].as_signed(),
            addend_exponent=c.exponent,
            product_sign=sign,
            addend_sign=c.sign,
            product_zero=zero,
            flags=flags,
        )


def _number(m: Module, name: str, word: Value, flush: Value) -> Any:
    fraction, exponent = word[:23], word[23:31]
    normal = named(m, f"{name}_normal", exponent.any())
    return SimpleNamespace(
        sign=word[31],
        exponent=exponent | ~normal,
        significand=Cat(Mux(normal | ~flush, fraction, 0), normal),
        zero=~normal & (flush | (fraction == 0)),
        extreme=exponent.all(),
        nan=exponent.all() & fraction.any(),
    )


def _carry(registers: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(registers, name) for name in names}


def _rounded(m: Module, s6: Any) -> Value:
    flags, nearest = s6.flags, s6.flags.rounding == Rounding.NEAREST
    outwards = flags.rounding == Mux(s6.sign, Rounding.DOWN, Rounding.UP)
    up = Mux(nearest, s6.guard & (s6.sticky | s6.magnitude[0]), outwards & (s6.guard | s6.sticky))
    rounded = named(m, "rounded", (s6.magnitude[:31] + up)[:31])
    # A carry out of the greatest number gives infinity by itself.
    overflow = s6.magnitude[31] | s6.magnitude[23:31].all()
    # A flushed result is one that stays below the least normal number when rounded to 24 bits.
    reaches = s6.magnitude[:23].all() & up & s6.guard & Mux(nearest, s6.half_guard, s6.sticky)
    finite = Mux(flags.flush & (s6.magnitude[23:] == 0) & ~reaches, 0, rounded)
    number = Mux(overflow, Mux(nearest | outwards, _INFINITY, _INFINITY - 1), finite)
    special = Mux(flags.nan, CANONICAL_NAN, Cat(Const(_INFINITY, 31), flags.infinite_sign))
    return Mux(flags.nan | flags.infinite, special, Cat(number, s6.sign))
