"""Divergence, of docs/timing/sm.md."""

import numpy as np

from ...spec.config import WARP_THREADS
from ...spec.isa import Opcode
from ..model import Input, Model, Record, wire
from ..sets import from_flags
from .fetch import PCS
from .warps import DRAIN, Level, Phase

_RESOLVE_CYCLES = 4
_LEVELS = {
    Opcode.YIELD: Level.YIELDED,
    Opcode.SYNC: Level.SYNCED,
    Opcode.BAR: Level.AT_BARRIER,
    Opcode.EXIT: Level.ENDED,
}
_PHASES = {Level.AT_BARRIER: Phase.AT_BARRIER, Level.ENDED: Phase.BUFFERED}


class Divergence(Model):
    """Gathers the beats of a control instruction, and chooses the threads that run next."""

    beat = Input()

    def __init__(self) -> None:
        super().__init__()
        self.a, self.b = np.zeros((2, WARP_THREADS), np.int64)
        self.resumptions: dict[int, Record] = {}
        self.arrival: Record | None = None
        """The `warp` that resumed at level 3 or 4 in the last cycle, and its instruction's `pc`."""

    @wire
    def resuming(self) -> Record | None:
        return self.resumptions.get(self.now)

    def tick(self) -> None:
        if beat := self.beat:
            self.a[beat.threads], self.b[beat.threads] = beat.a, beat.b
            if beat.threads.stop == WARP_THREADS:
                whole = beat.but(a=self.a.copy(), b=self.b.copy())
                self.resumptions[self.now + _RESOLVE_CYCLES] = whole

        self.arrival = None
        if control := self.resumptions.pop(self.now, None):
            _park(control)
            _resume(control)
            if control.warp.level in _PHASES:
                self.arrival = control.only("warp", "pc")


def _park(control: Record) -> None:
    """Make the threads that ran wait where the instruction leaves them."""
    warp, opcode, ran = control.warp, control.instruction.opcode, control.running
    branches = (control.a == 0) & (opcode == Opcode.BZ) | (control.a != 0) & (opcode == Opcode.BNZ)
    warp.levels[warp.levels == warp.level] = Level.READY
    warp.levels[ran] = _LEVELS.get(opcode, Level.READY)
    warp.pcs[ran] = np.where(branches, control.b, control.pc + 1)[ran] % PCS
    warp.ballot = from_flags(ran & (control.a != 0))


def _resume(control: Record) -> None:
    warp = control.warp
    warp.level = Level(warp.levels.min())
    at_level = warp.levels == warp.level
    warp.pc = int(warp.pcs[at_level].min())
    warp.running = at_level & (warp.pcs == warp.pc)
    warp.whole = bool(np.all(warp.running | (warp.levels == Level.ENDED)))
    warp.phase = _PHASES.get(warp.level, Phase.HUNGRY)
    if warp.level == Level.ENDED:
        warp.buffer = DRAIN
