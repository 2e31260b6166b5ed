"""The scoreboard, the warp scheduler and the page allocator, each by itself."""

from functools import partial

from amaranth import Cat, Mux, Signal, Value

from ....hw.bits import member, pick
from ....hw.sm.layouts import REGISTER_BITS
from ....hw.sm.page_allocator import PageAllocator
from ....hw.sm.scoreboard import Scoreboard
from ....hw.sm.warp_scheduler import WarpScheduler
from ....spec.config import Config
from ...sm.machines import NARROW, SEER
from .harness import Harness
from .proof import Fault, Proof

_SCOREBOARD = NARROW.updated(SEER | {"warps_per_sm": 3, "scoreboard_slots": 4})
_WARPS = 4
_PAGES, _BLOCKS = 5, 3


def _scoreboard(h: Harness, config: Config) -> None:
    m, unit = h.m, h.unit
    decoded, claim = unit.decoded.payload, unit.claim.payload
    slots = range(config.scoreboard_slots)
    for port in (unit.decoded, unit.claim, *unit.releases):
        h.assume(
            "each port names a warp that exists",
            ~port.valid | (port.payload.warp < config.warps_per_sm),
        )

    for warp in range(config.warps_per_sm):
        busy = Signal(len(slots), name=f"busy{warp}")
        registers = [Signal(REGISTER_BITS, name=f"register{warp}_{slot}") for slot in slots]
        claims = unit.claim.valid & (claim.warp == warp)
        decodes = unit.decoded.valid & (decoded.warp == warp)
        released = Mux(unit.started[warp], busy, 0)
        for port in unit.releases:
            released |= member(
                port.valid & (port.payload.warp == warp), port.payload.slot, len(slots)
            )
        m.d.sync += busy.eq(busy & ~released | member(claims, unit.slot, len(slots)))
        for slot in slots:
            with m.If(claims & (unit.slot == slot)):
                m.d.sync += registers[slot].eq(claim.register)

        # The warp's instruction, from its decoding until it, or a later one, claims a slot.
        waits, instruction = Signal(name=f"waits{warp}"), Signal.like(decoded, name=f"next{warp}")
        m.d.sync += waits.eq((waits | decodes) & ~claims)
        with m.If(decodes):
            m.d.sync += instruction.eq(decoded)
        h.assume("a warp claims a slot only while one is free", ~(claims & busy.all()))
        h.check("a claim gets a free slot", ~(claims & busy.bit_select(unit.slot, 1)))
        uses = {field: busy & Cat(r == instruction[field] for r in registers) for field in "dabc"}
        reads, clear = uses["a"] | uses["b"] | uses["c"], unit.clear[warp]
        full = instruction.writes & busy.all()
        with m.If(waits):
            h.check("no read of a register that is being written is clear", ~(clear & reads.any()))
            h.check(
                "no write of a register that is being written is clear", ~(clear & uses["d"].any())
            )
            h.check("no write without a free slot is clear", ~(clear & full))
            h.check("all else is clear", clear | reads.any() | uses["d"].any() | full)

        theirs = h.probe(f"registers{warp}", len(slots) * REGISTER_BITS)
        for slot in slots:
            h.lemma("slots", h.probe(f"busy{slot}", config.warps_per_sm)[warp] == busy[slot])
            h.lemma(
                "slots", ~busy[slot] | (theirs.word_select(slot, REGISTER_BITS) == registers[slot])
            )
            awaited = h.probe(f"awaited{slot}", config.warps_per_sm)[warp]
            h.lemma("awaited", ~(waits & busy[slot]) | (awaited == (reads | uses["d"])[slot]))
        h.lemma(
            "needy", ~waits | (h.probe("needy", config.warps_per_sm)[warp] == instruction.writes)
        )

    for field in "dabc":
        others = Cat(uses[other] for other in "dabc" if other != field)
        h.cover(f"a hazard on `{field}` alone", waits & uses[field].any() & ~others.any() & ~full)
    h.cover("a full warp is freed", waits & clear & h.past(waits & full & ~decodes))


def _warp_scheduler(h: Harness) -> None:
    unit = h.unit
    eligible, chosen = unit.eligible, unit.chosen
    h.check(
        "one eligible warp is chosen", ((chosen & ~eligible) == 0) & (sum(chosen) == eligible.any())
    )
    for warp in range(_WARPS):
        # In the gaps between instructions of several beats, no warp is eligible.
        passed_over, issues = (eligible[warp] | ~eligible.any()) & ~chosen[warp], [eligible.any()]
        h.progress(
            "round robin starves no warp",
            passed_over & unit.round_robin,
            fair=issues,
            rounds=_WARPS - 1,
        )
        # Each spinning warp yields before it is eligible again.
        spun = Signal(_WARPS, name=f"spun{warp}")
        h.m.d.sync += spun.eq(Mux(passed_over, spun & ~unit.yielded | chosen, 0))
        spinning = ~(spun & eligible).any() & ~unit.started.any() & ~unit.yielded[warp]
        waits = passed_over & spinning & ~unit.round_robin
        h.progress("warps that spin starve no other", waits, fair=issues, rounds=_WARPS - 1)
    h.cover(
        "all are eligible, and the last slot is the oldest",
        eligible.all() & chosen[-1] & ~unit.round_robin & ~h.ever(chosen[-1]),
    )


def _page_allocator(h: Harness) -> None:
    m, unit = h.m, h.unit
    commit, release = unit.commit, unit.release
    live, loading = Signal(_BLOCKS, name="live"), Signal(_PAGES, name="loading")
    owned = [Signal(_PAGES, name=f"owned{block}") for block in range(_BLOCKS)]
    commits, releases = (member(port.valid, port.payload, _BLOCKS) for port in (commit, release))
    h.assume(
        "a page is taken only if one is free, and not in a commit",
        ~(unit.take & (unit.empty | commit.valid)),
    )
    h.assume("only a free block slot commits", commit.valid == (commits & ~live).any())
    h.assume("only a block that committed is released", release.valid == (releases & live).any())
    m.d.sync += live.eq(live & ~releases | commits)
    m.d.sync += loading.eq(Mux(commit.valid, 0, loading | member(unit.take, unit.page, _PAGES)))
    used: Value = loading | h.past(Mux(release.valid, pick(release.payload, owned), 0))
    for block, pages in enumerate(owned):
        m.d.sync += pages.eq(Mux(commits[block], loading, Mux(releases[block], 0, pages)))
        used |= pages

    h.check(
        "no page has two owners", unit.empty | (unit.page < _PAGES) & ~used.bit_select(unit.page, 1)
    )
    h.check("no page is lost", unit.empty == used.all())
    h.cover(
        "every block has pages, and none is left", Cat(p.any() for p in owned).all() & unit.empty
    )
    h.cover("all come back", h.ever(unit.empty) & ~used.any())


PROOFS = [
    Proof(
        "scoreboard",
        f"{_SCOREBOARD.warps_per_sm} warps of {_SCOREBOARD.scoreboard_slots} slots, with SEER",
        partial(Scoreboard, _SCOREBOARD),
        partial(_scoreboard, config=_SCOREBOARD),
        [
            Fault("ignores the target", Scoreboard.elaborate, '"dabc"', '"abc"'),
            Fault("ignores the third operand", Scoreboard.elaborate, '"dabc"', '"dab"'),
            Fault(
                "misses a lack of slots",
                Scoreboard.elaborate,
                "busy, needy)",
                "busy, ~needy)",
                "no write without",
            ),
        ],
        induction=1,
        searcher="bmc3 -c",
    ),
    Proof(
        "warp_scheduler",
        f"{_WARPS} warps",
        partial(WarpScheduler, NARROW.updated({"warps_per_sm": _WARPS})),
        _warp_scheduler,
        [Fault("is greedy for a spinning warp", WarpScheduler.elaborate, " & ~spinning)", ")")],
    ),
    Proof(
        "page_allocator",
        f"{_PAGES} pages, {_BLOCKS} blocks",
        partial(PageAllocator, pages=_PAGES, blocks=_BLOCKS),
        _page_allocator,
        [
            Fault(
                "keeps the last block's pages",
                PageAllocator.elaborate,
                "taken.eq(0)",
                "taken.eq(taken)",
            ),
            Fault(
                "loses a release during a take",
                PageAllocator.elaborate,
                "Mux(returning,",
                "Mux(~self.take,",
            ),
        ],
    ),
]
