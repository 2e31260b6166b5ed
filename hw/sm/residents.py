"""The blocks that an SM holds, and how they end."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out

from ...spec.config import Config
from ...spec.gpu import index_bits
from ..bits import first, lowest_index, member, pick, select
from ..streams import Flow, Stream, data_register, named, stage
from ..unit import Unit
from .layouts import SmLayouts

FAULT_SOURCES = 4


def launcher_ports(config: Config) -> dict[str, Member]:
    """What a launcher adds to an SM."""
    tag = index_bits(config.slots)
    return {"suspend": In(Flow(tag)), "wake": In(Flow(tag)), "write_tag": Out(tag)}


class Residents(Unit):
    """Offers a block's end once all its warps have finished, or else the SM's first fault.

    `members` answers `asked` in the same cycle. Of several `faults`, the first counts. With a
    launcher, `suspended` has the warps whose blocks wait, and `write_tag` answers `write_warp`.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = SmLayouts(config)
        self._suspends = bool(config.device_slots)
        launcher = {"write_warp": In(layouts.warp_bits), "suspended": Out(layouts.warps)}
        super().__init__(
            {
                "opening": In(Flow(layouts.opening)),
                "start": In(Flow(layouts.start)),
                "finishing": In(layouts.warps),
                "faults": In(Flow(layouts.fault)).array(FAULT_SOURCES),
                "asked": In(layouts.block_bits),
                "members": Out(layouts.warps),
                "running": Out(layouts.warps),
                "free_blocks": Out(layouts.blocks),
                "free_warps": Out(layouts.warps),
                "closing": Out(Flow(layouts.block_bits)),
                "failed": Out(1),
                "end": Out(Stream(layouts.end)),
            }
            | (launcher | launcher_ports(config) if self._suspends else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, start, closing = self._layouts, self.start, self.closing
        opening = member(self.opening.valid, self.opening.payload.block, layouts.blocks)
        starting = named(m, "starting", member(start.valid, start.payload.block, layouts.blocks))
        tags, members = [], []
        for n in range(layouts.blocks):
            tags.append(stage(m, f"block{n}", opening[n], tag=self.opening.payload.tag).tag)
            members.append(stage(m, f"block{n}", starting[n], warps=start.payload.warps).warps)

        blocks = Signal(layouts.blocks)
        warps = Signal(layouts.warps)
        complete = named(m, "complete", blocks & ~Cat((w & self.running).any() for w in members))
        m.d.comb += [
            self.free_blocks.eq(~blocks),
            self.free_warps.eq(~warps),
            self.members.eq(pick(self.asked, members)),
            closing.valid.eq(complete.any() & ~self.end.valid & ~self.failed),
            closing.payload.eq(lowest_index(m, complete)),
        ]
        started = Mux(start.valid, start.payload.warps, 0)
        m.d.sync += [
            self.running.eq(self.running & ~self.finishing | started),
            blocks.eq(blocks & ~member(closing.valid, closing.payload, len(blocks)) | starting),
            warps.eq(warps & ~Mux(closing.valid, pick(closing.payload, members), 0) | started),
        ]

        raised = [port.valid for port in self.faults]
        cause = first(raised, [port.payload for port in self.faults])
        fault = layouts.fault(stage(m, "first", ~self.failed, fault=cause).fault)
        reported = Signal()
        reports = self.failed & ~reported & ~self.end.valid
        with m.If(Cat(raised).any()):
            m.d.sync += self.failed.eq(1)

        ending = named(m, "ending", Mux(self.failed, fault.block, closing.payload))
        end = data_register(m, self.end)
        with m.If(closing.valid | reports):
            m.d.sync += [
                self.end.valid.eq(1),
                reported.eq(self.failed),
                end.tag.eq(pick(ending, tags)),
                end.status.eq(Mux(self.failed, fault.status, 0)),
                end.pc.eq(Mux(self.failed, fault.pc, 0)),
            ]
        with m.Elif(self.end.ready):
            m.d.sync += self.end.valid.eq(0)

        causes = [self.end.valid, self.finishing.any(), *raised]
        if self._suspends:
            self._suspend(m, blocks, tags, members)
            causes += [self.suspend.valid, self.wake.valid]
        self.active_when(m, *causes)
        return m

    def _suspend(self, m: Module, blocks: Value, tags: list[Value], members: list[Value]) -> None:
        stop, go = (
            select(blocks & Cat(port.valid & (tag == port.payload) for tag in tags), members)
            for port in (self.suspend, self.wake)
        )
        started = Mux(self.start.valid, self.start.payload.warps, 0)
        m.d.sync += self.suspended.eq((self.suspended | stop) & ~go & ~started)
        writer = blocks & Cat(warps.bit_select(self.write_warp, 1) for warps in members)
        m.d.comb += self.write_tag.eq(select(named(m, "writer", writer), tags))
