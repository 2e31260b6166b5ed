"""Noticing that a device grid's last block has retired."""

from amaranth import Module, Mux, Signal
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ...fifo import Fifo
from ...ram import SWEEP, Ram
from ...streams import Flow, Stream, stage
from ...unit import Unit
from .layouts import LauncherLayouts

_BEFORE_DISPATCH = 2
"""Blocks that the placer can hold."""


class BlockTally(Unit):
    """Counts the blocks that the grid in `slot` issues while it is `walking`, and each slot's
    retirements, one a cycle. A slot is on `drained` three cycles after its last.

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
        entry = StructLayout({"blocks": self._count_bits, "final": 1})
        m.submodules.issues = issues = Ram(entry, layouts.device_slots, transparent=True)
        m.submodules.ends = ends = Ram(self._count_bits, layouts.device_slots, transparent=True)
        m.submodules.queue = queue = Fifo(len(self.slot), depth=layouts.queue_depth)
        connect(m, queue.o, flipped(self.drained))

        # Note a grid's count as its walk begins, and as it ends.
        walked = Signal()
        blocks = Signal(self._count_bits)
        m.d.sync += [walked.eq(self.walking), blocks.eq(Mux(self.walking, blocks + self.issued, 0))]
        m.d.comb += [
            issues.write.eq(walked != self.walking),
            issues.write_address.eq(self.slot),
            issues.write_data.blocks.eq(blocks),
            issues.write_data.final.eq(walked),
        ]

        # Count a retirement. The last one leaves its count zero for the slot's next grid.
        for ram in (issues, ends):
            m.d.comb += [ram.read.eq(retired.valid), ram.read_address.eq(retired.payload)]
        counting = Signal()
        slot = stage(m, "ending", retired.valid, slot=retired.payload).slot
        ended = (ends.read_data + 1)[: self._count_bits]
        m.d.sync += counting.eq(retired.valid)
        m.d.comb += [
            queue.i.valid.eq(
                counting & issues.read_data.final & (ended == issues.read_data.blocks)
            ),
            queue.i.payload.eq(slot),
            ends.write.eq(counting | sweep.active),
            ends.write_address.eq(Mux(sweep.active, sweep.index, slot)),
            ends.write_data.eq(Mux(sweep.active | queue.i.valid, 0, ended)),
        ]
        self.active_when(m, counting)
        return m
