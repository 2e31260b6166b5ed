"""Holding a declared graph against the accesses that really happened."""

import ctypes
from collections.abc import Sequence
from ctypes import c_uint64, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import CheckError
from ..cuda.operations import Allocate
from ..deplink.graph import DeclaredGraph
from ..native.library import load_library
from ._tracker import GIVEN

_TAKE = ctypes.CFUNCTYPE(None, c_void_p, c_uint64)
_VERBS = ("writes", "reads", "atomically updates")


def real_edges(
    graph: DeclaredGraph, boxes: NDArray[np.void], allocations: Sequence[Allocate], launch: str
) -> NDArray[np.void]:
    """The hazards between its blocks, as `GIVEN` rows. `boxes` name blocks by their places.

    Raises `CheckError` at the first that the graph does not order, beginning with `launch`.
    """
    find = load_library(Path(__file__).with_name("conflicts.cpp")).find_conflicts
    find.argtypes = (*(c_void_p, c_uint64) * 2, *(c_void_p,) * 3, c_uint64, c_void_p, _TAKE)
    extents = np.array([(one.address, one.size) for one in allocations], np.uint64)
    nodes = len(graph.height)
    start = np.searchsorted(graph.children, np.arange(nodes + 1)).astype(np.uint64)
    missing = np.zeros(5, np.uint64)
    found = []

    def take(address: int, count: int) -> None:
        found.append(ctypes.string_at(address, count * GIVEN.itemsize) if count else b"")

    status = find(
        *(boxes.ctypes.data, len(boxes), extents.ctypes.data, len(extents)),
        *(graph.height.ctypes.data, graph.parents.ctypes.data, start.ctypes.data, nodes),
        *(missing.ctypes.data, _TAKE(take)),
    )
    if status <= 0:
        if not found:
            raise MemoryError
        return np.frombuffer(found[0], GIVEN)
    earlier, later, earlier_role, later_role, address = missing.tolist()
    holder = next(one for one in allocations if 0 <= address - one.address < one.size)
    raise CheckError(
        f"{launch}: DepLink lacks an edge between blocks {graph.name(earlier)} and "
        f"{graph.name(later)}: the first {_VERBS[earlier_role]} and the second "
        f"{_VERBS[later_role]} address {address:#x}, at offset {address - holder.address:,} of "
        f"{holder.name}"
    )
