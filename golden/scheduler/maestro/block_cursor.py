"""The block cursor of docs/timing/maestro.md."""

from typing import Any

from ....spec.config import Config
from ...model import ANY, Input, Model, wire
from .launches import Launch, Launches


class BlockCursor(Model):
    """Shows one block of one launch, and keeps a bookmark in each of the others."""

    written_slot = Input()
    grid = Input()
    link = Input()
    completed = Input()
    slot = Input()
    open = Input()
    advance = Input()
    close = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.ring = config.scan_slots
        self.launches = Launches()
        self.bookmarks: dict[int, int] = {}
        self.opening: tuple[Launch, int] | None = None
        self.launch: Launch | None = None
        self.block = 0

    @wire
    def place(self) -> Any:
        return self.launch.place(self.block) if self.launch else ANY

    @wire
    def counter(self) -> Any:
        return self.launch.counter(self.block) if self.launch else ANY

    @wire
    def first(self) -> Any:
        return self.launch.counter(0) % self.ring if self.launch else ANY

    @wire
    def is_last(self) -> Any:
        return self.launch.is_last(self.block) if self.launch else ANY

    def tick(self) -> None:
        if self.close:
            self.bookmarks[self.slot] = self.block
        if self.advance:
            self.block += 1
        if self.opening:
            (self.launch, self.block), self.opening = self.opening, None
        if self.open:
            self.opening = self.launches[self.slot], self.bookmarks.get(self.slot, 0)
        self.bookmarks.pop(self.completed, None)
        self.launches.follow(self.written_slot, self.link, self.grid, self.completed)
