"""Remembering each running block under a tag."""

from amaranth import Module, Mux, Signal
from amaranth.lib.data import StructLayout, UnionLayout
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ..fifo import Fifo
from ..ram import SWEEP, Ram
from ..streams import Flow, Stream, copy_fields, count, data_register, fires
from ..unit import Unit
from .layouts import Layouts


class TagTable(Unit):
    """Gives each placed block a free tag, and finds the block again a cycle after it retires.

    A tag's turn bit flips at each dispatch in one RAM and at each retirement in another, so the
    two differ exactly while its block runs. Any other retirement is refused and frees nothing.
    """

    def __init__(self, config: Config) -> None:
        self._tags, self._layouts = config.slots, Layouts(config)
        layouts = self._layouts
        super().__init__(
            {
                "sweep": In(SWEEP),
                "placed": In(Stream(layouts.placed)),
                "dispatch": Out(Stream(layouts.tagged)),
                "retire": In(Stream(layouts.retire)),
                "ticket": Out(Stream(layouts.ticket)),
                "release": Out(Flow(layouts.release)),
                "retirement": Out(layouts.retire),
                "bad_retire": Out(1),
                "block_fault": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, sweep = self._layouts, self.sweep
        # A ticket is of one engine, so the engines' parts share their bits.
        flags = [name for name in layouts.ticket.members if name.startswith("from_")]
        parts = {name: part for name, part in layouts.ticket.members.items() if name not in flags}
        stub = dict.fromkeys(flags, 1) | {"part": UnionLayout(parts)}
        entry = StructLayout({"release": layouts.release, **stub, "turn": 1})
        free_tag = StructLayout({"tag": layouts.tag_bits, "turn": 1})
        m.submodules.blocks = blocks = Ram(entry, self._tags)
        m.submodules.turns = turns = Ram(1, self._tags, transparent=True)
        m.submodules.free = free = Fifo(free_tag, depth=1 << layouts.tag_bits)

        # Dispatch
        block, dispatch = self.placed.payload.block, self.dispatch.payload
        m.d.comb += [
            self.dispatch.valid.eq(self.placed.valid & free.o.valid),
            self.placed.ready.eq(self.dispatch.ready & free.o.valid),
            free.o.ready.eq(self.dispatch.ready & self.placed.valid),
            *copy_fields(dispatch, block, "launch", "parameters", "x", "y", "z"),
            dispatch.sm.eq(self.placed.payload.sm),
            dispatch.tag.eq(free.o.payload.tag),
            blocks.write.eq(fires(self.dispatch) | sweep.active),
            blocks.write_address.eq(Mux(sweep.active, sweep.index, dispatch.tag)),
            blocks.write_data.release.sm.eq(dispatch.sm),
            blocks.write_data.release.needs.eq(block.needs),
            *copy_fields(blocks.write_data, block.ticket, *flags),
            *(blocks.write_data.part[name].eq(block.ticket[name]) for name in list(parts)[:1]),
            blocks.write_data.turn.eq(free.o.payload.turn & ~sweep.active),
        ]
        if "children" in parts and "lineage" in parts:
            with m.If(~block.ticket.from_graph):
                m.d.comb += blocks.write_data.part.lineage.eq(block.ticket.lineage)
        if "device_slot" in parts:
            with m.If(block.ticket.from_device):
                m.d.comb += blocks.write_data.part.device_slot.eq(block.ticket.device_slot)

        # Look up a retirement.
        looking = Signal()
        impossible = Signal()
        tag = self.retire.payload.tag
        for ram in (blocks, turns):
            m.d.comb += [ram.read.eq(self.retire.ready), ram.read_address.eq(tag)]
        m.d.comb += self.retire.ready.eq(~looking | self.ticket.ready)
        with m.If(self.retire.ready):
            m.d.sync += looking.eq(self.retire.valid)
        with m.If(fires(self.retire)):
            m.d.sync += self.retirement.eq(self.retire.payload)
            too_early = sweep.active | (fires(self.dispatch) & (dispatch.tag == tag))
            m.d.sync += impossible.eq(too_early | (tag >= self._tags))

        # Free its SM and its tag, once its source has taken the ticket.
        found = blocks.read_data
        running = ~impossible & (found.turn != turns.read_data)
        m.d.comb += [
            self.bad_retire.eq(looking & ~running),
            self.block_fault.eq(looking & running & self.retirement.status.any()),
            self.ticket.valid.eq(looking & running),
            *copy_fields(self.ticket.payload, found, *flags),
            *(self.ticket.payload[name].eq(found.part[name]) for name in parts),
            self.release.valid.eq(fires(self.ticket)),
            self.release.payload.eq(found.release),
            # For a tag that is not running, this writes the bit that is there.
            turns.write.eq(looking & ~impossible & self.ticket.ready | sweep.active),
            turns.write_address.eq(Mux(sweep.active, sweep.index, self.retirement.tag)),
            turns.write_data.eq(found.turn & ~sweep.active),
        ]
        freed = data_register(m, free.i)
        m.d.sync += [
            free.i.valid.eq(Mux(sweep.active, sweep.index < self._tags, self.release.valid)),
            freed.tag.eq(turns.write_address),
            freed.turn.eq(~turns.write_data),
        ]

        resident = Signal(range(self._tags + 1))
        came = Signal()
        went = Signal()
        m.d.sync += [came.eq(fires(self.dispatch)), went.eq(self.release.valid)]
        count(m, resident, up=came, down=went)
        m.d.comb += self.idle.eq((resident == 0) & ~came)

        self.active_when(m, came, went, looking & self.ticket.ready)
        return m
