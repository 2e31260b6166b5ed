"""The performance counters."""

from collections.abc import Iterable

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ...spec.registers import COUNTER_BITS, COUNTERS, CYCLE_COUNTERS
from ..ram import Ram
from ..streams import Flow, data_register


class Counters(wiring.Component):
    """Counts events, and answers a `read` three cycles later, one read at a time.

    Each counter is a few flip-flops, which take turns at emptying into a RAM through one wide
    adder. A read borrows that adder, so it is exact wherever the turn stands.
    """

    def __init__(self, *, counters: Iterable[str] = COUNTERS, elapsed_bits: int = 1) -> None:
        self._names = tuple(counters)
        # Reads take at most every other cycle from the turns.
        between_turns = 2 * len(self._names) + 1
        self._recent_bits = between_turns.bit_length() if elapsed_bits == 1 else COUNTER_BITS
        super().__init__(
            {
                "events": In(StructLayout(dict.fromkeys(self._names, 1))),
                "clear": In(1),
                "elapsed": In(elapsed_bits),
                "read": In(Flow(ceil_log2(len(self._names)))),
                "total": Out(Flow(COUNTER_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        counters, bits = len(self._names), len(self.read.payload)
        m.submodules.totals = ram = Ram(COUNTER_BITS, counters)

        # Look up a total. The turn rests before a read, so that no write is in its way.
        turn, wanted, index = (Signal(bits, name=n) for n in ("turn", "wanted", "index"))
        reading = Signal()
        answering = Signal()
        emptying = Signal()
        rests = self.read.valid | reading
        m.d.comb += [ram.read.eq(1), ram.read_address.eq(Mux(reading, wanted, turn))]
        m.d.sync += [reading.eq(self.read.valid), wanted.eq(self.read.payload)]
        m.d.sync += [answering.eq(reading), emptying.eq(~rests), index.eq(ram.read_address)]
        with m.If(~rests):
            m.d.sync += turn.eq(Mux(turn == counters - 1, 0, turn + 1))

        # Add the recent count. A total that has not been stored since the last clear is zero.
        stored = Signal(counters)
        is_stored = Signal()
        selected = Signal(counters)
        emptied = Signal(counters)
        recent: Value = Const(0)
        for number, count in enumerate(self._count(m, emptied)):
            recent |= Mux(selected[number], count, 0)
        m.d.sync += selected.eq(1 << ram.read_address)
        m.d.sync += is_stored.eq(stored.bit_select(ram.read_address, 1) & ~self.clear)
        m.d.comb += [
            emptied.eq(Mux(emptying, selected, 0)),
            ram.write.eq(emptying),
            ram.write_address.eq(index),
            ram.write_data.eq(Mux(is_stored, ram.read_data, 0) + recent),
        ]
        m.d.sync += stored.eq(Mux(self.clear, 0, stored | emptied))
        m.d.sync += [
            self.total.valid.eq(answering),
            data_register(m, self.total).eq(ram.write_data),
        ]
        return m

    def _count(self, m: Module, emptied: Signal) -> list[Value]:
        """Of the `CYCLE_COUNTERS`, a busy cycle counts in the first whose event is high."""
        counts, unclaimed = [], self.events.busy_cycles
        for index, name in enumerate(self._names):
            event = self.events[name]
            if name in CYCLE_COUNTERS:
                event, unclaimed = event & unclaimed, unclaimed & ~event
            counting, recent = Signal(name=f"{name}_event"), Signal(self._recent_bits, name=name)
            step = Mux(counting, self.elapsed if name.endswith("_cycles") else Const(1), 0)
            m.d.sync += counting.eq(event)
            m.d.sync += recent.eq(Mux(self.clear, 0, Mux(emptied[index], step, recent + step)))
            counts.append(recent)
        return counts
