"""A perceptron whose inputs are classes."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib.data import ArrayLayout
from amaranth.lib.wiring import In, Out

from ....spec.seer import FEATURES, LINE_WEIGHTS, TABLE_WEIGHTS
from ...bits import pick, words
from ...ram import SWEEP, Ram
from ...streams import Flow, delayed, stage
from ...unit import Unit
from .layouts import QUERY, WEIGHTS

_WORD = ArrayLayout(signed(8), 4)
TABLE_WORDS = TABLE_WEIGHTS // _WORD.length
_LINE_WORDS = LINE_WEIGHTS // _WORD.length


class Predictor(Unit):
    """Answers a query a cycle, three cycles later: is the sum of one weight from each feature's
    table above zero?

    A line of `weights` is stored a word a cycle, straight from its port. Meanwhile a table may be
    read where it is written, so the answer is no.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "sweep": In(SWEEP),
                "weights": In(Flow(WEIGHTS)),
                "query": In(Flow(QUERY)),
                "verdict": Out(Flow(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sweep, line, query = self.sweep, self.weights.payload, self.query.payload
        tables = [Ram(_WORD, TABLE_WORDS) for _ in FEATURES]

        # Load.
        word = Signal(range(_LINE_WORDS))
        loading = self.weights.valid | word.any()
        with m.If(loading):
            m.d.sync += word.eq(word + 1)
        address, data = Signal(range(TABLE_WORDS)), Signal(_WORD)
        m.d.comb += [
            address.eq(Mux(sweep.active, sweep.index, Cat(word, line.line))),
            data.eq(Mux(sweep.active, 0, pick(word, words(line.bits)))),
        ]
        for number, (feature, table) in enumerate(zip(FEATURES, tables, strict=True)):
            m.submodules[f"{feature}_weights"] = table
            m.d.comb += [
                table.write.eq(sweep.active | loading & (line.line[2:] == number)),
                table.write_address.eq(address),
                table.write_data.eq(data),
                table.read.eq(self.query.valid),
                table.read_address.eq(Cat(query.distance[2], query[feature])),
            ]

        # Choose each word's weight, and add them in pairs.
        asked = delayed(m, "asked", self.query.valid, 2)
        sound = delayed(m, "sound", self.query.valid & ~loading, 2)
        read = stage(m, "read", self.query.valid, byte=query.distance[:2])
        weights = [table.read_data[read.byte] for table in tables]
        pairs = {f"pair{n}": sum(weights[2 * n : 2 * n + 2]) for n in range(len(weights) // 2)}
        added = stage(m, "added", asked[1], **pairs)

        # Add the pairs.
        below_one = Value.cast(sum(vars(added).values(), -1))[-1]
        m.d.sync += [
            self.verdict.valid.eq(asked[2]),
            self.verdict.payload.eq(sound[2] & ~below_one),
        ]

        self.active_when(m, loading, self.query.valid)
        return m
