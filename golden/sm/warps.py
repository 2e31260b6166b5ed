"""The blocks and the warps that an SM holds.

The SM's parts share these. In a cycle a warp's phase is changed only by the part that its present
phase belongs to, and every part decides in its wires, before any change is made.
"""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

import numpy as np

from ...spec.config import WARP_THREADS
from ...spec.isa import CONSTANTS, ZERO, Instruction, Opcode
from ..model import Record

DRAIN = Instruction(Opcode.FENCE)
"""What a warp issues once it has ended. It is told from a `FENCE` by its identity."""


class Phase(Enum):
    NOT_STARTED = auto()
    HUNGRY = auto()
    BEING_FETCHED = auto()
    MISSED = auto()
    BUFFERED = auto()
    RESOLVING = auto()
    AT_BARRIER = auto()
    FENCED = auto()
    DONE = auto()


class Level(IntEnum):
    READY = 0
    YIELDED = 1
    SYNCED = 2
    AT_BARRIER = 3
    ENDED = 4


@dataclass(eq=False)
class Block:
    """`header` has the fields of its descriptor, once that has been read."""

    slot: int
    tag: int
    constants: np.ndarray = field(default_factory=lambda: np.zeros(CONSTANTS, np.uint32))
    header: Record = field(default_factory=Record)
    shared_pages: list[int] = field(default_factory=list)
    register_pages: int = 0
    suspended: bool = False
    warps: list["Warp"] = field(default_factory=list)


class Warp:
    """`pcs` and `levels` are those of the threads that are not `running`."""

    def __init__(self, block: Block, slot: int) -> None:
        self.block, self.slot = block, slot
        self.threads = np.arange(WARP_THREADS, dtype=np.uint32) + WARP_THREADS * len(block.warps)
        self.registers = np.zeros((ZERO + 1, WARP_THREADS), np.uint32)
        self.phase = Phase.NOT_STARTED
        self.pc: int = block.header.entry
        self.buffer = DRAIN
        self.running = self.threads < block.header.threads
        self.pcs = np.zeros(WARP_THREADS, np.int64)
        self.levels = np.full(WARP_THREADS, Level.ENDED)
        self.level = Level.READY
        self.whole = True
        self.ballot = 0
        self.barrier = Record(number=0, warps=0)
        """That of the last `BAR` that it issued."""
