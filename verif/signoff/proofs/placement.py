"""The placer, with the occupancy inside it."""

from functools import partial
from typing import Any

from amaranth import Cat, Mux, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.scheduler.layouts import SHAPE_FIELDS, Layouts, from_host_grid
from ....hw.scheduler.occupancy import Occupancy
from ....hw.scheduler.placer import Placer
from ....hw.streams import fires, named
from ....spec.config import Config
from ....spec.resources import RESOURCES, capacity
from ...scheduler.machines import TINY
from .harness import Harness
from .proof import Fault, Proof
from .protocols import stream, sweep, tally

_Amounts = list[Value]
"""One for each of `RESOURCES`."""


def _takes(valid: Value, on: Value, needs: Any, sm: int) -> _Amounts:
    return [Mux(valid & (on == sm), n, 0) for n in (1, *(needs[name] for name in SHAPE_FIELDS))]


class _Books:
    """What each SM holds, from the placer's ports alone."""

    def __init__(self, h: Harness, config: Config) -> None:
        placed, release = h.unit.placed, h.unit.release
        self._limits = capacity(config)
        self.resident: list[_Amounts] = []
        self.booked: list[_Amounts] = []
        """With the block on `placed`, and that of the last cycle's release."""
        h.assume("a release names an SM", ~release.valid | (release.payload.sm < config.sms))
        h.check(
            "a block goes to an SM that exists", ~placed.valid | (placed.payload.sm < config.sms)
        )
        for sm in range(config.sms):
            offered = _takes(placed.valid, placed.payload.sm, placed.payload.block.needs, sm)
            released = _takes(release.valid, release.payload.sm, release.payload.needs, sm)
            self.resident.append([])
            self.booked.append([])
            for n, (name, limit) in enumerate(zip(RESOURCES, self._limits, strict=True)):
                held = Signal(range(limit + 1), name=f"held{sm}_{n}")
                h.m.d.sync += held.eq(held + Mux(placed.ready, offered[n], 0) - released[n])
                h.assume("a release gives back no more than its SM holds", released[n] <= held)
                h.check(f"no SM has too many {name}", held + offered[n] <= limit)
                booked = named(h.m, f"booked{sm}_{n}", held + offered[n] + h.past(released[n]))
                h.lemma("booked", booked <= limit)
                self.resident[sm].append(held)
                self.booked[sm].append(booked)

    def fit(self, sm: int, needs: Any, blocks: int = 1) -> Value:
        more = (1, *(needs[name] for name in SHAPE_FIELDS))
        amounts = zip(self.booked[sm], more, self._limits, strict=True)
        return Cat(booked + blocks * each <= limit for booked, each, limit in amounts).all()


def _rooms_are_exact(h: Harness, config: Config, books: _Books, sweeping: Value) -> None:
    layouts, sms, placed = Layouts(config), config.sms, h.unit.placed
    totals = StructLayout({"slots": config.blocks_per_sm.bit_length(), **layouts.needs.members})
    shape, stale = h.probe("needs", layouts.needs), h.probe("stale", sms)
    waiting, entered, has_shape = (h.probe(n, 1) for n in ("waiting", "entered", "has_shape"))
    began = entered | has_shape
    h.lemma("start", began | ~(waiting | placed.valid | stale.any() | Cat(books.booked).any()))
    h.lemma("start", ~(sweeping & began))
    h.lemma("shape", ~waiting | (h.probe("held", layouts.block).needs == shape))

    for sm in range(sms):
        taking = _takes(
            h.probe("occupancy.take__valid", 1), placed.payload.sm, placed.payload.block.needs, sm
        )
        sums = {}
        for name in ("taken", "given"):
            word = h.probe(f"occupancy.{name}.ram.words[{sm}]", totals)
            block = h.probe(f"occupancy.{name}_block", layouts.release)
            adding = _takes(h.probe(f"occupancy.{name}_adding", 1), block.sm, block.needs, sm)
            sums[name] = [
                word[field] + more for (field, _), more in zip(totals, adding, strict=True)
            ]
        with h.m.If(h.unit.sweep.index > sm):
            for n, (_, field) in enumerate(totals):
                difference = sums["taken"][n] + taking[n] - sums["given"][n] - books.booked[sm][n]
                h.lemma("the totals differ by what is booked", difference[: field.width] == 0)

    stages = ["read", "free", *(f"bit{n}" for n in range(totals["slots"].width))]
    valids = [
        h.probe(f"occupancy.{n}_valid" if n != "bit0" else "occupancy.room__valid", 1)
        for n in stages
    ]
    new_shape = entered & (h.probe("differs", len(SHAPE_FIELDS)).any() | ~has_shape)
    for sm in range(sms):
        asked = (h.probe(f"occupancy.{name}_sm", layouts.sm_bits) == sm for name in stages)
        with h.m.If(has_shape & ~new_shape & ~stale[sm] & ~(Cat(valids) & Cat(asked)).any()):
            for k in range(config.blocks_per_sm):
                h.lemma(
                    "rooms are exact", h.probe(f"room{k}", sms)[sm] == books.fit(sm, shape, k + 1)
                )


def _placer(h: Harness, config: Config) -> None:
    m, unit, layouts = h.m, h.unit, Layouts(config)
    placed, never = unit.placed, Value.cast(0)
    withdraw, urgent = (getattr(unit, name, never) for name in ("withdraw", "urgent"))
    sources = [unit.block, *([unit.device_block] if config.device_slots else [])]
    sweeping = sweep(h, 1 << layouts.sm_bits)
    for source in sources:
        h.assume(
            "no block comes during the sweep or `withdraw`", ~(source.valid & (sweeping | withdraw))
        )
    if config.device_slots:
        for device, source in enumerate(sources):
            h.assume(
                "each port has its own kind of block",
                ~source.valid | (source.payload.ticket.from_device == device),
            )
        h.assume("a device's block comes only while `urgent`", ~unit.device_block.valid | urgent)

    books = _Books(h, config)
    _rooms_are_exact(h, config, books, sweeping)
    stream(h, h.check, "placed", placed)

    # One block, which the solver picks, has an odd `launch`. The placer never looks at that field.
    inside, block = Signal(name="inside"), Signal(layouts.block, name="block")
    arrivals = [fires(source) & source.payload.launch[0] for source in sources]
    h.assume("one block at a time is marked", sum(arrivals) + inside <= 1)
    shown = placed.valid & placed.payload.block.launch[0]
    with m.If(Mux(shown, placed.ready, withdraw & from_host_grid(block.ticket))):
        m.d.sync += inside.eq(0)
    for source, arrives in zip(sources, arrivals, strict=True):
        with m.If(arrives):
            m.d.sync += [inside.eq(1), block.eq(source.payload)]
    h.check(
        "a block is placed once, unchanged, unless withdrawn",
        ~shown | inside & (placed.payload.block == block),
    )
    h.check("`holding` is high while a block is inside", ~inside | unit.holding)
    held = h.probe("held", layouts.block)
    stages = [(h.probe("waiting", 1), held)]
    if config.device_slots:
        stages.append((h.probe("is_aside", 1), h.probe("aside", layouts.block)))
        h.lemma(
            "aside",
            ~stages[1][0] | ~stages[1][1].ticket.from_device & ~sweeping & h.probe("has_shape", 1),
        )
        h.lemma("aside", ~(stages[1][0] & stages[0][0]) | held.ticket.from_device)
    marked = [valid & item.launch[0] for valid, item in stages]
    h.lemma("the marked block is in one place", sum(marked) + shown == inside)
    for there, (_, item) in zip(marked, stages, strict=True):
        h.lemma("the marked block is unchanged", ~there | (item == block))

    fits = Cat(books.fit(sm, block.needs) for sm in range(config.sms)).any()
    first: Any = 1
    if config.device_slots:
        leaves = fires(placed) & placed.payload.block.ticket.from_device
        devices = tally(h, "devices", 2, up=fires(unit.device_block), down=leaves)
        staged = stages[0][0] & held.ticket.from_device
        h.lemma(
            "devices", devices == staged + (placed.valid & placed.payload.block.ticket.from_device)
        )
        first = block.ticket.from_device | ~urgent & (devices == 0)
        h.check(
            "`starved` only if the block fits nowhere",
            ~(unit.starved & inside & block.ticket.from_device & fits),
        )
        h.cover("a block is placed after it was aside", shown & h.ever(marked[1]))

    full = Cat(held[0] == config.blocks_per_sm for held in books.resident)
    h.cover("an SM has no slot left", full.any())
    for n, name in list(enumerate(RESOURCES))[1:]:
        brim = (books.resident[-1][n] == capacity(config)[n]) & (books.resident[-1][0] == 2)
        h.cover(f"two blocks take all {name} of an SM", brim)
    other = unit.release.valid & (unit.release.payload.needs != block.needs)
    for most_room in (0, 1):
        came = (
            shown & (h.past(unit.most_room) == most_room) & h.ever(inside & ~shown & ~fits & other)
        )
        h.cover(f"another shape's release makes room, with `most_room` {most_room}", came)

    # A block waits for only so many releases, since nothing is placed meanwhile.
    cycles = config.sms + config.blocks_per_sm.bit_length() + 6
    h.then(induction=cycles + 2)
    waits = inside & ~placed.valid & fits & first & ~unit.release.valid & ~withdraw
    h.progress("a block that fits is placed", waits, fair=[], rounds=cycles)


_SIZES = {"warps_per_sm": 5, "registers_per_sm": 1536, "shared_per_sm": 768}
_PLAIN = TINY.updated(_SIZES | {"engines": "", "tie_order": (2, 0, 1)})
_FULL = TINY.updated(
    {
        "sms": 2,
        "blocks_per_sm": 2,
        "warps_per_sm": 3,
        "registers_per_sm": 512,
        "shared_per_sm": 256,
        "engines": "maestro",
        "device_slots": 2,
    }
)


def _proof(name: str, config: Config, more: str, *faults: Fault) -> Proof:
    size = "{} SMs of {} slots, {} warps, {} and {} pages".format(config.sms, *capacity(config))
    design, harness = partial(Placer, config), partial(_placer, config=config)
    return Proof(name, size + more, design, harness, faults, induction=6, searcher="bmc3 -c")


PROOFS = [
    _proof(
        "placer",
        _PLAIN,
        "",
        Fault(
            "counts a release of any shape",
            Placer.elaborate,
            " & (give.needs == shape)",
            "",
            "no SM has too many",
        ),
        Fault(
            "places during a recount",
            Placer.elaborate,
            " | occupancy.answering",
            "",
            "no SM has too many",
        ),
        Fault(
            "loses an update of a total",
            Occupancy._total,
            ", transparent=True",
            "",
            "no SM has too many",
        ),
    ),
    _proof(
        "placer_launcher",
        _FULL,
        ", with BlockMaestro and a launcher",
        Fault(
            "places during `withdraw`",
            Placer.elaborate,
            "allowed &= ~self.withdraw",
            "pass",
            "a block is placed once",
        ),
        Fault(
            "drops a graph's block",
            Placer._admit,
            " & from_host_grid(aside.ticket)",
            "",
            "`holding`",
        ),
    ),
]
