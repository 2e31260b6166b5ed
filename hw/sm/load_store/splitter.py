"""Coalescing: from beats to passes."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ....spec.config import Config
from ....spec.gpu import local_bytes
from ....spec.isa import Atomic, Size, Space
from ...bits import above_lowest, first, lowest, pick, select, words
from ...fifo import Fifo
from ...streams import Flow, Stream, copy_fields, data_register, fires, is_free, named
from ...unit import Unit
from .layouts import AccessLayouts, Action, size_of

_QUEUE = 16


class Splitter(Unit):
    """Queues beats with their addresses, and cuts one pass a cycle from the oldest.

    A beat cannot wait in the pipeline before this, so an instruction reserves its places first.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._layouts = config, AccessLayouts(config)
        super().__init__(
            {
                "index": In(self._layouts.sm_bits),
                "local_address": In(32),
                "reserve": In(1),
                "room": Out(1, init=1),
                "beat": In(Flow(self._layouts.beat)),
                "passes": Out(Stream(self._layouts.split)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts = self._layouts
        m.submodules.queue = queue = Fifo(layouts.queued, depth=_QUEUE)
        m.d.comb += queue.i.valid.eq(self.beat.valid)
        self._address(m, queue.i.payload)

        booked = Signal(range(_QUEUE + 1))
        # Both events come late in the cycle, so they only choose among the outcomes.
        events = Cat(self.reserve, fires(queue.o))
        changes = (0, layouts.beats, -1, layouts.beats - 1)
        m.d.sync += booked.eq(pick(events, [booked + change for change in changes]))
        limit = _QUEUE - layouts.beats
        m.d.sync += self.room.eq(pick(events, [booked <= limit - change for change in changes]))

        beat, access = queue.o.payload, queue.o.payload.access
        served = Signal(layouts.lanes)
        left = named(m, "left", beat.lanes & ~served)
        addresses, low = words(beat.addresses), layouts.offset_bits
        leader = named(m, "leader", first(list(left), addresses))
        stores = access.action == Action.STORE
        # The bits in which a lane's address must equal the leader's.
        compared = named(m, "compared", Mux(stores, ~Const(0b1100, 32), ~Const((1 << low) - 1, 32)))
        near = Cat(((address ^ leader) & compared) == 0 for address in addresses)
        lanes = named(m, "lanes", Mux(access.modifies, lowest(m, left), left & near))
        # `lanes == left`, without waiting for the leader: no compared bit is both set and clear.
        ones, zeros = (select(left, values) for values in (addresses, [~a for a in addresses]))
        together = Mux(
            access.modifies, (left & above_lowest(m, left)) == 0, (ones & zeros & compared) == 0
        )
        finishes = named(m, "finishes", together)

        moves = named(m, "moves", queue.o.valid & is_free(self.passes))
        m.d.comb += queue.o.ready.eq(is_free(self.passes) & finishes)
        split = data_register(m, self.passes)
        with m.If(is_free(self.passes)):
            m.d.sync += self.passes.valid.eq(queue.o.valid & (left.any() | beat.last & ~stores))
        with m.If(moves):
            m.d.sync += [
                served.eq(Mux(finishes, 0, served | lanes)),
                *copy_fields(split, beat, "data", "access", "origin"),
                split.compare.eq(first(list(left), words(beat.compares))),
                split.address.eq(leader),
                split.offsets.eq(Cat(address[:low] for address in addresses)),
                split.lanes.eq(lanes),
                split.final.eq(beat.last & finishes),
            ]
            with m.If((left == 0) & (access.action == Action.ATOMIC)):
                m.d.sync += [split.access.action.eq(Action.LOAD), split.access.modifies.eq(0)]

        self.active_when(m, self.beat.valid, moves)
        return m

    def _address(self, m: Module, queued: Any) -> None:
        config, layouts, beat = self._config, self._layouts, self.beat.payload
        access, origin = Signal(layouts.access), queued.origin
        action, space = beat.opcode[2:4], beat.opcode[:2]
        narrow = (action == Action.STORE) & (space == Space.SHARED) & (beat.mode[:2] != Size.WORD)
        m.d.comb += [
            access.action.eq(action),
            access.space.eq(space),
            access.modifies.eq((action == Action.ATOMIC) | narrow),
            *copy_fields(access, beat, "mode", "drain", "warp", "writes", "target", "slot"),
            *copy_fields(origin, beat, "pc", "block", "shared_pages"),
            queued.lanes.eq(Mux(action == Action.FENCE, 0, beat.lanes)),
            queued.last.eq(beat.beat == layouts.beats - 1),
            queued.access.eq(access),
            queued.data.eq(beat.c),
            queued.compares.eq(beat.b),
        ]

        swaps = (action == Action.ATOMIC) & (beat.mode == Atomic.CAS)
        stack_bits = exact_log2(config.local_per_thread)
        stack = Cat(beat.warp, self.index, self.local_address[exact_log2(local_bytes(config)) :])
        addresses: list[Value] = []
        sums = []
        for lane, (a, b) in enumerate(zip(words(beat.a), words(beat.b), strict=True)):
            sums.append(total := named(m, f"sum{lane}", (a + Mux(swaps, 0, b))[:32]))
            thread = Cat(Const(lane, layouts.offset_bits - 2), beat.beat[: layouts.beat_bits])
            local = Cat(total[:2], thread, total[2:stack_bits], stack)
            exchange = Cat(Const(0, 2), Mux(action == Action.STORE, thread, total[:5]), beat.warp)
            addresses.append(Mux(space[0], Mux(space[1], exchange, local), total))
        odd, uneven = (Cat(total[bit] for total in sums) & beat.lanes for bit in (0, 1))
        beyond = Cat(total[stack_bits:].any() for total in sums) & beat.lanes
        size = size_of(access)
        misaligned = (size != Size.BYTE) & odd.any() | (size == Size.WORD) & uneven.any()
        m.d.comb += [
            queued.addresses.eq(Cat(addresses)),
            origin.misaligned.eq(misaligned & (space != Space.EXCHANGE)),
            origin.beyond.eq(beyond),
        ]
