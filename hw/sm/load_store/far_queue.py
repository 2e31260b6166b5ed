"""Where global accesses wait for their rows."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ...bus.layouts import LINE_ADDRESS_BITS, LINE_BITS
from ...fifo import Fifo
from ...streams import Flow, Stream, count, fires, named
from ...unit import Unit
from .layouts import AccessLayouts, is_far


class FarQueue(Unit):
    """Sends each miss's read, and keeps far passes in order until their `lines` are all here.
    Near passes go round the queue, in cycles in which it has nothing to give.

    Room for a row is reserved before its read, so the bus is never held up.
    """

    def __init__(self, config: Config) -> None:
        self._depth, self._layouts = config.access_slots, AccessLayouts(config)
        super().__init__(
            {
                "located": In(Stream(self._layouts.located)),
                "follows": In(1),
                "read": Out(Stream(LINE_ADDRESS_BITS)),
                "response": In(Flow(LINE_BITS)),
                "due": Out(Stream(self._layouts.located)),
                "lines": Out(Stream(LINE_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, located = self._layouts, self.located.payload
        m.submodules.passes = passes = Fifo(layouts.located, depth=self._depth, fast_ready=True)
        m.submodules.lines = lines = Fifo(LINE_BITS, depth=self._depth)
        # The unit's `ready` starts at the oldest pass's `miss`, for which a block RAM is too slow.
        m.submodules.misses = misses = Fifo(1, depth=self._depth)
        m.d.comb += [
            misses.i.valid.eq(passes.i.valid),
            misses.i.payload.eq(located.miss),
            misses.o.ready.eq(passes.o.ready),
            lines.i.valid.eq(self.response.valid),
            lines.i.payload.eq(self.response.payload),
        ]
        connect(m, lines.o, flipped(self.lines))

        rows = self._depth // layouts.row_lines
        reserved, arrived = (Signal(range(rows + 1), name=n) for n in ("reserved", "arrived"))
        beat = Signal(range(layouts.row_lines))
        with m.If(self.response.valid):
            m.d.sync += beat.eq(beat + 1)
        enters = fires(passes.o) & misses.o.payload
        count(m, reserved, up=fires(self.read), down=enters)
        count(m, arrived, up=self.response.valid & (beat == layouts.row_lines - 1), down=enters)

        far, low = is_far(located.access), layouts.offset_bits
        may_read = passes.i.ready & ~self.follows & ~reserved[-1]
        queues = named(
            m, "queues", far & Mux(located.miss, may_read & self.read.ready, passes.i.ready)
        )
        ripe = named(m, "ripe", passes.o.valid & (~misses.o.payload | arrived.any()))
        m.d.comb += [
            self.read.valid.eq(self.located.valid & located.miss & may_read),
            self.read.payload.eq(Cat(Const(0, low - 4), located.address[low:])),
            passes.i.valid.eq(self.located.valid & queues),
            passes.i.payload.eq(located),
            passes.o.ready.eq(ripe & self.due.ready),
            self.located.ready.eq(queues | ~far & ~ripe & self.due.ready),
            self.due.valid.eq(ripe | self.located.valid & ~far),
            self.due.payload.eq(Mux(ripe, passes.o.payload, located)),
        ]
        self.active_when(m, fires(self.located), self.read.valid, self.response.valid)
        return m
