"""From what each launch's threads launched to a workload's `Nested`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...spec.nesting import Spawn
from ...spec.residency import Waiting
from ..cuda.operations import Launch
from ..interpreter import Descendants


@dataclass(frozen=True, eq=False)
class DeviceWork:
    """A program's launches from the device, numbered as in `Nested`."""

    launches: list[Launch]
    """Without their arguments."""
    cycles: NDArray[np.uint32]
    work: NDArray[np.uint32]
    spawns: NDArray[np.void]
    waiting: dict[int, Waiting]


def device_work(
    sizes: Sequence[int], families: dict[int, tuple[Launch, Descendants]]
) -> DeviceWork:
    """Numbers the grids breadth first. `sizes` has the blocks of each of the host's launches, and
    `families` those launches that have descendants, by their numbers."""
    launches: list[Launch] = []
    rows, askers, all_sizes = [], [], [np.array(sizes, np.int64)]
    for number, (launch, family) in families.items():
        own = np.append(sizes[number], family.grids["grid"].prod(axis=1, dtype=np.int64))
        first = np.cumsum(own) - own
        names = np.append(number, len(sizes) + len(launches) + np.arange(len(family.grids)))
        spawns = family.spawns.copy()
        asker = np.searchsorted(first, spawns["block"], "right") - 1
        spawns["block"] = spawns["block"] - first[asker]  # within its grid, for now
        spawns["launch"] = names[spawns["launch"]]
        rows.append(spawns)
        askers.append(names[asker])
        all_sizes.append(own[1:])
        launches += _launches(launch, family)
    spawns, asker, size = map(np.concatenate, (rows, askers, all_sizes))

    is_launch = spawns["kind"] != Spawn.WAIT
    order = _breadth_first(len(sizes), asker[is_launch], spawns["launch"][is_launch])
    renumbered = np.argsort(order)
    first = np.cumsum(size[order]) - size[order]
    spawns["block"] = spawns["block"] + first[renumbered[asker]]
    spawns["launch"] = np.where(is_launch, renumbered[spawns["launch"]], 0)

    moved = (np.cumsum(size) - size)[order] - first
    blocks = np.repeat(moved[len(sizes) :], size[order[len(sizes) :]])
    blocks += np.arange(len(blocks))
    grids = np.concatenate([family.grids for _, family in families.values()])
    waiting = {
        int(renumbered[len(sizes) + old]): Waiting(*grids[["needed", "enough"]][old].item())
        for old in np.flatnonzero(grids["enough"])
    }
    return DeviceWork(
        [launches[old] for old in (order[len(sizes) :] - len(sizes)).tolist()],
        np.concatenate([family.cycles for _, family in families.values()])[blocks],
        np.concatenate([family.work for _, family in families.values()])[blocks],
        spawns[np.argsort(spawns["block"], kind="stable")],
        waiting,
    )


def _launches(ancestor: Launch, family: Descendants) -> list[Launch]:
    @cache
    def launch(kernel: int, shared: int, x: int, y: int, z: int, *block: int) -> Launch:
        return Launch(
            module=ancestor.module,
            kernel=family.kernels[kernel],
            grid=(x, y, z),
            block=(block[0], block[1], block[2]),
            shared=shared,
            arguments=b"",
        )

    columns = [family.grids[name] for name in ("kernel", "shared", "grid", "block")]
    return [launch(*row) for row in np.column_stack(columns).tolist()]


def _breadth_first(
    roots: int, parents: NDArray[np.int64], children: NDArray[np.uint32]
) -> NDArray[np.int64]:
    """The roots and their descendants, generation by generation. Siblings keep their order."""
    by_parent = np.argsort(parents, kind="stable")
    starts = np.searchsorted(parents[by_parent], np.arange(roots + len(children) + 1)).tolist()
    listed, order = children[by_parent].tolist(), list(range(roots))
    for grid in order:  # which grows meanwhile
        order += listed[starts[grid] : starts[grid + 1]]
    return np.array(order, np.int64)
