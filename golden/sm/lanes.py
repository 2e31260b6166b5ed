"""The lanes of docs/timing/sm.md: reading registers, arithmetic, and writing them."""

import numpy as np

from ...spec.config import WARP_THREADS, Config
from ...spec.isa import CONSTANTS, ZERO, Kind, Source, Special
from ..model import Input, Model, Record, wire
from ..sets import from_flags, to_flags
from .arithmetic import Words, evaluate
from .fetch import writes
from .float_unit import LATENCY
from .issue import kind_of
from .load_store.words import joined, split

_READ_TO_EXECUTE = 2


class Lanes(Model):
    """Takes each `accepted` instruction through its beats."""

    index = Input()
    accepted = Input()
    result = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.lanes, self.beats = config.lanes, WARP_THREADS // config.lanes
        self.reads: dict[int, Record] = {}
        """Beats by the cycle in which they read. Likewise for the next two."""
        self.executions: dict[int, Record] = {}
        self.writes: dict[int, Record] = {}

    @wire
    def executing(self) -> Record | None:
        """The accepted instruction with `beat`, its `threads` and their `a`, `b` and `c`."""
        return self.executions.get(self.now)

    @wire
    def kind(self) -> Kind | None:
        return kind_of(self.executing.instruction) if self.executing else None

    @wire
    def write_cycle(self) -> int | None:
        """When the beat that executes will write, if it is arithmetic."""
        beat = self.executing
        if not beat or self.kind not in (Kind.SHORT, Kind.LONG) or beat.instruction.d == ZERO:
            return None
        overtakes = any(cycle > self.now for cycle in self.writes)
        return self.now + (1 if self.kind == Kind.SHORT and not overtakes else LATENCY)

    @wire
    def release(self) -> Record | None:
        soon = self.now + 1
        beat = self.executing if self.write_cycle == soon else self.writes.get(soon)
        return Record(warp=beat.warp.slot, slot=beat.slot) if beat and beat.beat == 0 else None

    @wire
    def result_ready(self) -> bool:
        return self.now not in self.writes

    @wire
    def memory_beat(self) -> Record | None:
        if not (beat := self.executing) or self.kind != Kind.MEMORY:
            return None
        instruction, block = beat.instruction, beat.warp.block
        return beat.only("drain", "pc", "beat", "slot").but(
            opcode=instruction.opcode,
            mode=instruction.mode,
            warp=beat.warp.slot,
            block=block.slot,
            shared_pages=block.header.shared_pages,
            lanes=from_flags(beat.running[beat.threads]),
            a=joined(beat.a),
            b=joined(beat.b),
            c=joined(beat.c),
            writes=writes(instruction),
            target=beat.warp.registers[instruction.d, beat.threads],
        )

    @wire
    def control_beat(self) -> Record | None:
        return self.executing if self.kind == Kind.CONTROL else None

    def tick(self) -> None:
        for number in range(self.beats if self.accepted else 0):
            threads = slice(number * self.lanes, (number + 1) * self.lanes)
            self.reads[self.now + number] = self.accepted.but(beat=number, threads=threads)
        if beat := self.reads.pop(self.now, None):
            registers = beat.warp.registers[:, beat.threads]
            a, c = registers[[beat.instruction.a, beat.instruction.c]]
            self.executions[self.now + _READ_TO_EXECUTE] = beat.but(a=a, b=self._b(beat), c=c)

        if (beat := self.executions.pop(self.now, None)) and self.write_cycle is not None:
            self.writes[self.write_cycle] = beat

        if beat := self.writes.pop(self.now, None):
            instruction = beat.instruction
            words = evaluate(instruction.opcode, instruction.mode, beat.a, beat.b, beat.c)
            target = beat.warp.registers[instruction.d, beat.threads]
            np.copyto(target, words, where=beat.running[beat.threads])
        elif result := self.result:
            written = to_flags(result.lanes, self.lanes)
            np.copyto(result.target, split(result.data, self.lanes), where=written)

    def _b(self, beat: Record) -> Words:
        instruction, warp = beat.instruction, beat.warp
        number = instruction.value % CONSTANTS
        match instruction.source:
            case Source.IMMEDIATE:
                value = instruction.value
            case Source.REGISTER:
                value = warp.registers[number]
            case Source.CONSTANT:
                value = warp.block.constants[number]
            case _:
                value = {
                    Special.THREAD: warp.threads,
                    Special.LANE: warp.threads % WARP_THREADS,
                    Special.BALLOT: warp.ballot,
                    Special.MASK: from_flags(beat.running),
                    Special.CLOCK: (self.now + 1) % 2**32,
                    Special.SM: self.index,
                    Special.WARP: warp.slot,
                }[number]
        return np.full(WARP_THREADS, value, np.uint32)[beat.threads]
