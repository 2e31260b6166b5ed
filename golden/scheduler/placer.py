"""The placer of docs/timing/scheduler.md."""

from ...spec.config import Config
from ..model import Input, Model, Record, wire
from .occupancy import Occupancy
from .shapes import FreeResources, demand


class Placer(Model):
    """Chooses from each SM's true room. The occupancy only decides how long a recount takes."""

    sweep = Input()
    most_room = Input()
    block = Input()
    placed_ready = Input()
    release = Input()
    withdraw = Input()
    device_block = Input()
    urgent = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sms, self.ties = config.sms, config.ties
        if "maestro" not in config.engines:
            self.tie(withdraw=False)
        if not config.device_slots:
            self.tie(device_block=None, urgent=False)
        self.resources = FreeResources(config)
        self.staged: Record | None = None
        self.holds_device_block = False
        """The stage does."""
        self.aside: Record | None = None
        self.placed: Record | None = None
        self.shape: Record | None = None
        self.turn = 0
        """Where round robin starts in the tie order."""
        self.take: Record | None = None
        self.give: Record | None = None
        self.stale: set[int] = set()
        self.new_shape = self.recounting = False
        self.occupancy = self.part(
            Occupancy(config),
            sweep="sweep",
            take="take",
            give="give",
            needs="shape",
            query=lambda: min(self.stale, default=None),
        )

    @wire
    def chosen(self) -> int | None:
        """The SM on which the staged block is placed in this cycle."""
        if not self.staged or self.withdraw or self.recounting or not self.free("placed"):
            return None
        rooms = self.resources.rooms(self.staged.needs)
        if not rooms.any():
            return None
        if self.most_room:
            return max(self.ties, key=lambda sm: rooms[sm])
        return next(sm for sm in self.ties[self.turn :] + self.ties if rooms[sm])

    @property
    def lacks_room(self) -> bool:
        """Nothing else keeps the staged block from being placed."""
        held_back = self.withdraw or self.recounting or not self.free("placed")
        return not self.has_space and not held_back

    @wire
    def taken(self) -> bool:
        return self.take is not None

    @wire
    def has_space(self) -> bool:
        """The stage can take an item."""
        return not self.staged or self.chosen is not None

    @wire
    def block_ready(self) -> bool:
        return self.has_space and not self.aside and not self.urgent

    @wire
    def device_block_ready(self) -> bool:
        return self.has_space or not self.holds_device_block

    @wire
    def entering(self) -> Record | None:
        if self.fires("device_block"):
            return self.device_block
        if self.aside and self.has_space and not self.urgent and not self.withdraw:
            return self.aside
        return self.block if self.block_ready else None

    @wire
    def starved(self) -> bool:
        if not self.staged or not self.holds_device_block or self.recounting or self.placed:
            return False
        return not self.resources.rooms(self.staged.needs).any()

    @wire
    def holding(self) -> bool:
        return bool(self.staged or self.aside or self.placed)

    @wire
    def out_of_step(self) -> bool:
        return self.give is not None and (self.recounting or not self._is_current(self.give.needs))

    def tick(self) -> None:
        self._tick_recount()
        if self.give:
            self.resources.give(self.give)
        self.give, self.take = self.release, None

        if self.fires("placed"):
            self.placed = None
        if self.staged and self.chosen is not None:
            self.take = Record(sm=self.chosen, needs=self.staged.needs)
            self.resources.take(self.take)
            self.placed, self.staged = Record(block=self.staged, sm=self.chosen), None
            self.turn = self.ties.index(self.chosen) + 1
            self.holds_device_block = False
        if self.withdraw:
            self.aside = _outlasting(self.aside)
            self.staged = self.staged if self.holds_device_block else _outlasting(self.staged)
        if block := self.entering:
            self.holds_device_block = self.fires("device_block")
            self.aside = (self.aside or self.staged) if self.holds_device_block else None
            self.staged, self.shape = block, block.needs

    def _tick_recount(self) -> None:
        causes = (self.new_shape, self.out_of_step, self.stale, self.occupancy.answering)
        self.recounting = any(causes)
        if self.occupancy.fires("query"):
            self.stale.remove(self.occupancy.query)
        if self.give and self.out_of_step:
            self.stale.add(self.give.sm)
        if self.new_shape:
            self.stale = set(range(self.sms))
        self.new_shape = self.entering is not None and not self._is_current(self.entering.needs)
        self.recounting |= self.new_shape

    def _is_current(self, needs: Record) -> bool:
        return self.shape is not None and demand(needs) == demand(self.shape)


def _outlasting(block: Record | None) -> Record | None:
    """A block of the host, if a withdrawal leaves it."""
    return block if block and block.ticket.from_graph else None
