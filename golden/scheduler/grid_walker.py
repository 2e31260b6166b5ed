"""The grid walker of docs/timing/scheduler.md."""

from collections.abc import Iterator

from ..model import Input, Model, Record
from .tickets import PLAIN


class GridWalker(Model):
    """Offers a grid's blocks, x fastest."""

    grid = Input()
    block_ready = Input()

    def __init__(self) -> None:
        super().__init__()
        self.block: Record | None = None
        self._rest: Iterator[Record] = iter(())

    def tick(self) -> None:
        if self.grid:
            self._rest = _blocks(self.grid)
        if self.free("block"):
            self.block = next(self._rest, None)


def _blocks(grid: Record) -> Iterator[Record]:
    block = grid.only("launch", "parameters", "needs").but(ticket=PLAIN)
    for z in range(grid.z):
        for y in range(grid.y):
            for x in range(grid.x):
                yield block.but(x=x, y=y, z=z)
