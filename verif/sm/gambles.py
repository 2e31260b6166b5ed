"""Random kernels that start on stale data, which can lead them astray."""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random

from ...golden.model import Record
from ...spec.config import WARP_THREADS, Config
from ...spec.gpu import Fault
from ...spec.isa import ZERO, AccessMode, Instruction, Opcode
from .batches import Batch
from .faults import FAULTS, spoil
from .generator import Decks, Generator
from .launches import LOOSE, Launch
from .writer import Writer, constant, register

_ASTRAY, _QUIT = 1, 2
"""Bits of a gate. The first is set only in stale ones."""
_GATE_BYTES = 4 * WARP_THREADS
"""The longest row."""
_BURST = 6
HAZARDS = (
    *(name for name, status in FAULTS.items() if status != Fault.BAD_DESCRIPTOR),
    *("an endless loop", "an early exit", "a wild jump", "a wild atomic"),
    *("an illegal access", "an illegal fence", "a burst of loads"),
)
"""What a stale gate can lead to."""


class Gamble(Batch):
    """Each block of the `gated` launches begins by reading a word of its own, its *gate*. Once it
    has stored, it reads that again, and a word that all share.

    `words` has the true values of those, and `stale` what some are until a launch ahead writes.
    There is a launch for each of `hazards`, and perhaps one before them that is not gated.
    """

    def __init__(
        self,
        rng: Random,
        config: Config,
        decks: Decks,
        bases: Record,
        *,
        hazards: Sequence[str],
        pieces: int,
        fault: str | None,
    ) -> None:
        self.gated: list[Launch] = []
        self.stale: dict[int, int] = {}
        self._gates: dict[Launch, int] = {}
        self._hazards = [*[None] * decks.draw((0, 1)), *hazards]
        launches = len(self._hazards)
        super().__init__(
            rng, config, decks, bases, launches=launches, pieces=pieces, warps=(1, 2), fault=fault
        )
        self.late = self._end // 4 - _GATE_BYTES // 4
        """The word that all share."""
        self.stale[self.late] = rng.getrandbits(32)

    def gate(self, launch: Launch, block: int) -> int:
        return (self._gates[launch] + _GATE_BYTES * block) // 4

    def _launch(self, bases: Record, decks: Decks, warps: int, chained: bool) -> Launch:
        launch = super()._launch(bases, decks, warps, chained)
        self._gates[launch] = self._end + _GATE_BYTES & -_GATE_BYTES
        self._end = self._gates[launch] + _GATE_BYTES * (launch.blocks + 1)
        return launch

    def _write(self, launch: Launch, decks: Decks, pieces: int) -> list[Instruction]:
        rng, gates, late = self._rng, self._gates[launch], self._end - _GATE_BYTES
        fault = self._spoil if self.fault and launch is self.launches[-1] else None
        if not (hazard := self._hazards[self.launches.index(launch)]):
            writer = Generator(rng, decks, launch, self.places)
            writer.emit(Opcode.LD_GLOBAL, b=late)  # leaves a stale row in the L1
            writer.write(pieces, fault)
            return writer.instructions

        self.gated.append(launch)
        for block in range(launch.blocks):
            word, quits = self.gate(launch, block), not fault and rng.random() < 0.4
            self.words[word] = rng.getrandbits(30) << 2 | _QUIT * quits
            if rng.random() < 0.75 or not block:
                self.stale[word] = rng.getrandbits(30) << 2 | _ASTRAY * (rng.random() < 0.9)
        astray = partial(self._go_astray, hazard, launch)
        places = self.places.but(gates=gates, late=late)
        writer = _GatedGenerator(rng, decks, launch, places, astray)
        writer.write(pieces, fault)
        return writer.instructions

    def _go_astray(self, hazard: str, launch: Launch, code: Writer) -> None:
        """The gate is in `code.counter`."""
        match hazard:
            case "an endless loop":  # of the first warp, while any others wait for it
                code.emit(Opcode.AND, code.address, code.thread, -WARP_THREADS)
                with code.skipped(Opcode.BZ, code.address):
                    code.emit(Opcode.BAR)
                start = code.pc
                code.emit(Opcode.LD_GLOBAL, code.address, b=self._gates[launch])
                code.emit(Opcode.OR, code.address, code.address)
                code.emit(Opcode.LD_GLOBAL, b=self._gates[launch], mode=AccessMode.VOLATILE)
                code.emit(Opcode.FENCE)  # waits for that load's miss
                code.emit(Opcode.BZ, b=start)
            case "an early exit":
                code.emit(Opcode.EXIT)
            case "an illegal access":
                code.emit(Opcode.LD_SHARED, code.address, mode=3)
            case "an illegal fence":
                code.emit(Opcode.FENCE, a=launch.registers)
            case "a burst of loads":
                for _ in range(_BURST):
                    code.emit(Opcode.LD_GLOBAL, b=self._gates[launch])
            case "a wild jump":
                code.emit(Opcode.BZ, b=register(code.counter))
            case "a wild atomic":
                code.emit(Opcode.ATOM_GLOBAL, a=code.counter, c=code.thread)
            case _:
                spoil(hazard, code, launch, self.config, self.settings)


class _GatedGenerator(Generator):
    def __init__(
        self,
        rng: Random,
        decks: Decks,
        launch: Launch,
        places: Record,
        astray: Callable[[Writer], None],
    ) -> None:
        super().__init__(rng, decks, launch, places)
        self._astray = astray

    def _gate_offset(self, d: int) -> int:
        self.emit(Opcode.OR, d, b=constant(self._launch.axis))
        return self.emit(Opcode.MAD, d, d, _GATE_BYTES)

    def _begin(self) -> None:
        super()._begin()
        gate = self._gate_offset(self.counter)
        self.emit(Opcode.LD_GLOBAL, gate, gate, self._places.gates)
        self.emit(Opcode.XOR, self.data[0], self.data[0], register(gate))
        self.emit(Opcode.AND, self.address, gate, _ASTRAY)
        with self.skipped(Opcode.BZ, self.address, direct=True):
            self.emit(Opcode.LD_GLOBAL, b=self._places.late)  # leaves a stale row in the L1
            self._astray(self)
        with self.skipped(Opcode.BZ, self.emit(Opcode.AND, self.address, gate, _QUIT)):
            self.emit(Opcode.EXIT)

    def _end(self) -> None:
        self.emit(Opcode.ST_GLOBAL, a=self.own, b=self._launch.offset(LOOSE), c=self.loose)
        self.result(Opcode.LD_GLOBAL, ZERO, self._places.late)
        self.result(Opcode.LD_GLOBAL, self._gate_offset(self.address), self._places.gates)
        super()._end()
