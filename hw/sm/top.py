"""The SM."""

from amaranth import Module, Mux
from amaranth.lib.wiring import In, Out, connect, flipped

from ...spec.config import Config
from ...spec.isa import Kind
from ..bus.layouts import LINE_ADDRESS_BITS, LINE_BITS
from ..streams import Flow, Stream
from ..unit import Unit
from .barriers import Barriers
from .code_cache import CodeCache
from .conflict_detector import ConflictDetector
from .divergence import Divergence
from .front_end import FrontEnd
from .issue import Issue
from .lanes import Lanes
from .layouts import SM_SETTINGS, SmLayouts
from .load_store.engine import MEMORY_PORTS, LoadStore
from .loader import Loader
from .operands import Operands
from .residents import Residents, launcher_ports
from .scoreboard import Scoreboard
from .sequencer import Sequencer


class Sm(Unit):
    """Runs the blocks that it is given, and offers each one's `end` once its stores are visible.

    `elapsed` is a port only if it has more than one bit: see `Scheduler`.
    """

    def __init__(self, config: Config, *, elapsed_bits: int = 1) -> None:
        self._config, self._elapsed_bits, layouts = config, elapsed_bits, SmLayouts(config)
        members = {
            "index": In(layouts.sm_bits),
            "settings": In(SM_SETTINGS),
            "flush": In(1),
            "block": In(Stream(layouts.block)),
            "end": Out(Stream(layouts.end)),
            "code_request": Out(Stream(LINE_ADDRESS_BITS)),
            "code_response": In(Flow(LINE_BITS)),
            **MEMORY_PORTS,
            "activity": Out(layouts.activity),
        } | (launcher_ports(config) if config.device_slots else {})
        if layouts.speculates:
            members |= {"commit": In(1), "written": In(Flow(layouts.memory_row_bits))}
        super().__init__(members | ({"elapsed": In(elapsed_bits)} if elapsed_bits > 1 else {}))

    def elaborate(self, platform: object) -> Module:
        m, config = Module(), self._config
        m.submodules.code_cache = cache = CodeCache(config)
        m.submodules.loader = loader = Loader(config)
        m.submodules.residents = residents = Residents(config)
        m.submodules.front_end = front = FrontEnd(config)
        m.submodules.scoreboard = scoreboard = Scoreboard(config)
        m.submodules.issue = issue = Issue(config)
        m.submodules.sequencer = sequencer = Sequencer(config)
        m.submodules.operands = operands = Operands(config, elapsed_bits=self._elapsed_bits)
        m.submodules.lanes = lanes = Lanes(config)
        m.submodules.divergence = divergence = Divergence(config)
        m.submodules.barriers = barriers = Barriers(config)
        m.submodules.load_store = memory = LoadStore(config)

        connect(m, flipped(self.block), loader.block)
        connect(m, residents.end, flipped(self.end))
        connect(m, cache.request, flipped(self.code_request))
        connect(m, flipped(self.code_response), cache.response)
        for name in ("read", "response", "write"):
            connect(m, flipped(getattr(self, name)), getattr(memory, name))
        connect(m, loader.opening, residents.opening)
        connect(m, loader.constant, operands.constant)
        connect(m, loader.page, memory.page)
        connect(m, loader.context, sequencer.context)
        connect(m, loader.start, *(unit.start for unit in (residents, front, issue, barriers)))
        connect(m, residents.closing, loader.closing)
        connect(m, front.decoded, scoreboard.decoded)
        connect(m, front.fetched, issue.fetched, sequencer.fetched)
        connect(m, issue.issue, sequencer.issue)
        connect(m, sequencer.claim, scoreboard.claim)
        connect(m, sequencer.barrier, barriers.barrier)
        connect(m, sequencer.step, operands.step)
        connect(m, operands.beat, lanes.beat, divergence.beat)
        connect(m, lanes.write, operands.write)
        connect(m, divergence.resume, *(u.resume for u in (front, issue, sequencer, barriers)))
        connect(m, memory.result, lanes.loaded)
        connect(m, memory.fenced, issue.fenced)
        for ours, theirs in zip(lanes.releases, scoreboard.releases, strict=True):
            connect(m, ours, theirs)
        culprits = (memory, sequencer, barriers, loader)
        for unit, port in zip(culprits, residents.faults, strict=True):
            connect(m, unit.fault, port)

        asks, opcode = loader.lookup.valid, operands.beat.payload.opcode
        m.d.comb += [
            cache.flush.eq(self.flush),
            cache.lookup.valid.eq(asks | front.lookup.valid),
            cache.lookup.payload.eq(Mux(asks, loader.lookup.payload, front.lookup.payload)),
            *(unit.answer.eq(cache.answer) for unit in (loader, front)),
            *(unit.retry.eq(cache.retry) for unit in (loader, front)),
            loader.free_blocks.eq(residents.free_blocks),
            loader.free_warps.eq(residents.free_warps),
            residents.finishing.eq(issue.finishing),
            residents.asked.eq(divergence.resume.payload.block),
            front.code_address.eq(self.settings.code_address),
            front.woken.eq(issue.woken | barriers.freed),
            front.yields.eq(asks),
            issue.clear.eq(scoreboard.clear),
            issue.on_memory.eq(scoreboard.on_memory),
            issue.running.eq(residents.running),
            issue.at_barrier.eq(barriers.waiting),
            issue.round_robin.eq(self.settings.round_robin),
            issue.free.eq(sequencer.free),
            issue.room.eq(memory.room),
            issue.failed.eq(residents.failed),
            sequencer.slot.eq(scoreboard.slot),
            operands.index.eq(self.index),
            operands.elapsed.eq(self.elapsed if self._elapsed_bits > 1 else 1),
            divergence.level.eq(operands.level),
            barriers.members.eq(residents.members),
            memory.index.eq(self.index),
            memory.settings.eq(self.settings),
            memory.reserve.eq(issue.reserve),
            memory.beat.valid.eq(operands.beat.valid & (opcode[5:] == Kind.MEMORY)),
            memory.beat.payload.eq(operands.beat.payload),
            # A new block's parents may have changed any line that the L1 holds.
            memory.invalidate.eq(loader.opening.valid),
            memory.landed.eq(self.landed),
            memory.lock_grant.eq(self.lock_grant),
            self.lock_request.eq(memory.lock_request),
            self.activity.eq(issue.activity),
        ]
        if config.device_slots:
            connect(m, flipped(self.suspend), residents.suspend)
            connect(m, flipped(self.wake), residents.wake)
            m.d.comb += [
                issue.suspended.eq(residents.suspended),
                residents.write_warp.eq(memory.write_warp),
                self.write_tag.eq(residents.write_tag),
            ]
        units = (cache, loader, residents, front, issue, sequencer, operands, lanes, divergence)
        seer = []
        if "seer" in config.engines:
            seer.append(self._watch(m, loader, residents, memory))
            m.d.comb += [
                scoreboard.started.eq(Mux(loader.start.valid, loader.start.payload.warps, 0)),
                issue.speculative.eq(residents.speculative_warps),
                issue.behind.eq(front.behind),
                issue.excused.eq(residents.excused[culprits.index(sequencer)]),
                *(unit.doomed.eq(residents.doomed_warps) for unit in (issue, barriers)),
            ]
        self.active_when(m, *units, barriers, memory, *seer)
        return m

    def _watch(self, m: Module, loader: Loader, residents: Residents, memory: LoadStore) -> Unit:
        m.submodules.conflict_detector = detector = ConflictDetector(self._config)
        connect(m, memory.looked, detector.looked)
        connect(m, flipped(self.written), detector.written)
        m.d.comb += [
            *(unit.commit.eq(self.commit) for unit in (loader, detector)),
            detector.opened.valid.eq(loader.opening.valid & loader.early),
            detector.opened.payload.eq(loader.opening.payload.block),
            detector.closed.valid.eq(residents.closing.valid),
            detector.closed.payload.eq(residents.closing.payload),
            detector.faulted.eq(residents.faulted),
            residents.speculative.eq(detector.speculative),
            residents.doomed.eq(detector.doomed),
            # The signatures remember a slot's reads until the commit has been judged.
            loader.free_blocks.eq(
                Mux(loader.early & detector.busy, 0, residents.free_blocks & ~detector.used)
            ),
        ]
        # From here on nobody checks a block's reads, so no older line may serve them.
        with m.If(self.commit & detector.watching):
            m.d.comb += memory.invalidate.eq(1)
        return detector
