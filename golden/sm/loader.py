"""The loader of docs/timing/sm.md, with the slots and the pages that it hands out."""

import numpy as np

from ...spec.config import WARP_THREADS, Config
from ...spec.gpu import DESCRIPTOR, DESCRIPTOR_VERSION, Fault, index_bits
from ...spec.image import LINE_BYTES, unpack
from ..bus.line_reader import LINES
from ..fifo import Fifo
from ..model import Input, Model, Record, wire
from ..sets import as_set, members_of
from .warps import Block, Phase, Warp

_LINE_WORDS = LINE_BYTES // 4


class Loader(Model):
    """Turns each `block` into warps in `warps`, and takes back what an `ending` block had."""

    block = Input()
    block_ready = wire("queue.i_ready")
    hit = Input()
    retry = Input()
    ending = Input()
    commit = Input()
    used = Input()
    busy = Input()

    def __init__(self, config: Config, warps: dict[int, Warp]) -> None:
        super().__init__()
        self.config, self.warps = config, warps
        self.queue = self.part(
            Fifo(depth=1 << index_bits(config.blocks_per_sm)),
            i=lambda: self.block and self.block.but(commits=self.commits),
            o_ready=lambda: self.action == "start",
        )
        self.blocks: dict[int, Block] = {}
        self.register_pages = config.registers_per_sm // config.register_page
        self.shared_pages = list(range(config.shared_per_sm // config.shared_page))
        self.ended: Block | None = None
        """The last cycle's `ending`, whose pages are not yet free."""
        self.state = "idle"
        self.loading = Block(0, 0)
        self.lines = self.copy_ends = self.commits = 0

    @wire
    def early(self) -> bool:
        """That of the block on offer."""
        offer = self.queue.o
        speculative = offer and "seer" in self.config.engines and offer.speculative
        return bool(speculative and offer.commits == self.commits and not self.commit)

    @wire
    def slot(self) -> int | None:
        """The block slot that it takes in this cycle."""
        if self.state != "idle" or not self.queue.o or (self.early and self.busy):
            return None
        slots = set(range(self.config.blocks_per_sm)) - set(self.blocks)
        return min(slots - set(members_of(self.used)), default=None)

    @wire
    def opened(self) -> int | None:
        return self.slot if self.early else None

    @wire
    def action(self) -> str:
        """The state, or what it does in this cycle where it has a choice."""
        block, header = self.loading, self.loading.header
        if self.slot is not None:
            return "take block slot"
        if self.state == "shared":
            if header.version != DESCRIPTOR_VERSION or not header.threads:
                return "fault"
            if len(block.shared_pages) < header.shared_pages:
                return "take shared page" if self.shared_pages else "fault"
        if self.state == "warp":
            each = -(-header.registers * WARP_THREADS // self.config.register_page)
            if block.register_pages < each * (len(block.warps) + 1):
                return "take register page" if self.register_pages else "fault"
            return "take warp slot" if len(self.warps) < self.config.warps_per_sm else "fault"
        return self.state

    @wire
    def invalidate(self) -> bool:
        return self.action == "take block slot"

    @wire
    def lookup(self) -> int | None:
        if self.action != "ask":
            return None
        return (self.queue.o.parameters // LINE_BYTES + self.lines) % LINES

    @wire
    def page(self) -> Record | None:
        if self.action != "take shared page":
            return None
        block = self.loading
        return Record(block=block.slot, index=len(block.shared_pages), page=self.shared_pages[0])

    @wire
    def started(self) -> int:
        return as_set(warp.slot for warp in self.loading.warps) if self.action == "start" else 0

    @wire
    def fault(self) -> Record | None:
        if self.action != "fault":
            return None
        return Record(block=self.loading.slot, status=Fault.BAD_DESCRIPTOR, pc=0)

    def tick(self) -> None:
        self.state = self._act()
        self.commits += self.commit
        if self.ended:
            self.register_pages += self.ended.register_pages
            self.shared_pages += self.ended.shared_pages
        self.ended = self.ending
        if self.ending:
            del self.blocks[self.ending.slot]
            for warp in self.ending.warps:
                del self.warps[warp.slot]

    def _act(self) -> str:
        block = self.loading
        match self.action:
            case "take block slot" if (slot := self.slot) is not None:
                self.loading = self.blocks[slot] = Block(slot, self.queue.o.tag)
                self.lines = 0
                return "ask"
            case "ask":
                return "answer"
            case "answer":
                return "wait" if self.hit is None else self._copy(self.hit)
            case "wait" if self.retry:
                return "ask"
            case "copy" if self.now == self.copy_ends:
                return "ask" if self.lines <= block.header.lines else "shared"
            case "take shared page":
                block.shared_pages.append(self.shared_pages.pop(0))
            case "shared":
                return "warp"
            case "take register page":
                self.register_pages -= 1
                block.register_pages += 1
            case "take warp slot":
                slot = _lowest_free(self.warps)
                self.warps[slot] = Warp(block, slot)
                block.warps.append(self.warps[slot])
                if WARP_THREADS * len(block.warps) >= block.header.threads:
                    return "start"
            case "start":
                for warp in block.warps:
                    warp.phase = Phase.HUNGRY
                return "idle"
            case "fault":
                return "stopped"
        return self.state

    def _copy(self, line: int) -> str:
        words = np.frombuffer(line.to_bytes(LINE_BYTES, "little"), "<u4")
        if not self.lines:
            offer = self.queue.o
            self.loading.header = Record(**unpack(DESCRIPTOR, line))
            words = np.array([offer.x, offer.y, offer.z, offer.parameters], "<u4")
        self.loading.constants.reshape(-1, _LINE_WORDS)[self.lines] = words
        self.lines += 1
        self.copy_ends = self.now + _LINE_WORDS
        return "copy"


def _lowest_free(taken: dict[int, Warp]) -> int:
    return min(set(range(len(taken) + 1)) - set(taken))
