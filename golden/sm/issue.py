"""Issue, of docs/timing/sm.md."""

import numpy as np

from ...spec.config import WARP_THREADS, Config
from ...spec.gpu import Fault
from ...spec.image import unpack
from ...spec.isa import BARRIER, Instruction, Kind, Opcode, Source
from ..model import Input, Model, Record, wire
from ..sets import as_set, members_of
from .fetch import PCS, writes
from .warp_scheduler import WarpScheduler
from .warps import DRAIN, Phase, Warp

_FAR = (Opcode.LD_GLOBAL, Opcode.LD_LOCAL, Opcode.ATOM_GLOBAL)


def kind_of(instruction: Instruction) -> Kind:
    """Even an opcode that does not exist has one."""
    return Kind(instruction.opcode >> 5)


def is_held(instruction: Instruction) -> bool:
    """A speculative warp does not issue it."""
    if instruction.opcode in (Opcode.BZ, Opcode.BNZ):
        return instruction.source != Source.IMMEDIATE
    return instruction.opcode in (Opcode.ST_GLOBAL, Opcode.ATOM_GLOBAL)


class Issue(Model):
    """Chooses a warp. In the next cycle its instruction is `accepted`, or has a `fault`."""

    clear = Input()
    slot = Input()
    room = Input()
    failed = Input()
    started = Input()
    yielded = Input()
    round_robin = Input()
    speculative = Input()
    doomed = Input()
    behind = Input()

    def __init__(self, config: Config, warps: dict[int, Warp]) -> None:
        super().__init__()
        self.warps, self.beats = warps, WARP_THREADS // config.lanes
        self.scheduler = self.part(
            WarpScheduler(config),
            eligible="eligible",
            started="started",
            yielded="yielded",
            round_robin="round_robin",
        )
        self.lanes_free_from = 0
        self.firm_waited = False
        """In the last cycle, a firm warp was behind, or was ready and did not issue."""
        self.returns_places = "seer" in config.engines
        self.issued: Record | None = None
        """The last cycle's `warp`, with its `instruction`, `pc` and `running` threads."""

    @wire
    def ready(self) -> int:
        buffered = (warp for warp in self.warps.values() if warp.phase is Phase.BUFFERED)
        return as_set(warp.slot for warp in buffered if not self._is_stopped(warp)) & self.clear

    def _is_stopped(self, warp: Warp) -> bool:
        doomed = self.doomed >> warp.slot & 1 and warp.buffer is not DRAIN
        held = self.speculative >> warp.slot & 1 and is_held(warp.buffer)
        return bool(warp.block.suspended or doomed or held)

    @wire
    def eligible(self) -> int:
        if self.failed or self.now < self.lanes_free_from:
            return 0
        giving_way = self.speculative & ~self.doomed if self.firm_waited else 0
        return as_set(
            slot
            for slot in members_of(self.ready & ~giving_way)
            if self.room or kind_of(self.warps[slot].buffer) != Kind.MEMORY
        )

    @wire
    def chosen(self) -> Record | None:
        if self.scheduler.warp is None:
            return None
        warp = self.warps[self.scheduler.warp]
        pc = (warp.pc - 1) % PCS
        return Record(warp=warp, instruction=warp.buffer, pc=pc, running=warp.running)

    @wire
    def reserve(self) -> bool:
        return self.chosen is not None and kind_of(self.chosen.instruction) == Kind.MEMORY

    @wire
    def claim(self) -> Record | None:
        if not self.issued or not writes(instruction := self.issued.instruction):
            return None
        far = instruction.opcode in _FAR
        return Record(warp=self.issued.warp.slot, register=instruction.d, far=far)

    @wire
    def fault(self) -> Record | None:
        if not self.issued:
            return None
        instruction, block = self.issued.instruction, self.issued.warp.block
        legal = instruction.is_legal(block.header.registers)
        if legal and instruction.opcode != Opcode.TRAP:
            return None
        status = Fault.TRAP if legal else Fault.ILLEGAL_INSTRUCTION
        return Record(block=block.slot, status=status, pc=self.issued.pc)

    @wire
    def accepted(self) -> Record | None:
        if not (issued := self.issued):
            return None
        if self.fault:
            if not self.returns_places or kind_of(issued.instruction) != Kind.MEMORY:
                return None
            nobody = np.zeros_like(issued.running)
            issued = issued.but(instruction=Instruction(Opcode.ST_SHARED), running=nobody)
        return issued.but(slot=self.slot, drain=issued.instruction is DRAIN)

    def tick(self) -> None:
        self.issued = self.chosen
        waiting = self.behind | self.ready & ~self.scheduler.chosen
        self.firm_waited = bool(waiting & ~self.speculative)
        if not self.chosen:
            return
        self.lanes_free_from = self.now + self.beats
        warp, instruction = self.chosen.warp, self.chosen.instruction
        if kind_of(instruction) == Kind.CONTROL:
            warp.phase = Phase.RESOLVING
        else:
            warp.phase = Phase.FENCED if instruction.opcode == Opcode.FENCE else Phase.HUNGRY
        if instruction.opcode == Opcode.BAR:
            warp.barrier = Record(**unpack(BARRIER, instruction.value))
