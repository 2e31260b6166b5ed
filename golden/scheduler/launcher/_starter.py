"""Starting grids, of docs/timing/launcher.md."""

from collections import deque
from dataclasses import dataclass, field

from ....spec.config import Config
from ....spec.image import Opcode
from ...fifo import Fifo
from ...model import Input, Model, Record, wire
from ..commands import as_grid, decode, fits, has_blocks
from ..grid_walker import GridWalker
from ..queues.launch_timer import CLOCK_CYCLES
from ..tickets import device_ticket

_COMMAND_LINES = 2


@dataclass
class Fetched:
    """`head_from` and `arrives` are cycles. A refused command never arrives, and has no `grid`."""

    slot: int
    due: int
    head_from: int
    lines: list[int] = field(default_factory=list)
    grid: Record | None = None
    arrives: int = 0


class Starter(Model):
    """Fetches the command of each `eligible` grid, waits until that is ripe, and walks it."""

    eligible = Input()
    latency = Input()
    elapsed = Input()
    request_ready = Input()
    response = Input()
    block_ready = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.clock = 0
        self.fetched: deque[Fetched] = deque()
        self.starting: Record | None = None
        """The `GRID` that starts, with its `slot`."""
        self.ticket = device_ticket(0)
        self.bad_command = self.bad_shape = self.ripe = False
        self.queue = self.part(
            Fifo(depth=config.device_slots), i="entering", o_ready=lambda: self.fires("request")
        )
        self.walker = self.part(GridWalker(), grid="starting", block_ready="block_ready")

    @wire
    def entering(self) -> Record | None:
        return self.eligible and self.eligible.but(due=self.clock + self.latency)

    @wire
    def request(self) -> Record | None:
        if not self.queue.o or len(self.fetched) >= self.config.command_slots:
            return None
        return Record(word=self.queue.o.command // 4, beats=_COMMAND_LINES)

    @wire
    def head(self) -> Fetched | None:
        return self.fetched[0] if self.fetched and self.now >= self.fetched[0].head_from else None

    @wire
    def arrived(self) -> bool:
        return bool(self.head and self.head.grid and self.now >= self.head.arrives)

    @wire
    def ready(self) -> bool:
        return self.ripe and self.arrived and not self.starting

    @wire
    def block(self) -> Record | None:
        return self.walker.block and self.walker.block.but(ticket=self.ticket)

    @wire
    def urgent(self) -> bool:
        return bool(self.ready or self.starting or self.block)

    @wire
    def launching(self) -> bool:
        return self.head is not None and not self.ripe

    @wire
    def fetching(self) -> bool:
        return self.ripe and not self.arrived

    def tick(self) -> None:
        head = None if self.starting else self.head
        self.ripe = head is not None and (self.clock - head.due) % CLOCK_CYCLES < CLOCK_CYCLES // 2
        self.clock = (self.clock + self.elapsed) % CLOCK_CYCLES
        self.bad_command = self.bad_shape = False
        if self.response is not None:
            self._receive(next(f for f in self.fetched if len(f.lines) < _COMMAND_LINES))
        if self.starting:
            self.ticket = device_ticket(self.fetched.popleft().slot)
        self.starting = self.fetched[0].grid if self.ready and not self.block else None
        if self.fires("request"):
            self.fetched.append(Fetched(self.queue.o.slot, self.queue.o.due, self.now + 2))

    def _receive(self, fetched: Fetched) -> None:
        fetched.lines.append(self.response)
        if len(fetched.lines) < _COMMAND_LINES:
            return
        command = decode(*fetched.lines)
        if command.opcode != Opcode.GRID or not has_blocks(command):
            self.bad_command = True
        elif not fits(command, self.config):
            self.bad_shape = True
        else:
            fetched.grid, fetched.arrives = as_grid(command).but(slot=fetched.slot), self.now + 2
