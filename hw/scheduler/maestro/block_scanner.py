"""Bringing each live launch's blocks on chip, a group at a time."""

from amaranth import Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ...bits import encode, next_after
from ...streams import Flow, Stream, data_register, fires
from ...unit import Unit
from ..layouts import Layouts
from .block_cursor import BlockCursor
from .layouts import COUNT_BITS, MaestroLayouts


class BlockScanner(Unit):
    """Takes the live launches in turn, and does one job for each.

    It *claims* the counters of a gated launch's next group, and *loads* the group once they have
    come. It *passes* a group of any other launch, or of one that leads, with counts of zero. And it
    *releases* the blocks that still wait in a launch that leads. It never waits within a job, so a
    leader's blocks need no counts from memory.
    """

    def __init__(self, config: Config) -> None:
        self._slots, self._layouts = slots, layouts = config.launch_slots, MaestroLayouts(config)
        self._cursor = BlockCursor(config)
        super().__init__(
            {
                "slot": In(layouts.slot_bits),
                "grid": In(Flow(Layouts(config).grid)),
                "link": In(Flow(layouts.link)),
                "completed": In(Flow(layouts.slot_bits)),
                "leading": In(slots),
                "parked": In(slots),
                "occupied": In(slots).array(2),
                "claim": Out(Stream(layouts.claim)),
                "unloaded": In(1),
                "peek": Out(layouts.group_bits),
                "count": In(COUNT_BITS),
                "settled": Out(1),
                "scanned": Out(Flow(layouts.scanned)),
                "visit": Out(Flow(layouts.visit)),
                "unscanned": Out(slots),
                "gated": Out(slots),
                "claiming": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.cursor = cursor = self._cursor
        slots, low = self._slots, self._layouts.group_bits
        opening, deciding, walking, releasing, closing = steps = [
            Signal(name=name) for name in ("opening", "deciding", "walking", "releasing", "closing")
        ]
        mine = Signal(slots)
        slot = Signal(range(slots))
        half = Signal(slots)
        self._follow_launches(m, half, mine, closing)

        # What each launch wants. One claim is out at a time, and is dropped if a pass overtakes it.
        claimant = Signal(slots)
        arrived = Signal()
        has_room = self.unscanned & ~(half & self.occupied[1] | ~half & self.occupied[0])
        passes = ~self.gated | self.leading
        to_release = self.leading & self.parked
        to_pass = has_room & passes & ~Mux(self.claim.valid, claimant, 0)
        to_load = has_room & Mux(arrived, claimant, 0)
        to_claim = has_room & ~passes & Mux(self.claiming, 0, -1)
        wants = Signal(slots)
        m.d.sync += wants.eq(to_release | to_pass | to_load | to_claim)

        # Take the next that wants anything, and decide once its cursor is open.
        picked = Signal()
        idle = ~picked & ~(opening | deciding | walking | releasing | closing)
        chosen = next_after(m, wants, mine)
        with m.If(idle & wants.any()):
            m.d.sync += [mine.eq(chosen), slot.eq(encode(chosen))]
        m.d.sync += [picked.eq(idle & wants.any()), opening.eq(picked), deciding.eq(opening)]
        m.d.comb += [cursor.slot.eq(slot), cursor.open.eq(picked), cursor.close.eq(closing)]
        job = {"release": to_release, "load": to_load, "pass": to_pass, "claim": to_claim}
        may = {name: Signal(name=f"may_{name}") for name in job}
        m.d.sync += [may[name].eq((mask & mine).any()) for name, mask in job.items()]

        loading = Signal()
        swept = Signal(self._layouts.entry_bits, reset_less=True)
        claim = data_register(m, self.claim)
        with m.If(fires(self.claim)):
            m.d.sync += self.claim.valid.eq(0)
        with m.If(self.unloaded):
            m.d.sync += arrived.eq(1)
        with m.If(deciding & may["release"]):
            m.d.sync += [releasing.eq(1), swept.eq(cursor.first)]
        with m.Elif(deciding & (may["load"] | may["pass"])):
            m.d.sync += [walking.eq(1), loading.eq(may["load"]), claimant.eq(claimant & ~mine)]
        with m.Elif(deciding & may["claim"]):
            m.d.sync += [self.claim.valid.eq(1), self.claiming.eq(1), claimant.eq(mine)]
            m.d.sync += [claim.slot.eq(slot), claim.group.eq(cursor.counter[low:])]
        m.d.sync += self.settled.eq(arrived & ~claimant.any() & ~loading & ~self.settled)
        with m.If(self.settled):
            m.d.sync += [arrived.eq(0), self.claiming.eq(0)]

        # Walk to the end of the group. A pass goes on if it can and no other launch wants a turn.
        next_taken = Mux(cursor.counter[low], self.occupied[0], self.occupied[1])
        goes_on = Signal()
        m.d.sync += goes_on.eq(
            walking
            & ~loading
            & ~(next_taken & mine | wants & ~mine).any()
            & ~cursor.counter[:low].all()
        )
        stops = walking & (cursor.is_last | cursor.counter[:low].all() & ~goes_on)
        m.d.sync += closing.eq(stops)
        with m.If(stops):
            m.d.sync += [walking.eq(0), loading.eq(0)]
        with m.If(releasing):
            m.d.sync += [swept.eq(swept + 1), releasing.eq(may["release"])]
        self._emit(m, slot, walking, loading, releasing, swept)

        self.active_when(
            m, self.grid.valid, self.unloaded, fires(self.claim), self.settled, picked, *steps
        )
        return m

    def _follow_launches(self, m: Module, half: Signal, mine: Signal, closing: Signal) -> None:
        """Keep which launches have blocks left, and in which half the next of them go."""
        cursor, low = self._cursor, self._layouts.group_bits
        m.d.comb += [
            cursor.written_slot.eq(self.slot),
            *(
                port.valid.eq(given.valid)
                for port, given in ((cursor.grid, self.grid), (cursor.link, self.link))
            ),
            cursor.grid.payload.eq(self.grid.payload),
            cursor.link.payload.eq(self.link.payload),
            cursor.completed.valid.eq(self.completed.valid),
            cursor.completed.payload.eq(self.completed.payload),
        ]
        ended = Signal()
        m.d.sync += ended.eq(cursor.is_last)
        for s in range(self._slots):
            with m.If(closing & mine[s]):
                m.d.sync += [half[s].eq(cursor.counter[low]), self.unscanned[s].eq(~ended)]
            with m.If(self.completed.valid & (self.completed.payload == s)):
                m.d.sync += [half[s].eq(0), self.gated[s].eq(0)]
            with m.If(self.link.valid & (self.slot == s)):
                m.d.sync += half[s].eq(self.link.payload.counter[low])
                m.d.sync += self.gated[s].eq(self.link.payload.gated)
            with m.If(self.grid.valid & (self.slot == s)):
                m.d.sync += self.unscanned[s].eq(1)

    def _emit(
        self,
        m: Module,
        slot: Signal,
        walking: Signal,
        loading: Signal,
        releasing: Signal,
        swept: Signal,
    ) -> None:
        """A block's place leaves at once, and its visit a cycle later, with its count."""
        cursor, scanned, visit = self._cursor, self.scanned.payload, self.visit.payload
        m.d.comb += [
            cursor.advance.eq(walking),
            self.scanned.valid.eq(walking),
            scanned.slot.eq(slot),
            scanned.index.eq(cursor.counter),
            scanned.place.eq(cursor.place),
            self.peek.eq(cursor.counter),
        ]
        counted = Signal()
        index = Signal.like(swept, reset_less=True)
        release = Signal()
        m.d.sync += [
            self.visit.valid.eq(walking | releasing),
            counted.eq(loading),
            index.eq(Mux(releasing, swept, cursor.counter)),
            release.eq(releasing),
        ]
        m.d.comb += [visit.slot.eq(slot), visit.index.eq(index), visit.release.eq(release)]
        m.d.comb += visit.count.eq(Mux(counted, self.count, 0))
