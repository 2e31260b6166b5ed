"""DATS's pending update buffer loses no update and doubles none."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from amaranth import Cat, Mux, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.scheduler.dats.pending_updates import PendingUpdateBuffer
from ....hw.scheduler.layouts import ID_BITS, PENDING_BITS, SPILL
from ....hw.streams import fires, named
from ._surroundings import (
    SMALLEST,
    QueueProbe,
    ago,
    brief,
    every,
    flag,
    implies,
    ram_words,
    sweeping,
)
from .harness import Harness
from .proof import Fault, Proof
from .protocols import Rule, stream

TALLY_BITS = 4
"""A node has fewer updates than these bits count. Wider sums are too slow to solve."""
_WINDOW = SMALLEST.node_slots


class SpillTally:
    """What has fired on `spill` for one node since `start`, and the rules of that."""

    def __init__(self, h: Harness, unit: Any, node: Value, rule: Rule, bits: int) -> None:
        spill, step = unit.spill, unit.spill.payload
        its = spill.valid & (step.node == node)
        self.total = Signal(bits, name="spilled")
        self.refilled = flag(h, "refilled", up=its & spill.ready & step.refill, down=unit.start)
        with h.m.If(its & spill.ready):
            h.m.d.sync += self.total.eq(self.total + step.amount)
        with h.m.If(unit.start):
            h.m.d.sync += self.total.eq(0)
        rule("nothing follows a node's refill", implies(its, ~self.refilled))
        rule(
            "a refill has no amount, and a spill has",
            implies(its, step.refill == (step.amount == 0)),
        )
        rule(
            "a node's spills have a bounded sum", implies(its, self.total + step.amount < 1 << bits)
        )


@dataclass(frozen=True)
class Account:
    deferred: Signal
    credited: Signal
    spills: SpillTally

    @property
    def gone(self) -> Value:
        return self.credited + self.spills.total


class PendingRules:
    """The pending update buffer. A credit has only a place: its node is `claimed`."""

    def __init__(self, h: Harness, unit: Any, rely: Rule, promise: Rule) -> None:
        self._h, self._unit, self._rely, self._promise = h, unit, rely, promise
        m, defer, limit = h.m, unit.defer, unit.limit
        self.next = Signal(ID_BITS, init=_WINDOW)
        self.claims = named(m, "claims", ~defer.valid & unit.can_defer & (self.next != limit))
        m.d.sync += self.next.eq(Mux(unit.start, _WINDOW, self.next + self.claims))
        self.claimed = ago(h, self.next, 3)
        least = Signal(ID_BITS, init=_WINDOW)
        m.d.sync += least.eq(Mux(unit.start, _WINDOW, limit))

        rely(
            "no work until the sweep has ended",
            implies(unit.sweep.active, ~defer.valid, limit == _WINDOW),
        )
        rely("`start` comes only while idle", implies(unit.start, unit.idle, ~defer.valid))
        rely("`limit` falls only after `start`", limit >= least)
        rely("`limit` starts at the window's size", implies(h.past(unit.start), limit == _WINDOW))
        rely(
            "`defer` is allowed and beyond `limit`",
            implies(defer.valid, unit.can_defer, defer.payload >= limit),
        )
        h.lemma("claims stay below `limit`", (self.next >= _WINDOW) & (self.next <= least))

        credit, spill = unit.credit, unit.spill
        promise(
            "a credit has its node's place",
            implies(credit.valid, credit.payload.place == self.claimed[:3]),
        )
        promise(
            "an idle buffer offers nothing",
            implies(unit.idle, ~credit.valid, ~spill.valid, self.next == limit),
        )
        promise(
            "an idle buffer stays so without work",
            implies(h.past(unit.idle & ~defer.valid), unit.idle | (limit != least)),
        )
        promise("it is idle in the sweep", implies(unit.sweep.active, unit.idle))
        self.waits = ~(unit.idle & unit.can_defer) & ~defer.valid & ~self.claims & ~spill.valid
        brief(h, promise, "the buffer never waits for nothing", self.waits, 4)

    def account(self, node: Value, bits: int) -> Account:
        h, unit, rely, promise = self._h, self._unit, self._rely, self._promise
        credit, amount = unit.credit, unit.credit.payload.amount
        spills = SpillTally(h, unit, node, promise, bits)
        one = Account(Signal(bits, name="deferred"), Signal(bits, name="credited"), spills)
        defers = unit.defer.valid & (unit.defer.payload == node)
        credits = credit.valid & (self.claimed == node)
        h.m.d.sync += one.deferred.eq(Mux(unit.start, 0, one.deferred + defers))
        h.m.d.sync += one.credited.eq(Mux(unit.start, 0, Mux(credits, amount, one.credited)))

        rely("a node has a bounded number of updates", implies(defers, ~one.deferred.all()))
        rely(
            "`start` comes only when each deferred node is below `limit`",
            implies(unit.start & one.deferred.any(), node < unit.limit),
        )
        promise(
            "a node has one credit, inside the window",
            implies(credits, one.credited == 0, amount != 0, amount < 1 << bits, node < unit.limit),
        )
        promise("a refill is inside the window", implies(spills.refilled, node < unit.limit))
        spilling = Mux(
            fires(unit.spill) & (unit.spill.payload.node == node), unit.spill.payload.amount, 0
        )
        promise(
            "no more leaves than was deferred",
            Mux(credits, amount, one.credited) + (spills.total + spilling) <= one.deferred,
        )
        promise(
            "when idle, all of a node inside the window has left, and its spills have a refill",
            implies(
                unit.idle & (node < unit.limit),
                one.gone == one.deferred,
                implies(spills.total, spills.refilled),
            ),
        )
        return one


_SUM = StructLayout({"amount": TALLY_BITS, "refills": 1})


def _queued(h: Harness, node: Value, left: SpillTally) -> Any:
    """Give the sum of the node's steps that have entered the queue."""
    m, entered, new = h.m, Signal(_SUM), h.probe("spills.write_data", SPILL)
    with m.If(h.probe("spills.write", 1) & (new.node == node)):
        m.d.sync += [entered.amount.eq(entered.amount + new.amount), entered.refills.eq(new.refill)]
    with m.If(h.unit.start):
        m.d.sync += entered.eq(0)

    def within(total: Any) -> Value:
        return (total.amount <= entered.amount) & (total.refills <= entered.refills)

    def follows(used: Value, before: Any, item: Any, after: Any) -> None:
        adds = (before.amount + item.amount == after.amount) & (after.refills == item.refill)
        adds &= ~before.refills & (item.refill == (item.amount == 0))
        grows = Mux(item.node == node, adds, before == after)
        h.lemma("the sums in the queue follow each other", implies(used, grows, within(after)))

    gone = _SUM(Cat(left.total, left.refilled))
    QueueProbe(h, "spills", SPILL, 16).thread(entered, gone, follows)
    h.lemma("no more has left than entered", within(gone))
    return entered


def _pending(h: Harness) -> None:
    m, unit, node = h.m, h.unit, h.constant(ID_BITS, "node")
    active = sweeping(h, 2)
    rules = PendingRules(h, unit, h.assume, h.check)
    one = rules.account(node, TALLY_BITS)
    stream(h, h.check, "spill", unit.spill)

    layout = StructLayout({"valid": 1, "tag": ID_BITS - 1, "count": PENDING_BITS})
    entry = layout(Mux(node[0], *reversed(ram_words(h, "entries", layout, 2))))
    cached = named(
        m, "cached", (unit.sweep.index > node[0]) & entry.valid & (entry.tag == node[1:])
    )
    new = h.probe("spills.write_data", SPILL)
    entering = h.probe("i__valid", 1) & (new.node == node)
    entered = _queued(h, node, one.spills)
    spilled = entered.amount + Mux(entering, new.amount, 0)
    defers = unit.defer.valid & (unit.defer.payload == node)
    claims = [ago(h, rules.claims & (rules.next == node), n) for n in (1, 2, 3)]
    credits = unit.credit.valid & (rules.claimed == node)
    over = named(m, "over", (node < rules.next) & ~claims[0] & ~claims[1])
    kept = Mux(cached, entry.count, Mux(credits, unit.credit.payload.amount, one.credited))

    h.lemma("the claims are the design's", h.probe("claimed", ID_BITS) == rules.next)
    h.lemma(
        "every update is somewhere",
        one.deferred == spilled + kept + h.past(defers) + ago(h, defers, 2),
    )
    h.lemma("an entry has a count, until its claim", implies(cached, entry.count, ~over))
    h.lemma(
        "credits and refills follow the claim",
        implies(one.credited.any() | entered.refills, over, ~claims[2]),
    )
    h.lemma("a spill is remembered", implies(spilled, h.probe("spilled", 1)))
    h.lemma(
        "the claim of a spilled node refills it",
        implies(over & ~claims[2] & entered.amount.any(), entered.refills),
    )
    h.lemma("nothing comes in the sweep", implies(active | (node < _WINDOW), one.deferred == 0))

    h.hint("two nodes", every(node == 4, unit.limit <= 5, (unit.defer.payload | 2) == 6))
    whole = unit.idle & (node < unit.limit)
    h.cover(
        "a node is both spilled and credited", whole & one.credited.any() & one.spills.total.any()
    )
    h.cover("a second graph", h.ever(unit.start & one.credited.any()) & credits)


PROOFS = [
    Proof(
        "dats_pending_updates",
        "2 entries; up to 15 updates of a node",
        partial(PendingUpdateBuffer, SMALLEST),
        _pending,
        [
            Fault(name, PendingUpdateBuffer.elaborate, old, new)
            for name, old, new in (
                ("does not forward an entry", "Mux(same, new, ram.read_data)", "ram.read_data"),
                ("asks for no refill", "spilled.eq(1)", "spilled.eq(spilled | old.count[1])"),
            )
        ],
        induction=5,
        searcher="bmc3 -g",
    )
]
