"""The launcher of docs/timing/launcher.md."""

from dataclasses import dataclass

from ....spec.config import Config
from ....spec.nesting import Spawn
from ...fifo import Fifo
from ...model import Input, Model, Record, wire
from ._family import Block, Effects, Family, Grid
from ._starter import Starter

COMMAND_ALIGNMENT = 32
FAULTS = (
    "bad_spawn",
    "too_deep",
    "launch_queue_full",
    "parents_fill_gpu",
    "bad_command",
    "bad_shape",
)
_JOB_CYCLES = 3
_STUCK_CYCLES = 8


def root_count(config: Config) -> int:
    return config.launch_slots if "maestro" in config.engines else 1


@dataclass(frozen=True)
class Job:
    """It examines `grid`, or serves `spawn`. That has its `block`, unless it is a bad one."""

    kind: str
    taken: int
    grid: Grid | None = None
    spawn: Record | None = None
    block: Block | None = None


class Launcher(Model):
    """Does one job at a time on the family of grids, and starts those that become eligible."""

    sweep = Input()
    elapsed = Input()
    start = Input()
    halt = Input()
    starved = Input()
    latency = Input()
    nesting_depth = Input()
    finished = Input()
    spawn = Input()
    dispatched = Input()
    retired = Input()
    request = wire("starter.request")
    request_ready = Input()
    response = Input()
    block = wire("starter.block")
    block_ready = Input()
    urgent = wire("starter.urgent")
    fetching = wire("starter.fetching")
    bad_command = wire("starter.bad_command")
    bad_shape = wire("starter.bad_shape")

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.family = Family(roots=root_count(config), slots=config.device_slots)
        self.running: dict[int, Block] = {}
        self.waited: set[int] = set()
        """The tags that are waiting since an earlier cycle."""
        self.unretired: dict[int, int] = {}
        """How many blocks of each slot's grid have yet to retire, once it has started."""
        self.draining: int | None = None
        self.in_hand: Job | None = None
        self.effects = Effects()
        """Those of the last job, which show in the last cycle in which it is in hand."""
        self.stuck_for = self.held = self.peak = 0
        self.eligible: Record | None = None
        self.resume: int | None = None
        self.admitted = self.bad_spawn = self.too_deep = self.launch_queue_full = False

        self.drains = self.part(
            Fifo(depth=config.device_slots),
            i="draining",
            o_ready=lambda: self.taken is not None and self.taken.kind == "drain",
        )
        joined = ("eligible", "latency", "elapsed", "request_ready", "response", "block_ready")
        self.starter = self.part(Starter(config), **{name: name for name in joined})

    @wire
    def may_take(self) -> bool:
        return not (self.in_hand or self.halt or self.sweep.active)

    @wire
    def chore(self) -> Job | None:
        """The first job that there is, of those that go before a spawn."""
        if completed := self.effects.completed:
            return Job("parent", self.now, completed.parent)
        if self.drains.o is not None:
            return Job("drain", self.now, self.family.live[self.drains.o])
        ended = self.held and self.held & self.finished
        roots = (root for root in self.family.roots if ended >> root.place & 1 and not root.drained)
        return next((Job("root", self.now, root) for root in roots), None)

    @wire
    def spawn_ready(self) -> bool:
        return self.may_take and not self.chore

    @wire
    def taken(self) -> Job | None:
        if not self.fires("spawn"):
            return self.chore if self.may_take else None
        block = self.running.get(self.spawn.tag)
        aligned = self.spawn.kind == Spawn.WAIT or self.spawn.command % COMMAND_ALIGNMENT == 0
        sound = block and block.grid and aligned
        return Job("spawn", self.now, spawn=self.spawn, block=block if sound else None)

    @wire
    def waiting(self) -> frozenset[int]:
        waits = self.fires("spawn") and self.spawn.kind == Spawn.WAIT
        return frozenset(self.waited | {self.spawn.tag} if waits else self.waited)

    @wire
    def launching(self) -> bool:
        return self.starter.launching or bool(self.in_hand and not self.in_hand.spawn)

    @wire
    def stuck(self) -> bool:
        if not self.starved or self.halt or self.in_hand or self.taken:
            return False
        return self.waiting.issuperset(self.running)

    @wire
    def parents_fill_gpu(self) -> bool:
        return self.stuck_for >= _STUCK_CYCLES

    def tick(self) -> None:
        self.peak = 0 if self.start else max(self.peak, len(self.family.live))
        self.stuck_for = self.stuck_for + 1 if self.stuck else 0
        self.waited = set(self.waiting)
        self.eligible = self.resume = None
        self.admitted = self.too_deep = self.launch_queue_full = False
        self.bad_spawn = self.retired is not None and self.retired.tag in self.waiting
        self._follow_blocks()

        if self.taken:
            self.in_hand, self.effects = self.taken, Effects()
        elif job := self.in_hand:
            left = job.taken + _JOB_CYCLES - self.now
            if left == 2:
                self._hold_root(job)
            elif left == 1:
                self._finish(job)
            else:
                self.in_hand = None

    def _follow_blocks(self) -> None:
        if grid := self.starter.starting:
            self.unretired[grid.slot] = grid.x * grid.y * grid.z
        self.draining = None
        if block := self.retired:
            del self.running[block.tag]
            if block.from_device:
                self.unretired[block.device_slot] -= 1
                self.draining = None if self.unretired[block.device_slot] else block.device_slot
        if block := self.dispatched:
            self.running[block.tag] = Block(block.tag, self._grid_of(block))

    def _grid_of(self, origin: Record) -> Grid | None:
        if origin.from_device:
            return self.family.live[origin.device_slot]
        return None if origin.from_graph else self.family.roots[origin.root]

    def _hold_root(self, job: Job) -> None:
        grid = job.block and job.block.grid
        if job.spawn and job.spawn.kind != Spawn.WAIT and grid and not grid.parent:
            self.held |= 1 << grid.place

    def _finish(self, job: Job) -> None:
        if job.spawn:
            self._serve(job.spawn, job.block)
        elif job.grid:
            job.grid.drained |= job.kind != "parent"
            self.effects = self.family.examine(job.grid)

        if grid := self.effects.eligible:
            self.eligible = Record(slot=grid.place, command=grid.command)
        if root := self.effects.released:
            self.held &= ~(1 << root.place)
        if (block := self.effects.repaid) and block.waits:
            self.resume, block.waits = block.tag, False
            self.waited.discard(block.tag)

    def _serve(self, spawn: Record, block: Block | None) -> None:
        if not block or not block.grid:
            self.bad_spawn = True
            self.waited -= {spawn.tag} if spawn.kind == Spawn.WAIT else set()
        elif spawn.kind == Spawn.WAIT:
            self.effects, block.waits = Effects(repaid=None if block.owes else block), True
        elif spawn.kind != Spawn.TAIL and block.grid.depth >= self.nesting_depth:
            self.too_deep = True
        elif not self.family.free:
            self.launch_queue_full = True
        else:
            self.effects, self.admitted = self.family.launch(block, spawn.kind, spawn.command), True
