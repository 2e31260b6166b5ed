"""What lets a simulator skip the cycles in which a design only waits."""

from collections.abc import Mapping

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring

_SETTLE_CYCLES = 4


class Unit(wiring.Component):
    """A component that says when it is at work.

    Once no unit of a design has been `active` for `_SETTLE_CYCLES`, and no port has transferred,
    nothing changes but timers and counters. `active` is no port: only the top that is built for
    idle skipping reads it, so it leaves no trace in the shipped Verilog.
    """

    def __init__(self, members: Mapping[str, wiring.Member]) -> None:
        super().__init__(dict(members))
        self.active = Signal()

    def active_when(self, m: Module, *causes: "Value | Unit") -> None:
        """Drive `active` from conditions, and from the units inside this one."""
        m.d.comb += self.active.eq(
            Cat(c.active if isinstance(c, Unit) else c for c in causes).any()
        )


def unsettled(m: Module, active: Value) -> Value:
    """`active` was high too recently for the design to be at rest."""
    recently = Signal(_SETTLE_CYCLES, init=1)
    m.d.sync += recently.eq(recently << 1 | active)
    return recently.any()
