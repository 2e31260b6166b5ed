"""Noticing that a device grid's last block has retired."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ...fifo import Fifo
from ...ram import SWEEP, Ram
from ...streams import Flow, Stream, data_register, is_free, stage
from ...unit import Unit
from .layouts import LauncherLayouts

_BEFORE_DISPATCH = 2
"""Blocks that the placer can hold."""


class BlockTally(Unit):
    """Counts the blocks that the grid in `slot` issues while it is `walking`, and each slot's
    retirements, one a cycle. A slot is on `drained` three cycles after its last, if that takes
    at most one in four cycles.

    Both counts wrap. They differ by no more than the blocks that the machine holds, so they are
    equal only when the grid has none left.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = LauncherLayouts(config)
        self._count_bits = (config.slots + _BEFORE_DISPATCH).bit_length()
        slot = self._layouts.device_slot_bits
        super().__init__(
            {
                "sweep": In(SWEEP),
                "slot": In(slot),
                "walking": In(1),
                "issued": In(1),
                "retired": In(Flow(slot)),
                "drained": Out(Stream(slot)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, sweep, retired = self._layouts, self.sweep, self.retired
        entry = StructLayout({"last": self._count_bits, "final": 1})
        m.submodules.issues = issues = Ram(entry, layouts.device_slots, transparent=True)
        m.submodules.ends = ends = Ram(self._count_bits, layouts.device_slots, transparent=True)

        # Note the number of a grid's last block as its walk ends, and that there is none before.
        walked = Signal()
        newest = Signal(self._count_bits, reset_less=True)
        m.d.sync += walked.eq(self.walking)
        m.d.sync += newest.eq(Mux(self.walking, newest + self.issued, -1))
        m.d.comb += [
            issues.write.eq(walked != self.walking),
            issues.write_address.eq(self.slot),
            issues.write_data.last.eq(newest),
            issues.write_data.final.eq(walked),
        ]

        # Count a retirement. The last one leaves its count zero for the slot's next grid.
        for ram in (issues, ends):
            m.d.comb += [ram.read.eq(1), ram.read_address.eq(retired.payload)]
        counting, writing, again, drains = (
            Signal(name=name) for name in ("counting", "writing", "again", "drains")
        )
        slot = stage(m, "ending", Const(1), slot=retired.payload).slot
        earlier = Signal(self._count_bits)
        is_last = issues.read_data.final & (earlier == issues.read_data.last)
        counted = stage(m, "counted", Const(1), slot=slot, ends=(earlier + 1)[: len(earlier)])
        m.d.sync += [
            counting.eq(retired.valid),
            again.eq(counting & (slot == retired.payload)),
            writing.eq(counting),
            drains.eq(counting & is_last),
        ]
        m.d.comb += [
            earlier.eq(Mux(again, counted.ends, ends.read_data)),
            ends.write.eq(writing | sweep.active),
            ends.write_address.eq(Mux(sweep.active, sweep.index, counted.slot)),
            ends.write_data.eq(Mux(sweep.active | drains, 0, counted.ends)),
        ]
        self._offer(m, drains, counted.slot)
        self.active_when(m, counting)
        return m

    def _offer(self, m: Module, drains: Value, slot: Value) -> None:
        """A slot passes the queue if that is empty. Otherwise it has the time of a job to spare."""
        m.submodules.queue = queue = Fifo(len(slot), depth=self._layouts.queue_depth)
        offered, free = data_register(m, self.drained), is_free(self.drained)
        m.d.comb += [
            queue.i.valid.eq(drains & ~(free & queue.empty)),
            queue.i.payload.eq(slot),
            queue.o.ready.eq(free),
        ]
        with m.If(free):
            m.d.sync += self.drained.valid.eq(queue.o.valid | drains & queue.empty)
            m.d.sync += offered.eq(Mux(queue.empty, slot, queue.o.payload))
