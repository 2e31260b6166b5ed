"""BlockMaestro from the children that the lists name to the blocks that SMs take.

The counter cache is cut out, and stands for any logic that keeps the rules of its own proof. The
four units that follow lists are cut out too: any child may come at any time.
"""

from functools import partial
from types import SimpleNamespace

from amaranth import Cat, Mux, Signal, Value

from ....hw.bits import pick
from ....hw.scheduler.maestro.block_scanner import BlockScanner
from ....hw.scheduler.maestro.engine import Maestro
from ....hw.scheduler.maestro.layouts import COUNT_BITS, COUNTER_NUMBER_BITS
from ....hw.scheduler.maestro.parent_counters import ParentCounters
from ....hw.scheduler.maestro.ready_lists import ReadyLists
from ....hw.streams import fires, named
from ._maestro_slots import (
    BITS,
    LAYOUTS,
    Entries,
    Placer,
    Scanner,
    Slot,
    cursor_follows,
    list_follows,
)
from ._surroundings import brief, every, implies, one_if, sweeping, wires
from .harness import Harness
from .maestro_cache import CONFIG, TASK, CacheRules
from .proof import Fault, Proof


class _Watched:
    """One gated block, of any launch that takes the `slot`, and the updates that have `come`."""

    def __init__(self, h: Harness, slot: Slot) -> None:
        m, unit, child = h.m, h.unit, wires(h, "child", LAYOUTS.child)
        self.counter, self.parents = h.constant(BITS + 1, "counter"), h.constant(3, "parents")
        turn = h.constant(2, "turn")
        now = h.probe("parent_counters.occupants", LAYOUTS.occupants).turn[slot.number]
        self.over = h.ever(slot.completes & (now == turn))
        self.present = named(m, "present", (now == turn) & ~self.over)
        self.live = named(m, "its_live", self.present & slot.live)
        self.counting = named(m, "counting", ~self.over & ~(self.present & slot.leading))
        """Its count still matters."""
        self.come = Signal(3)
        its = child.valid & (child.payload.counter == self.counter)
        m.d.sync += self.come.eq(self.come + (its & child.ready))

        named_so = (
            child.payload.slot == slot.number,
            child.payload.turn == turn,
            self.over | (now + 1 >= turn),
        )
        h.assume(
            "the lists name a block by its slot and turn, from the launch before on",
            implies(its, *named_so),
        )
        h.assume(
            "the lists name a block at most as often as its count says",
            implies(its, self.come < self.parents),
        )
        h.assume(
            "the watched block is in a gated launch",
            implies(self.live, slot.gated, slot.first <= self.counter, self.counter < slot.end),
        )
        h.lemma("turns come in order", every(self.over | (now <= turn), self.come <= self.parents))
        h.assume("no child comes in the sweep", ~(child.valid & unit.sweep.active))


def _claims(h: Harness, scanner: Scanner, slots: list[Slot], cache: CacheRules) -> None:
    """One claim is out at a time, and a load has the counts of its own group."""
    claim, group = scanner.claim, scanner.claim.payload.group
    claiming, settled = h.probe("claiming", 1), h.probe("block_scanner.settled", 1)
    staged = h.probe("parent_counters.is_claim", 1)
    here, afar, held, loading = (
        h.probe(f"parent_counters.{n}", 1) for n in ("here", "afar", "held", "loading")
    )
    h.lemma(
        "a claim is in one place",
        one_if(claiming, [claim.valid, staged, cache.unloading, scanner.arrived]),
    )
    h.lemma(
        "a claim keeps its group",
        every(
            implies(staged, h.probe("parent_counters.counter", COUNTER_NUMBER_BITS) == group << 2),
            implies(cache.unloading | scanner.arrived, cache.wanted == group << 2),
        ),
    )
    h.lemma(
        "a load has its counts",
        every(
            implies(scanner.arrived, cache.shown),
            implies(scanner.loading | settled, scanner.arrived, scanner.claimant == 0),
            ~(scanner.loading & settled),
        ),
    )
    half = h.probe("parent_counters.loaded_half", 2) == Cat(group[0], claim.payload.slot)
    h.lemma(
        "the counters know the claim",
        every(
            loading == (claiming & ~claim.valid),
            implies(loading, half),
            implies(held, here, loading),
        ),
    )
    h.lemma(
        "the counters' stage holds one thing", one_if(here | afar | staged, [here, afar, staged])
    )
    for slot in slots:
        claimant, its = scanner.claimant[slot.number], claim.payload.slot == slot.number
        loads = slot.scans & scanner.loading
        closes = scanner.closing & (scanner.slot == slot.number)
        h.lemma(
            "a claim is for the next group",
            implies(
                claimant | loads,
                claiming,
                its,
                slot.live,
                slot.next < slot.end,
                group == slot.next[2:],
            ),
        )
        h.lemma(
            "a claimant waits",
            every(implies(claim.valid & its, claimant), implies(claimant, ~slot.scans, ~closes)),
        )
        h.lemma(
            "a gated launch is passed only while it leads",
            implies(slot.scans & ~scanner.loading, slot.leading | ~slot.gated),
        )
        h.lemma(
            "a free slot has no tag",
            implies(
                ~slot.live, h.probe("parent_counters.tagged_", 4).word_select(slot.number, 2) == 0
            ),
        )


def _updates(
    h: Harness, block: _Watched, slot: Slot, entries: Entries, scanner: Scanner, cache: CacheRules
) -> Value:
    """Wherever the block's count is, it lacks just the updates that are in the counters' stage.

    Give whether the block is on chip and waits.
    """
    m, counter, s, path = h.m, block.counter, slot.number, "parent_counters"
    claim, visit, index = scanner.claim, scanner.visit, counter[:3]
    staged = h.probe(f"{path}.counter", COUNTER_NUMBER_BITS)
    near = h.probe(f"{path}.here", 1) & (h.probe(f"{path}.slot", 1) == s)
    here, afar = (
        named(m, "staged", used & (staged == counter))
        for used in (near, h.probe(f"{path}.afar", 1))
    )
    its_group = block.present & (claim.payload.slot == s) & (claim.payload.group == counter[2:])
    claimed = h.ever(fires(claim) & its_group)
    scanned = named(m, "scanned", block.live & (slot.next > counter))
    current = scanned & (slot.next <= counter + 8)
    visiting, loading, parked = (
        named(m, "at", current & mask.bit_select(index, 1))
        for mask in (entries.visiting, entries.loading, entries.parked)
    )
    waits = named(m, "waits", visiting | loading | parked)
    entry = h.probe(f"{path}.entry", LAYOUTS.entry)
    lowering = h.probe(f"{path}.lowering", 1) & (entry.slot == s) & (entry.index == index)
    tags = [h.probe(f"{path}.tag{2 * s + half}", COUNTER_NUMBER_BITS - 3) for half in range(2)]
    tagged = h.probe(f"{path}.tagged_", 4).bit_select(2 * s + counter[2], 1) & (
        pick(counter[2], tags) == counter[3:]
    )
    out = its_group & (scanner.claimant[s] & ~claim.valid | slot.scans & scanner.loading)
    missing = named(m, "missing", (block.parents - block.come)[:3])

    h.check("no count in memory falls below zero", cache.lowered + afar <= block.come)
    with m.If(block.counting):
        with m.If(~claimed):
            h.lemma(
                "before its claim, the cache gets each update",
                every(
                    cache.lowered + afar == block.come,
                    ~here,
                    ~scanned,
                    ~out,
                    ~(block.present & tagged),
                ),
            )
        with m.Else():
            h.lemma(
                "a claim is made once",
                every(block.live, scanned | out, ~afar, ~(claim.valid & its_group)),
            )
        with m.If(claimed & ~scanned):
            had = Mux(h.probe(f"{path}.is_claim", 1), cache.lowered, cache.snapshot)
            h.lemma("the unload has all but a held update", had + here == block.come)
        with m.If(claimed & (~scanned | waits)):
            h.lemma(
                "later updates are near",
                every(tagged, implies(near & (staged[2] == counter[2]), staged[3:] == counter[3:])),
            )
            h.lemma(
                "they wait for the load",
                implies(here & (~scanned | visiting), h.probe(f"{path}.held", 1)),
            )
        count = Mux(
            visiting,
            visit.payload.count,
            Mux(loading, h.probe(f"{path}.loaded", COUNT_BITS), pick(index, entries.counts)),
        )
        h.check(
            "a count on chip is the updates that are yet to reach it",
            implies(waits, count == missing + here + (parked & lowering)),
        )
        h.lemma("a block wakes with its last update", implies(scanned & ~waits, missing == 0))
        releases = (scanner.releasing | visit.valid & visit.payload.release) & (scanner.slot == s)
        releases |= h.probe(f"{path}.releases", 1) & (entry.slot == s)
        h.lemma("only a leader is released", ~(releases & waits))
    return named(m, "on_chip", current & entries.occupied.bit_select(index, 1))


def _progress(
    h: Harness, slots: list[Slot], rings: list[Entries], scanner: Scanner, placer: Placer
) -> None:
    """A leader runs to its end, and any launch's woken blocks run, without any update."""
    unit, pairs = h.unit, zip(slots, rings, strict=True)
    due = Cat(s.started & (s.leading & ~s.finished | ring.listed.any()) for s, ring in pairs)
    owed = Cat(
        unit.block.valid, placer.line.some, h.probe("task__valid", 1), *(s.running for s in slots)
    )
    steps = Cat(
        scanner.walking,
        scanner.closing,
        scanner.releasing,
        scanner.visit.valid,
        fires(scanner.claim),
        h.probe("wake__valid", 1),
        unit.preempt,
        Cat(unit.leading, unit.started) != h.past(Cat(unit.leading, unit.started)),
    )
    brief(h, h.check, "it never waits for nothing", due.any() & ~owed.any() & ~steps.any(), 8)


def _engine(h: Harness, number: int) -> None:
    m, unit = h.m, h.unit
    sweeping(h, 16)
    h.cut("counter_cache", "backlog", "dependency_lists", "list_fetcher", "pattern_expander")
    grid, link = unit.grid.payload, unit.link.payload
    m.d.comb += [port.eq(h.free(port.shape(), "command")) for port in (grid, link)]
    m.d.comb += [grid.x.eq(h.free(BITS, "size")), grid.y.eq(1), grid.z.eq(1)]
    m.d.comb += [link.counter.eq(h.free(BITS, "first")), unit.start.eq(0)]
    h.assume("a grid has blocks", unit.grid.payload.x != 0)
    h.assume(
        "one slot's launch is the older", unit.ranking.older.as_value().matches(0b0010, 0b0100)
    )
    follows, older = unit.ranking.follows.as_value(), unit.ranking.older.as_value()
    h.assume("a launch follows only an older one", (follows & ~older) == 0)

    placer, scanner = Placer(h), Scanner(h)
    slots = [Slot(h, s, scanner, placer) for s in range(2)]
    slot, block = slots[number], _Watched(h, slots[number])
    ports = {"start": 1, "unloaded": 1, "peek": 2, "count": COUNT_BITS}
    cache = SimpleNamespace(
        **{name: h.probe(f"counter_cache.{name}", n) for name, n in ports.items()}
    )
    cache.task = wires(h, "task", TASK)
    rules = CacheRules(h, cache, block.counter, block.parents, h.check, h.assume)

    def watched(item: Value) -> Value:
        return block.live & (item.slot == number) & (slot.first + item.x == block.counter)

    offered = named(m, "offered", unit.block.valid & watched(placer.offered))
    takes = unit.taken.valid & watched(placer.line.oldest)
    begun = h.ever(takes)
    h.check(
        "no block starts before its updates have come, unless its launch leads",
        implies(offered, slot.leading | (block.come == block.parents)),
    )
    h.check("no block starts twice", ~(takes & begun))
    h.check(
        "a launch is finished only when each block has run",
        implies(block.live & slot.finished, begun, slot.running == 0),
    )
    for each in slots:
        its = unit.block.valid & (placer.offered.slot == each.number)
        h.check(
            "a block is of a launch that has started",
            implies(its, each.started, unit.block.payload.x < each.size),
        )

    rings = [Entries(h, each, scanner, placer) for each in slots]
    for each, ring in zip(slots, rings, strict=True):
        cursor_follows(h, each, scanner)
        list_follows(h, each, ring, placer)
        counted = Cat(scanner.claimant[each.number], each.scans & scanner.loading, ring.parked)
        h.lemma("only a gated launch has counts", implies(counted, each.gated))
        h.lemma(
            "no launch comes in the sweep", implies(unit.sweep.active, ~each.live, ~each.linked)
        )
    _claims(h, scanner, slots, rules)
    on_chip = _updates(h, block, slot, rings[number], scanner, rules)
    h.lemma(
        "a block has begun once it has left its entry",
        block.over | (begun == (block.live & (slot.next > block.counter) & ~on_chip)),
    )

    h.then(induction=8)
    _progress(h, slots, rings, scanner, placer)

    h.hint("prompt SMs", placer.takes & placer.places)
    h.hint(
        "one launch of two blocks",
        every(
            unit.slot == number,
            block.counter == 0,
            link.counter == 0,
            grid.x == 2,
            block.present | block.over,
        ),
    )
    h.hint(
        "it comes at once",
        every(
            unit.link.valid == (~unit.sweep.active & ~slot.linked),
            unit.grid.valid == (slot.linked & ~slot.live),
            slot.started == slot.live,
        ),
    )
    h.cover("a block starts on its two updates", takes & ~slot.leading & (block.come == 2))
    h.cover("an update is held for its group", h.probe("parent_counters.held", 1))
    h.cover("a block is withdrawn and offered again", h.ever(offered & unit.preempt) & takes)
    h.cover("a launch completes", block.over)


PROOFS = [
    Proof(
        "maestro",
        "2 slots with rings of 8; launches of up to 15 blocks, each with up to 7 parents",
        partial(Maestro, CONFIG),
        partial(_engine, number=1),
        [
            Fault(
                "the counters hold no update for its group",
                ParentCounters.elaborate,
                "half == loaded_half",
                "half != loaded_half",
                breaks="a count on chip",
            ),
            Fault(
                "a block that an SM took stays in its list",
                ReadyLists.elaborate,
                "self.taken, self.taken.payload",
                "self.taken, ~self.taken.payload",
                breaks="no block starts twice",
            ),
            Fault(
                "a launch that does not lead is released",
                BlockScanner.elaborate,
                "self.leading & self.parked",
                "self.parked",
                breaks="no block starts before",
            ),
        ],
        induction=3,
        searcher="bmc3 -g",
    )
]
