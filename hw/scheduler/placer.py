"""Choosing an SM for each block."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ..bits import above_lowest, encode, lowest, lowest_index, preferring
from ..ram import SWEEP
from ..streams import Flow, Stream, fires, is_free
from ..unit import Unit
from .layouts import SHAPE_FIELDS, Layouts, from_host_grid
from .occupancy import Occupancy


class Placer(Unit):
    """Places one block a cycle, two cycles after it entered, by round robin or most room.

    It keeps each SM's room for blocks of the current shape, which a placement lowers by one and a
    release of that shape raises by one. A new shape, or the release of another, makes rooms stale:
    `Occupancy` then recounts those SMs, one a cycle, while placement waits.

    A `device_block` pushes a host's block aside, which might otherwise take the room that a waiting
    parent's child needs, or stand in its way for want of more.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._layouts = config, Layouts(config)
        launcher = {"device_block": In(Stream(self._layouts.block)), "urgent": In(1)}
        super().__init__(
            {
                "sweep": In(SWEEP),
                "most_room": In(1),
                "block": In(Stream(self._layouts.block)),
                "placed": Out(Stream(self._layouts.placed)),
                "release": In(Flow(self._layouts.release)),
                "holding": Out(1),
            }
            | ({"withdraw": In(1), "taken": Out(1)} if "maestro" in config.engines else {})
            | (launcher | {"starved": Out(1)} if config.device_slots else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.occupancy = occupancy = Occupancy(self._config)
        sms = self._config.sms
        # Bit s of rooms[k]: SM s can take more than k further blocks.
        rooms = [Signal(sms, name=f"room{k}") for k in range(self._config.blocks_per_sm)]
        stale = Signal(sms)
        unsettled = Signal()
        recounting = Signal()
        place = Signal()

        # Hold a block. Its shape stays current until another block replaces it.
        waiting = Signal()
        entered = Signal()
        has_shape = Signal()
        differs = Signal(len(SHAPE_FIELDS), reset_less=True)
        held = Signal(self._layouts.block, reset_less=True)
        shape = Signal(self._layouts.needs, reset_less=True)
        new_shape = entered & (differs.any() | ~has_shape)
        block, holding = self._admit(m, ~waiting | place, held, waiting)
        m.d.sync += [entered.eq(fires(block)), has_shape.eq(has_shape | entered)]
        m.d.sync += differs.eq(Cat(block.payload.needs[n] != shape[n] for n in SHAPE_FIELDS))
        with m.If(block.ready):
            m.d.sync += [waiting.eq(block.valid), held.eq(block.payload)]
        with m.If(fires(block)):
            m.d.sync += shape.eq(block.payload.needs)

        # Place it, unless its source takes it back.
        any_room = Signal()
        allowed = waiting & ~recounting & is_free(self.placed)
        if "maestro" in self._config.engines:
            with m.If(self.withdraw & waiting & from_host_grid(held.ticket)):
                m.d.sync += waiting.eq(0)
            allowed &= ~self.withdraw
            m.d.comb += self.taken.eq(occupancy.take.valid)
        chosen = self._choose(m, rooms, place, allowed)
        placed = Signal(self._layouts.block, reset_less=True)
        placed_on = Signal(sms, reset_less=True)
        m.d.comb += [
            recounting.eq(new_shape | unsettled),
            place.eq(allowed & any_room),
            self.placed.payload.block.eq(placed),
            self.placed.payload.sm.eq(encode(placed_on)),
            self.holding.eq(holding | self.placed.valid),
        ]
        with m.If(is_free(self.placed)):
            m.d.sync += self.placed.valid.eq(place)
            m.d.sync += [placed.eq(held), placed.needs.eq(shape), placed_on.eq(chosen)]
        if self._config.device_slots:
            no_room = ~any_room & ~recounting & ~self.placed.valid
            m.d.comb += self.starved.eq(waiting & held.ticket.from_device & no_room)

        # Account for placements and releases, each in the cycle after it happened.
        give = Signal(self._layouts.release, reset_less=True)
        m.d.sync += [occupancy.take.valid.eq(place), occupancy.give.valid.eq(self.release.valid)]
        m.d.sync += give.eq(self.release.payload)
        m.d.comb += [
            occupancy.sweep.eq(self.sweep),
            occupancy.take.payload.sm.eq(self.placed.payload.sm),
            occupancy.take.payload.needs.eq(placed.needs),
            occupancy.give.payload.eq(give),
            occupancy.needs.eq(shape),
        ]
        released = Mux(occupancy.give.valid, 1 << give.sm, 0)[:sms]
        in_step = ~recounting & (give.needs == shape)

        # Recount stale SMs, lowest first.
        oldest = lowest(m, stale)
        m.d.comb += [
            occupancy.query.valid.eq(stale.any()),
            occupancy.query.p.eq(lowest_index(m, stale)),
        ]
        remaining = stale & ~Mux(occupancy.query.ready, oldest, 0)
        m.d.sync += stale.eq(Mux(new_shape, -1, remaining | Mux(in_step, 0, released)))
        goes_stale = new_shape | (occupancy.give.valid & ~in_step)
        m.d.sync += unsettled.eq(goes_stale | stale.any() | occupancy.answering)

        raised = self._track(m, rooms, Mux(in_step, released, 0), chosen, occupancy.room)

        # Look ahead, since the units before this one wait on the answer. A recount spoils it, but
        # ends a cycle before placement goes on.
        spare = Cat(raised[0] & above_lowest(m, raised[0]), *raised[1:2]).any()
        m.d.sync += any_room.eq(spare | raised[0].any() & ~place)
        self.active_when(m, occupancy, fires(block), place, self.release.valid)
        return m

    def _admit(self, m: Module, free: Value, held: Any, waiting: Value) -> tuple[Any, Value]:
        """The stream into the stage, and whether a block is in the stage or aside."""
        if not self._config.device_slots:
            m.d.comb += self.block.ready.eq(free)
            return self.block, waiting
        entering, device = Stream(self._layouts.block).create(), self.device_block
        aside = Signal(self._layouts.block, reset_less=True)
        is_aside = Signal()
        withdraw = self.withdraw if "maestro" in self._config.engines else Const(0)
        host_may = ~self.urgent & ~withdraw
        hosts = Mux(is_aside, aside, self.block.payload)
        m.d.comb += [
            device.ready.eq(free | ~held.ticket.from_device),
            self.block.ready.eq(free & ~is_aside & ~self.urgent),
            entering.valid.eq(device.valid | host_may & (is_aside | self.block.valid)),
            entering.payload.eq(Mux(self.urgent, device.payload, hosts)),
            entering.ready.eq(free | fires(device)),
        ]
        with m.If(~is_aside):
            m.d.sync += [aside.eq(held), is_aside.eq(fires(device) & ~free)]
        with m.Elif(free & host_may | withdraw & from_host_grid(aside.ticket)):
            m.d.sync += is_aside.eq(0)
        return entering, waiting | is_aside

    def _choose(self, m: Module, rooms: list[Signal], place: Signal, allowed: Value) -> Signal:
        """The SM for the next block, as a mask; none unless a placement is `allowed`.

        Both policies see the SMs in the tie order, which is therefore only wiring.
        """
        ties = self._config.ties
        roomiest: Value = rooms[0]
        for level in rooms[1:]:
            roomiest = roomiest & Mux(level.any(), level, -1)[: len(level)]
        after_last = Signal(len(rooms[0]))
        in_turn = preferring(m, _picked(m, rooms[0], ties), after_last)
        candidates = Mux(self.most_room, _picked(m, roomiest, ties), in_turn)
        losers = above_lowest(m, candidates)
        with m.If(place):
            m.d.sync += after_last.eq(losers)
        chosen = Signal(len(rooms[0]))
        ranks = [ties.index(sm) for sm in range(len(ties))]
        m.d.comb += chosen.eq(_picked(m, Mux(allowed, candidates, 0) & ~losers, ranks))
        return chosen

    def _track(
        self, m: Module, rooms: list[Signal], up: Value, down: Signal, count: Any
    ) -> list[Signal]:
        """Raise rooms, and then lower them, since the choice comes last; give them as raised.

        A recount never meets either. It borrows both steps: the first fills its SM's levels, and
        the second keeps those below the count.
        """
        recounted = Signal(len(down))
        m.d.comb += recounted.eq(Mux(count.valid, 1 << count.payload.sm, 0))
        raised = [Signal(len(down), name=f"raised{k}") for k in range(len(rooms))]
        for level, below, target in zip(rooms, [-1, *rooms], raised, strict=False):
            m.d.comb += target.eq(level | below & up | recounted)
        lowered = down | recounted
        for k, (level, above) in enumerate(zip(raised, [*raised[1:], recounted], strict=True)):
            kept = Mux(count.valid & (count.payload.blocks <= k), 0, above)
            m.d.sync += rooms[k].eq(kept & lowered | level & ~lowered)
        return raised


def _picked(m: Module, mask: Value, bits: Sequence[int]) -> Value:
    """The mask with its bits in another order."""
    if list(bits) == sorted(bits):
        return mask
    whole = Signal(len(bits), name="unordered")  # or each bit would repeat the mask's expression
    m.d.comb += whole.eq(mask)
    return Cat(whole[bit] for bit in bits)
