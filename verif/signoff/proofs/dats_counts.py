"""DATS from an update to a pick: the count bank, the node state table and the ready set.

The rules of a unit take `rely` and `promise`. Its own proof assumes the first and asserts the
second, and the proof of the whole engine does the opposite.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value
from amaranth.utils import exact_log2

from ....hw.bits import member, words
from ....hw.scheduler.dats.count_bank import COUNT, CountBank
from ....hw.scheduler.dats.node_states import NodeStateTable
from ....hw.scheduler.dats.ready_set import ReadySet
from ....hw.streams import fires, named
from ._surroundings import SMALLEST, QueueProbe, ago, brief, flag, implies, ram_words, sweeping
from .harness import Harness
from .proof import Fault, Proof
from .protocols import Rule, stream


def _bank_holds(h: Harness, path: str, rows: int, row: Value, count: Value) -> None:
    sweep = h.unit.sweep
    word = Cat(ram_words(h, f"{path}counts", COUNT, rows)).word_select(row, COUNT.width)
    h.lemma("the RAM has the count", implies(sweep.index > row, word.as_signed() == count))
    operands = Cat(h.probe(f"{path}{name}", COUNT) for name in ("old", "amount"))
    h.lemma("the sweep writes zeros", implies(sweep.active, operands == 0, count == 0))


def _count_bank(h: Harness, rows: int) -> None:
    unit, row = h.unit, h.constant(range(rows), "row")
    active = sweeping(h, rows)
    h.assume("no work until the sweep has ended", implies(unit.amount.valid, h.past(~active)))
    h.lemma("the sweep comes once", implies(active, ~h.past(~active)))
    count = Signal(COUNT)
    steps = named(h.m, "steps", unit.amount.valid & (h.past(unit.next_row) == row))
    with h.m.If(steps):
        h.m.d.sync += count.eq(count - unit.amount.payload)

    exact = (unit.zero == (count == 0)) & (unit.negative == (count < 0))
    h.check("the flags describe the sum of all of a row's amounts", implies(h.past(steps), exact))
    _bank_holds(h, "", rows, row, h.past(count))
    thrice = h.past(steps) & ago(h, steps, 2) & ago(h, steps, 3)
    h.cover(
        "a count returns to zero in three cycles running", thrice & h.past(count < 0) & unit.zero
    )


@dataclass(frozen=True)
class SlotState:
    count: Signal
    """Parents that were inserted, less updates."""
    zeroes: Value
    due: Signal
    """A step has left zero, and its wake is yet to come."""


class StateRules:
    """The node state table, as it treats each of these slots."""

    def __init__(
        self, h: Harness, unit: Any, slots: list[Value], rely: Rule, promise: Rule
    ) -> None:
        m, insert, update, wake = h.m, unit.insert, unit.update, unit.wake
        updating = update.valid & ~update.payload.void
        loaded = (update.payload.place - unit.head)[len(unit.head) - 1]
        stepping = named(m, "stepping", fires(insert) | updating)
        rely("no work until the sweep has ended", implies(unit.sweep.active, ~stepping))
        self.slots: list[SlotState] = []
        negative, inserts_here, updates_here = [], [], []
        for slot in slots:
            count, after = Signal(COUNT), Signal(COUNT)
            inserts = fires(insert) & (unit.head[:-1] == slot)
            updates = updating & (update.payload.place[:-1] == slot)
            added = insert.payload.parents + insert.payload.gated
            m.d.comb += after.eq(Mux(inserts, count + added, count - update.payload.amount))
            with m.If(inserts | updates):
                m.d.sync += count.eq(after)
            zeroes = named(m, "zeroes", (inserts | updates) & (after == 0))
            wakes = wake.valid & (wake.payload == slot)
            due = flag(h, "due", up=zeroes, down=wakes)
            rely("no step for a slot whose wake is yet to come", implies(due, ~inserts, ~updates))
            promise("a slot has one step at a time", ~(inserts & updates))
            promise("a slot wakes only once for each step that leaves zero", implies(wakes, due))
            promise("an idle table owes no wake", implies(unit.idle, ~due))
            negative.append((after < 0) & (inserts | updates & loaded))
            inserts_here.append(inserts)
            updates_here.append(updates)
            self.slots.append(SlotState(count, zeroes, due))

        elsewhere = fires(insert) & ~Cat(inserts_here).any() | updating & ~Cat(updates_here).any()
        promise(
            "`underflow` is high just when a loaded node's count is negative",
            (unit.underflow == ago(h, Cat(negative).any(), 3)) | ago(h, elsewhere, 3),
        )
        promise(
            "an idle table stays so without work", implies(h.past(unit.idle & ~stepping), unit.idle)
        )
        promise("it is idle in the sweep", implies(unit.sweep.active, unit.idle))
        self.waits = (insert.valid | ~unit.idle) & ~update.valid & ~stepping & ~wake.valid
        brief(h, promise, "the table never waits for nothing", self.waits, 3)


def _node_states(h: Harness, slots: int) -> None:
    unit = h.unit
    active = sweeping(h, slots)
    rows = [h.constant(range(slots // 2), f"row{n}") for n in range(2)]
    watched = [Cat(Const(n, 1), row) for n, row in enumerate(rows)]
    states = StateRules(h, unit, watched, h.assume, h.check).slots

    queue = QueueProbe(h, "woken", range(slots), 8)
    h.lemma("the wake queue has room", queue.level < 8)
    for bank, row, slot, state in zip(("even.", "odd."), rows, watched, states, strict=True):
        _bank_holds(h, bank, slots // 2, row, ago(h, state.count, 2))
        queued = queue.count(slot)
        coming = h.past(state.zeroes) + ago(h, state.zeroes, 2)
        h.lemma("a wake that is due is on its way", state.due == queued + coming)
        h.lemma("nothing is counted in the sweep", implies(active, state.count == 0))

    even, odd = states
    h.hint("small counts", (unit.update.payload.amount | unit.insert.payload.parents) <= 1)
    h.cover("an update and an insertion reach zero at once", even.zeroes & odd.zeroes)
    h.cover("a node's updates all come before it", even.zeroes & (even.count < 0))
    h.cover("an underflow", unit.underflow)


class ReadyRules:
    """The ready set. Its `members` have been woken and not picked."""

    def __init__(self, h: Harness, unit: Any, slots: int, rely: Rule, promise: Rule) -> None:
        wake, pick = unit.wake, unit.pick
        self.members = members = Signal(slots)
        leaves = Mux(fires(pick), 1 << pick.payload, 0)
        h.m.d.sync += members.eq(members & ~leaves | Mux(wake.valid, 1 << wake.payload, 0))
        rely("no work until the sweep has ended", implies(unit.sweep.active, ~wake.valid))
        rely("no wake for a member", implies(wake.valid, ~members.bit_select(wake.payload, 1)))
        promise("a wake gives one pick", implies(pick.valid, members.bit_select(pick.payload, 1)))
        self.waits = members.any() & ~pick.valid
        brief(h, promise, "a set with members offers one", self.waits, 3)


def _ready_set(h: Harness, slots: int) -> None:
    unit = h.unit
    active = sweeping(h, 4)
    members = ReadyRules(h, unit, slots, h.assume, h.check).members
    stream(h, h.check, "pick", unit.pick)
    h.check("`idle` is exact", unit.idle == (members == 0))

    width = 1 << exact_log2(slots) // 2
    woken, copy, picked = (
        Cat(ram_words(h, name, width, slots // width)) for name in ("woken", "woken_copy", "picked")
    )
    swept = Cat((unit.sweep.index > n // width) for n in range(slots))
    stored = named(h.m, "stored", (woken ^ picked) & swept)
    adding = member(h.probe("adding", 1), h.probe("slot", range(slots)), slots)
    offered = member(unit.pick.valid, unit.pick.payload, slots)
    occupied = h.probe("occupied", slots // width)
    h.lemma("the copy is true", ((woken ^ copy) & swept) == 0)
    h.lemma("a member is somewhere", members == (stored | adding | offered))
    h.lemma("a member is in one place", (stored & adding | (stored | adding) & offered) == 0)
    h.lemma("`occupied` is exact", occupied == Cat(word.any() for word in words(stored, width)))
    h.lemma("the search is among those", (h.probe("from_tail", len(occupied)) & ~occupied) == 0)
    h.lemma("nothing comes in the sweep", implies(active, members == 0))
    h.cover("a set of three drains", h.ever(members[:3].all()) & unit.idle)


PROOFS = [
    Proof(
        "dats_count_bank",
        "4 rows",
        partial(CountBank, 4),
        partial(_count_bank, rows=4),
        [
            Fault(
                "misses the write before last",
                CountBank.elaborate,
                "wrote.eq(writing)",
                "wrote.eq(writing & ~wrote)",
            )
        ],
        induction=3,
    ),
    Proof(
        "dats_node_states",
        "4 slots",
        partial(NodeStateTable, SMALLEST),
        partial(_node_states, slots=SMALLEST.node_slots),
        [
            Fault(
                "drops a wake that meets an update's",
                NodeStateTable.elaborate,
                "ready.eq(~freed)",
                "ready.eq(1)",
            )
        ],
        induction=5,
        searcher="bmc3 -g",
    ),
    *(
        Proof(
            f"dats_ready_set_{slots}",
            f"{slots} slots",
            partial(ReadySet, replace(SMALLEST, node_slots=slots)),
            partial(_ready_set, slots=slots),
            [Fault(name, function, old, new)],
            induction=3,
        )
        for slots, name, function, old, new in (
            (
                4,
                "forgets a word that fills as it empties",
                ReadySet._track,
                " & ~(adding & (added == word))",
                "",
            ),
            (16, "a direct wake stays in the set", ReadySet.elaborate, " & ~direct", ""),
        )
    ),
]
