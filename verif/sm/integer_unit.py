"""The bench of the integer unit: a real GPU's vectors, and then operands that differ in a bit."""

from collections.abc import Iterator
from itertools import chain

from ...golden.model import Record
from ...golden.sm import integer_unit as golden
from ...hw.sm.integer_unit import IntegerUnit
from ...spec.isa import INSTRUCTION, Kind, Opcode
from ..lockstep import Bench
from .floats import INFINITY, SIGN
from .vectors import instruction_vectors

_OPCODES = [opcode for opcode in Opcode if opcode.kind == Kind.SHORT]
_FLOAT_OPCODES = (Opcode.SET_F, Opcode.MIN_F, Opcode.MAX_F)
_SHIFTS = (Opcode.SHL, Opcode.SHR, Opcode.SAR)
_BASES = (0, SIGN, INFINITY, INFINITY | SIGN, SIGN - 1, 0xFFFFFFFF)
_VECTORS_OF_A_FORM = 30
_RANDOM_CYCLES = 6000


class IntegerUnitBench(Bench):
    cases = {"ordinary": Record()}

    def make_design(self) -> IntegerUnit:
        return IntegerUnit()

    def make_model(self) -> golden.IntegerUnit:
        return golden.IntegerUnit()

    def setup(self) -> None:
        vectors = list(self._gpu_operations())
        self.cycles = len(vectors) + _RANDOM_CYCLES
        self._operations = chain(vectors, iter(self._corner, None))
        self._operation = next(self._operations)
        for name in ("opcode", "mode", "a", "b", "c"):
            self.drive(name, lambda name=name: getattr(self._operation, name))  # type: ignore[misc]

        for kind, opcodes in (
            ("floats", _FLOAT_OPCODES),
            ("integers", (Opcode.SET_U, Opcode.SET_S)),
        ):
            for name, holds in {
                "a NaN's bits": lambda m: m.b & ~SIGN > INFINITY,
                "zeros of both signs": lambda m: {m.a, m.b} == {0, SIGN},
                "words that differ in one bit": lambda m: (m.a ^ m.b).bit_count() == 1,
            }.items():
                self.cover(
                    f"{name} are compared as {kind}",
                    lambda m, o=opcodes, h=holds: m.opcode in o and h(m),  # type: ignore[misc]
                )
        self.cover("a shift by over 32", lambda m: m.opcode in _SHIFTS and m.b > 32)
        self.cover("one bit selects", lambda m: m.opcode == Opcode.SEL and m.c.bit_count() == 1)

    def observe(self, ports: golden.IntegerUnit) -> None:
        asked, self._operation = self._operation, next(self._operations)
        failure = f"{ports.result:#x} is not what a real GPU gives for {asked}"
        self.require(asked.result in (None, ports.result), failure)

    def _gpu_operations(self) -> Iterator[Record]:
        for vector in instruction_vectors().values():
            if vector.opcode in _OPCODES:
                for row in self.rng.sample(range(len(vector.a)), _VECTORS_OF_A_FORM):
                    a, b, c, result = (
                        int(words[row]) for words in (vector.a, vector.b, vector.c, vector.results)
                    )
                    yield Record(
                        opcode=vector.opcode, mode=vector.mode, a=a, b=b, c=c, result=result
                    )

    def _corner(self) -> Record:
        rng, a = self.rng, self._word()
        near = (a, a ^ SIGN, a ^ 1 << rng.randrange(32), rng.randrange(34))
        b = rng.choice(near) if rng.random() < 0.6 else self._word()
        opcode, mode = rng.choice(_OPCODES), rng.getrandbits(INSTRUCTION["mode"])
        return Record(opcode=opcode, mode=mode, a=a, b=b, c=self._word(), result=None)

    def _word(self) -> int:
        rng = self.rng
        flips = (0, 0, 1 << rng.randrange(32), 1 << rng.randrange(32), rng.getrandbits(32))
        return rng.choice(_BASES) ^ rng.choice(flips)
