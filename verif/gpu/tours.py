"""A sound run that leaves no kind of instruction to chance."""

from random import Random

from ...golden.model import Record
from ...spec.config import Config
from ...spec.isa import Atomic, Instruction
from ..sm.batches import Batch
from ..sm.generator import ARITHMETIC, Decks, Generator
from ..sm.launches import Launch

TOUR = "kernels with every arithmetic opcode and atomic"


class Tour(Batch):
    """Two chained launches, so that the blocks reach more than one SM."""

    def __init__(self, rng: Random, config: Config, decks: Decks, bases: Record) -> None:
        super().__init__(rng, config, decks, bases, launches=2, pieces=0, warps=(1,), chained=True)

    def _write(self, launch: Launch, decks: Decks, pieces: int) -> list[Instruction]:
        writer = _TourGenerator(self._rng, Decks(self._rng), launch, self.places)
        writer.write(0)
        return writer.instructions


class _TourGenerator(Generator):
    def _end(self) -> None:
        """Its decks are new, so they give each card once."""
        for _ in Atomic:
            self._atomic()
        for _ in ARITHMETIC:
            self._arithmetic()
        for piece in (self._vote, self._shuffle, self._scratch, self._scratch, self._loose):
            piece()
        super()._end()
