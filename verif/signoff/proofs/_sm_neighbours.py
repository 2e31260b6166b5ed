"""What stands for the units of an SM that the proof of hazards leaves out."""

from typing import Any

from amaranth import Cat, Mux, Signal, Value

from ....hw.bits import member, pick
from ....hw.sm.layouts import Level, SmLayouts
from ....spec.isa import Kind, Opcode
from .harness import Harness

REGISTERS = 4
"""Those of a warp, which fill its page."""


def flow(h: Harness, path: str, shape: Any) -> tuple[Value, Any]:
    return h.probe(f"{path}__valid", 1), h.probe(f"{path}__payload", shape)


class Waits:
    """The loader, divergence, the barriers and fences wake only warps that wait for them."""

    def __init__(self, h: Harness, layouts: SmLayouts, steps: Value, control: Any) -> None:
        warps, names = layouts.warps, ("loaded", "started", "resolving", "parked", "fencing")
        sets = [Signal(warps, name=name) for name in names]
        self.loaded, self.started, self.resolving, self.parked, self.fencing = sets
        loaded, started, resolving, parked, fencing = sets
        loads, new = flow(h, "loader.context", layouts.new_context)
        starts, start = flow(h, "loader.start", layouts.start)
        resumes, resume = flow(h, "divergence.resume", layouts.resume)
        fences, fenced = flow(h, "load_store.fenced", layouts.warp_bits)
        loading, starting = member(loads, new.warp, warps), Mux(starts, start.warps, 0)
        resumed, unfenced = member(resumes, resume.warp, warps), member(fences, fenced, warps)
        freed = h.probe("barriers.freed", warps)
        ending = member(steps & (control.beat == layouts.beats - 1), control.warp, warps)
        h.m.d.sync += [
            loaded.eq(loaded | loading),
            started.eq(started | starting),
            resolving.eq(resolving & ~resumed | Mux(control.opcode[5:] == Kind.CONTROL, ending, 0)),
            parked.eq(parked & ~freed | Mux(resume.path.level == Level.BARRIER, resumed, 0)),
            fencing.eq(fencing & ~unfenced | Mux(control.opcode == Opcode.FENCE, ending, 0)),
        ]
        h.assume("each warp has a page of its own", ~loads | is_own(layouts, new.context, new.warp))
        untimely = loading & started | starting & (started | ~loaded)
        h.assume("a warp is loaded, and then starts once", untimely == 0)
        woken = Cat(resumed & ~resolving, freed & ~parked, unfenced & ~fencing)
        h.assume("only a warp that waits is resumed, freed or unfenced", woken == 0)


def is_own(layouts: SmLayouts, context: Any, warp: Any) -> Value:
    return (context.pages[: layouts.register_page_bits] == warp) & (context.registers == REGISTERS)


class Loads:
    """The load-store unit answers in any order and at any time.

    For each slot of each warp, `beats` counts those of its load that the unit has been given, and
    `targets` has its place in the register file.
    """

    def __init__(self, h: Harness, layouts: SmLayouts, steps: Value, control: Any) -> None:
        m, low, slots = h.m, layouts.beat_bits, range(layouts.warps << layouts.slot_bits)
        self.offers, result = flow(h, "load_store.result", layouts.result)
        self.may_write = h.probe("load_store.result__ready", 1)
        self.releases, self.released = (
            self.offers & self.may_write & result.release,
            result.target[low:],
        )
        self.beats = [Signal(range(layouts.beats + 1), name=f"beats{n}") for n in slots]
        self.targets = [Signal(layouts.row_bits - low, name=f"target{n}") for n in slots]
        given = steps & control.writes & (control.opcode[5:] == Kind.MEMORY)
        ours, theirs = Cat(control.slot, control.warp), Cat(result.slot, result.warp)
        for n in slots:
            with m.If(given & (ours == n)):
                m.d.sync += [
                    self.beats[n].eq(control.beat + 1),
                    self.targets[n].eq(control.target[low:]),
                ]
            with m.Elif(self.releases & (theirs == n)):
                m.d.sync += self.beats[n].eq(0)
        with m.If(self.offers & (result.release | result.lanes.any())):
            beat = result.target[:low]
            known = (beat < pick(theirs, self.beats)) & (
                self.released == pick(theirs, self.targets)
            )
            h.assume("a result is of a beat that was given, and not yet released", known)
            h.assume("only a last beat releases", ~result.release | (beat == layouts.beats - 1))
