"""What passes through the load-store unit."""

from enum import IntEnum
from typing import Any

from amaranth import Const, Mux, Value
from amaranth.lib.data import StructLayout
from amaranth.utils import ceil_log2, exact_log2

from ....spec.config import WARP_THREADS, Config
from ....spec.isa import PC_BITS, Size, Space
from ...bus.layouts import LINE_BITS
from ..layouts import SmLayouts

NUMBER_BITS = 16
"""Of a store's number."""


class Action(IntEnum):
    """Bits 3 and 2 of a memory opcode."""

    LOAD = 0
    ATOMIC = 1
    STORE = 2
    FENCE = 3


def is_far(access: Any) -> Value:
    return access.space < Space.SHARED


def size_of(access: Any) -> Value:
    is_word = (access.action == Action.ATOMIC) | (access.space == Space.EXCHANGE)
    return Mux(is_word, Const(Size.WORD, 2), access.mode[:2])


def byte_mask(access: Any, address: Value) -> Value:
    """The bytes that a store has of its word."""
    size = size_of(access)
    return Mux(size[1], 1 << address[:2], Mux(size[0], Mux(address[1], 0b1100, 0b0011), 0b1111))


class AccessLayouts(SmLayouts):
    """One RAM has the rows of shared memory from 0, and of the L1 and the exchanges at its top."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.offset_bits = exact_log2(4 * self.lanes)
        """Of a byte in its row."""
        self.row_lines = self.lanes // 4
        self.sets = config.l1_bytes >> self.offset_bits
        exchanges = WARP_THREADS // self.lanes << self.warp_bits
        shared = config.shared_per_sm >> self.offset_bits
        self.ram_rows = 1 << ceil_log2(shared + self.sets + exchanges)
        # With the larger one above, both are aligned to their size.
        below = self.ram_rows - self.sets - exchanges
        self.l1_row, self.exchange_row = (
            (below + exchanges, below) if self.sets >= exchanges else (below, below + self.sets)
        )

        kept = ("mode", "drain", "warp", "writes", "target", "slot")
        self.access = StructLayout(
            {"action": 2, "space": 2, "modifies": 1} | {n: self.control.members[n] for n in kept}
        )
        self.origin = StructLayout(
            {"pc": PC_BITS, "misaligned": 1, "beyond": self.lanes}
            | {name: self.control.members[name] for name in ("block", "shared_pages")}
        )
        data = 32 * self.lanes
        both = {"access": self.access, "lanes": self.lanes}
        self.queued = StructLayout(
            dict.fromkeys(("addresses", "data", "compares"), data)
            | both
            | {"origin": self.origin, "last": 1}
        )
        common = {"address": 32, "offsets": self.lanes * self.offset_bits, **both, "final": 1}
        self.split = StructLayout({"data": data, "compare": 32, **common, "origin": self.origin})
        self.checked = StructLayout({"data": LINE_BITS, **common, "words": 4})
        """A pass that modifies has its operand in word 0 of `data`, and any comparand in word 1."""
        self.located = StructLayout(
            self.checked.members | {"row": exact_log2(self.ram_rows), "miss": 1, "updates": 1}
        )
