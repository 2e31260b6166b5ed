"""The arithmetic pipelines, and the write port that they share."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ...spec.isa import FloatMode, Kind
from ..bits import pick, words
from ..streams import Flow, Stream, copy_fields, delayed, fires, named, stage
from ..unit import Unit
from .float_unit import LATENCY, ONE, FloatUnit
from .integer_unit import IntegerUnit
from .layouts import SmLayouts
from .multiplier import multiplied

_PRODUCT_STAGE = 3


class Lanes(Unit):
    """Executes arithmetic beats, and writes their results and those of `loaded`.

    A short beat writes in the next cycle unless a result is in the long pipeline. Then it follows
    that through it, so two never meet at the port and no beat waits. Loads take the cycles that are
    left, of which each loop has some, since its branch writes nothing.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = SmLayouts(config)
        super().__init__(
            {
                "beat": In(Flow(layouts.beat)),
                "loaded": In(Stream(layouts.result)),
                "write": Out(Flow(layouts.write)),
                "releases": Out(Flow(layouts.release)).array(2),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat, loaded, layouts = self.beat.payload, self.loaded.payload, self._layouts
        kind = beat.opcode[5:]
        works = named(m, "works", self.beat.valid & beat.writes & (kind <= Kind.LONG))
        floats = named(m, "floats", works & (kind == Kind.LONG) & beat.opcode[2])
        multiplies = named(m, "multiplies", works & (kind == Kind.LONG) & ~beat.opcode[2])

        short = Signal()
        long = delayed(m, "long", works & ~short, LATENCY)
        m.d.comb += short.eq(works & (kind == Kind.SHORT) & ~Cat(long[1:LATENCY]).any())
        wrote_short = delayed(m, "wrote_short", short, 1)[1]
        carrying = delayed(m, "carrying", works & ~short & ~floats, LATENCY)
        multiplying = delayed(m, "multiplying", multiplies, _PRODUCT_STAGE)

        fields = ("lanes", "target", "warp", "slot", "beat")
        label = StructLayout({name: layouts.control.members[name] for name in fields})
        labels = [Signal(label, name=f"label{n}", reset_less=True) for n in range(LATENCY + 1)]
        m.d.comb += copy_fields(labels[0], beat, *fields)
        for number in range(LATENCY):
            with m.If(long[number] if number else works):
                m.d.sync += labels[number + 1].eq(labels[number])

        results = []
        for lane, operands in enumerate(zip(*(words(beat[x]) for x in "abc"), strict=True)):
            early, late = self._integers(m, lane, operands, works & ~floats, carrying, multiplying)
            late = Mux(carrying[-1], late, self._floats(m, lane, operands, floats))
            results.append(Mux(long[-1], late, Mux(wrote_short, early, words(loaded.data)[lane])))

        # Write
        write = self.write.payload
        m.d.comb += [
            self.loaded.ready.eq(~delayed(m, "taken", long[-2] | short, 1)[1]),
            self.write.valid.eq(long[-1] | wrote_short | self.loaded.valid),
            write.data.eq(Cat(results)),
            *(
                write[n].eq(Mux(long[-1], labels[-1][n], Mux(wrote_short, labels[1][n], loaded[n])))
                for n in ("lanes", "target")
            ),
        ]

        ours, theirs = self.releases
        due = Signal(label)
        m.d.comb += [
            due.eq(Mux(long[-2], labels[-2], labels[0])),
            ours.valid.eq((long[-2] | short) & (due.beat == 0)),
            *copy_fields(ours.payload, due, "warp", "slot"),
            theirs.valid.eq(fires(self.loaded) & loaded.release),
            *copy_fields(theirs.payload, loaded, "warp", "slot"),
        ]
        self.active_when(m, self.beat.valid, self.write.valid, *long[1:])
        return m

    def _integers(
        self,
        m: Module,
        lane: int,
        operands: tuple[Value, ...],
        valid: Value,
        carrying: list[Value],
        multiplying: list[Value],
    ) -> tuple[Value, Value]:
        """The result after one cycle, and after the long pipeline, which products join."""
        beat, (a, b, c) = self.beat.payload, operands
        m.submodules[f"integer_unit{lane}"] = unit = IntegerUnit()
        m.d.comb += [unit.opcode.eq(beat.opcode), unit.mode.eq(beat.mode)]
        m.d.comb += [unit.a.eq(a), unit.b.eq(b), unit.c.eq(c)]
        early = stage(m, f"lane{lane}_1", valid, word=Mux(multiplying[0], c, unit.result)).word

        # A signed high word is the unsigned one less each factor whose partner is negative.
        # That excess takes the place of the addend, which a high word does not have.
        high, signed = beat.opcode[1], beat.opcode[0]
        factors = stage(m, f"factors{lane}", multiplying[0], a=a, b=b, high=high, signed=signed)
        excess = (Mux(factors.a[31], factors.b, 0) + Mux(factors.b[31], factors.a, 0))[:32]
        whole = multiplied(m, f"whole{lane}", multiplying[1], factors.a, factors.b)
        upper = stage(m, f"upper{lane}", multiplying[1], high=factors.high).high
        product = stage(
            m, f"product{lane}", multiplying[2], half=pick(upper, words(whole)), high=upper
        )

        word = early
        for number in range(1, LATENCY):
            if number == 1:
                word = Mux(multiplying[1] & factors.high, ~Mux(factors.signed, excess, 0), word)
            if number == _PRODUCT_STAGE:
                total = (product.half + word + product.high)[:32]
                word = Mux(multiplying[number], total, word)
            word = stage(m, f"lane{lane}_{number + 1}", carrying[number], word=word).word
        return early, word

    def _floats(self, m: Module, lane: int, operands: tuple[Value, ...], valid: Value) -> Value:
        beat, (a, b, c) = self.beat.payload, operands
        m.submodules[f"float_unit{lane}"] = unit = FloatUnit()
        operation = unit.operation.payload

        def signed(word: Value, flag: FloatMode) -> Value:
            return Cat(word[:31], word[31] ^ (beat.mode & flag).any())

        # Adding a zero of the product's sign changes nothing in any rounding mode.
        factor = signed(a, FloatMode.NEGATE_PRODUCT)
        zero = (factor[31] ^ b[31]).shift_left(31)
        addends = [signed(word, FloatMode.NEGATE_ADDEND) for word in (b, c)]
        m.d.comb += [
            unit.operation.valid.eq(valid),
            operation.a.eq(factor),
            operation.b.eq(pick(beat.opcode, [ONE, b, b, c])),
            operation.c.eq(pick(beat.opcode, [addends[0], zero, addends[1], addends[0]])),
            operation.rounding.eq(beat.mode),
            operation.flush.eq((beat.mode & FloatMode.FLUSH).any()),
        ]
        return unit.result.payload
