"""The rules of AXI4 (ARM IHI 0022), as far as Gridloom's ports use it."""

from typing import Any

from amaranth import Cat, Signal, Value

from ....hw.streams import named
from .harness import Harness
from .protocols import Rule, offer_stays

_INCR = 1
_PAGE_BITS = 12
_WIDEST = 4


def taken(axi: Any, channel: str) -> Value:
    return getattr(axi, f"{channel}valid") & getattr(axi, f"{channel}ready")


def fields(axi: Any, channel: str) -> Value:
    """Every signal of a channel but its handshake."""
    names = [name for name in axi.signature.members if name.startswith(channel)]
    return Cat(getattr(axi, name) for name in names if not name.endswith(("valid", "ready")))


def channels(h: Harness, rule: Rule, axi: Any, *names: str) -> None:
    """The sender's side of the handshake (A3.2), and of reset (A3.1.2)."""
    for name in names:
        valid, ready = getattr(axi, f"{name}valid"), getattr(axi, f"{name}ready")
        offer_stays(h, rule, name.upper(), valid, ready, fields(axi, name))
        if rule == h.check:
            rule(f"{name.upper()} is not valid at the end of reset", h.past(Value.cast(1)) | ~valid)


def is_legal(address: Value, length: Value, size: Value) -> Value:
    """An incrementing burst is aligned, no wider than the bus, and within 4 KB (A3.4.1)."""
    shift = size[:3]
    aligned = (address[:_WIDEST] & ((1 << shift) - 1)) == 0
    return (
        (size <= _WIDEST) & aligned & (address[:_PAGE_BITS] + (length << shift) < 1 << _PAGE_BITS)
    )


def bursts(h: Harness, axi: Any, channel: str) -> None:
    names = ("valid", "addr", "len", "size", "burst", "lock", "cache", "prot")
    valid, address, length, size, burst, lock, cache, prot = (
        getattr(axi, channel + name) for name in names
    )
    with h.m.If(valid):
        h.check(f"{channel.upper()} is aligned and within 4 KB", is_legal(address, length, size))
        plain = (burst == _INCR) & (lock == 0) & (cache == 2) & (prot == 0)
        h.check(f"{channel.upper()} is INCR, normal, not cacheable and not bufferable", plain)


def single_writes(h: Harness, axi: Any) -> tuple[Value, Value, Value]:
    """Each write has one beat, which is its last. Neither of AW and W waits for the other.

    Gives whether a write's AW alone has gone, whether its W alone has, and whether it leaves now.
    """
    h.check("a write has one beat, with `wlast`", ~axi.awvalid | (axi.awlen == 0))
    h.check("a write has one beat, with `wlast`", ~axi.wvalid | axi.wlast)
    address_went, data_went = Signal(name="address_went"), Signal(name="data_went")
    address, data = address_went | taken(axi, "aw"), data_went | taken(axi, "w")
    h.m.d.sync += [address_went.eq(address & ~data), data_went.eq(data & ~address)]
    together = (axi.awvalid + address_went) == (axi.wvalid + data_went)
    h.check("AW and W come in pairs, and neither waits for the other", together)
    h.check(
        "AW and W come in pairs, and neither waits for the other", ~(axi.awvalid & address_went)
    )
    return address_went, data_went, address & data


class OwedReads:
    """What a slave owes for one ID. It may answer at any pace, with errors, and across IDs.

    The slave keeps only to the sums of the bursts and of their beats, which admits every legal one.
    """

    def __init__(self, h: Harness, axi: Any, axi_id: int, *, most: int) -> None:
        self.bursts = Signal(range(most + 2), name=f"bursts_owed{axi_id}")
        self.beats = Signal(range(most + 2), name=f"beats_owed{axi_id}")
        self.asked = named(h.m, f"asked{axi_id}", taken(axi, "ar") & (axi.arid == axi_id))
        self.beat = named(h.m, f"beat{axi_id}", axi.rvalid & (axi.rid == axi_id))
        self.ends = self.beat & axi.rlast
        h.m.d.sync += self.bursts.eq(self.bursts + self.asked - self.ends)
        h.m.d.sync += self.beats.eq(self.beats + (axi.arlen + 1) * self.asked - self.beat)
        with h.m.If(self.beat):
            rule = "R gives only beats that are owed, with `rlast` on a burst's last"
            h.assume(rule, self.bursts != 0)
            h.assume(rule, axi.rlast | (self.beats > self.bursts))
            h.assume(rule, ~(axi.rlast & (self.bursts == 1)) | (self.beats == 1))
