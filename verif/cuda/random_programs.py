"""Seeded PTX programs without races, so that every correct GPU leaves the same memory.

They have divergent and irreducible control flow, calls, barriers, warp-wide instructions, every
state space, atomics, locks, and from a few to very many live registers.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from random import Random

import numpy as np
from numpy.typing import NDArray

from ...host.interpreter import Interpreter, Memory
from ...host.ptx import Module, parse
from . import _random_pieces as pieces

_BLOCKS = ((32, 1, 1), (64, 1, 1), (8, 4, 2), (16, 6, 1), (40, 1, 1), (5, 3, 3), (7, 1, 1))
_GRIDS = ((1, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 2))
_DEEPEST = 3


@dataclass(frozen=True, eq=False)
class RandomProgram:
    """One launch, on one array. It has no module variables and no dynamic shared memory."""

    text: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    memory: NDArray[np.uint32]
    """The array's first contents."""
    scalars: tuple[int, int]
    kernel: str = "random"

    @cached_property
    def module(self) -> Module:
        return parse(self.text)

    def arguments(self, address: int) -> bytes:
        """For the array at an address, which is a multiple of 16."""
        return struct.pack("<Q2I", address, *self.scalars)

    def expected(self) -> NDArray[np.uint32]:
        """The array as the interpreter leaves it."""
        address, words, memory = 1 << 40, self.memory.copy(), Memory()
        memory.map(address, words.view(np.uint8), "memory")
        interpreter = Interpreter(self.module, memory, {})
        interpreter.run(self.kernel, self.grid, self.block, self.arguments(address))
        return words


def random_program(seed: int, statements: int = 40) -> RandomProgram:
    """It takes blocks of at most 96 threads, and fits the preset `fpga`."""
    rng = Random(seed)
    grid, block = rng.choice(_GRIDS), rng.choice(_BLOCKS)
    writer = _Writer(rng, math.prod(block), statements)
    words = pieces.OWN_START + math.prod(grid) * math.prod(block) * pieces.OWN_WORDS
    memory = np.random.default_rng(seed).integers(1 << 32, size=words, dtype=np.uint32)
    memory[pieces.LOCK] = 0
    return RandomProgram(
        writer.text(), grid, block, memory, (rng.getrandbits(32), rng.randrange(9))
    )


class _Writer:
    """`together` says that all the block's threads run a statement, and equally often."""

    def __init__(self, rng: Random, threads: int, statements: int) -> None:
        self._rng, self._threads, self._left = rng, threads, statements
        self._registers = rng.choice((4, 8, 12, 24, 70))
        self._labels = (f"L{number}" for number in count())
        self._lines: list[str] = []
        self._loops: list[tuple[str, str]] = []
        """Those that a thread may go on with or leave from where it is."""

    def text(self) -> str:
        self._lines.append(pieces.START.format(threads=self._threads, registers=self._registers))
        # Those that this leaves out start as 0.
        for number in range(1, self._registers):
            self._add(f"mad.lo.u32 v{number}, id, {{k}}, big; xor.b32 v{number}, v{number}, {{x}};")
        while self._left > 0:
            self._statement(0, together=True)
        if self._rng.random() < 0.3:
            self._add(f"{self._condition(uniform=False)} @p ret; bar.sync 0;")
        for number in range(self._registers):
            self._add(f"mad.lo.u32 sum, sum, 33, v{number};")
        return pieces.HEAD + "\n".join([*self._lines, pieces.END])

    def _add(self, template: str) -> None:
        rng = self._rng
        names = {name: f"v{rng.randrange(self._registers)}" for name in "deabc"}
        literal = rng.choice((rng.randrange(40), 1 << rng.randrange(32), rng.getrandbits(32), -1))
        operand = rng.choice((literal, literal, "big", "small", "id", names["c"], names["c"]))
        label, threads = next(self._labels), self._threads
        self._lines.append(template.format(**names, k=literal, x=operand, L=label, threads=threads))

    def _condition(self, *, uniform: bool) -> str:
        return self._rng.choice(pieces.UNIFORM_TESTS if uniform else pieces.TESTS)

    def _statements(self, depth: int, *, together: bool) -> None:
        for _ in range(self._rng.randint(1, 3)):
            self._statement(depth + 1, together=together)

    def _statement(self, depth: int, *, together: bool) -> None:
        self._left -= 1
        rng, whole_warps = self._rng, self._threads % 32 == 0
        kind = rng.random()
        if kind < 0.3 and depth < _DEEPEST and self._left > 0:
            shapes: list[Callable[[int, bool], None]] = [self._branch, self._loop] * 3
            rng.choice([*shapes, self._tangle, self._switch])(depth, together)
        elif kind < 0.45 and together:
            self._add(rng.choice(pieces.OF_BLOCKS + pieces.OF_WARPS * whole_warps))
        elif kind < 0.45 and self._loops:
            self._add(
                f"{self._condition(uniform=False)} @p bra {rng.choice(rng.choice(self._loops))};"
            )
        elif kind < 0.7:
            self._add(rng.choice(pieces.ACCESSES))
        else:
            self._add(rng.choice(pieces.ARITHMETIC))

    def _branch(self, depth: int, together: bool) -> None:
        uniform, otherwise, end = self._rng.random() < 0.4, next(self._labels), next(self._labels)
        self._add(f"{self._condition(uniform=uniform)} @p bra {otherwise};")
        self._statements(depth, together=together and uniform)
        self._add(f"bra {end}; {otherwise}:")
        if self._rng.random() < 0.5:
            self._statements(depth, together=together and uniform)
        self._add(f"{end}:")

    def _loop(self, depth: int, together: bool) -> None:
        """Each `continue` is a back edge of its own."""
        uniform, top, end = self._rng.random() < 0.5, next(self._labels), next(self._labels)
        together, outer, rounds = together and uniform, self._loops, f"n{depth}"
        self._add(f"xor.b32 {rounds}, {'small' if uniform else '{a}'}, {{k}};")
        self._add(f"and.b32 {rounds}, {rounds}, 3;")
        step = f"sub.s32 {rounds}, {rounds}, 1; setp.lt.s32 p, {rounds}, 0;"
        tested_first = self._rng.random() < 0.5
        self._add(f"{top}: {step} @p bra {end};" if tested_first else f"{top}:")
        self._loops = [] if together else [*outer, (top if tested_first else end, end)]
        self._statements(depth, together=together)
        self._loops = outer
        self._add(f"bra {top}; {end}:" if tested_first else f"{step} @!p bra {top}; {end}:")

    def _tangle(self, depth: int, together: bool) -> None:
        """A loop with two ways in."""
        first, second, rounds = next(self._labels), next(self._labels), f"n{depth}"
        self._add(f"and.b32 {rounds}, {{a}}, 1; {self._condition(uniform=False)} @p bra {second};")
        for label in (first, second):
            self._add(f"{label}:")
            self._statements(depth, together=False)
        self._add(f"sub.s32 {rounds}, {rounds}, 1; setp.ge.s32 p, {rounds}, 0; @p bra {first};")

    def _switch(self, depth: int, together: bool) -> None:
        table, end, *cases = (next(self._labels) for _ in range(5))
        self._add(f"{table}: .branchtargets {', '.join([*cases, cases[0]])};")
        self._add(f"and.b32 t, {{a}}, 3; brx.idx t, {table};")
        for label in cases:
            self._add(f"{label}:")
            self._statement(depth + 1, together=False)
            self._add(self._rng.choice((f"bra {end};", "")))
        self._add(f"{end}:")
