"""Whether a block that started early has read anything stale."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...spec.config import Config
from ...spec.seer import CHUNK_ROWS
from ..bits import member
from ..fifo import Fifo
from ..streams import Flow, delayed, named, stage
from ..unit import Unit
from .layouts import SmLayouts
from .signature import EPOCH_BITS, Signature


class ConflictDetector(Unit):
    """Dooms a block if a row that it reads is written between its opening and the `commit`.

    The order of the two does not count: a read after the write may still hit an older line of the
    L1. Neither input can wait. Writes go first, and a read that finds no room dooms its block.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = SmLayouts(config)
        self._slots = config.signature_slots
        self._reads = Fifo(layouts.look, depth=config.watch_slots, fast_ready=True)
        super().__init__(
            {
                "opened": In(Flow(layouts.block_bits)),
                "closed": In(Flow(layouts.block_bits)),
                "looked": In(Flow(layouts.look)),
                "written": In(Flow(layouts.memory_row_bits)),
                "faulted": In(layouts.blocks),
                "commit": In(1),
                **dict.fromkeys(("speculative", "doomed", "used"), Out(layouts.blocks)),
                "watching": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.reads = reads = self._reads
        blocks, look = self._layouts.blocks, self.looked.payload
        watched, judged = Signal(blocks), Signal(blocks)
        sweeping, judging, epoch = Signal(init=1), Signal(), Signal(EPOCH_BITS)

        # Queue the reads
        m.d.comb += reads.i.valid.eq(self.looked.valid & watched.bit_select(look.block, 1))
        m.d.comb += reads.i.payload.eq(look)
        overflows = member(reads.i.valid & ~reads.i.ready, look.block, blocks)

        # Check
        swept = Signal(exact_log2(self._slots))
        with m.If(sweeping):
            m.d.sync += [swept.eq(swept + 1), sweeping.eq(~swept.all())]
        writes = named(m, "writes", self.written.valid & self.watching)
        checks = delayed(m, "checks", writes | reads.o.valid, 2)
        m.d.comb += reads.o.ready.eq(~writes)
        row = named(m, "row", Mux(writes, self.written.payload, reads.o.payload.row))
        concerned = named(m, "concerned", Mux(writes, watched, 1 << reads.o.payload.block)[:blocks])
        found: Value = stage(m, "checked", checks[0], among=Mux(writes, -1, concerned)).among
        for name, key in {"fine": row, "coarse": row[exact_log2(CHUNK_ROWS) :]}.items():
            signature = Signature(slots=self._slots, key_bits=len(key), blocks=blocks)
            m.submodules[name] = signature
            m.d.comb += [
                signature.clear.valid.eq(sweeping),
                signature.clear.payload.eq(swept),
                signature.epoch.eq(epoch),
                signature.check.valid.eq(checks[0]),
                signature.check.payload.key.eq(key),
                signature.check.payload.writes.eq(writes),
                signature.check.payload.blocks.eq(concerned),
            ]
            found &= signature.found
        conflicts = Signal(blocks)
        m.d.sync += conflicts.eq(Mux(checks[1], found, 0))

        # Judge
        ends = named(m, "ends", judging & reads.empty & ~checks[1] & ~checks[2])
        with m.If(ends):
            m.d.sync += [judging.eq(0), epoch.eq(epoch + 1)]
        with m.If(self.commit & self.used.any()):
            m.d.sync += judging.eq(1)
        opened = named(m, "opened", member(self.opened.valid, self.opened.payload, blocks))
        closed = member(self.closed.valid, self.closed.payload, blocks)
        fails = named(m, "fails", (watched | judged) & (self.faulted | overflows | conflicts))
        m.d.sync += [
            watched.eq(Mux(self.commit, 0, watched & ~fails) | opened),
            judged.eq((Mux(ends, 0, judged) | Mux(self.commit, watched, 0)) & ~fails),
            self.doomed.eq(self.doomed & ~closed | fails),
            self.used.eq(Mux(self.commit, 0, self.used) | opened),
        ]
        m.d.comb += [
            self.speculative.eq(watched | judged | self.doomed),
            self.watching.eq(watched.any()),
            self.busy.eq(sweeping | judging),
        ]
        self.active_when(m, self.busy, self.commit, ~reads.empty, checks[1], fails.any())
        return m
