"""Kernels that go through what a random one may leave out: every operation, register and warp."""

from random import Random

from ...golden.model import Record
from ...spec.config import WARP_THREADS, Config
from ...spec.isa import ZERO, AccessMode, Instruction, Opcode, Special
from ...spec.resources import capacity
from .batches import Batch
from .generator import ARITHMETIC, Decks, Generator
from .launches import Launch
from .writer import register, special

_MOST_WARPS = 8
_LOADS = 3
"""In a row, which is more than the smallest scoreboard has room for."""


class Drill(Batch):
    """One warp with as many registers as fit, which has each arithmetic opcode on random bits."""

    point = "every arithmetic opcode on all registers"

    def __init__(self, rng: Random, config: Config, decks: Decks, bases: Record) -> None:
        super().__init__(rng, config, decks, bases, launches=1, pieces=0, warps=(1,))

    def _write(self, launch: Launch, decks: Decks, pieces: int) -> list[Instruction]:
        fitting = int(capacity(self.config)[2]) * self.config.register_page // WARP_THREADS
        launch.blocks, launch.registers = 1, min(ZERO - 1, fitting)
        writer = _DrillGenerator(self._rng, decks, launch, self.places)
        writer.write(0)
        return writer.instructions


class Crowd(Batch):
    """One block with as many warps as fit, which meet at barriers."""

    point = "a block of many warps"

    def __init__(self, rng: Random, config: Config, decks: Decks, bases: Record) -> None:
        super().__init__(rng, config, decks, bases, launches=1, pieces=0, warps=(_MOST_WARPS,))

    def _write(self, launch: Launch, decks: Decks, pieces: int) -> list[Instruction]:
        writer = _CrowdGenerator(self._rng, decks, launch, self.places)
        writer.write(0)
        return writer.instructions


DRILLS = (Drill, Crowd)


class _DrillGenerator(Generator):
    def _end(self) -> None:
        """Each spare register is written, then read as `a`, `b` or `c`, and none is overwritten."""
        rng, (first, second) = self.rng, self.data
        taken = {self.thread, self.own, self.loose, first, second}
        spare = [number for number in range(self._launch.registers) if number not in taken]
        rng.shuffle(spare)
        result, *sources = spare
        for before, number in zip([second, *sources], sources, strict=False):
            self.emit(Opcode.MAD, number, before, rng.getrandbits(32) | 1, self.own)
        for opcode in rng.sample(ARITHMETIC, len(ARITHMETIC)):
            a, b, c = (self._draw(sources) for _ in "abc")
            self.emit(opcode, result, a, register(b), c, rng.getrandbits(5))
            self.emit(Opcode.MAD, first, self._draw(sources), rng.getrandbits(32) | 1, first)
            self.emit(Opcode.MAD, second, second, rng.getrandbits(32) | 1, result)
        self.emit(rng.choice(ARITHMETIC), ZERO, first, register(second))
        for number in spare[:_LOADS]:
            self.emit(Opcode.LD_GLOBAL, number, b=self._places.table, mode=AccessMode.VOLATILE)
        super()._end()


class _CrowdGenerator(Generator):
    def _end(self) -> None:
        self._exchange()
        self._pair()
        for opcode in (Opcode.YIELD, Opcode.SYNC, Opcode.BAR):
            self._apart(opcode)
        super()._end()

    def _apart(self, opcode: Opcode) -> None:
        """The halves of each warp wait at different pcs, and the first to go on frees the other."""
        self.settle()
        self.emit(Opcode.AND, self.address, self.thread, WARP_THREADS // 2)
        with self.skipped(self._draw((Opcode.BZ, Opcode.BNZ)), self.address):
            self.emit(Opcode.JOIN)  # of half a warp, which is therefore issued
            self.emit(opcode)
            self.emit(Opcode.BZ, b=self.pc + 2)
        self.emit(opcode)
        self.emit(Opcode.JOIN)
        self.emit(Opcode.ADD, self.loose, self.loose, special(Special.MASK), mode=1)
