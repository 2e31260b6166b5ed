"""Kernels of control instructions in no sensible order, which only the model can judge."""

from dataclasses import replace
from random import Random

from ...golden.model import Record
from ...spec.config import Config
from ...spec.gpu import Fault
from ...spec.isa import Instruction, Opcode, Special
from .batches import Batch
from .generator import Decks
from .launches import Launch
from .writer import Writer, special

_STEPS = 9
_OPCODES = [Opcode.BZ, Opcode.BNZ, Opcode.BAR] * 3 + [Opcode.JOIN, Opcode.VOTE]
_OPCODES += [Opcode.YIELD, Opcode.SYNC] * 2


class Tangle(Batch):
    """All branches lead forward, so each block ends or is deadlocked. Stores show who runs."""

    def __init__(self, rng: Random, config: Config, decks: Decks, bases: Record) -> None:
        super().__init__(rng, config, decks, bases, launches=1, pieces=0, warps=(3, 2, 4))

    def owners(self) -> dict[int, tuple[int, int]]:
        return {}

    def check_memory(self, words: dict[int, int]) -> None:
        pass

    def check_fault(self, launch: Launch, status: int, pc: int) -> None:
        if status != Fault.BARRIER_DEADLOCK:
            super().check_fault(launch, status, pc)

    def _write(self, launch: Launch, decks: Decks, pieces: int) -> list[Instruction]:
        rng, code = self._rng, Writer(self._rng, launch.entry, launch.registers)
        code.emit(Opcode.OR, code.thread, b=special(Special.THREAD))
        code.emit(Opcode.ADD, code.own, code.thread, launch.output, mode=2)
        starts, branches = [], []
        for step in range(_STEPS):
            starts.append(code.pc)
            opcode, bits = rng.choice(_OPCODES), rng.choice([1, 16, 32, 32, 64, 96])
            if opcode in (Opcode.BZ, Opcode.BNZ):
                code.emit(Opcode.AND, code.address, code.thread, bits)
                branches.append((code.pc - code.entry, step))
                code.emit(opcode, a=code.address)
            else:
                warps = rng.choice([0, 0, 1, 2, 2, launch.warps])
                code.emit(
                    opcode, a=code.thread, b=rng.choice([0, 0, 0, 1 << step % 4]) | warps << 4
                )
            if rng.random() < 0.3:
                code.emit(Opcode.ST_GLOBAL, a=code.own, c=code.thread)
        for _ in range(2):
            starts.append(code.pc)
            code.emit(Opcode.EXIT)

        for place, step in branches:
            target = rng.choice(starts[step + 2 :][: rng.choice([1, 3, _STEPS])])
            code.instructions[place] = replace(code.instructions[place], value=target)
        return code.instructions
