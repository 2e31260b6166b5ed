"""Fetch and decode, of docs/timing/sm.md."""

from ...spec.gpu import CODE_ALIGNMENT
from ...spec.image import LINE_BYTES
from ...spec.isa import INSTRUCTION_BYTES, PC_BITS, ZERO, Instruction, Opcode
from ..model import Input, Model, Record, wire
from ..sets import next_in_turn
from .warps import Phase, Warp

PCS = 1 << PC_BITS


def writes(instruction: Instruction) -> bool:
    """It takes a slot of the scoreboard, even if it is not legal."""
    return instruction.opcode < Opcode.ST_GLOBAL and instruction.d != ZERO


class Fetch(Model):
    """Takes hungry warps in turn, and leaves them buffered or missed."""

    code_address = Input()
    loader_asks = Input()
    hit = Input()
    retry = Input()

    def __init__(self, warps: dict[int, Warp]) -> None:
        super().__init__()
        self.warps = warps
        self.last: int | None = None
        self.answering: Warp | None = None
        self.decoding: Warp | None = None

    @wire
    def fetched(self) -> Warp | None:
        hungry = sorted(slot for slot, warp in self.warps.items() if warp.phase is Phase.HUNGRY)
        slot = next_in_turn(hungry, self.last)
        return None if slot is None or self.loader_asks else self.warps[slot]

    @wire
    def lookup(self) -> int | None:
        if not self.fetched:
            return None
        base = self.code_address - self.code_address % CODE_ALIGNMENT
        return (base + INSTRUCTION_BYTES * self.fetched.pc) // LINE_BYTES

    @wire
    def retrying(self) -> list[Warp]:
        return [warp for warp in self.warps.values() if warp.phase is Phase.MISSED and self.retry]

    @wire
    def decoded(self) -> Record | None:
        if not (warp := self.decoding):
            return None
        new = warp.buffer
        return Record(warp=warp.slot, d=new.d, a=new.a, b=new.b, c=new.c, writes=writes(new))

    @wire
    def yielding(self) -> int:
        warp = self.decoding
        return 1 << warp.slot if warp and warp.buffer.opcode == Opcode.YIELD else 0

    def tick(self) -> None:
        for retrying in self.retrying:
            retrying.phase = Phase.HUNGRY
        if warp := self.decoding:
            skipped = warp.buffer.opcode == Opcode.JOIN and warp.whole
            warp.phase = Phase.HUNGRY if skipped else Phase.BUFFERED

        self.decoding = None
        if (warp := self.answering) and self.hit is None:
            warp.phase = Phase.MISSED
        elif warp:
            offset = INSTRUCTION_BYTES * warp.pc % LINE_BYTES
            warp.buffer = Instruction.decode(self.hit >> 8 * offset)
            warp.pc = (warp.pc + 1) % PCS
            self.decoding = warp

        self.answering = self.fetched
        if self.fetched:
            self.fetched.phase, self.last = Phase.BEING_FETCHED, self.fetched.slot
