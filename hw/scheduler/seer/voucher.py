"""From the predictor's verdicts to the parent counters."""

from amaranth import Module, Mux, Signal
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ....spec.seer import BINS
from ...bits import member
from ...fifo import Fifo
from ...streams import Flow, Stream, fires, is_free
from ...unit import Unit
from ..maestro.layouts import COUNTER_NUMBER_BITS
from .layouts import BIN_BITS, SPECULATE, SeerLayouts


class Voucher(Unit):
    """Clears each bin at its first good verdict, and offers its blocks' counters, one a cycle.

    Verdicts come in the order of the bins, from each `rewind`. A bin is cleared at most once after
    `forget`, so no count is lowered twice and the queue cannot overflow. Once the episode is `over`
    the counts are void, and what is left is dropped.
    """

    def __init__(self, config: Config) -> None:
        layouts = SeerLayouts(config)
        super().__init__(
            {
                "command": In(SPECULATE),
                "slot": In(layouts.slot_bits),
                "forget": In(1),
                "rewind": In(1),
                "over": In(1),
                "verdict": In(Flow(1)),
                "cleared": Out(Flow(BIN_BITS)),
                "child": Out(Stream(layouts.child)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        command, child = self.command, self.child
        layout = StructLayout({"counter": COUNTER_NUMBER_BITS, "last": 1})
        m.submodules.ranges = ranges = Fifo(layout, depth=BINS)

        # Clear.
        number = Signal(BIN_BITS, reset_less=True)
        start = Signal(COUNTER_NUMBER_BITS, reset_less=True)
        with m.If(self.rewind):
            m.d.sync += [number.eq(0), start.eq(command.counter)]
        with m.Elif(self.verdict.valid):
            m.d.sync += [number.eq(number + 1), start.eq(start + command.bin_blocks)]
        cleared = Signal(BINS, reset_less=True)
        safe = self.verdict.valid & self.verdict.payload
        m.d.sync += cleared.eq(Mux(self.forget, 0, cleared | member(safe, number, BINS)))
        m.d.comb += [
            self.cleared.valid.eq(safe & ~cleared.bit_select(number, 1) & ~self.over),
            self.cleared.payload.eq(number),
            ranges.i.valid.eq(self.cleared.valid),
            ranges.i.payload.counter.eq(start),
            ranges.i.payload.last.eq(number == command.last_bin),
        ]

        # Count through a range.
        in_hand = Signal()
        counter, left, offered = (
            Signal(COUNTER_NUMBER_BITS, name=name, reset_less=True)
            for name in ("counter", "left", "offered")
        )
        m.d.comb += ranges.o.ready.eq(~in_hand)
        with m.If(~in_hand):
            blocks = Mux(ranges.o.payload.last, command.last_blocks, command.bin_blocks)
            m.d.sync += [counter.eq(ranges.o.payload.counter), left.eq(blocks)]
            m.d.sync += in_hand.eq(ranges.o.valid)
        with m.Elif(is_free(child)):
            m.d.sync += [counter.eq(counter + 1), left.eq(left - 1)]
            m.d.sync += in_hand.eq(~self.over & (left != 1))
        with m.If(is_free(child)):
            m.d.sync += [child.valid.eq(in_hand & ~self.over), offered.eq(counter)]
        m.d.comb += [
            child.payload.counter.eq(offered),
            child.payload.turn.eq(command.turn),
            child.payload.slot.eq(self.slot),
            self.idle.eq(ranges.empty & ~in_hand & ~child.valid),
        ]

        self.active_when(m, ranges.i.valid, fires(ranges.o), in_hand & is_free(child), fires(child))
        return m
