"""Bringing a block onto the SM."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out, connect, flipped

from ...spec.config import WARP_THREADS, Config
from ...spec.gpu import DESCRIPTOR_VERSION, Fault
from ..bits import lowest_index, pick, words
from ..bus.layouts import LINE_ADDRESS_BITS
from ..fifo import Fifo
from ..streams import Flow, Stream, copy_fields, named, stage
from ..unit import Unit
from .layouts import ANSWER, HEADER, SmLayouts
from .page_allocator import PageAllocator


class _State(IntEnum):
    IDLE = 0
    ASK = 1
    ANSWER = 2
    WAIT = 3
    COPY = 4
    SHARED = 5
    WARP = 6
    START = 7
    STOPPED = 8


class Loader(Unit):
    """Copies a block's constants from its descriptor, and gives it pages and warp slots.

    All its warps start together, so a barrier never misses one. The queue has a place for every
    block that the scheduler can send, so one SM's loading never holds up another's dispatch.

    With SEER, `early` says that the next block came as speculative and has seen no `commit`.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = SmLayouts(config)
        self._queue = Fifo(layouts.block, depth=1 << layouts.block_bits)
        self._shared = PageAllocator(pages=layouts.shared_pages, blocks=layouts.blocks)
        self._registers = PageAllocator(pages=layouts.register_pages, blocks=layouts.blocks)
        super().__init__(
            {
                "block": In(Stream(layouts.block)),
                "free_blocks": In(layouts.blocks),
                "free_warps": In(layouts.warps),
                "closing": In(Flow(layouts.block_bits)),
                "lookup": Out(Flow(LINE_ADDRESS_BITS)),
                "answer": In(ANSWER),
                "retry": In(1),
                "opening": Out(Flow(layouts.opening)),
                "constant": Out(Flow(layouts.constant)),
                "page": Out(Flow(layouts.page)),
                "context": Out(Flow(layouts.new_context)),
                "start": Out(Flow(layouts.start)),
                "fault": Out(Flow(layouts.fault)),
            }
            | ({"commit": In(1), "early": Out(1)} if layouts.speculates else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = self._queue
        m.submodules.shared_pages, m.submodules.register_pages = self._shared, self._registers
        connect(m, flipped(self.block), queue.i)
        state = Signal(range(len(_State)))

        opening = self.opening.payload
        m.d.comb += [
            self.opening.valid.eq((state == _State.IDLE) & queue.o.valid & self.free_blocks.any()),
            opening.block.eq(lowest_index(m, self.free_blocks)),
            opening.tag.eq(queue.o.payload.tag),
        ]
        slot = stage(m, "loading", self.opening.valid, slot=opening.block).slot
        with m.If(self.opening.valid):
            m.d.sync += state.eq(_State.ASK)

        header = self._copy(m, state)
        self._allocate(m, state, header)

        m.d.comb += [
            self.start.valid.eq(state == _State.START),
            self.start.payload.entry.eq(header.entry),
            queue.o.ready.eq(self.start.valid),
            self.fault.payload.status.eq(Fault.BAD_DESCRIPTOR),
            self.context.payload.context.block.eq(slot),
            *(p.payload.block.eq(slot) for p in (self.constant, self.page, self.start, self.fault)),
        ]
        for allocator in (self._shared, self._registers):
            connect(m, flipped(self.closing), allocator.release)
            m.d.comb += [allocator.commit.valid.eq(self.start.valid)]
            m.d.comb += [allocator.commit.payload.eq(slot)]
        with m.If(self.start.valid):
            m.d.sync += state.eq(_State.IDLE)
        with m.If(self.fault.valid):
            m.d.sync += state.eq(_State.STOPPED)

        if self._layouts.speculates:
            self._follow_commits(m)
        resting = state.matches(_State.IDLE, _State.WAIT, _State.STOPPED)
        self.active_when(m, self.block.valid, self.opening.valid, ~resting)
        return m

    def _follow_commits(self, m: Module) -> None:
        queue = self._queue
        committed = Signal(len(queue.level) + 1)  # so many of the oldest blocks have seen one
        with m.If(self.commit):
            m.d.sync += committed.eq(queue.level + (queue.o.valid & ~queue.o.ready))
        with m.Elif(queue.o.ready & committed.any()):
            m.d.sync += committed.eq(committed - 1)
        m.d.comb += self.early.eq(queue.o.payload.speculative & (committed == 0) & ~self.commit)

    def _copy(self, m: Module, state: Signal) -> Any:
        block, constant = self._queue.o.payload, self.constant.payload
        index = Signal.like(constant.index)
        number, answered = index[2:], named(m, "answered", state == _State.ANSWER)
        line = stage(m, "copying", answered, line=self.answer.line).line
        header = HEADER(stage(m, "header", answered & (number == 0), line=self.answer.line).line)
        own = pick(index, [block.x, block.y, block.z, block.parameters])
        m.d.comb += [
            self.lookup.valid.eq(state == _State.ASK),
            self.lookup.payload.eq(block.parameters[4:] + number),
            self.constant.valid.eq(state == _State.COPY),
            constant.index.eq(index),
            constant.value.eq(Mux(number == 0, own, pick(index, words(line)))),
        ]
        with m.If(self.lookup.valid):
            m.d.sync += state.eq(_State.ANSWER)
        with m.If(answered):
            m.d.sync += state.eq(Mux(self.answer.hit, _State.COPY, _State.WAIT))
        with m.If((state == _State.WAIT) & self.retry):
            m.d.sync += state.eq(_State.ASK)
        with m.If(self.constant.valid):
            m.d.sync += index.eq(index + 1)
            with m.If(index[:2].all()):
                m.d.sync += state.eq(_State.ASK)
                with m.If(number == header.lines):
                    m.d.sync += [state.eq(_State.SHARED), index.eq(0)]
        return header

    def _allocate(self, m: Module, state: Signal, header: Any) -> None:
        layouts, shared, registers = self._layouts, self._shared, self._registers
        context, warps = self.context.payload.context, Signal(self._layouts.warps)
        pages = Signal.like(header.shared_pages)
        number = Signal(range(layouts.warps + 1))
        sharing, warping = state == _State.SHARED, state == _State.WARP

        m.d.comb += [
            shared.take.eq(sharing & (pages != header.shared_pages)),
            self.page.valid.eq(shared.take),
            self.page.payload.index.eq(pages),
            self.page.payload.page.eq(shared.page),
        ]
        m.d.sync += pages.eq(Mux(shared.take | registers.take, pages + 1, 0))
        with m.If(sharing & ~shared.take):
            m.d.sync += [state.eq(_State.WARP), number.eq(0), warps.eq(0)]

        held = pages[:7].shift_left(layouts.page_shift)
        m.d.comb += registers.take.eq(warping & (held < header.registers))
        table: list[Value] = [
            stage(m, f"page{n}", registers.take & (pages[:6] == n), page=registers.page).page
            for n in range(layouts.pages_per_warp)
        ]
        free = named(m, "free", self.free_warps & ~warps)
        last_thread = named(m, "last_thread", (header.threads - 1)[:12])
        is_last = named(m, "is_last", last_thread[5:] == number)
        everyone = Const((1 << WARP_THREADS) - 1)
        m.d.comb += [
            self.context.valid.eq(warping & ~registers.take & free.any()),
            self.context.payload.warp.eq(lowest_index(m, free)),
            context.mask.eq(Mux(is_last, everyone >> ~last_thread[:5], everyone)),
            context.pages.eq(Cat(table)),
            context.number.eq(number),
            *copy_fields(context, header, "registers", "shared_pages"),
            self.start.payload.warps.eq(warps),
        ]
        with m.If(self.context.valid):
            m.d.sync += [warps.eq(warps | 1 << self.context.payload.warp), number.eq(number + 1)]
            with m.If(is_last):
                m.d.sync += state.eq(_State.START)

        malformed = (header.version != DESCRIPTOR_VERSION) | (header.threads == 0)
        m.d.comb += self.fault.valid.eq(
            sharing & malformed
            | shared.take & shared.empty
            | warping & Mux(registers.take, registers.empty, free == 0)
        )
