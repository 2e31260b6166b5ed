"""The barriers of the resident blocks."""

from functools import reduce
from operator import and_

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ...spec.gpu import Fault
from ..bits import member, pick, population
from ..streams import Flow, delayed, named, stage
from ..unit import Unit
from .layouts import BARRIER, Level, SmLayouts


class Barriers(Unit):
    """Examines a block in the cycle after one of its warps comes to a barrier, or ends.

    Only those two can open a barrier. So if all warps then wait and none opens, none ever will.
    `members` is the set of all warps of the block that `resume` names. With SEER, a `doomed`
    warp does not wait.
    """

    def __init__(self, config: Config) -> None:
        layouts = SmLayouts(config)
        self._speculates = layouts.speculates
        super().__init__(
            {
                "start": In(Flow(layouts.start)),
                "barrier": In(Flow(layouts.barrier)),
                "resume": In(Flow(layouts.resume)),
                "members": In(layouts.warps),
                "waiting": Out(layouts.warps),
                "freed": Out(layouts.warps),
                "fault": Out(Flow(layouts.fault)),
            }
            | ({"doomed": In(layouts.warps)} if layouts.speculates else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        warps, resume, waiting = len(self.waiting), self.resume.payload, self.waiting
        barrier = self.barrier.payload.barrier

        # Each warp's last barrier. A plane has one bit of every warp's number.
        naming = named(m, "naming", member(self.barrier.valid, self.barrier.payload.warp, warps))
        planes = [Signal(warps, name=f"plane{n}") for n in range(BARRIER["number"].width)]
        counted = Signal(warps)
        for plane, bit in zip(
            (*planes, counted), (*barrier.number, barrier.warps.any()), strict=True
        ):
            m.d.sync += plane.eq(plane & ~naming | Mux(bit, naming, 0))
        goals = [stage(m, f"warp{n}", naming[n], goal=barrier.warps).goal for n in range(warps)]

        alive = Signal(warps)
        stops = named(m, "stops", self.resume.valid & (resume.path.level >= Level.BARRIER))
        warp = named(m, "warp", member(stops, resume.warp, warps))
        arrives = resume.path.level == Level.BARRIER
        started = Mux(self.start.valid, self.start.payload.warps, 0)
        m.d.sync += alive.eq(alive & ~Mux(arrives, 0, warp) | started)
        m.d.sync += waiting.eq(waiting & ~self.freed | Mux(arrives, warp, 0))
        examines = delayed(m, "examines", stops, 1)[1]
        e = stage(
            m,
            "examined",
            stops,
            members=self.members,
            counts=arrives & (counted & warp).any(),
            number=Cat((plane & warp).any() for plane in planes),
            goal=pick(resume.warp, goals),
            block=resume.block,
            pc=resume.origin,
        )

        members = named(m, "members", e.members & alive)
        all_wait = named(m, "all_wait", (members & ~waiting) == 0)
        agree = Cat(((p & members) == 0) | ((~p & members) == 0) for p in planes).all()
        whole = named(m, "whole", all_wait & agree & ((counted & members) == 0))
        alike = (Mux(bit, plane, ~plane) for bit, plane in zip(e.number, planes, strict=True))
        group = named(m, "group", reduce(and_, alike, members & waiting & counted))
        enough = named(m, "enough", e.counts & (population(m, group) >= e.goal))
        opened = Mux(examines, Mux(whole, members, Mux(enough, group, 0)), 0)
        m.d.comb += [
            self.freed.eq(opened | waiting & self.doomed if self._speculates else opened),
            self.fault.valid.eq(examines & all_wait & ~whole & ~enough),
            self.fault.payload.block.eq(e.block),
            self.fault.payload.status.eq(Fault.BARRIER_DEADLOCK),
            self.fault.payload.pc.eq(e.pc),
        ]
        self.active_when(m, examines)
        return m
