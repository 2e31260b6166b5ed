"""The data, read and result stages of docs/timing/load_store.md, and the queue of fences."""

import numpy as np

from ....spec.config import Config
from ....spec.image import LINE_BYTES
from ....spec.isa import Atomic
from ...fifo import Fifo
from ...model import Input, Model, Record, wire
from ...sets import as_set
from ..arithmetic import Words, atomic
from .passes import Pass
from .rows import Rows
from .words import joined, split

MOST_WRITES = 512
_MODIFY_CYCLES, _FLOAT_MODIFY_CYCLES = 2, 8
_LINE_WORDS = LINE_BYTES // 4


class Data(Model):
    """Serves one pass at a time. `task` is what that has yet to do first."""

    taken = Input()
    lines = Input()
    page = Input()
    write_ready = Input()
    landed = Input()
    result_ready = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.rows = Rows(config)
        self.fences = self.part(
            Fifo(depth=config.warps_per_sm), i="fence", o_ready=lambda: self.fenced is not None
        )
        self.serving: Pass | None = None
        self.task = ""
        self.task_begins = 0
        self.values: Words = np.zeros(0, np.uint32)
        """What each lane stores."""
        self.changes = True
        self.reading: Record | None = None
        self.result: Record | None = None
        self.fired = self.have_landed = 0

    @wire
    def action(self) -> str:
        return self.task if self.now >= self.task_begins else ""

    @wire
    def loading(self) -> bool:
        return self.action == "load" and (not self.reading or self.free("result"))

    @wire
    def write(self) -> Record | None:
        if not self.serving or self.action != "store" or not self.serving.access.far:
            return None
        if self.fired - self.have_landed >= MOST_WRITES:
            return None
        access, words, strobes = self.serving.access, np.zeros(_LINE_WORDS, np.uint32), 0
        for lane in reversed(self.serving.lanes) if self.changes else ():
            byte = int(access.addresses[lane]) % LINE_BYTES
            value = int(self.values[lane]).to_bytes(4, "little")[: access.size]
            words[byte // 4] = int.from_bytes(value * (4 // access.size), "little")
            strobes |= as_set(range(byte, byte + access.size))
        line = int(access.addresses[self.serving.lanes[0]]) // LINE_BYTES
        return Record(line=line, data=joined(words), strobes=strobes)

    @wire
    def storing(self) -> bool:
        if not self.serving or self.action != "store":
            return False
        return self.fires("write") or not self.serving.access.far

    @wire
    def fence(self) -> Record | None:
        if not self.serving or self.action != "fence" or self.reading or self.result:
            return None
        return self.serving.access.beat.only("warp", "drain").but(after=self.fired)

    @wire
    def fenced(self) -> int | None:
        fence = self.fences.o
        return fence.warp if fence and self.have_landed >= fence.after else None

    @wire
    def invalidate(self) -> bool:
        return self.fenced is not None and not self.fences.o.drain

    @wire
    def taken_ready(self) -> bool:
        if not self.serving:
            return True
        return self.storing or bool(self.fence) or (self.loading and not self.serving.stores)

    def tick(self) -> None:
        self.fired += self.fires("write")
        self.have_landed += bool(self.landed)
        if self.page:
            self.rows.pages[self.page.block, self.page.index] = self.page.page

        if self.free("result"):
            self.result, self.reading = self.reading, None
            if self.serving and self.task == "modify":
                self._modify(self.serving)
        if served := self.serving:
            if self.loading:
                self.reading, self.task = self._loaded(served), "modify"
            updates = served.access.modifies or (served.hit and served.access.size == 4)
            if self.storing and (updates or not served.access.far):
                self.rows.store(served, self.values)
        if self.taken_ready:
            self._take(self.taken)

    def _take(self, taken: Pass | None) -> None:
        self.serving, self.task = taken, ""
        if not taken:
            return
        access = taken.access
        loads = access.loads or access.modifies
        self.task = "fence" if access.fence else "load" if loads else "store"
        self.task_begins = self.now + 1 + len(self.lines)
        self.values, self.changes = access.c, True
        if self.lines:
            self.rows.of(taken)[:] = np.concatenate([split(n, _LINE_WORDS) for n in self.lines])

    def _loaded(self, served: Pass) -> Record:
        beat = served.access.beat
        return beat.only("warp", "slot", "target").but(
            release=served.final and bool(beat.writes),
            lanes=as_set(served.lanes) if beat.writes else 0,
            data=joined(self.rows.load(served)) if beat.writes else 0,
        )

    def _modify(self, served: Pass) -> None:
        """The copy of the pass leaves the read stage."""
        access, cycles = served.access, _MODIFY_CYCLES
        if access.atomic:
            old, leader = self.rows.load(served), served.lanes[0]
            self.values = atomic(access.beat.mode, old, access.b, access.c)
            self.changes = self.values[leader] != old[leader]
            cycles = _FLOAT_MODIFY_CYCLES if access.beat.mode >= Atomic.FADD else cycles
        self.task, self.task_begins = "store", self.now + cycles
