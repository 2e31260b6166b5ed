"""Reading a stretch of memory ahead of its user."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..fifo import Fifo
from ..streams import Flow, Stream, fires
from ..unit import Unit
from .layouts import LINE_BITS, READ, SPAN


class LineReader(Unit):
    """Turns spans of line addresses into those lines, at most `depth` ahead of their user.

    Bursts end on multiples of their greatest length, so none crosses a 4 KB boundary.
    """

    def __init__(self, *, depth: int, burst: int = 4) -> None:
        self._depth = depth
        self._burst = min(burst, depth)
        super().__init__(
            {
                "span": In(Stream(SPAN)),
                "request": Out(Stream(READ)),
                "response": In(Flow(LINE_BITS)),
                "lines": Out(Stream(LINE_BITS)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.buffer = buffer = Fifo(LINE_BITS, depth=self._depth)
        low = exact_log2(self._burst)
        walking = Signal()
        span = Signal(SPAN, reset_less=True)
        # A line that leaves is `freed` for a cycle before it is taken off `reserved`.
        reserved = Signal(range(self._depth + 1))
        freed = Signal()
        most = self._depth - self._burst
        has_room = (reserved <= most) | freed & (reserved == most + 1)

        # A span that ends just below its start runs all the way round.
        final = (span.first[low:] == span.last[low:]) & (span.first[:low] <= span.last[:low])
        beats = self.request.payload.beats
        m.d.comb += [
            self.span.ready.eq(~walking),
            self.request.valid.eq(walking & has_room),
            self.request.payload.word.eq(span.first << 2),
            beats.eq((Mux(final, span.last[:low], self._burst - 1) - span.first[:low])[:low] + 1),
            self.idle.eq(~walking & (reserved == freed)),
        ]
        with m.If(fires(self.span)):
            m.d.sync += [walking.eq(1), span.eq(self.span.payload)]
        with m.Elif(fires(self.request)):
            m.d.sync += [walking.eq(~final), span.first.eq((span.first[low:] + 1) << low)]
        rest = reserved - freed
        m.d.sync += freed.eq(fires(self.lines))
        m.d.sync += reserved.eq(Mux(fires(self.request), rest + beats, rest))

        m.d.comb += [buffer.i.valid.eq(self.response.valid), buffer.i.p.eq(self.response.payload)]
        wiring.connect(m, buffer.o, wiring.flipped(self.lines))

        self.active_when(m, fires(self.span), self.response.valid, fires(self.lines))
        return m
