"""BlockMaestro's neighbours, and lemmas that follow each block from its scan to its end."""

from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.bits import member, pick
from ....hw.bus.layouts import LINE_ADDRESS_BITS
from ....hw.scheduler.maestro.layouts import (
    COUNT_BITS,
    COUNTER_NUMBER_BITS,
    POSITION,
    MaestroLayouts,
)
from ....hw.streams import fires, named
from ._surroundings import Line, count_of, every, flag, implies, one_if, ram_words, wires
from .harness import Harness
from .maestro_cache import CONFIG

LAYOUTS = MaestroLayouts(CONFIG)
BITS = 4
"""Of a launch's first counter, and of its size. A counter has one more."""
_RING = range(CONFIG.scan_slots)
_BLOCK = StructLayout({"slot": 1, "half": 1, "x": BITS})
_COUNT = StructLayout({"count": COUNT_BITS, "some": 1, "one": 1})
_MOVING = {"counter": COUNTER_NUMBER_BITS, "cursor": LINE_ADDRESS_BITS}
_CURSOR = StructLayout({**POSITION, "column": 16, "row": 16, **_MOVING})


class Placer:
    """Holds two blocks, gives them to SMs when it likes, and drops them on `preempt`."""

    def __init__(self, h: Harness) -> None:
        m, block, taken = h.m, h.unit.block, h.unit.taken
        self.offered = offered = Signal(_BLOCK)
        self.line = line = Line(
            h, "placer", 2, enters=fires(block), leaves=taken.valid, item=offered
        )
        self.takes, self.places = h.free(1, "takes"), h.free(1, "places")
        m.d.comb += [
            offered.slot.eq(block.payload.ticket.lineage.slot),
            offered.half.eq(block.payload.ticket.lineage.half),
            offered.x.eq(block.payload.x),
            block.ready.eq(self.takes & ~line.full),
            taken.valid.eq(self.places & line.some),
            taken.payload.slot.eq(line.oldest.slot),
            taken.payload.half.eq(line.oldest.half),
        ]
        with m.If(h.unit.preempt):
            m.d.sync += line.used.eq(0)


class Scanner:
    """The scanner's registers. In the Verilog, three have the names of the cursor's ports."""

    def __init__(self, h: Harness) -> None:
        def bit(name: str) -> Any:
            return h.probe(f"block_scanner.{name}", 1)

        self.picked, self.walking, self.closing = bit("open"), bit("advance"), bit("close")
        self.releasing, self.loading, self.slot = bit("releasing"), bit("loading"), bit("slot")
        self.arrived, self.ended = bit("arrived"), bit("ended")
        self.claimant = h.probe("block_scanner.claimant", 2)
        self.claim = wires(h, "claim", LAYOUTS.claim)
        self.visit = wires(h, "visit", LAYOUTS.visit, ready=False)
        steps = [
            self.picked,
            bit("opening"),
            bit("deciding"),
            self.walking,
            self.closing,
            self.releasing,
        ]
        busy, mine = Cat(steps).any(), h.probe("block_scanner.mine", 2)
        counts = (
            h.probe(f"parent_counters.{name}", 1) for name in ("here", "lowering", "releases")
        )
        working = Cat(busy, self.visit.valid, *counts)
        h.lemma("no count is read in the sweep", implies(h.unit.sweep.active, working == 0))
        h.lemma(
            "the scanner does one job",
            every(
                one_if(busy, steps),
                implies(busy, mine == 1 << self.slot),
                implies(self.loading, self.walking),
            ),
        )


class Slot:
    """A slot's launch, as the queues give it. `next` is the counter of its next block to scan."""

    def __init__(self, h: Harness, number: int, scanner: Scanner, placer: Placer) -> None:
        m, unit, self.number = h.m, h.unit, number
        link, grid = (port.valid & (unit.slot == number) for port in (unit.link, unit.grid))
        self.begins = grid
        self.completes = completes = unit.completed.valid & (unit.completed.payload == number)
        self.live = live = flag(h, "live", up=grid, down=completes)
        self.linked = flag(h, "linked", up=link, down=completes)
        self.gated = flag(h, "gated", up=link & unit.link.payload.gated, down=completes)
        self.first, self.size, self.next = Signal(BITS), Signal(BITS), Signal(BITS + 1)
        self.end = named(m, "end", self.first + self.size)
        self.scans = named(m, "scans", scanner.walking & (scanner.slot == number))
        m.d.sync += self.next.eq(self.next + self.scans)
        with m.If(link | completes):
            counter = Mux(link, unit.link.payload.counter, 0)
            m.d.sync += [self.first.eq(counter), self.next.eq(counter)]
        with m.If(grid):
            m.d.sync += self.size.eq(unit.grid.payload.x)

        self.leading, self.started = unit.leading[number], unit.started[number]
        self.finished = unit.finished[number]
        h.assume(
            "a free slot gets at most one link, and then its grid",
            implies(link | grid, ~live, ~unit.sweep.active, ~(link & (grid | self.linked))),
        )
        for state in (self.leading, self.started):
            h.assume(
                "a live launch that leads or has started stays so",
                every(implies(state, live), implies(h.past(state & ~completes), state)),
            )
        h.assume(
            "a launch completes only after a cycle in which it is finished",
            implies(completes, live, h.past(live & self.finished)),
        )

        self.running, self.takes = Signal(3), unit.taken.valid & (placer.line.oldest.slot == number)
        self.retires = unit.retired.valid & (unit.retired.payload.slot == number)
        m.d.sync += self.running.eq(self.running + self.takes - self.retires)
        h.assume(
            "only a running block retires, and the SMs hold at most 7",
            every(implies(self.retires, self.running), implies(self.takes, self.running < 7)),
        )

    def index(self, block: Any) -> Value:
        return (self.first + block.x)[:3]


def cursor_follows(h: Harness, slot: Slot, scanner: Scanner) -> None:
    """The scanner gives each block of a launch once, in order."""
    s, path = slot.number, "block_scanner.cursor"
    unscanned, closes = h.probe("unscanned", 2)[s], scanner.closing & (scanner.slot == s)
    more, opened = slot.next < slot.end, slot.scans | closes
    linked, resumed = (h.probe(f"{path}.{name}_slots", 2)[s] for name in ("linked", "resumed"))
    start = StructLayout({"pattern": LAYOUTS.pattern, "start": StructLayout(_MOVING)})
    link = ram_words(h, f"{path}.links", start, 2)[s]

    def at_next(state: Any) -> Value:
        x = every(state.x[BITS:] == 0, state.x[:BITS] + slot.first == slot.next)
        return every(x, state.y == 0, state.z == 0, state.counter == slot.next)

    def sized(size: Value) -> Value:
        return every(size[BITS:] == 0, size[:BITS] + 1 == slot.size)

    h.lemma(
        "the link is kept",
        every(
            linked == slot.linked,
            h.probe("gated", 2)[s] == slot.gated,
            Mux(linked, link.start.counter == slot.first, (slot.first == 0) & ~slot.gated),
        ),
    )
    h.lemma(
        "the size is kept",
        implies(
            slot.live,
            sized(ram_words(h, f"{path}.sizes", 64, 2)[s]),
            slot.first <= slot.next,
            slot.next <= slot.end,
        ),
    )
    h.lemma("`unscanned` is exact", unscanned == (slot.live & (more | closes)))
    h.lemma(
        "only a live slot is opened",
        implies(~slot.live, ~resumed, ~opened, ~(scanner.picked & (scanner.slot == s))),
    )
    kept = implies(more, at_next(ram_words(h, f"{path}.states", _CURSOR, 2)[s]), slot.next[:2] == 0)
    h.lemma(
        "a closed cursor is kept",
        opened
        | Mux(resumed, kept, slot.next == slot.first)
        & (h.probe("block_scanner.half", 2)[s] == slot.next[2]),
    )
    h.lemma(
        "an open cursor is at the next block",
        implies(
            slot.scans | closes & more,
            more,
            at_next(h.probe(f"{path}.state", _CURSOR)),
            sized(h.probe(f"{path}.size", 64)),
        ),
    )
    h.lemma(
        "a walk ends with a group or the launch",
        implies(
            closes,
            scanner.ended == ~more,
            implies(more, slot.next[:2] == 0),
            h.probe(f"{path}.counter", COUNTER_NUMBER_BITS) == slot.next,
        ),
    )


class Entries:
    """A slot's ring. A block that has been scanned and not taken is in just one of these masks."""

    def __init__(self, h: Harness, slot: Slot, scanner: Scanner, placer: Placer) -> None:
        m, s, size = h.m, slot.number, len(_RING)
        visit, wake = scanner.visit, wires(h, "wake", LAYOUTS.entry, ready=False)
        entry = h.probe("parent_counters.entry", LAYOUTS.entry)

        def mask(name: str, valid: Value, item: Any) -> Signal:
            return named(m, name, member(valid & (item.slot == s), item.index, size))

        self.visiting = mask("visiting", visit.valid & ~visit.payload.release, visit.payload)
        self.loading = mask("loading", h.probe("parent_counters.loads", 1), entry)
        self.counts = self._counts(h, s)
        self.parked = named(m, "parked", Cat(count.any() for count in self.counts))
        self.waking = mask("waking", wake.valid, wake.payload)
        self.listed, self.occupied = Signal(size, name="listed"), Signal(size, name="occupied")
        taken = member(slot.takes, slot.index(placer.line.oldest), size)
        m.d.sync += self.listed.eq(self.listed & ~taken | self.waking)
        m.d.sync += self.occupied.eq(
            self.occupied & ~taken | member(slot.scans, slot.next[:3], size)
        )

        places = ram_words(h, "block_table.places", LAYOUTS.place, 2 * size)[s::2]
        self.xs = [place.x[:BITS] for place in places]
        for e in _RING:
            stages = (self.visiting, self.loading, self.parked, self.waking, self.listed)
            h.lemma(
                "a block on chip is in one place",
                one_if(self.occupied[e], (stage[e] for stage in stages)),
            )
            counter = named(m, "counter", slot.first + self.xs[e])
            h.lemma(
                "an entry has its latest block",
                implies(
                    self.occupied[e],
                    places[e].x[BITS:] == 0,
                    counter[:3] == e,
                    counter < slot.next,
                    counter + size >= slot.next,
                ),
            )
            ahead = (slot.next[2] == e // 4) & (
                slot.scans & (slot.next[:2] <= e % 4) | scanner.claimant[s]
            )
            h.lemma("a group is scanned into free entries", ~(ahead & self.occupied[e]))

        halves = [named(m, "half", count_of(self.occupied[n : n + 4])) for n in (0, 4)]
        for half, held in enumerate(halves):
            h.check(
                "the table's counts are exact", h.probe(f"block_table.held{s}_{half}", 3) == held
            )
        unfinished = halves[0] + halves[1] + slot.running + h.past(slot.retires)
        h.check("the table's counts are exact", h.probe(f"block_table.blocks{s}", 5) == unfinished)
        changes = wake.payload.slot == s
        freed = wake.valid & changes & ~h.past(h.probe("parent_counters.loads", 1))
        counted = h.probe(f"parent_counters.parked{s}", 4) + (
            h.probe("parent_counters.parks", 1) & changes
        )
        h.check("the count of parked blocks is exact", counted == count_of(self.parked) + freed)
        h.lemma("a free slot is empty", implies(~slot.live, unfinished == 0))

    @staticmethod
    def _counts(h: Harness, s: int) -> list[Value]:
        """Each count as it is once the write in hand is done."""
        path, sweep = "parent_counters.counts", h.unit.sweep
        writes, address = (
            h.probe(f"{path}.write", 1) & ~sweep.active,
            h.probe(f"{path}.write_address", 4),
        )
        counts: list[Value] = []
        for n, stored in list(enumerate(ram_words(h, path, _COUNT, 2 * len(_RING))))[s::2]:
            word = Signal(_COUNT)
            with h.m.If(writes & (address == n)):
                h.m.d.comb += word.eq(h.probe(f"{path}.write_data", _COUNT))
            with h.m.Elif(sweep.index > n):
                h.m.d.comb += word.eq(stored)
            h.lemma(
                "a count's flags are true",
                (word.some == word.count.any()) & (word.one == (word.count == 1)),
            )
            counts.append(word.count)
        return counts


def list_follows(h: Harness, slot: Slot, entries: Entries, placer: Placer) -> None:
    """A ready list has each woken entry once, and its oldest are on their way to an SM in order."""
    m, s, path, size = h.m, slot.number, "ready_lists", len(_RING)
    end, following, oldest = (h.probe(f"{path}.{name}{s}", 4) for name in ("end", "next", "oldest"))
    ring = ram_words(h, f"{path}.entries", 3, 2 * size)[s * size :][:size]
    places = [Signal(3, name=f"place{e}") for e in _RING]
    length = named(m, "length", (end - oldest)[:4])
    h.check("a ready list has just its blocks", length == count_of(entries.listed))
    for e, index in enumerate(ring):
        m.d.sync += places[e].eq(Mux(entries.waking[e], end, places[e]))
        h.lemma(
            "an entry is listed once",
            implies(
                (e - oldest)[:3] < length,
                entries.listed.bit_select(index, 1),
                pick(index, places) == e,
            ),
        )

    kept, block = h.probe(f"{path}.kept", LAYOUTS.entry), h.unit.block
    blocks = [*zip(placer.line.used, placer.line.items, strict=True), (block.valid, placer.offered)]
    stages = [(used & (b.slot == s), named(m, "index", slot.index(b))) for used, b in blocks]
    for (used, index), (_, item) in zip(stages, blocks, strict=True):
        h.lemma(
            "a block is its entry's",
            implies(used, item.x == pick(index, entries.xs), item.half == index[2]),
        )
    stages.append((h.probe(f"{path}.aside", 1) & (kept.slot == s), kept.index))
    # `offering` has no name in the Verilog.
    offering = h.probe(f"{path}._signal_2", 1) & (h.probe(f"{path}.slot", 1) == s)
    stages.append((offering, h.probe(f"{path}.read_data", 3)))
    before: Value = Const(0)
    for used, index in stages:
        h.lemma(
            "blocks leave in their list's order",
            implies(used, slot.started, index == pick((oldest + before)[:3], ring)),
        )
        before = named(m, "before", (before + used)[:3])
    read = Mux(h.probe(f"{path}.pausing", 3)[0], 0, (following - oldest)[:4])
    h.lemma("what has been read is on its way", (before == read) & (before <= length))
