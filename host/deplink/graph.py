"""A declaration as it is stored, and the waves that follow from it."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...spec.errors import InputError
from ...spec.workload import MAX_BLOCKS
from ..graphs.levels import child_lists, find_cycle, find_levels, sorted_pairs

NODE = struct.Struct("<Q3I4x")
"""`gridloom::Node`: the address of a wave's part of the table, and the grid."""

_HEAD = struct.Struct("<4I")
_ADDRESS = struct.Struct("<Q")
_ENTRY_BYTES = 16
_SHOWN_BLOCKS = 8


@dataclass(frozen=True, eq=False)
class DeclaredGraph:
    """Blocks are numbered by their places: wave by wave, and in a wave x fastest. The barriers
    that have blocks on both sides follow, in the order of the first block after each."""

    links: bytes
    grid: tuple[int, int, int]
    order: NDArray[np.uint32]
    """The linear index in the grid of the block at each place."""
    first: NDArray[np.int64]
    """Each wave's first place, and then the count of all blocks."""
    height: NDArray[np.uint32]
    """Of each node, and above all its parents': twice a block's wave, and odd for a barrier."""
    parents: NDArray[np.uint32]
    children: NDArray[np.uint32]
    """Distinct edges, by child and then by parent."""

    @property
    def blocks(self) -> int:
        return len(self.order)

    @property
    def waves(self) -> int:
        return len(self.first) - 1

    def wave_grid(self, wave: int) -> tuple[int, int, int]:
        return int(self.first[wave + 1] - self.first[wave]), 1, 1

    def name(self, place: int) -> str:
        return _name(self.grid, int(self.order[place]))

    def table(self) -> NDArray[np.uint32]:
        """What the kernel reads: x, y, z and 0 for each place."""
        z, y, x = np.unravel_index(self.order, self.grid[::-1])
        return np.column_stack([x, y, z, np.zeros_like(x)]).astype("<u4")

    def arguments(self, first_wave: bytes) -> Iterator[bytes]:
        """Each wave's, which begin with the address of its part of the table."""
        (table,) = _ADDRESS.unpack_from(first_wave)
        for place in self.first[:-1].tolist():
            yield _ADDRESS.pack(table + place * _ENTRY_BYTES) + first_wave[_ADDRESS.size :]


def check_grid(grid: Sequence[int]) -> None:
    if min(grid) < 1 or prod(grid) > MAX_BLOCKS:
        sides = " x ".join(map(str, grid))
        raise InputError(f"DepLink: a grid has 1 to {MAX_BLOCKS} blocks, not {sides}")


def encode(grid: Sequence[int], barriers: int, edges: ArrayLike) -> bytes:
    """The grid, the count of barriers, and each edge's parent and child, all as 32-bit words.

    A block is its linear index, and the barriers are numbered on from the blocks.
    """
    return _HEAD.pack(*grid, barriers) + np.asarray(edges, "<u4").tobytes()


@lru_cache(maxsize=8)
def decode(links: bytes) -> DeclaredGraph:
    """Raises `InputError` unless `links` is a whole declaration, without a cycle."""
    if len(links) < _HEAD.size or len(links) % 8:
        raise InputError(f"DepLink: a declaration cannot have {len(links)} bytes")
    wide, high, deep, barriers = _HEAD.unpack_from(links)
    check_grid(grid := (wide, high, deep))
    blocks = prod(grid)
    edges = np.frombuffer(links, "<u4", offset=_HEAD.size).reshape(-1, 2)
    if barriers > len(edges) or (edges >= blocks + barriers).any():
        raise InputError("DepLink: the edges are not those of the declared blocks and barriers")
    if (edges >= blocks).all(axis=1).any():
        raise InputError("DepLink: an edge leads from a barrier to a barrier")

    nodes = blocks + barriers
    used = np.ones(nodes, bool)
    for ends in edges.T:
        used[blocks:] &= np.bincount(ends, minlength=nodes)[blocks:] > 0
    parents, children = edges[used[edges].all(axis=1)].T
    height = _heights(grid, nodes, parents, children)

    order = np.argsort(height[:blocks], kind="stable").astype(np.uint32)
    place = np.full(nodes, blocks, np.uint32)
    place[order] = np.arange(blocks)
    opens = np.full(nodes, blocks, np.uint32)
    np.minimum.at(opens, parents, place[children])
    kept = blocks + np.flatnonzero(used[blocks:])
    kept = kept[np.argsort(opens[kept], kind="stable")]
    place[kept] = blocks + np.arange(len(kept))
    children, parents = np.ascontiguousarray(sorted_pairs(place[children], place[parents]))
    first = np.append(0, np.bincount(height[:blocks] // 2).cumsum())
    height = height[np.append(order, kept)]
    return DeclaredGraph(links, grid, order, first, height, parents, children)


def _heights(
    grid: Sequence[int], nodes: int, parents: NDArray[np.uint32], children: NDArray[np.uint32]
) -> NDArray[np.uint32]:
    # Each block gets a node for its end, so that an edge is as long as the way through a barrier.
    blocks = np.arange(prod(grid), dtype=np.uint32)
    direct = np.maximum(parents, children) < len(blocks)
    parents = np.append(np.where(direct, parents + np.uint32(nodes), parents), blocks)
    children = np.append(children, blocks + np.uint32(nodes))
    height = find_levels(*child_lists(nodes + len(blocks), parents, children))
    if height.min() >= 0:
        return height[:nodes].astype(np.uint32)
    cycle = [node for node in find_cycle(parents, children, height) if node < nodes]
    names = [_name(grid, node) if node < len(blocks) else "a barrier" for node in cycle]
    shown = names[:_SHOWN_BLOCKS] + ["..."] * (len(names) > _SHOWN_BLOCKS) + names[:1]
    raise InputError(f"DepLink: the graph has a cycle: {' -> '.join(shown)}")


def _name(grid: Sequence[int], index: int) -> str:
    row, x = divmod(index, grid[0])
    z, y = divmod(row, grid[1])
    return f"({x},{y},{z})"
