"""What the benches of BlockMaestro's units share: their sizes, and launches that come and go."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from ....golden.model import Record
from ....golden.scheduler.maestro.launches import Launches
from ....hw.scheduler.layouts import Layouts
from ....hw.scheduler.maestro.layouts import MaestroLayouts
from ....spec.config import Config
from ...lockstep import Bench
from ...sizes import LEAST_MAESTRO

SMALLEST = Config(
    sms=2,
    blocks_per_sm=4,
    engines=("maestro",),
    queues=2,
    window=2,
    launch_slots=2,
    **LEAST_MAESTRO,
)
"""Every buffer at its smallest legal size."""

BRISK = (1, 1, 1, 0.9, 0.5, 0.1)
"""The rates of a pace that never stops."""


class MaestroBench(Bench):
    cases: ClassVar[Mapping[str, Config | Record]] = {"smallest": SMALLEST, "default": Config()}
    cycles = 800

    def __init__(self, case: Config, seed: int = 0) -> None:
        # A block's ticket has a lineage only with this engine.
        super().__init__(replace(case, engines=(*case.engines, "maestro")), seed)
        self.layouts, self.slots = MaestroLayouts(case), range(case.launch_slots)
        self.ring, self.group = case.scan_slots, case.scan_slots // 2

    def cover_all(self, points: Mapping[str, Callable[[Any], object]]) -> None:
        for name, when in points.items():
            self.cover(name, when)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def any_of(self, items: Any) -> Any:
        """One of a collection's items, or None if it has none."""
        items = list(items)
        return self.rng.choice(items) if items else None

    def near_carry(self, bits: int, below: int) -> int:
        """A number that is often less than `below` under a power of two, so that sums carry."""
        top = self.rng.choice(
            [1 << bits, 1 << self.rng.randint(1, bits), self.rng.getrandbits(bits)]
        )
        return (top - self.rng.randrange(below)) % (1 << bits)


class Lives:
    """Drives `link`, `grid` and `completed`, which take each slot through launch after launch."""

    def __init__(
        self, bench: MaestroBench, may_complete: Callable[[int], object], *, slot: str = "slot"
    ) -> None:
        """`slot` names the port that says whom a link or grid is for."""
        self.launches = Launches()
        self._bench, self._may_complete = bench, may_complete
        self._grid_layout = Layouts(bench.case).grid
        self._writes, self._completes = bench.pace([1, 0.5, 0.1]), bench.pace([1, 0.5, 0.1])
        bench.drive(slot, self._choose)
        bench.drive("link", lambda: self._link)
        bench.drive("grid", lambda: self._grid)
        bench.drive("completed", lambda: self._completed)

    def step(self) -> None:
        self.launches.follow(self._slot, self._link, self._grid, self._completed)

    def _choose(self) -> int:
        bench, launches = self._bench, self.launches
        self._slot, other = bench.rng.choice(bench.slots), bench.rng.choice(bench.slots)
        self._link: Record | None = None
        self._grid: Record | None = None
        if self._slot not in launches and self._writes():
            if self._slot in launches.links or bench.chance(0.2):
                self._grid = self._random_grid()
            else:
                self._link = self._random_link()
        holds_graph = other not in launches.links and other != self._slot and bench.chance(0.1)
        over = self._may_complete(other) if other in launches else holds_graph
        self._completed = other if over and self._completes() else None
        return self._slot

    def _random_grid(self) -> Record:
        rng, group = self._bench.rng, self._bench.group
        x, y, z = rng.choice([(1, 1, 1), (3, 2, 1), (3, 3, 3), (3, 3, 3), (3 * group, 1, 1)])
        grid: Record = self._bench.random(self._grid_layout)
        return grid.but(x=rng.randint(1, x), y=rng.randint(1, y), z=rng.randint(1, z))

    def _random_link(self) -> Record:
        bench = self._bench
        link: Record = bench.random(bench.layouts.link)
        return link.but(
            counter=bench.near_carry(25, bench.rng.choice([4, bench.ring])),
            gated=bench.chance(0.7),
            period=bench.rng.choice([0, 1, 2, 3, 3, link.period]),
            rows=bench.rng.choice([0, 1, 2, 3, 3, link.rows]),
        )
