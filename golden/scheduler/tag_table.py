"""The tag table of docs/timing/scheduler.md."""

from ...spec.config import Config
from ..fifo import Fifo
from ..model import ANY, Input, Model, Record, wire


def queue_depth(config: Config) -> int:
    """The depth of the queue of free tags."""
    return max(2, 1 << (config.slots - 1).bit_length())


class TagTable(Model):
    """Lends each block a tag, and gives its ticket and its resources back when it retires."""

    sweep = Input()
    placed = Input()
    dispatch_ready = Input()
    retire = Input()
    ticket_ready = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.tags, self.both_engines = config.slots, {"dats", "maestro"} <= {*config.engines}
        self.has_launcher = config.device_slots > 0
        self.running: dict[int, Record] = {}
        self.resident: set[int] = set()
        self.freed: int | None = None
        self.retirement: Record = ANY
        self.retiring: Record | None = None
        """The block of the good retirement in the stage."""
        self.bad_retire = False
        self.queue = self.part(
            Fifo(depth=queue_depth(config)),
            i="freed",
            o_ready=lambda: self.placed and self.dispatch_ready,
        )

    @wire
    def dispatch(self) -> Record | None:
        if not self.placed or self.queue.o is None:
            return None
        return self.placed.block.but(sm=self.placed.sm, tag=self.queue.o)

    @wire
    def placed_ready(self) -> bool:
        return bool(self.dispatch_ready) and self.queue.o is not None

    @wire
    def retire_ready(self) -> bool:
        return bool(self.ticket_ready) or not (self.retiring or self.bad_retire)

    @wire
    def ticket(self) -> Record | None:
        ticket = self.retiring and self.retiring.ticket
        if ticket and self.has_launcher:
            if ticket.from_device:
                return ticket.but(children=ANY, lineage=ANY)
            ticket = ticket.but(device_slot=ANY)
        if ticket and self.both_engines:
            return ticket.but(lineage=ANY) if ticket.from_graph else ticket.but(children=ANY)
        return ticket

    @wire
    def block_fault(self) -> bool:
        return self.retiring is not None and self.retirement.status != 0

    @wire
    def release(self) -> Record | None:
        return self.retiring.only("sm", "needs") if self.retiring and self.ticket_ready else None

    @wire
    def idle(self) -> bool:
        return not self.resident

    def tick(self) -> None:
        self.resident -= {self.freed}
        swept = self.sweep.active and self.sweep.index < self.tags
        self.freed = self.sweep.index if swept else self.retirement.tag if self.release else None

        if self.ticket_ready:
            self.retiring, self.bad_retire = None, False
        if self.fires("retire"):
            self.retirement = self.retire
            self.retiring = self.running.pop(self.retire.tag, None)
            self.bad_retire = self.retiring is None
        if self.dispatch and self.dispatch_ready:
            self.running[self.dispatch.tag] = self.dispatch
            self.resident.add(self.dispatch.tag)
