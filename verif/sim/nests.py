"""Made-up workloads whose blocks launch grids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from ...spec.nesting import SPAWN, Nested, Spawn
from ...spec.workload import LAUNCH, Workload


@dataclass(frozen=True)
class Grid:
    """Blocks of so many `cycles` each. `asks` has, by a block's index, what it asks for in turn."""

    cycles: Sequence[int]
    asks: "Asks" = field(default_factory=dict)
    threads: int = 32
    name: str = "child"
    rows: int = 1

    @property
    def launch(self) -> tuple[int, ...]:
        return len(self.cycles) // self.rows, self.rows, 1, self.threads, 0, 0


Ask = tuple[int, Spawn, Grid | None]
"""After how many of the block's own cycles, what, and which grid unless it is a wait."""
Asks = Mapping[int, Sequence[Ask]]


def nest(workload: Workload, asks: Asks) -> Workload:
    """The workload whose blocks, by their numbers, ask for these."""
    grids: list[Grid] = []
    rows, askers, blocks = [], [(0, asks)], workload.blocks
    for first, by_block in askers:  # grows, so that each launch comes after its parent
        for block in sorted(by_block):
            for cycle, kind, grid in by_block[block]:
                launch = len(workload.launches) + len(grids) if grid else 0
                rows.append((first + block, cycle, kind, launch))
                if grid:
                    grids.append(grid)
                    askers.append((blocks, grid.asks))
                    blocks += len(grid.cycles)
    nested = Nested(
        launches=np.array([grid.launch for grid in grids], LAUNCH),
        names=[grid.name for grid in grids],
        cycles=np.array([cycles for grid in grids for cycles in grid.cycles], np.uint32),
        spawns=np.array(rows, SPAWN),
    )
    exact = workload.exact and replace(workload.exact, nested=nested)
    return replace(workload, nested=nested, exact=exact)


def launched(*grids: Grid) -> Workload:
    """The host launches these in one stream, and each one's block 0 depends on the last one's."""
    sizes = [len(grid.cycles) for grid in grids]
    first = np.cumsum([0, *sizes])
    level = np.zeros(first[-1], np.uint32)
    level[first[:-1]] = np.arange(len(grids))
    workload = Workload(
        name="nest",
        launches=np.array([grid.launch for grid in grids], LAUNCH),
        cycles=np.concatenate([grid.cycles for grid in grids]).astype(np.uint32),
        child_start=np.searchsorted(first[:-2], np.arange(first[-1] + 1)),
        children=first[1:-1].astype(np.uint32),
        level=level,
        names=[grid.name for grid in grids for _ in grid.cycles],
    )
    numbered = zip(first.tolist(), grids, strict=False)
    return nest(workload, {at + b: asks for at, grid in numbered for b, asks in grid.asks.items()})


def random_nest(
    workload: Workload, rng: Random, *, launches: int = 30, depth: int = 3, waiters: int = 2
) -> Workload:
    """The workload with at most so many `launches` from the device, and blocks that wait."""
    longest, left = rng.choice([2, 30, 700]), {"launches": launches, "waiters": waiters}

    def asks_of(cycles: int, level: int) -> list[Ask]:
        asks: list[Ask] = []
        waits = left["waiters"] > 0 and rng.random() < 0.4
        left["waiters"] -= waits
        kinds = [Spawn.ORDERED, Spawn.ORDERED, Spawn.DETACHED] * (level < depth) + [Spawn.TAIL]
        times = [0, cycles, *(rng.randint(0, cycles) for _ in range(3))]
        for cycle in sorted(rng.choices(times, k=rng.randint(1, 4))):
            if left["launches"]:
                kind = rng.choice(kinds)
                asks.append((cycle, kind, grid(level + (kind != Spawn.TAIL))))
            if waits and rng.random() < 0.6:
                asks.append((cycle, Spawn.WAIT, None))
        return asks

    def grid(level: int) -> Grid:
        left["launches"] -= 1
        rows = rng.choice([1, 1, 2])
        cycles = [rng.randint(1, longest) for _ in range(rows * rng.choice([1, 1, 2, 3, 9]))]
        some = rng.sample(range(len(cycles)), min(len(cycles), rng.choice([0, 0, 0, 1, 1, 2])))
        asks = {block: asks_of(cycles[block], level) for block in some}
        return Grid(cycles, asks, rng.choice([32, 32, 64]), f"depth{level}", rows)

    first = workload.first_block.tolist()
    hosts = rng.choices(range(len(workload.launches)), k=3)
    blocks = {rng.randrange(first[host], first[host + 1]) for host in hosts * 2}
    return nest(workload, {block: asks_of(int(workload.cycles[block]), 0) for block in blocks})


def sharing(workload: Workload, rng: Random) -> Workload:
    """The nested workload whose blocks each issue for a random part of their cycles."""

    def work(cycles: NDArray[np.uint32]) -> NDArray[np.uint32]:
        return np.array([rng.randint(1, most) for most in cycles.tolist()], np.uint32)

    assert workload.nested
    nested = replace(workload.nested, work=work(workload.nested.cycles))
    return replace(workload, work=work(workload.cycles), nested=nested)
