"""Which results each warp has under way."""

from functools import reduce
from operator import and_, or_

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ..bits import first, member, pick, words
from ..streams import Flow, named
from .layouts import REGISTER_BITS, SmLayouts


class Scoreboard(wiring.Component):
    """Guards read-after-write and write-after-write hazards, with a few slots for each warp.

    An instruction's registers are compared with its warp's slots once, as it is decoded. That stays
    true while it waits, because a warp claims no slot meanwhile. `clear` comes from registers, and
    shows a claim, a release or a decoded instruction from the next cycle.

    With SEER, a warp that is `started` frees its slots: a squashed one may have left some busy.
    """

    def __init__(self, config: Config) -> None:
        self._slots, layouts = config.scoreboard_slots, SmLayouts(config)
        self._speculates = layouts.speculates
        super().__init__(
            {
                "decoded": In(Flow(layouts.decoded)),
                "claim": In(Flow(layouts.claim)),
                "releases": In(Flow(layouts.release)).array(2),
                "slot": Out(layouts.slot_bits),
                "clear": Out(layouts.warps),
                "on_memory": Out(layouts.warps),
            }
            | ({"started": In(layouts.warps)} if layouts.speculates else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        warps, slots = len(self.clear), range(self._slots)
        decoded, claim = self.decoded.payload, self.claim.payload
        # Each of these is a set of warps for each slot.
        busy, far, awaited = (
            [Signal(warps, name=f"{name}{slot}") for slot in slots]
            for name in ("busy", "far", "awaited")
        )
        needy = Signal(warps)
        registers = [
            Signal(self._slots * REGISTER_BITS, name=f"registers{warp}", reset_less=True)
            for warp in range(warps)
        ]

        # Claim and release
        claiming = named(m, "claiming", member(self.claim.valid, claim.warp, warps))
        m.d.comb += self.slot.eq(first([~(b & claiming).any() for b in busy], slots))
        leaving = [named(m, "leaving", 1 << port.payload.warp) for port in self.releases]
        for slot in slots:
            claimed = named(m, f"claimed{slot}", Mux(self.slot == slot, claiming, 0))
            kept = busy[slot] & ~self.started if self._speculates else busy[slot]
            for port, warp in zip(self.releases, leaving, strict=True):
                kept &= ~Mux(port.valid & (port.payload.slot == slot), warp, 0)
            m.d.sync += busy[slot].eq(kept | claimed)
            m.d.sync += far[slot].eq(Mux(claim.far, far[slot] | claimed, far[slot] & ~claimed))
        old = words(named(m, "claimants", pick(claim.warp, registers)), REGISTER_BITS)
        new = named(m, "new", Cat(Mux(self.slot == n, claim.register, old[n]) for n in slots))
        for warp in range(warps):
            with m.If(claiming[warp]):
                m.d.sync += registers[warp].eq(new)

        # Compare
        theirs = words(named(m, "theirs", pick(decoded.warp, registers)), REGISTER_BITS)
        decoding = named(m, "decoding", 1 << decoded.warp)[:warps]
        with m.If(self.decoded.valid):
            m.d.sync += needy.eq(needy & ~decoding | Mux(decoded.writes, decoding, 0))
            for slot in slots:
                same = reduce(or_, (decoded[field] == theirs[slot] for field in "dabc"))
                hazard = Mux(same, decoding, 0) & busy[slot]
                m.d.sync += awaited[slot].eq(awaited[slot] & ~decoding | hazard)

        full = named(m, "full", reduce(and_, busy, needy))
        blocking = [named(m, "blocking", busy[slot] & awaited[slot] | full) for slot in slots]
        m.d.comb += self.clear.eq(~reduce(or_, blocking))
        m.d.comb += self.on_memory.eq(reduce(or_, map(and_, blocking, far)))
        return m
