"""The block table of docs/timing/maestro.md."""

from collections import Counter

from ....spec.config import Config
from ...model import ANY, Input, Model, Record, wire
from ...sets import as_set
from ..tickets import PLAIN
from .launches import COUNTERS, NO_LINK, Launches

_UNLINKED = Record(listed=0, shared=ANY, size=ANY, last_slot=ANY, last_turn=ANY)


class BlockTable(Model):
    """Keeps scanned blocks until they are taken, and counts them until they retire."""

    slot = Input()
    grid = Input()
    link = Input()
    completed = Input()
    scanned = Input()
    pick = Input()
    preempt = Input()
    block_ready = Input()
    taken = Input()
    retired = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.group = config.scan_slots // 2
        self.launches = Launches()
        self.places: dict[tuple[int, int], Record] = {}
        self.untaken: list[Counter[int]] = [Counter(), Counter()]
        """Blocks, by half and slot."""
        self.unretired: Counter[int] = Counter()
        self.unfinished = 0
        self.block: Record | None = None

    @wire
    def pick_ready(self) -> bool:
        return self.free("block")

    @wire
    def occupied(self) -> list[int]:
        return [as_set(slot for slot in half if half[slot]) for half in self.untaken]

    def tick(self) -> None:
        if self.pick_ready or self.preempt:
            self.block = self.pick and self._block(self.pick)
        if entry := self.scanned:
            self.places[entry.slot, entry.index] = entry.place
            self.untaken[entry.index // self.group][entry.slot] += 1
            self.unretired[entry.slot] += 1
        if self.taken:
            self.untaken[self.taken.half][self.taken.slot] -= 1
        self.unfinished = as_set(slot for slot, blocks in self.unretired.items() if blocks)
        if self.retired is not None:
            self.unretired[self.retired] -= 1
        self.launches.follow(self.slot, self.link, self.grid, self.completed)

    def _block(self, entry: Record) -> Record:
        launch, place = self.launches[entry.slot], self.places[entry.slot, entry.index]
        link = launch.link
        if link is NO_LINK:
            link, line, offset = _UNLINKED, ANY, ANY
        elif link.shared:
            line, offset = link.lists, place.cursor % COUNTERS
        else:
            line, offset = place.cursor, 0
        lineage = link.only("listed", "shared", "size", "last_slot", "last_turn").but(
            slot=entry.slot,
            half=entry.index // self.group,
            line=line,
            context=Record(offset=offset, borders=place.borders),
        )
        ticket = PLAIN.but(lineage=lineage)
        return launch.grid.but(x=place.x, y=place.y, z=place.z, ticket=ticket)
