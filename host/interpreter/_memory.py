"""The device's global and constant memory."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

_LOWEST, _HIGHEST = 1 << 36, 1 << 44
_GRANULE = 16
_LARGEST_HEAP = _GRANULE << 31


@dataclass(frozen=True)
class Region:
    address: int
    data: NDArray[np.uint8]
    name: str

    @property
    def end(self) -> int:
        return self.address + len(self.data)


@dataclass(frozen=True)
class Heap:
    """What a kernel's `malloc` draws on. The engine keeps its books in `lengths`."""

    address: int
    lengths: NDArray[np.uint32]


def heap_addresses(size: int) -> range:
    """What a heap of so many bytes takes. A larger heap has all the addresses of a smaller one."""
    return range((_HIGHEST - min(size, _LARGEST_HEAP) - 1) & -256, _HIGHEST)


class Memory:
    """One flat space of named regions between 2**36 and 2**44. It shares the arrays it is given.

    `heap_bytes` may be changed until a kernel that calls `malloc` runs. That maps the heap, at the
    top of the space.
    """

    def __init__(self, *, heap_bytes: int = 8 << 20) -> None:
        self.heap_bytes = heap_bytes
        self._regions: list[Region] = []
        self._rows: list[tuple[int, int, int]] = []
        self._table: tuple[NDArray[np.uint64], int] | None = None

    def map(self, address: int, array: NDArray[np.uint8], name: str) -> None:
        """Put an array's bytes at an address. `name` is for messages."""
        flags = array.flags
        if array.dtype != np.uint8 or array.ndim != 1 or not (flags.c_contiguous & flags.writeable):
            raise ValueError(f"{name} must be a contiguous, writable row of uint8")
        region, at = Region(address, array, name), self._after(address)
        if not _LOWEST <= address <= region.end <= _HIGHEST:
            raise ValueError(f"{name} at {address:#x} is not between 2**36 and 2**44")
        for other in self._regions[max(at - 1, 0) : at + 1]:
            if other.address == address or (other.address < region.end and address < other.end):
                raise ValueError(f"{name} at {address:#x} overlaps {other.name}")
        self._regions.insert(at, region)
        self._rows.insert(at, (address, len(array), array.ctypes.data))
        self._table = None

    def unmap(self, address: int) -> None:
        """Remove the region that starts at an address."""
        at = self._after(address) - 1
        if at < 0 or self._regions[at].address != address:
            raise ValueError(f"no region starts at {address:#x}")
        del self._regions[at], self._rows[at]
        self._table = None

    def view(self, address: int, size: int) -> NDArray[np.uint8] | None:
        """Some bytes, if one region holds them all."""
        at = self._after(address) - 1
        if at < 0 or size < 0 or address + size > self._regions[at].end:
            return None
        start = address - self._regions[at].address
        return self._regions[at].data[start : start + size]

    def nearest(self, address: int) -> Region | None:
        """The region that holds an address, or else the closest."""
        at = self._after(address)
        return min(
            self._regions[max(at - 1, 0) : at + 1],
            key=lambda region: max(region.address - address, address - region.end),
            default=None,
        )

    @cached_property
    def heap(self) -> Heap:
        granules = min(self.heap_bytes, _LARGEST_HEAP) // _GRANULE
        address = heap_addresses(self.heap_bytes).start
        self.map(address, np.zeros(granules * _GRANULE, np.uint8), "the device heap")
        return Heap(address, np.zeros(granules + 1, np.uint32))

    def table(self) -> tuple[int, int]:
        """The engine's array of regions, as its length and address. A change ends its life."""
        if self._table is None:
            rows = np.array(self._rows, np.uint64)
            self._table = rows, rows.ctypes.data
        return len(self._rows), self._table[1]

    def _after(self, address: int) -> int:
        return bisect_right(self._regions, address, key=lambda region: region.address)
