"""The tag table."""

from functools import partial
from typing import Any

from amaranth import Cat, Mux, Signal, Value
from amaranth.lib.data import StructLayout, UnionLayout

from ....hw.bits import member, pick
from ....hw.scheduler.layouts import Layouts
from ....hw.scheduler.tag_table import TagTable
from ....hw.streams import fires
from ....spec.config import Config
from ...scheduler.machines import SMALLEST, TINY
from ._queues import QueueInside
from .harness import Harness
from .proof import Fault, Proof
from .protocols import stream, sweep


def _meaning(parts: dict[str, Any]) -> Value:
    """A ticket without the parts that rule 5 leaves open."""
    graph, device = parts["from_graph"], parts.get("from_device", Value.cast(0))
    used = {"children": ~device, "lineage": ~device, "device_slot": device}
    if "children" in parts and "lineage" in parts:
        used |= {"children": graph & ~device, "lineage": ~graph & ~device}
    return Cat(Mux(used.get(name, 1), part, 0) for name, part in parts.items())


def _fields(ticket: Any) -> dict[str, Any]:
    return {name: ticket[name] for name, _ in ticket.shape()}


def _tables_agree(
    h: Harness, config: Config, used: Value, staged: Value, good: Value, tag: Value
) -> list[Any]:
    """Each tag is in one place, and its two turn bits say which. Gives the blocks' entries."""
    layouts, tags, swept = Layouts(config), range(config.slots), h.unit.sweep.index
    flags = {name: 1 for name, _ in layouts.ticket if name.startswith("from_")}
    parts = UnionLayout({n: field.shape for n, field in layouts.ticket if n not in flags})
    entry = StructLayout({"release": layouts.release, **flags, "part": parts, "turn": 1})
    item = StructLayout({"tag": layouts.tag_bits, "turn": 1})
    entries = [h.probe(f"blocks.ram.words[{n}]", entry) for n in tags]
    turns = [h.probe(f"turns.ram.words[{n}]", 1) for n in tags]
    queue = QueueInside(h, "free", item, 1 << layouts.tag_bits)
    entering, entrant = (
        h.probe("free.items.ram.write", 1),
        h.probe("free.items.ram.write_data", item),
    )

    def is_next_turn(free: Any) -> Value:
        return (free.tag < len(tags)) & (free.turn != pick(free.tag, turns))

    def is_tag(n: int, free: Any) -> Value:
        return free.tag == n

    queue.each("free tags", is_next_turn)
    h.lemma("free tags", ~entering | is_next_turn(entrant))
    for n in tags:
        places = queue.count(partial(is_tag, n)) + (entering & (entrant.tag == n)) + used[n]
        h.lemma("each tag is in one place", places == (swept > n))
        h.lemma("turn bits", (swept <= n) | ((entries[n].turn != turns[n]) == used[n]))
    h.lemma("start", (swept <= 1 << layouts.tag_bits) & ~(h.unit.sweep.active & used.any()))
    h.lemma("stage", ~good | staged & (tag < len(tags)) & used.bit_select(tag, 1))
    with h.m.If(staged & ~h.probe("impossible", 1)):
        found = h.probe("blocks.ram.read_data", entry).turn == pick(tag, turns) ^ good
        h.lemma("stage", found & (tag < len(tags)) & ~h.unit.sweep.active)
    resident = h.probe("resident", range(len(tags) + 1)) + h.probe("came", 1) - h.probe("went", 1)
    h.lemma("resident", resident == sum(used))
    return entries


def _tag_table(h: Harness, config: Config) -> None:
    m, unit, tags, layouts = h.m, h.unit, config.slots, Layouts(config)
    placed, dispatch, retire, ticket = unit.placed, unit.dispatch, unit.retire, unit.ticket
    sweeping = sweep(h, 1 << layouts.tag_bits)
    stream(h, h.assume, "placed", placed)
    h.assume("no block comes during the sweep", ~(sweeping & placed.valid))

    # Any retirement may come at any time. A tag is `used` until its good retirement has left.
    running, used = Signal(tags, name="running"), Signal(tags, name="used")
    staged, good = Signal(name="staged"), Signal(name="good")
    retirement = Signal(layouts.retire, name="retirement")
    given = member(fires(dispatch), dispatch.payload.tag, tags)
    retired = member(fires(retire), retire.payload.tag, tags) & running
    m.d.sync += running.eq(running & ~retired | given)
    m.d.sync += used.eq(used & ~member(good & ticket.ready, retirement.tag, tags) | given)
    with m.If(fires(retire)):
        m.d.sync += [staged.eq(1), good.eq(retired.any()), retirement.eq(retire.payload)]
    with m.Elif(ticket.ready):
        m.d.sync += [staged.eq(0), good.eq(0)]

    is_free = (dispatch.payload.tag < tags) & ~used.bit_select(dispatch.payload.tag, 1)
    h.check("no two resident blocks have one tag", ~dispatch.valid | is_free)
    h.check("each block is dispatched once", fires(dispatch) == fires(placed))
    names = ("launch", "parameters", "x", "y", "z")
    block, sm = placed.payload.block, placed.payload.sm
    same = Cat(*(dispatch.payload[n] for n in names), dispatch.payload.sm) == Cat(
        *(block[n] for n in names), sm
    )
    h.check("a dispatch is the placed block", ~dispatch.valid | placed.valid & same)
    stream(h, h.check, "dispatch", dispatch)
    h.check("no retirement is dropped", retire.ready == (~staged | ticket.ready))
    h.check(
        "a doubled, early or unknown retirement is refused", unit.bad_retire == (staged & ~good)
    )
    freed = (ticket.valid == good) & (unit.release.valid == (good & ticket.ready))
    h.check("a good retirement frees its block once, and no other does", freed)
    h.check("`block_fault` is exact", unit.block_fault == (good & retirement.status.any()))
    h.check("`retirement` is the last", ~staged | (unit.retirement == retirement))
    h.check("`idle` is exact", unit.idle == ((used == 0) & ~h.past(unit.release.valid)))

    h.cover("every tag is in use", running.all())
    again = h.past(fires(retire) & retired.any()) & (retire.payload.tag == retirement.tag)
    h.cover("a retirement is doubled at once", fires(retire) & again)
    h.cover(
        "a tag retires as it is dispatched",
        fires(retire) & (retire.payload.tag == dispatch.payload.tag) & fires(dispatch),
    )
    h.cover("a tag has its third block", given[0] & h.ever(given[0] & h.ever(given[0])))

    tag = h.constant(layouts.tag_bits, "tag")
    its = Cat(sm, block.needs, _meaning(_fields(block.ticket)))
    kept = Signal.like(its, name="kept")
    with m.If(fires(dispatch) & (dispatch.payload.tag == tag)):
        m.d.sync += kept.eq(its)
    found = Cat(unit.release.payload, _meaning(_fields(ticket.payload)))
    h.check(
        "a retirement finds its block's SM, shape and ticket",
        ~(good & (retirement.tag == tag)) | (found == kept),
    )

    entries = _tables_agree(h, config, used, staged, good, retirement.tag)
    h.lemma("running", running == used & ~member(good, retirement.tag, tags))
    for n, entry in enumerate(entries):
        parts = {
            name: entry[name] if name.startswith("from_") else entry.part[name]
            for name, _ in layouts.ticket
        }
        h.lemma("kept", ~(used[n] & (tag == n)) | (Cat(entry.release, _meaning(parts)) == kept))

    h.then(induction=5)
    starved = placed.valid & ~dispatch.valid & ~used.all()
    h.progress("no tag is lost: a block is offered while one is free", starved, fair=[], rounds=3)


_PLAIN = SMALLEST.updated({"sms": 3, "blocks_per_sm": 2})
_FULL = TINY.updated({"sms": 3, "blocks_per_sm": 1, "device_slots": 2})

PROOFS = [
    Proof(
        "tag_table",
        "6 tags, no engine",
        partial(TagTable, _PLAIN),
        partial(_tag_table, config=_PLAIN),
        [
            Fault(
                "misses a retirement that is doubled at once",
                TagTable.elaborate,
                ", transparent=True",
                "",
            ),
            Fault(
                "trusts a tag as it is dispatched",
                TagTable.elaborate,
                " | (fires(self.dispatch) & (dispatch.tag == tag))",
                "",
            ),
        ],
        induction=2,
        searcher="bmc3 -c",
    ),
    Proof(
        "tag_table_engines",
        "3 tags, with DATS, BlockMaestro and a launcher",
        partial(TagTable, _FULL),
        partial(_tag_table, config=_FULL),
        [
            Fault(
                "keeps the wrong part",
                TagTable.elaborate,
                "If(~block.ticket.from_graph)",
                "If(block.ticket.from_graph)",
            )
        ],
        induction=2,
        searcher="bmc3 -c",
    ),
]
