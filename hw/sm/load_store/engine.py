"""The load-store unit."""

from amaranth import Module, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ....spec.isa import Space
from ...bus.layouts import LINE_ADDRESS_BITS, LINE_BITS
from ...bus.write_port import MAX_WRITES
from ...fifo import Fifo
from ...streams import Flow, Stream, copy_fields, count, fires
from ...unit import Unit
from ..layouts import LINE_WRITE, SM_SETTINGS, SmLayouts
from .checker import Checker
from .data_stage import DataStage
from .far_queue import FarQueue
from .l1_tags import L1Tags
from .layouts import Action
from .splitter import Splitter

MEMORY_PORTS = {
    "read": Out(Stream(LINE_ADDRESS_BITS)),
    "response": In(Flow(LINE_BITS)),
    "write": Out(Stream(LINE_WRITE)),
    "landed": In(1),
    "lock_request": Out(1),
    "lock_grant": In(1),
}

_MARK_BITS = 12


class LoadStore(Unit):
    """Runs the memory instructions of an SM, one pass a cycle.

    All global accesses stay in one order. So the L1 needs no table of misses, a store cannot pass
    a load, and a fence only has to count writes.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._layouts = config, SmLayouts(config)
        layouts = self._layouts
        super().__init__(
            {
                "index": In(layouts.sm_bits),
                "settings": In(SM_SETTINGS),
                "reserve": In(1),
                "room": Out(1),
                "beat": In(Flow(layouts.beat)),
                "page": In(Flow(layouts.page)),
                "invalidate": In(1),
                "result": Out(Stream(layouts.result)),
                "fenced": Out(Flow(layouts.warp_bits)),
                "fault": Out(Flow(layouts.fault)),
                **MEMORY_PORTS,
            }
            | ({"write_warp": Out(layouts.warp_bits)} if config.device_slots else {})
            | ({"looked": Out(Flow(layouts.look))} if layouts.speculates else {})
        )

    def elaborate(self, platform: object) -> Module:
        m, config = Module(), self._config
        m.submodules.splitter = splitter = Splitter(config)
        m.submodules.checker = checker = Checker(config)
        m.submodules.l1_tags = tags = L1Tags(config)
        m.submodules.far_queue = queue = FarQueue(config)
        m.submodules.data_stage = data = DataStage(config)

        connect(m, flipped(self.beat), splitter.beat)
        connect(m, flipped(self.page), checker.mapping)
        connect(m, splitter.passes, checker.passes)
        connect(m, checker.checked, tags.checked)
        connect(m, tags.located, queue.located)
        connect(m, queue.read, flipped(self.read))
        connect(m, flipped(self.response), queue.response)
        connect(m, queue.due, data.due)
        connect(m, queue.lines, data.lines)
        connect(m, data.write, flipped(self.write))
        connect(m, data.result, flipped(self.result))
        m.d.comb += [
            splitter.index.eq(self.index),
            splitter.local_address.eq(self.settings.local_address),
            splitter.reserve.eq(self.reserve),
            self.room.eq(splitter.room),
            checker.settings.eq(self.settings),
            checker.sweeping.eq(tags.sweeping),
            checker.strong_open.eq(tags.strong_open),
            checker.lock_grant.eq(self.lock_grant),
            self.lock_request.eq(checker.lock_request),
            self.fault.valid.eq(checker.fault.valid & fires(checker.checked)),
            self.fault.payload.eq(checker.fault.payload),
            tags.invalidate.eq(self.invalidate | checker.acquires | self._fences(m, data)),
            tags.next.valid.eq(fires(splitter.passes)),
            tags.next.payload.eq(splitter.passes.payload.address),
            tags.bad.eq(checker.fault.valid),
            tags.strong.eq(checker.strong),
            tags.page.eq(checker.page),
            tags.landed.eq(self.landed),
            queue.follows.eq(tags.follows),
        ]
        if config.device_slots:
            m.d.comb += self.write_warp.eq(data.access.warp)
        if self._layouts.speculates:
            self._report_loads(m, checker)
        self.active_when(m, splitter, checker, tags, queue, data, self.fenced.valid)
        return m

    def _report_loads(self, m: Module, checker: Checker) -> None:
        checked, look = checker.checked.payload, self.looked.payload
        loads = (checked.access.action == Action.LOAD) & (checked.access.space == Space.GLOBAL)
        reads = loads & checked.lanes.any() & ~checker.fault.valid
        m.d.comb += [
            self.looked.valid.eq(reads & fires(checker.checked)),
            look.block.eq(checker.fault.payload.block),  # every pass has it, bad or not
            look.row.eq(checked.address[-len(look.row) :]),
        ]

    def _fences(self, m: Module, data: DataStage) -> Value:
        """Fences wait here, out of the other passes' way. Gives when one invalidates the L1."""
        bits = self._layouts.warp_bits
        entry = StructLayout({"warp": bits, "drain": 1, "mark": _MARK_BITS})
        m.submodules.fences = fences = Fifo(entry, depth=1 << bits)  # a warp has at most one
        sent = Signal(_MARK_BITS)
        in_flight = Signal(range(MAX_WRITES + 1))
        count(m, in_flight, up=fires(self.write), down=self.landed)
        with m.If(fires(self.write)):
            m.d.sync += sent.eq(sent + 1)

        fence = fences.o.payload
        m.d.comb += [
            data.may_write.eq(~in_flight[-1]),
            fences.i.valid.eq(data.fence),
            *copy_fields(fences.i.payload, data.access, "warp", "drain"),
            fences.i.payload.mark.eq(sent),
            fences.o.ready.eq((sent - fence.mark)[:_MARK_BITS] >= in_flight),
            self.fenced.valid.eq(fires(fences.o)),
            self.fenced.payload.eq(fence.warp),
        ]
        return self.fenced.valid & ~fence.drain
