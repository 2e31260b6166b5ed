"""The blocks that an SM holds, and how they end."""

from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out

from ...spec.config import Config
from ...spec.gpu import index_bits
from ...spec.seer import SQUASHED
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

    With SEER, a `speculative` block's fault only makes it `faulted`, since stale data may be its
    cause. Such a block ends once it is firm, or else, if it is `doomed`, as `SQUASHED`.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = SmLayouts(config)
        self._suspends = bool(config.device_slots)
        launcher = {"write_warp": In(layouts.warp_bits), "suspended": Out(layouts.warps)}
        seer = {
            **dict.fromkeys(("speculative", "doomed"), In(layouts.blocks)),
            **dict.fromkeys(("speculative_warps", "doomed_warps"), Out(layouts.warps)),
            "faulted": Out(layouts.blocks),
            "excused": Out(FAULT_SOURCES),
        }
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
            | (seer if layouts.speculates else {})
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
        done = blocks & ~Cat((w & self.running).any() for w in members)
        if layouts.speculates:
            self._speculate(m, blocks, members)
            done &= ~self.speculative | self.doomed
        complete = named(m, "complete", done)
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
        status: Value | int = 0
        if layouts.speculates:
            raised = [valid & ~excused for valid, excused in zip(raised, self.excused, strict=True)]
            status = Mux(self.doomed.bit_select(closing.payload, 1), SQUASHED, 0)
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
                end.status.eq(Mux(self.failed, fault.status, status)),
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

    def _speculate(self, m: Module, blocks: Value, members: list[Value]) -> None:
        m.d.sync += [
            self.speculative_warps.eq(select(blocks & self.speculative, members)),
            self.doomed_warps.eq(select(blocks & self.doomed, members)),
        ]
        # The last source is the loader, which reads nothing that could be stale.
        faults = [(port.valid, port.payload.block) for port in self.faults[:-1]]
        culprits = reduce(or_, (member(valid, block, len(blocks)) for valid, block in faults))
        m.d.comb += self.faulted.eq(culprits & self.speculative)
        m.d.comb += self.excused.eq(Cat(v & self.speculative.bit_select(b, 1) for v, b in faults))

    def _suspend(self, m: Module, blocks: Value, tags: list[Value], members: list[Value]) -> None:
        stop, go = (
            select(blocks & Cat(port.valid & (tag == port.payload) for tag in tags), members)
            for port in (self.suspend, self.wake)
        )
        started = Mux(self.start.valid, self.start.payload.warps, 0)
        m.d.sync += self.suspended.eq((self.suspended | stop) & ~go & ~started)
        writer = blocks & Cat(warps.bit_select(self.write_warp, 1) for warps in members)
        m.d.comb += self.write_tag.eq(select(named(m, "writer", writer), tags))
