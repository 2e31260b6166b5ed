"""Launches as BlockMaestro's units see them: in slots, with turns, and as rows of blocks."""

from dataclasses import dataclass

from ....spec.image import PARENT_BITS
from ...model import Record

COUNTERS = 1 << PARENT_BITS
LINES = 1 << 28
TURNS = 4
NO_LINK = Record(counter=0, gated=0, listed=0, shared=0, lists=0, period=1, rows=1, step=0, jump=0)


def is_present(occupants: Record, slot: int, turn: int) -> bool:
    return bool(occupants.turn[slot] == turn)


def is_void(occupants: Record, slot: int, turn: int) -> bool:
    if is_present(occupants, slot, turn):
        return bool(occupants.leading >> slot & 1)
    return (turn - occupants.turn[slot]) % TURNS in (2, 3)


@dataclass(frozen=True)
class Launch:
    """A grid with its link. Blocks are numbered from 0, x fastest."""

    grid: Record
    link: Record

    def counter(self, block: int) -> int:
        return int(self.link.counter + block) % COUNTERS

    def is_last(self, block: int) -> bool:
        return bool((block + 1) % (self.grid.x * self.grid.y * self.grid.z) == 0)

    def place(self, block: int) -> Record:
        grid, link = self.grid, self.link
        period, rows = link.period or 1 << 16, link.rows or 1 << 16
        jumps, column = divmod(block, period)
        row = jumps % rows
        borders = (column == 0, column == period - 1, row == 0, row == rows - 1)
        start = 0 if link.shared else link.lists
        return Record(
            x=block % grid.x,
            y=block // grid.x % grid.y,
            z=block // (grid.x * grid.y) % grid.z,
            cursor=(start + jumps * link.jump + (block - jumps) * link.step) % LINES,
            borders=sum(border << bit for bit, border in enumerate(borders)),
        )


class Launches(dict[int, Launch]):
    """By slot, each from its grid to its completion."""

    def __init__(self) -> None:
        self.links: dict[int, Record] = {}

    def follow(
        self, slot: int, link: Record | None, grid: Record | None, completed: int | None
    ) -> None:
        """Take in one cycle's flows."""
        if link:
            self.links[slot] = link
        if grid:
            self[slot] = Launch(grid, self.links.get(slot, NO_LINK))
        if completed is not None:
            self.links.pop(completed, None)
            self.pop(completed, None)
