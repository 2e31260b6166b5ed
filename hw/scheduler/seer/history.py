"""What became of earlier predictions."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ....spec.seer import BINS, CONTEXTS, Standing, after_pass
from ...ram import Ram
from ...streams import Flow, Stream, copy_fields, fires, stage
from ...unit import Unit
from .layouts import ASK, OUTCOME, PAST, RECORD, SCORES


class History(Unit):
    """Keeps a record for each bin of each context, and scores for each context.

    It takes an outcome or an ask in each cycle, and answers an ask in the next.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "start": In(1),
                "outcome": In(Flow(OUTCOME)),
                "ask": In(Stream(ASK)),
                "past": Out(Flow(PAST)),
                "clearing": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.records = records = Ram(RECORD, CONTEXTS * BINS, transparent=True)
        m.submodules.scores = scores = Ram(SCORES, CONTEXTS, transparent=True)
        outcome, ask = self.outcome.payload, self.ask.payload

        # Look up. To clear, `entry` counts through the RAMs.
        comes = self.outcome.valid | self.ask.valid
        entry = Signal.like(records.read_address, reset_less=True)
        learning, resting = Signal(), Signal()
        wanted = Mux(
            self.outcome.valid, Cat(outcome.context, outcome.bin), Cat(ask.context, ask.bin)
        )
        for ram in (records, scores):
            m.d.comb += [ram.read.eq(comes), ram.read_address.eq(wanted)]
            m.d.comb += ram.write_address.eq(entry)
        m.d.comb += self.ask.ready.eq(~self.outcome.valid)
        m.d.sync += [
            entry.eq(Mux(self.start, 0, Mux(self.clearing, entry + 1, wanted))),
            self.clearing.eq(self.start | self.clearing & ~entry.all()),
            learning.eq(self.outcome.valid),
            resting.eq(fires(self.ask) & ask.rest),
            self.past.valid.eq(fires(self.ask)),
        ]
        seen = stage(m, "seen", comes, distance=outcome.distance, squashed=outcome.squashed)

        # Answer, or write back.
        record, score = records.read_data, scores.read_data
        failed = learning & seen.squashed
        m.d.comb += [
            *copy_fields(self.past.payload, record, *RECORD.members),
            *copy_fields(self.past.payload, score, *SCORES.members),
            records.write.eq(learning | self.clearing),
            scores.write.eq(learning | resting | self.clearing),
        ]
        with m.If(~self.clearing):
            m.d.comb += scores.write_data.credit.eq(_stepped(score.credit, down=failed))
            for distance, tally in enumerate(score.tallies):
                counts = learning & (seen.distance == distance)
                new = Mux(counts, _stepped(tally, down=failed), tally)
                m.d.comb += scores.write_data.tallies[distance].eq(new)
            m.d.comb += records.write_data.failed_at.eq(
                Mux(failed, seen.distance, record.failed_at)
            )
            for standing in Standing:
                with m.If(record.standing == standing):
                    m.d.comb += records.write_data.standing.eq(after_pass(standing))
            with m.If(failed):
                m.d.comb += records.write_data.standing.eq(Standing.FAILED)

        self.active_when(m, self.start, self.clearing, comes)
        return m


def _stepped(value: Value, *, down: Value) -> Value:
    """A signed value, one higher or lower unless that would overflow. It needs no carry chain."""
    bits = [bit ^ down for bit in value]
    saturated = Cat(*bits[:-1], ~bits[-1]).all()
    return value ^ Cat(Cat(~saturated, *bits[:n]).all() for n in range(len(value)))
