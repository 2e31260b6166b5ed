"""Listing each block's parents in Python, as <gridloom/deplink.cuh> does in CUDA."""

import operator
from array import array
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import InputError
from .graph import DeclaredGraph, check_grid, decode, encode


class Block:
    """The block at `x`, `y` and `z`, whose parents are being listed."""

    x = y = z = 0

    def __init__(self, grid: tuple[int, int, int]) -> None:
        self._grid = grid
        self._edges = array("I")
        self._barriers: dict[tuple[int, int], int] = {}

    def after(self, x: int, y: int = 0, z: int = 0) -> None:
        """This block starts after that one has ended. A parent outside the grid is dropped."""
        x, y, z = self._whole("after", x, y, z)
        wide, high, deep = self._grid
        if 0 <= x < wide and 0 <= y < high and 0 <= z < deep:
            self._edges.extend((self._number(x, y, z), self._number(self.x, self.y, self.z)))

    def before_barrier(self, step: int, group: int = 0) -> None:
        """This block ends before any starts that is after the barrier with these two numbers."""
        barrier = self._barrier("before_barrier", step, group)
        self._edges.extend((self._number(self.x, self.y, self.z), barrier))

    def after_barrier(self, step: int, group: int = 0) -> None:
        """This block starts after all that are before the barrier, if there are any."""
        barrier = self._barrier("after_barrier", step, group)
        self._edges.extend((barrier, self._number(self.x, self.y, self.z)))

    def _number(self, x: int, y: int, z: int) -> int:
        return (z * self._grid[1] + y) * self._grid[0] + x

    def _barrier(self, method: str, step: int, group: int) -> int:
        step, group = self._whole(method, step, group)
        known = self._barriers.setdefault((step, group), len(self._barriers))
        return self._number(0, 0, self._grid[2]) + known

    def _whole(self, method: str, *values: Any) -> list[int]:
        try:
            return [operator.index(value) for value in values]
        except TypeError:
            raise InputError(
                f"DepLink: block ({self.x},{self.y},{self.z}) gives `{method}` "
                f"{', '.join(map(repr, values))}, and it takes whole numbers"
            ) from None


class DepLink:
    """A grid and its blocks' parents. `Device.launch` takes it in place of a grid.

    `declare` is called once for each block. A bad grid or a cycle raises `InputError`.
    """

    def __init__(self, grid: int | Sequence[int], declare: Callable[[Block], object]) -> None:
        try:
            sides = [operator.index(side) for side in (grid if np.iterable(grid) else [grid])]
        except TypeError:
            sides = []
        if not 1 <= len(sides) <= 3:
            raise InputError(f"DepLink: a grid is 1 to 3 whole numbers, not {grid!r}")
        if not callable(declare):
            raise InputError(f"DepLink: a function must list a block's parents, not {declare!r}")
        wide, high, deep = (*sides, 1, 1)[:3]
        self.grid = wide, high, deep
        check_grid(self.grid)
        block = Block(self.grid)
        for place in product(range(deep), range(high), range(wide)):
            block.z, block.y, block.x = place
            declare(block)
        self._graph: DeclaredGraph = decode(encode(self.grid, len(block._barriers), block._edges))

    @property
    def waves(self) -> list[NDArray[np.uint32]]:
        """For each launch, rows of x, y and z: the blocks that its `blockIdx.x` stands for."""
        return np.split(self._graph.table()[:, :3], self._graph.first[1:-1])
