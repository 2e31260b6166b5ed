"""What a speculative warp may not do."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Member, Out

from ...spec.config import Config
from ...spec.isa import Opcode, Source
from ..bits import member
from ..streams import Flow, named
from .layouts import SmLayouts

_SETS = ("speculative", "doomed", "behind")
SEER_INPUTS = (*_SETS, "excused")


def seer_inputs(layouts: SmLayouts) -> dict[str, Member]:
    """`excused`: the instruction that issued in the cycle before has a fault that may be stale."""
    return dict.fromkeys(_SETS, In(layouts.warps)) | {"excused": In(1)}


class Restraint(wiring.Component):
    """Says which warps are `held` until they are firm, which are `outranked` by a firm one, and
    which are `cut` short with a drain. The first two come from registers, as issue has no time.

    A global store would be visible, and a jump to a stale address could fetch from anywhere. A
    doomed warp is cut only once it is `buffered`, since the code cache waits for whoever missed to
    come back. It is never outranked: all that it has left to issue is its drain.
    """

    def __init__(self, config: Config) -> None:
        layouts = SmLayouts(config)
        super().__init__(
            {
                **seer_inputs(layouts),
                "fetched": In(Flow(layouts.fetched)),
                **dict.fromkeys(("buffered", "stopping", "ready", "chosen"), In(layouts.warps)),
                **dict.fromkeys(("held", "outranked", "cut"), Out(layouts.warps)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        warps, instruction = len(self.held), self.fetched.payload.instruction
        hopeful = named(m, "hopeful", self.speculative & ~self.doomed)

        visible = instruction.opcode.matches(Opcode.ST_GLOBAL, Opcode.ATOM_GLOBAL)
        branches = instruction.opcode.matches(Opcode.BZ, Opcode.BNZ)
        risks = visible | branches & (instruction.source != Source.IMMEDIATE)
        filled = named(m, "filled", member(self.fetched.valid, self.fetched.payload.warp, warps))
        risky = Signal(warps)
        m.d.sync += risky.eq(risky & ~filled | Mux(risks, filled, 0))
        m.d.comb += self.held.eq(hopeful & risky & self.buffered)

        firm_waits = Signal()
        waiting = self.behind | self.ready & ~self.chosen
        m.d.sync += firm_waits.eq((waiting & ~self.speculative).any())
        m.d.comb += self.outranked.eq(Mux(firm_waits, hopeful, 0))

        # A faulty branch or fence never comes back to its warp.
        stopped = Signal(warps)
        m.d.sync += stopped.eq(self.chosen & self.stopping)
        m.d.comb += self.cut.eq(self.doomed & self.buffered | Mux(self.excused, stopped, 0))
        return m
