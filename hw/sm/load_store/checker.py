"""Bounds, the lock, and packing a store's line."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ....spec.config import Config
from ....spec.gpu import WINDOW_BYTES, Fault
from ....spec.isa import AccessMode, Space
from ...bits import first, words
from ...ram import Ram
from ...streams import Flow, Stream, copy_fields, data_register, fires, is_free, named
from ...unit import Unit
from ..layouts import SM_SETTINGS
from .layouts import AccessLayouts, Action, size_of

_HOLD_PASSES = 64


class Checker(Unit):
    """One stage. `fault`, `strong` and `page` belong to the pass that `checked` offers.

    AXI4 has no atomics. So one SM at a time holds a lock, under which it reads, changes and writes
    words itself. It empties its L1 as it gets the lock, which it keeps until its writes land.
    A hold is limited, so that a spinning warp cannot shut out the SM that it waits for.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = AccessLayouts(config)
        self._page_bits = exact_log2(config.shared_page)
        super().__init__(
            {
                "settings": In(SM_SETTINGS),
                "sweeping": In(1),
                "mapping": In(Flow(layouts.page)),
                "passes": In(Stream(layouts.split)),
                "checked": Out(Stream(layouts.checked)),
                "fault": Out(Flow(layouts.fault)),
                "strong": Out(1),
                "page": Out(layouts.page["page"].shape),
                "strong_open": In(1),
                "acquires": Out(1),
                "lock_request": Out(1),
                "lock_grant": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        split, access = self.passes.payload, self.passes.payload.access
        volatile = (access.action == Action.STORE) & (access.mode & AccessMode.VOLATILE).any()
        is_global = split.lanes.any() & (access.space == Space.GLOBAL)
        strong = named(m, "is_strong", self.passes.valid & is_global & (access.modifies | volatile))

        holding = Signal()
        admitted = Signal(range(_HOLD_PASSES + 1))
        admits = holding & ~admitted[-1]
        moves = fires(self.passes)
        m.d.comb += [
            self.passes.ready.eq(is_free(self.checked) & ~self.sweeping & (admits | ~strong)),
            self.acquires.eq(self.lock_request & self.lock_grant & ~holding),
        ]
        with m.If(strong):
            m.d.sync += self.lock_request.eq(1)
        with m.If(self.acquires):
            m.d.sync += [holding.eq(1), admitted.eq(0)]
        with m.If(moves & strong):
            m.d.sync += admitted.eq(admitted + 1)
        under_way = strong & admits | self.checked.valid & self.strong | self.strong_open
        with m.If(holding & ~under_way):
            m.d.sync += [holding.eq(0), self.lock_request.eq(0)]

        with m.If(is_free(self.checked)):
            m.d.sync += self.checked.valid.eq(moves)
        with m.If(moves):
            m.d.sync += self.strong.eq(strong)
        self._pack(m)
        self._bound(m)
        self.active_when(m, moves, self.acquires, holding & ~under_way)
        return m

    def _pack(self, m: Module) -> None:
        split, access = self.passes.payload, self.passes.payload.access
        offsets, size = words(split.offsets, self._layouts.offset_bits), size_of(access)
        line, used = [], []
        for place in range(4):
            here = Cat(offset[2:4] == place for offset in offsets)
            lanes = named(m, f"lanes{place}", Mux(access.modifies, split.lanes, split.lanes & here))
            word = named(m, f"word{place}", first(list(lanes), words(split.data)))
            line.append(
                Mux(size[1], word[:8].replicate(4), Mux(size[0], word[:16].replicate(2), word))
            )
            used.append(Mux(access.modifies, split.address[2:4] == place, lanes.any()))
        line[1] = Mux(access.modifies, split.compare, line[1])

        checked = data_register(m, self.checked)
        with m.If(fires(self.passes)):
            m.d.sync += [checked.data.eq(Cat(line)), checked.words.eq(Cat(used))]
            m.d.sync += copy_fields(
                checked, split, "address", "offsets", "access", "lanes", "final"
            )

    def _bound(self, m: Module) -> None:
        split, mapping = self.passes.payload, self.mapping.payload
        origin, space, index = split.origin, split.access.space, split.address[self._page_bits :]
        m.submodules.pages = pages = Ram(
            len(self.page), 1 << len(mapping.index) + len(origin.block)
        )
        m.d.comb += [
            pages.write.eq(self.mapping.valid),
            pages.write_address.eq(Cat(mapping.index, mapping.block)),
            pages.write_data.eq(mapping.page),
            pages.read.eq(fires(self.passes)),
            pages.read_address.eq(Cat(index[: len(mapping.index)], origin.block)),
            self.page.eq(pages.read_data),
        ]

        grain = exact_log2(WINDOW_BYTES)
        window, settings = split.address[grain:], self.settings
        outside = (window < settings.data_first[grain:]) | (window > settings.data_last[grain:])
        wild = (
            (space == Space.GLOBAL) & outside
            | (space == Space.LOCAL) & origin.beyond.any()
            | (space == Space.SHARED) & (index >= origin.shared_pages)
        )
        fault = data_register(m, self.fault)
        with m.If(fires(self.passes)):
            m.d.sync += [
                self.fault.valid.eq(split.lanes.any() & (origin.misaligned | wild)),
                *copy_fields(fault, origin, "block", "pc"),
                fault.status.eq(
                    Mux(origin.misaligned, Fault.MISALIGNED_ADDRESS, Fault.WILD_ADDRESS)
                ),
            ]
