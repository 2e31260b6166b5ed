"""Fetch and decode."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ...spec.isa import PC_BITS, ZERO, Opcode, Source
from ..bits import above_lowest, encode, in_turn, member, pick, select, words
from ..bus.layouts import LINE_ADDRESS_BITS
from ..streams import Flow, copy_fields, delayed, named, stage
from ..unit import Unit
from .layouts import ANSWER, INSTRUCTION, REGISTER_BITS, Level, SmLayouts


def register_b(instruction: Any) -> Value:
    """The register that `b` reads, or else the zero register."""
    return Mux(instruction.source == Source.REGISTER, instruction.value[:REGISTER_BITS], ZERO)


def writes(instruction: Any) -> Value:
    return (instruction.opcode < Opcode.ST_GLOBAL) & (instruction.d != ZERO)


class FrontEnd(Unit):
    """Keeps each warp's pc, and fetches one instruction for each warp that is hungry.

    A warp in `woken` is on `fetched` three cycles later at the earliest. Each warp has at most one
    instruction here or in its buffer, so nothing is ever fetched that a branch must cancel.

    With SEER, `behind` has the warps that have missed, until they get their instruction.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = SmLayouts(config)
        super().__init__(
            {
                "code_address": In(32),
                "start": In(Flow(layouts.start)),
                "resume": In(Flow(layouts.resume)),
                "woken": In(layouts.warps),
                "yields": In(1),
                "lookup": Out(Flow(LINE_ADDRESS_BITS)),
                "answer": In(ANSWER),
                "retry": In(1),
                "decoded": Out(Flow(layouts.decoded)),
                "fetched": Out(Flow(layouts.fetched)),
            }
            | ({"behind": Out(layouts.warps)} if layouts.speculates else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        warps, resume = self._layouts.warps, self.resume.payload
        pcs = [Signal(PC_BITS, name=f"pc{warp}", reset_less=True) for warp in range(warps)]
        hungry, missed, whole, last, later = (
            Signal(warps, name=name) for name in ("hungry", "missed", "whole", "last", "later")
        )

        # Fetch
        chosen = in_turn(m, hungry, later)
        above = above_lowest(m, chosen)
        warp = named(m, "warp", encode(chosen))
        pc = named(m, "pc", select(chosen, pcs))
        m.d.comb += self.lookup.valid.eq(hungry.any() & ~self.yields)
        m.d.comb += self.lookup.payload.eq(Cat(pc[1:], self.code_address[PC_BITS + 3 :]))
        with m.If(self.lookup.valid):
            m.d.sync += [last.eq(chosen), later.eq(above)]
        asked = delayed(m, "asked", self.lookup.valid, 1)[1]
        f = stage(m, "f", self.lookup.valid, warp=warp, pc=pc)

        # Decode. A whole warp has nobody to join.
        hit = named(m, "hit", asked & self.answer.hit)
        d = stage(m, "d", hit, word=pick(f.pc, words(self.answer.line, 64)), warp=f.warp, pc=f.pc)
        instruction, decoded = INSTRUCTION(d.word), self.decoded.payload
        m.d.sync += self.decoded.valid.eq(hit)
        needless = (instruction.opcode == Opcode.JOIN) & whole.bit_select(d.warp, 1)
        m.d.comb += [
            *copy_fields(decoded, instruction, "d", "a", "c"),
            decoded.b.eq(register_b(instruction)),
            decoded.warp.eq(d.warp),
            decoded.writes.eq(writes(instruction)),
            self.fetched.valid.eq(self.decoded.valid & ~needless),
            self.fetched.payload.eq(Cat(d.word, d.pc, d.warp)),
        ]

        # A pc rises in decode, which keeps it off the cache's path and is still in time.
        started = named(m, "started", Mux(self.start.valid, self.start.payload.warps, 0))
        resumed = named(m, "resumed", member(self.resume.valid, resume.warp, warps))
        passed = named(m, "passed", member(self.decoded.valid, d.warp, warps))
        for n in range(warps):
            with m.If(started[n] | resumed[n] | passed[n]):
                onward = Mux(resumed[n], resume.pc, d.pc + 1)
                m.d.sync += pcs[n].eq(Mux(started[n], self.start.payload.entry, onward))
        m.d.sync += [
            hungry.eq(
                hungry & ~Mux(self.yields, 0, chosen)
                | self.woken
                | started
                | Mux(resume.path.level < Level.BARRIER, resumed, 0)
                | Mux(needless, passed, 0)
                | Mux(self.retry, missed, 0)
            ),
            missed.eq(Mux(self.retry, 0, missed) | Mux(asked & ~self.answer.hit, last, 0)),
            whole.eq(whole & ~resumed | Mux(resume.whole, resumed, 0) | started),
        ]
        if self._layouts.speculates:
            m.d.sync += self.behind.eq(self.behind & ~passed | missed)

        self.active_when(m, hungry.any(), self.decoded.valid)
        return m
