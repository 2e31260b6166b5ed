"""The rules of streams and of the sweep, for any harness."""

from collections.abc import Callable
from typing import Any

from amaranth import Signal, Value

from .harness import Harness

Rule = Callable[[str, Any], None]
"""`Harness.check` for what the unit drives, and `Harness.assume` for what its neighbour does."""


def offer_stays(h: Harness, rule: Rule, name: str, valid: Any, ready: Any, payload: Any) -> None:
    payload = Value.cast(payload)
    unchanged = valid & (payload == h.past(payload))
    rule(f"an offer on {name} stays unchanged until taken", ~h.past(valid & ~ready) | unchanged)


def stream(h: Harness, rule: Rule, name: str, port: Any) -> None:
    offer_stays(h, rule, f"`{name}`", port.valid, port.ready, port.payload)


def sweep(h: Harness, length: int) -> Value:
    """Drive the unit's `sweep` as its core does. The result is high until that has ended."""
    index = Signal(range(length + 1), name="swept")
    active = index != length
    h.m.d.sync += index.eq(index + active)
    h.m.d.comb += [h.unit.sweep.active.eq(active), h.unit.sweep.index.eq(index)]
    return active


def tally(h: Harness, name: str, most: int, *, up: Any, down: Any) -> Signal:
    """A count of what has come and not gone. State its bounds, or it may wrap unseen."""
    count = Signal(range(most + 2), name=name)
    h.m.d.sync += count.eq(count + up - down)
    return count


class Follower:
    """Follows one item, which the solver picks, through something that keeps items in order.

    `inside` counts the items that are in there. What holds for this item holds for every one.
    """

    def __init__(
        self, h: Harness, name: str, inside: Signal, *, enters: Any, leaves: Any, item: Any
    ) -> None:
        m = h.m
        self.held = Signal(name=f"{name}_held")
        self.ahead = Signal.like(inside, name=f"{name}_ahead")
        self.item = Signal.like(item, name=f"{name}_item")
        self.is_next = self.held & (self.ahead == 0)
        with m.If(~self.held & enters & h.free(1, f"{name}_picked")):
            m.d.sync += [self.held.eq(1), self.ahead.eq(inside - leaves), self.item.eq(item)]
        with m.Elif(self.is_next & leaves):
            m.d.sync += self.held.eq(0)
        with m.Elif(self.held & leaves):
            m.d.sync += self.ahead.eq(self.ahead - 1)
