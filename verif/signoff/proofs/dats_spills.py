"""DATS's spill unit and its order give each node back the sum of its spills, from any memory."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from amaranth import Array, Const, Mux, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.scheduler.dats.spill_order import SpillOrder, order_slots
from ....hw.scheduler.dats.spill_unit import SpillUnit
from ....hw.scheduler.layouts import ID_BITS, SPILL
from ....hw.streams import fires, is_free, named
from ....spec.image import PARENT_BITS
from ._surroundings import (
    SMALLEST,
    QueueProbe,
    Reads,
    brief,
    count_of,
    every,
    flag,
    implies,
    ram_words,
    sweeping,
)
from .dats_pending import TALLY_BITS, SpillTally
from .harness import Harness
from .proof import Fault, Proof
from .protocols import Rule, stream

_WORD_BITS = 30
_OPEN_WRITES = 3
_TOTAL = StructLayout({"node": ID_BITS, "amount": PARENT_BITS, "refill": 1, "needed": 1})


class Scratch:
    """Memory as the spill unit sees it, but for the data. Spills land in order, at any time."""

    def __init__(self, h: Harness, unit: Any) -> None:
        m, write, landed = h.m, unit.write, unit.landed
        self.reads = Reads(h, "scratch", unit.request, unit.response, bits=_WORD_BITS)
        self.open = Signal(range(_OPEN_WRITES + 1), name="open_spills")
        self.spills = fires(write) & (write.payload.id == 0)
        self.lands = landed.valid & (landed.payload == 0)
        m.d.comb += write.ready.eq(h.free(1, "takes_write") & (self.open < _OPEN_WRITES))
        m.d.sync += self.open.eq(self.open + self.spills - self.lands)
        h.assume("only a write that is open lands", implies(self.lands, self.open))
        self.owed = self.reads.owed | write.valid | self.open.any()


class SpillRules:
    """The spill unit. A credit has only a place: its node's `word` is cleared along with it."""

    def __init__(self, h: Harness, unit: Any, memory: Scratch, rely: Rule, promise: Rule) -> None:
        self._h, self._unit, self._rely, self._promise = h, unit, rely, promise
        spill, credit = unit.spill, unit.credit
        self.word = Signal(_WORD_BITS, name="credit_word")
        stays = h.past(~is_free(credit))
        h.m.d.comb += self.word.eq(Mux(stays, h.past(self.word), unit.write.payload.word))

        rely("no work until the sweep has ended", implies(unit.sweep.active, ~spill.valid))
        rely(
            "`start` comes only while idle, once all has landed",
            implies(unit.start, unit.idle, ~spill.valid, ~memory.owed),
        )
        promise(
            "an idle unit offers nothing",
            implies(unit.idle, ~credit.valid, ~unit.write.valid, ~memory.reads.owed),
        )
        promise(
            "an idle unit stays so without work",
            implies(h.past(unit.idle & ~spill.valid), unit.idle),
        )
        promise("it is idle in the sweep", implies(unit.sweep.active, unit.idle))
        self.waits = (spill.valid | ~unit.idle) & ~fires(spill) & ~memory.owed & ~credit.valid
        brief(h, promise, "the unit never waits for nothing", self.waits, 5)

    def returned(self, node: Value, word: Value, spills: SpillTally) -> Signal:
        """Give whether the node's credit has fired."""
        unit, credit = self._unit, self._unit.credit
        its = credit.valid & (self.word == word)
        back = flag(self._h, "returned", up=its & credit.ready, down=unit.start)
        self._rely(
            "`start` comes only when all spills have a refill",
            implies(unit.start & spills.total.any(), spills.refilled),
        )
        whole = (credit.payload.amount == spills.total) & (credit.payload.place == node[:3])
        self._promise(
            "a refill gives one credit, of all that was spilled",
            implies(its, whole, spills.total, spills.refilled, ~back),
        )
        self._promise(
            "when idle, every refill has given its credit",
            implies(unit.idle & spills.refilled & spills.total.any(), back),
        )
        return back


@dataclass(frozen=True)
class _Stage:
    """A place in the pipeline. `its`: it holds a step of the node that is watched."""

    used: Value
    its: Value
    refill: Value
    amount: Value


def _spill_unit(h: Harness) -> None:
    m, unit, node = h.m, h.unit, h.constant(_WORD_BITS, "node")
    active = sweeping(h, order_slots(SMALLEST))
    base = Const(8)
    m.d.comb += unit.graph.scratch.eq(base)
    address = named(m, "address", ((base << 2) + node)[:_WORD_BITS])
    memory, write = Scratch(h, unit), unit.write
    rules = SpillRules(h, unit, memory, h.assume, h.check)
    spills = SpillTally(h, unit, node, h.assume, TALLY_BITS)
    back = rules.returned(node, address, spills)
    h.assume("a node's word has an address", unit.spill.payload.node[_WORD_BITS:] == 0)

    # The node's word. No read overlaps a write, so it does not matter when each takes effect.
    word, behind = Signal(32), Signal.like(memory.open)
    writes = named(m, "writes", write.valid & (write.payload.word == address))
    flying = flag(
        h, "flying", up=writes & memory.spills, down=memory.lands & (memory.open == behind + 1)
    )
    clearing = flag(
        h, "clearing", up=writes & write.ready & write.payload.id, down=h.free(1, "cleared")
    )
    m.d.sync += behind.eq(Mux(writes & memory.spills, 0, behind + memory.spills))
    with m.If(writes & write.ready):
        m.d.sync += word.eq(write.payload.data)
    lane = unit.response.payload.word_select(node[:2], 32)
    h.assume(
        "a word of scratch starts as zero, and keeps what is written",
        implies(memory.reads.word == address, lane == word),
    )
    h.assume("`start` comes only while idle, once all has landed", ~(unit.start & clearing))

    reads = unit.request.valid & (unit.request.payload.word == address)
    reads = reads + memory.reads.line.count(lambda burst: burst.word == address)
    h.check("accesses to a word never overlap", reads + writes + flying + clearing <= 1)
    h.check("a refill leaves its word zero", implies(unit.idle & spills.refilled, word == 0))
    for name in ("request", "write", "credit"):
        stream(h, h.check, name, getattr(unit, name))

    inner = _pipeline(h, node, base, memory)
    writing = _Stage(write.valid, writes, write.payload.id, write.payload.data)
    _ordered(h, node, [writing, *inner], memory, flying, behind)
    credits = unit.credit.valid & (rules.word == address)
    _conserved(h, node, inner, writing, word, spills, credits, back, flying, clearing)
    h.lemma(
        "nothing comes in the sweep",
        implies(active, unit.idle, spills.total == 0, memory.open == 0),
    )

    step = unit.spill.payload
    h.hint("two nodes", every(node == 0, step.node <= 1, step.amount <= 1))
    h.hint("prompt reads", memory.reads.prompt)
    h.cover("a spill returns as a credit", back)
    h.cover("two spills are open at once", flying & (behind == 1))


def _pipeline(h: Harness, node: Value, base: Value, memory: Scratch) -> list[_Stage]:
    """The totals, the sum, the reads and the order's three stages, oldest first."""
    unit, line = h.unit, memory.reads.line
    totals, reads = QueueProbe(h, "totals", _TOTAL, 2), QueueProbe(h, "reads", SPILL, 2)
    arrived = h.probe("arrived", 1)
    order = (("checking", "o__payload"), ("aging", "aged"), ("reading", "read"))
    held = [*totals.in_order(), (arrived, h.probe("step", SPILL)), *reads.in_order()]
    held += [(h.probe(f"order.{used}", 1), h.probe(f"order.{step}", SPILL)) for used, step in order]

    under_way = h.probe("under_way", 2)
    h.lemma(
        "`under_way` is exact", under_way == totals.size + arrived + reads.size + h.probe("went", 1)
    )
    h.lemma("`under_way` stays within the queues", under_way <= 2)
    h.lemma("each step in `reads` has its read", reads.size == line.size + unit.request.valid)
    h.lemma(
        "reads have one beat", every(memory.reads.beat == 0, line.count(lambda b: b.last != 0) == 0)
    )
    h.lemma("a response finds its step", implies(line.some, reads.offers))
    asked = Array(
        Mux(used, b.word, unit.request.payload.word)
        for used, b in zip(line.used, line.items, strict=True)
    )
    for (used, step), ahead in zip(reads.items, reads.ahead, strict=True):
        h.lemma(
            "a read is of its step's word",
            implies(used, asked[ahead] == ((base << 2) + step.node)[:_WORD_BITS]),
        )
    for used, total in totals.items:
        needed = total.needed == (~total.refill | total.amount.any())
        h.lemma(
            "only a refill of zero is not written",
            implies(used & (~total.refill | (total.node[:_WORD_BITS] == node)), needed),
        )
    return [
        _Stage(
            used,
            named(h.m, "its", used & (step.node[:_WORD_BITS] == node)),
            step.refill,
            step.amount,
        )
        for used, step in held
    ]


def _ordered(
    h: Harness, node: Value, stages: list[_Stage], memory: Scratch, flying: Value, behind: Value
) -> None:
    """No step of the node leaves the order while a spill of it is ahead. `behind` counts the spills
    between the node's latest and the stage in hand, and no age is more than that.
    """
    *later, check, aged, read = stages
    offered = h.probe("order.o__valid", 1)
    in_flight = memory.open + count_of(stage.used & ~stage.refill for stage in later)
    h.lemma("`in_flight` is exact", h.probe("order.in_flight", 12) == in_flight)
    h.lemma(
        "open writes are bounded",
        every(memory.open <= _OPEN_WRITES, implies(flying, behind < memory.open)),
    )
    h.lemma("the order offers what it holds", implies(offered, check.used))
    table = Array(ram_words(h, "order.latest", 16, order_slots(SMALLEST)))
    latest = named(h.m, "latest", table[node[:4]])
    for stage in stages:
        if stage is check:
            safe = ~offered & (h.probe("order.waited", 16) <= behind)
        elif stage is aged:
            safe = h.probe("order.age", 16) <= behind
        elif stage is read:
            safe = h.probe("order.latest.read_data", 16) == latest
            age = (h.probe("order.numbered", 16) - latest)[:16]
            h.lemma(
                "the table has the node's latest spill, or a later one",
                implies(flying, age <= behind),
            )
        else:
            safe = Const(0)
        h.lemma("a step waits for its node's spills", implies(stage.its & flying, safe))
        spill = stage.used & ~stage.refill
        flying = named(h.m, "spill_ahead", flying | stage.its & spill)
        behind = named(h.m, "between", Mux(stage.its & spill, 0, behind + spill)[:4])


def _conserved(
    h: Harness,
    node: Value,
    stages: list[_Stage],
    write: _Stage,
    word: Value,
    spills: SpillTally,
    credits: Value,
    back: Value,
    flying: Value,
    clearing: Value,
) -> None:
    """The sum of the node's spills is in the order, and in one later stage or else its word."""
    m, unit = h.m, h.unit
    totals, step, reads, order = stages[:3], stages[3], stages[4:7], stages[7:]
    leaves = order[0].its & h.probe("order.o__valid", 1) & h.probe("order.o__ready", 1)
    passed = Signal(TALLY_BITS)
    m.d.sync += passed.eq(Mux(unit.start, 0, passed + Mux(leaves, order[0].amount, 0)))
    closed = flag(h, "closed", up=leaves & order[0].refill, down=unit.start)

    total, ended = passed, closed
    for stage in order:
        h.lemma("nothing follows a refill", implies(stage.its, ~ended))
        total, ended = total + Mux(stage.its, stage.amount, 0), ended | stage.its & stage.refill
    h.lemma("the order holds the rest of the sum", total == spills.total)
    h.lemma(
        "a refill is dropped only without spills",
        (ended == spills.refilled) | ~ended & (spills.total == 0),
    )
    h.lemma(
        "`highest` covers every spill",
        implies(spills.total, h.probe("order.highest", ID_BITS) >= node),
    )

    for stage in (step, *reads, *order):
        h.lemma(
            "only a refill has no amount", implies(stage.its, stage.refill == (stage.amount == 0))
        )
    for stage in (step, *reads):
        h.lemma("a read is of the sum before it", implies(stage.its, word + stage.amount == passed))
    h.lemma("the word arrives", implies(step.its, h.probe("stored", PARENT_BITS) == word))
    for stage in totals:
        h.lemma(
            "a total is the sum",
            implies(stage.its, stage.amount == passed, implies(stage.refill, word == passed)),
        )
    h.lemma(
        "a write is the sum, or clears it",
        implies(write.its, write.amount == Mux(write.refill, 0, passed)),
    )
    early = [*totals, step, *reads]
    for stage in (write, *early):
        h.lemma("a refill is the last to pass", implies(stage.its, stage.refill == closed))
    coming = count_of(stage.its for stage in early)
    cleared = credits | back
    h.lemma("one step of a node is under way", coming + (write.its | cleared) <= 1)
    h.lemma("a credit comes of a refill", implies(cleared, closed, passed, ~(credits & back)))
    h.lemma("a clear comes with a credit", implies(write.its & write.refill | clearing, cleared))
    h.lemma("a refill finds no spill open", ~(closed & flying))
    h.lemma(
        "a refill of a sum gives a credit", implies(closed & passed.any() & (coming == 0), cleared)
    )
    h.lemma(
        "otherwise the word has the sum",
        implies((coming == 0) & ~write.its, word == Mux(cleared, 0, passed)),
    )


PROOFS = [
    Proof(
        "dats_spill_unit",
        "2 steps under way; 3 open writes; sums up to 15",
        partial(SpillUnit, SMALLEST),
        _spill_unit,
        [
            Fault(
                "forgets the spill that is leaving",
                SpillOrder.elaborate,
                "Cat(held_back, Mux",
                "Cat(1, Mux",
            ),
        ],
        induction=5,
        searcher="bmc3 -g",
    )
]
