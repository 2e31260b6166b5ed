"""SEER's attempt table dispatches a squashed block again, once, and only after its commit."""

from dataclasses import replace
from functools import partial

from amaranth import Cat, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.bits import pick
from ....hw.scheduler.layouts import Layouts
from ....hw.scheduler.seer.attempt_table import AttemptTable
from ....hw.streams import fires, named
from ._surroundings import SMALLEST, ago, brief, every, flag, implies, one_if, ram_words, sweeping
from .harness import Harness
from .proof import Fault, Proof

_CONFIG = replace(SMALLEST, engines=("maestro", "seer"))
_TAGS, _TAG_BITS = _CONFIG.slots, Layouts(_CONFIG).tag_bits
_NOTE = StructLayout({"outcome": 12, "speculative": 1, "turn": 1, "slot": 1})
_KEPT = StructLayout({"launch": 32, "parameters": 32, "x": 32, "rest": 35})


class _Block:
    """The block that has a tag, and the rules for it."""

    def __init__(self, h: Harness, tag: int, guess: Value) -> None:
        m, unit, first, dispatch = h.m, h.unit, h.unit.first, h.unit.dispatch
        self.tag, asks = tag, first.valid & (first.payload.block.tag == tag)
        self.begins = begins = named(m, "begins", asks & first.ready)
        self.ends = ends = named(m, "ends", unit.retired.valid & (unit.retired.payload == tag))
        again = fires(dispatch) & ~fires(first) & (dispatch.payload.tag == tag)
        self.good, self.x = Signal(), Signal(2)
        self.running = flag(h, "running", up=begins, down=ends)
        self.unproven = flag(h, "unproven", up=begins & guess, down=self.good | ends)
        self.uncommitted = flag(h, "uncommitted", up=begins & guess, down=~unit.episode.open | ends)
        self.undone = flag(h, "undone", up=self.good, down=again)
        m.d.comb += self.good.eq(fires(unit.squash) & (unit.squash.payload == tag) & self.unproven)
        with m.If(begins):
            m.d.sync += self.x.eq(first.payload.block.x)

        self.leaving = h.past(ends) | ago(h, ends, 2)
        h.assume(
            "a tag is dispatched three or more cycles after it retired",
            implies(asks, ~self.running, ~self.leaving),
        )
        h.assume(
            "only a running block retires, and none that is squashed",
            implies(ends, self.running, ~self.undone, ~self.good),
        )
        h.check("a block is reissued once for a squash", implies(again, self.undone))
        h.check("it is reissued only after its episode's commit", implies(again, ~self.uncommitted))
        h.check(
            "it is the same block, and not speculative",
            implies(again, dispatch.payload.x[:2] == self.x, ~dispatch.payload.speculative),
        )


def _noted(h: Harness, block: _Block) -> None:
    """The RAMs have a block's flags, once its last event has reached them."""
    tag, episode, sweep = block.tag, h.unit.episode, h.unit.sweep
    note, turn = ram_words(h, "notes", _NOTE, _TAGS)[tag], ram_words(h, "turns", 1, _TAGS)[tag]
    judged = ram_words(h, "fates", 2, _TAGS)[tag][0] == note.turn
    settled = (sweep.index > tag) & ~h.past(block.begins | block.good) & ~block.leaving
    its_slot = implies(block.uncommitted, note.slot == h.past(episode.slot))
    h.lemma(
        "the turns tell a block's fate",
        implies(
            settled,
            turn == note.turn,
            block.unproven == (note.speculative & ~judged),
            block.running | judged,
            its_slot,
        ),
    )
    h.lemma(
        "the flags agree",
        every(
            implies(block.unproven | block.undone | block.uncommitted, block.running),
            ~(block.unproven & block.undone),
            implies(block.uncommitted, h.past(episode.open)),
        ),
    )
    h.lemma(
        "a block is kept",
        implies(
            block.running, ~sweep.active, ram_words(h, "blocks", _KEPT, _TAGS)[tag].x[:2] == block.x
        ),
    )


def _in_line(h: Harness, blocks: list[_Block]) -> None:
    """A squashed block is in one place, and is held while its episode is open."""
    m, path = h.m, "reissue_line"
    front, held, back = (h.probe(f"{path}.{n}", _TAG_BITS + 1) for n in ("front", "held", "back"))
    length, released = (named(m, "length", (end - front)[: len(front)]) for end in (back, held))
    ring = ram_words(h, f"{path}.tags", _TAG_BITS, _TAGS)
    line = [named(m, "in_line", pick(front + n, ring)) for n in range(_TAGS)]
    picked, offered = h.probe("picked", 1), h.probe("requests__1__valid", 1)
    h.lemma("the line has room", every(released <= length, length <= _TAGS, ~(picked & offered)))
    h.lemma("one client has the turn", h.probe("arbiter.turn", 2).matches(1, 2))
    for block in blocks:
        queued = [(length > n) & (tag == block.tag) for n, tag in enumerate(line)]
        reissue = (picked | offered) & (
            h.probe(f"{path}.tags.ram.read_data", _TAG_BITS) == block.tag
        )
        joining = [h.past(block.good), ago(h, block.good, 2)]
        h.lemma(
            "a squashed block is in one place", one_if(block.undone, [*joining, *queued, reissue])
        )
        free = [used & (released > n) for n, used in enumerate(queued)]
        h.lemma("it is held until the commit", implies(block.uncommitted, Cat(reissue, *free) == 0))
        h.lemma(
            "the reissue is its block",
            implies(reissue & offered, h.probe("blocks.ram.read_data", _KEPT).x[:2] == block.x),
        )


def _attempts(h: Harness) -> None:
    unit, first, dispatch, episode = h.unit, h.unit.first, h.unit.dispatch, h.unit.episode
    h.assume("no block comes in the sweep", ~(sweeping(h, _TAGS) & first.valid))
    h.assume(
        "an open episode keeps its slot",
        implies(episode.open & h.past(episode.open), episode.slot == h.past(episode.slot)),
    )
    guess = episode.open & first.payload.from_grid & (first.payload.slot == episode.slot)
    blocks = [_Block(h, tag, guess) for tag in range(_TAGS)]
    good, undone = Cat(b.good for b in blocks).any(), Cat(b.undone for b in blocks)
    h.check(
        "a first dispatch is speculative just in its episode",
        implies(fires(first), dispatch.valid, dispatch.payload.speculative == guess),
    )
    h.check("just the squash of an unproven block is good", unit.squashed == ago(h, good, 2))
    h.check("an idle table owes no reissue", implies(unit.idle, undone == 0))
    waits = undone.any() & ~episode.open & ~dispatch.valid & ~unit.retired.valid & ~good
    brief(h, h.check, "after the commit, the table never waits for nothing", waits, 6)
    for block in blocks:
        _noted(h, block)
    _in_line(h, blocks)
    h.cover(
        "two blocks are held, and reissued", h.ever(undone[:2].all() & episode.open) & (undone == 0)
    )


PROOFS = [
    Proof(
        "seer_attempt_table",
        "4 tags",
        partial(AttemptTable, _CONFIG),
        _attempts,
        [
            Fault(
                "reissues before the commit",
                AttemptTable._look_up,
                "joins.held.eq(early)",
                "joins.held.eq(early & note.turn)",
                breaks="it is reissued only after",
            )
        ],
        induction=6,
        searcher="bmc3 -g",
    )
]
