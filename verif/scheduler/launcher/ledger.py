"""Checking launches from the device as they happen, from what blocks asked for alone."""

from dataclasses import dataclass, field

import numpy as np

from ....golden.model import Record
from ....spec.errors import CheckError
from ....spec.nesting import Spawn


@dataclass(eq=False)
class Grid:
    """`command` has the fields of its `GRID` command. One of the host has only `launch` there."""

    command: Record
    parent: "Grid | None" = None
    kind: int = Spawn.DETACHED
    depth: int = 0
    chain: int = 0
    """How many tails in a row lead to it."""
    follows: "Grid | None" = None
    launched: list["Grid"] = field(default_factory=list)
    unstarted: set[tuple[int, ...]] = field(default_factory=set)
    running: int = 0
    last_event: int = 0
    """When it was asked for, and then when a block of it last retired."""
    sealed: bool = False
    """Something has relied on all its blocks having retired."""

    def completion(self) -> int | None:
        """When it and all that it launched had retired, if they have."""
        return self.settled(self.launched)

    def settled(self, others: list["Grid"]) -> int | None:
        """When its own blocks had retired and these grids were complete, if that is so."""
        times = [other.completion() for other in others]
        if self.unstarted or self.running or None in times:
            return None
        return max([self.last_event, *filter(None, times)])


@dataclass
class Block:
    grid: Grid
    owed: list[Grid] = field(default_factory=list)
    waiting: bool = False

    def owes(self) -> bool:
        return any(grid.completion() is None for grid in self.owed)


class Ledger:
    """Each device block runs once, after what its grid follows. Parents complete after children.

    With `serial`, each launch of the host follows the completion of the one before. The bench keeps
    `now`. Every method raises `CheckError` for what breaks the rules.
    """

    def __init__(self, *, latency: int, deepest: int, serial: bool) -> None:
        self.now = self.device_blocks = 0
        self.running: dict[int, Block] = {}
        self.grids: dict[int, Grid] = {}
        """Those from the device, by `launch`."""
        self._latency, self._deepest, self._serial = latency, deepest, serial
        self._roots: dict[int, Grid] = {}

    def spawn(self, tag: int, kind: int, command: Record) -> Grid:
        block = self.running[tag]
        parent, is_tail = block.grid, kind == Spawn.TAIL
        grid = Grid(command, parent, kind, parent.depth + (not is_tail), last_event=self.now)
        grid.chain = is_tail * (parent.chain + 1)
        grid.unstarted = set(np.ndindex(command.x, command.y, command.z))
        if kind == Spawn.ORDERED:
            grid.follows = next((g for g in reversed(block.owed) if g.kind == kind), None)
        if not is_tail:
            block.owed.append(grid)
        parent.launched.append(grid)
        self.grids[command.launch] = grid
        return grid

    def wait(self, tag: int) -> None:
        self.running[tag].waiting = True

    def resume(self, tag: int) -> None:
        if not (block := self.running.get(tag)) or not block.waiting:
            raise CheckError(f"tag {tag} is resumed, but no block waits under it")
        if block.owes():
            raise CheckError(f"tag {tag} is resumed before its children are complete")
        block.waiting = False

    def dispatch(self, block: Record) -> Grid:
        """A block of the host or of the device."""
        if block.tag in self.running:
            raise CheckError(f"a block has tag {block.tag}, which is in use")
        if grid := self.grids.get(block.launch):
            self._start(grid, block)
        else:
            grid = self._root(block)
        grid.running += 1
        self.running[block.tag] = Block(grid)
        return grid

    def retire(self, tag: int) -> Grid:
        grid = self.running.pop(tag).grid
        grid.running, grid.last_event = grid.running - 1, self.now
        return grid

    def complete(self, launch: int) -> None:
        """The scheduler takes a launch of the host as complete."""
        if root := self._roots.get(launch):
            root.sealed = True
            if root.completion() is None:
                raise CheckError(f"launch {launch:#x} completes before all that it launched")

    def end(self) -> None:
        """The scheduler says that it is done."""
        for launch in self._roots:
            self.complete(launch)

    def idle(self) -> dict[int, int]:
        """For how long each launch of the host has been complete."""
        return {n: self.now - (root.completion() or 0) for n, root in self._roots.items()}

    def _root(self, block: Record) -> Grid:
        if block.launch not in self._roots:
            for launch, earlier in self._roots.items():
                if self._serial and earlier.launched:
                    self.complete(launch)
        root = self._roots.setdefault(block.launch, Grid(block.only("launch")))
        if root.sealed:
            raise CheckError(f"a block of launch {block.launch:#x} starts after what follows it")
        return root

    def _start(self, grid: Grid, block: Record) -> None:
        index = (block.x, block.y, block.z)
        name = f"block {index} of the {Spawn(grid.kind).name.lower()} grid {block.launch:#x}"
        if index not in grid.unstarted:
            raise CheckError(f"{name} has run before, or does not exist")
        if block.parameters != grid.command.parameters:
            raise CheckError(f"{name} has the parameter address {block.parameters:#x}")
        if grid.depth > self._deepest:
            raise CheckError(f"{name} runs at depth {grid.depth}")
        if len(grid.unstarted) == grid.command.x * grid.command.y * grid.command.z:
            if (eligible := _eligible(grid)) is None:
                raise CheckError(f"{name} starts before what it follows is complete")
            if self.now < eligible + self._latency:
                raise CheckError(f"{name} starts {self.now - eligible} cycles after it could")
        grid.unstarted.remove(index)
        self.device_blocks += 1


def _eligible(grid: Grid) -> int | None:
    """Since when a grid that has not begun has had nothing to follow."""
    since: int | None = 0
    if grid.follows:
        since = grid.follows.completion()
    elif grid.kind == Spawn.TAIL and (parent := grid.parent):
        place, parent.sealed = parent.launched.index(grid), True
        later = [other for other in parent.launched[place:] if other.kind != Spawn.TAIL]
        since = parent.settled(parent.launched[:place] + later)
    return None if since is None else max(since, grid.last_event)
