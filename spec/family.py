"""Who launched whom, in a workload whose blocks launch grids."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .nesting import Nested, Spawn
from .workload import Workload


@dataclass(frozen=True, eq=False, kw_only=True)
class Family:
    """A column for each launch of `Workload.flat`, and `asker`."""

    row: NDArray[np.int64]
    """The row of `Nested.spawns` that asks for it; -1 for the host's."""
    parent: NDArray[np.int64]
    """The launch of the block that asks for it; -1 for the host's."""
    depth: NDArray[np.int64]
    """0 for the host's. A tail has its parent's, and any other one more."""
    asker: NDArray[np.int64]
    """For each row of `Nested.spawns`, the launch of its block."""


def family_of(workload: Workload) -> Family:
    """Raises `InputError` if `workload.nested` breaks the rules of `Nested`."""
    hosts, nested = len(workload.launches), workload.nested
    if nested is None:
        none = np.full(hosts, -1)
        return Family(row=none, parent=none, depth=none + 1, asker=none[:0])
    _check_rows(workload, nested)
    spawns, flat = nested.spawns, workload.flat
    asker = np.searchsorted(flat.first_block, spawns["block"], "right") - 1
    (rows,) = np.nonzero(spawns["kind"] != Spawn.WAIT)
    launched = spawns["launch"][rows]
    if not np.array_equal(np.sort(launched), np.arange(hosts, len(flat.launches))):
        raise InputError("nested: each launch from the device must be in exactly one spawn")
    if (launched <= asker[rows]).any():
        raise InputError("nested: each launch must be numbered after its parent")
    row, parent = np.full((2, len(flat.launches)), -1)
    row[launched], parent[launched] = rows, asker[rows]
    depth = [0] * hosts
    steps = (spawns["kind"][row[hosts:]] != Spawn.TAIL).tolist()
    for above, step in zip(parent[hosts:].tolist(), steps, strict=True):
        depth.append(depth[above] + step)
    return Family(row=row, parent=parent, depth=np.array(depth, np.int64), asker=asker)


def spawning(workload: Workload) -> NDArray[np.bool_]:
    """For each of the host's launches, whether a block of it launches or waits."""
    if workload.nested is None:
        return np.zeros(len(workload.launches), bool)
    return np.diff(np.searchsorted(workload.nested.spawns["block"], workload.first_block)) > 0


def _check_rows(workload: Workload, nested: Nested) -> None:
    sizes, spawns = np.diff(nested.first_block), nested.spawns
    if not sizes.all() or len(nested.names) != len(sizes):
        raise InputError("nested: each launch needs a name and at least one block")
    if any(len(a) != sizes.sum() for a in (nested.cycles, nested.work) if a is not None):
        raise InputError(f"nested: cycles and work need an entry for each of {sizes.sum()} blocks")
    if not nested.cycles.all():
        raise InputError("nested: a block takes at least one cycle")
    if (spawns["block"] >= workload.flat.blocks).any() or (spawns["kind"] > max(Spawn)).any():
        raise InputError("nested: a spawn names a block or a kind that does not exist")
    place = spawns["block"].astype(np.uint64) << np.uint64(32) | spawns["cycle"]
    if (place[1:] < place[:-1]).any():
        raise InputError("nested: spawns must be in the order of their blocks and cycles")
    if (spawns["cycle"] > workload.flat.cycles[spawns["block"]]).any():
        raise InputError("nested: a spawn comes after its block's last cycle")
