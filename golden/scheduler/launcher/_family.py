"""Who launched whom, and what follows from it: the launcher's jobs, without their timing."""

from collections import deque
from dataclasses import dataclass, field

from ....spec.nesting import Spawn


@dataclass(eq=False)
class Grid:
    """A root, which has no `parent`, or a live grid. `place` is its number or its slot."""

    place: int
    parent: "Grid | None" = None
    depth: int = 0
    command: int = 0
    drained: bool = False
    children: int = 0
    tails: list["Grid"] = field(default_factory=list)
    """Those that its own blocks asked for. They come before the `inherited`."""
    inherited: list["Grid"] = field(default_factory=list)
    debtor: "Block | None" = None
    """The block that owes it."""
    follower: "Grid | None" = None


@dataclass(eq=False)
class Block:
    """A block of a graph has no `grid`."""

    tag: int
    grid: Grid | None
    owes: int = 0
    waits: bool = False
    """It has a `WAIT` that is not answered."""
    last_ordered: Grid | None = None
    """While that is not complete."""


@dataclass(frozen=True)
class Effects:
    """What a job has done. `repaid` is a block that now owes nothing."""

    eligible: Grid | None = None
    completed: Grid | None = None
    released: Grid | None = None
    """A root that has no descendants left."""
    repaid: Block | None = None


class Family:
    """The roots, and the `live` grids by slot."""

    def __init__(self, *, roots: int, slots: int) -> None:
        self.roots = [Grid(root) for root in range(roots)]
        self.live: dict[int, Grid] = {}
        self.free = deque(range(slots))

    def launch(self, block: Block, kind: int, command: int) -> Effects:
        """Give a slot to a spawn that was not refused."""
        parent = block.grid
        assert parent
        grid = Grid(self.free.popleft(), parent, parent.depth + (kind != Spawn.TAIL), command)
        self.live[grid.place] = grid
        if kind == Spawn.TAIL:
            parent.tails.append(grid)
            return Effects()
        parent.children += 1
        block.owes += 1
        grid.debtor = block
        if kind == Spawn.ORDERED:
            before, block.last_ordered = block.last_ordered, grid
            if before:
                before.follower = grid
                return Effects()
        return Effects(eligible=grid)

    def examine(self, grid: Grid) -> Effects:
        if not grid.drained or grid.children:
            return Effects()
        if grid.parent is None:
            return self._end_root(grid)
        if tails := grid.tails + grid.inherited:
            first, *grid.inherited = tails
            grid.tails, grid.command, grid.drained = [], first.command, False
            self._free(first)
            return Effects(eligible=grid)

        self._free(grid)
        grid.parent.children -= 1
        if block := grid.debtor:
            block.owes -= 1
            block.last_ordered = None if block.last_ordered is grid else block.last_ordered
        repaid = block if block and not block.owes else None
        return Effects(eligible=grid.follower, completed=grid, repaid=repaid)

    def _end_root(self, root: Grid) -> Effects:
        if root.tails:
            root.children += 1
            return Effects(eligible=root.tails.pop(0))
        root.drained = False
        return Effects(released=root)

    def _free(self, grid: Grid) -> None:
        del self.live[grid.place]
        self.free.append(grid.place)
