"""The block scanner of docs/timing/maestro.md."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import count
from typing import Any

from ....spec.config import Config
from ...model import ANY, Input, Model, Record, wire
from ...sets import as_set, members_of
from .launches import Launches


class Wish(Enum):
    RELEASE = auto()
    LOAD = auto()
    PASS = auto()
    CLAIM = auto()


class BlockScanner(Model):
    """Walks each launch's blocks into its ring, a group at a time.

    Its jobs are generators: each `yield` ends a tick, and the code after it is in the next one.
    """

    slot = Input()
    grid = Input()
    link = Input()
    completed = Input()
    leading = Input()
    parked = Input()
    occupied = Input()
    claim_ready = Input()
    unloaded = Input()
    count = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.ring, self.group = config.scan_slots, config.scan_slots // 2
        self.launches = Launches()
        self.next_block: dict[int, int] = {}
        """Of each unscanned slot."""
        self.wished: dict[int, Wish] = {}
        """The wishes of the cycle before. Their slots want."""
        self.job: Wish | None = None
        self.claim: Record | None = None
        self.claimant: int | None = None
        self.claiming = self.arrived = self.settled = False
        self.scanned: Record | None = None
        self.peek: Any = ANY
        self._visit: Record | None = None
        self._work = self._serve()

    @wire
    def unscanned(self) -> int:
        return as_set(self.next_block)

    @wire
    def gated(self) -> int:
        return as_set(slot for slot, link in self.launches.links.items() if link.gated)

    @wire
    def visit(self) -> Record | None:
        visit = self._visit
        return visit and visit.but(count=self.count if visit.loaded else 0)

    @wire
    def wishes(self) -> dict[int, Wish]:
        """The first wish of each slot that has any."""
        wishes = {slot: wish for slot in self.next_block if (wish := self._wish_to_scan(slot))}
        return wishes | dict.fromkeys(members_of(self.leading & self.parked), Wish.RELEASE)

    def _wish_to_scan(self, slot: int) -> Wish | None:
        if self._is_occupied(slot, self.next_block[slot]):
            return None
        if slot == self.claimant and self.arrived:
            return Wish.LOAD
        if self.leading >> slot & 1 or not self.launches[slot].link.gated:
            return None if slot == self.claimant and self.claim else Wish.PASS
        return None if self.claiming else Wish.CLAIM

    def _is_occupied(self, slot: int, block: int) -> bool:
        half = self.launches[slot].counter(block) // self.group % 2
        return bool(self.occupied[half] >> slot & 1)

    def tick(self) -> None:
        loading = self.job is Wish.LOAD and self.scanned is not None
        settles = self.arrived and self.claimant is None and not loading and not self.settled
        if self.settled:
            self.arrived = self.claiming = False
        self.settled = settles
        self.arrived |= bool(self.unloaded)
        if self.fires("claim"):
            self.claim = None

        self._visit = self.scanned and self.scanned.only("slot", "index").but(
            release=0, loaded=loading
        )
        next(self._work)
        self.wished = self.wishes
        self.launches.follow(self.slot, self.link, self.grid, self.completed)
        if self.grid:
            self.next_block[self.slot] = 0

    def _serve(self) -> Iterator[None]:
        slot = -1
        while True:
            if self.wished:
                slot = min(
                    (other for other in self.wished if other > slot), default=min(self.wished)
                )
                yield from (None, None, None)
                self.job = self.wished.get(slot)
                if self.job is Wish.CLAIM:
                    self._claim(slot)
                elif self.job is Wish.RELEASE:
                    yield from self._release(slot)
                elif self.job:
                    yield from self._walk(slot)
                self.job = None
            yield

    def _claim(self, slot: int) -> None:
        counter = self.launches[slot].counter(self.next_block[slot])
        self.claim = Record(slot=slot, group=counter // self.group)
        self.claimant, self.claiming = slot, True

    def _walk(self, slot: int) -> Iterator[None]:
        if self.claimant == slot:
            self.claimant = None
        launch, start = self.launches[slot], self.next_block[slot]
        for block in count(start):
            counter = launch.counter(block)
            self.scanned = Record(slot=slot, index=counter % self.ring, place=launch.place(block))
            self.peek = counter % self.group
            goes_on = self.peek < self.group - 1 or (
                self.job is Wish.PASS
                and block > start
                and not self._is_occupied(slot, block + 1)
                and self.wished.keys() <= {slot}
            )
            yield
            if launch.is_last(block) or not goes_on:
                break
        self.scanned, self.peek = None, ANY
        yield
        self.next_block[slot] = block + 1
        if launch.is_last(block):
            del self.next_block[slot]

    def _release(self, slot: int) -> Iterator[None]:
        for counter in count(self.launches[slot].counter(0)):
            yield
            self._visit = Record(slot=slot, index=counter % self.ring, release=1, loaded=False)
            if self.wished.get(slot) is not Wish.RELEASE:
                break
