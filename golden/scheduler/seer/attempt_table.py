"""The attempt table of docs/timing/seer.md."""

from collections import deque
from typing import Any

from ....spec.config import Config
from ....spec.seer import BINS, running_class
from ...bus.arbiter import Arbiter
from ...model import ANY, Input, Model, Record, wire
from ...sets import as_set

CENSUS_CYCLES = 4
"""From a survey's last visit to `surveyed`."""


def bin_of(block: Record, axis: Record) -> int:
    return int((block.x, block.y, block.z, block.z)[axis.axis] >> axis.shift) % BINS


class AttemptTable(Model):
    """Marks the blocks of an episode, and dispatches again those that are squashed."""

    sweep = Input()
    first = Input()
    retired = Input()
    squash = Input()
    episode = Input()
    cleared = Input()
    survey = Input()
    dispatch = wire("arbiter.granted")
    dispatch_ready = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.tags = config.slots
        self.firsts: dict[int, Record] = {}
        self.notes: dict[int, Record] = {}
        self.running, self.unproven, self.undone = set[int](), set[int](), set[int]()
        self.distances: dict[int, int] = {}
        """By bin."""
        self.was_open = self.speculated = False
        self.retiring: int | None = None
        self.found: Record | None = None
        """The end of a block that was looked up in the cycle before."""
        self.result: Record | None = None
        """The same a cycle later, with `early`."""
        self.line: deque[int] = deque()
        self.held: set[int] = set()
        self.reissue: int | None = None
        self.again: Record | None = None
        """What the reissue offers."""
        self.unvisited: deque[int] = deque()
        self.visited: Record | None = None
        self.surveyed_at: int | None = None
        self.counted: list[int] = []
        """The bin of each tag that counts in the survey."""
        self.looked_up_at = -3
        self.arbiter = self.part(
            Arbiter(clients=2), requests="offers", granted_ready="dispatch_ready"
        )

    @wire
    def offers(self) -> list[Record | None]:
        first, episode = self.first, self.episode
        early = bool(first and episode.open and first.from_grid and first.slot == episode.slot)
        return [first and first.block.but(speculative=early), self.again]

    @wire
    def first_ready(self) -> bool:
        return self.arbiter.requests_ready[0]

    @wire
    def commit(self) -> bool:
        return self.was_open and not self.episode.open

    @wire
    def squash_ready(self) -> bool:
        return self.retiring is None and (self.reissue is None or self.again is not None)

    @wire
    def squashed(self) -> bool:
        return bool(self.result and self.result.outcome and self.result.squash)

    @wire
    def bad_squash(self) -> bool:
        result = self.result
        if not result:
            return False
        return not self.squashed if result.squash else bool(result.early or result.undone)

    @wire
    def outcome(self) -> Record | None:
        return self.result and self.result.outcome

    @wire
    def idle(self) -> bool:
        waiting = self.line or self.reissue is not None or self.retiring is not None
        return not waiting and self.now > self.looked_up_at + 2

    @wire
    def surveyed(self) -> bool:
        return self.now == self.surveyed_at

    @wire
    def census(self) -> Any:
        if self.surveyed_at is None or self.now < self.surveyed_at or self.survey:
            return ANY
        return Record(busy=as_set(self.counted), running=running_class(len(self.counted)))

    def tick(self) -> None:
        self._tick_survey()
        reissued = self._tick_line()
        self._tick_lookup(reissued)
        self.was_open = bool(self.episode.open)
        if self.cleared:
            self.distances[self.cleared.bin] = self.cleared.distance
        self.speculated = False
        if self.fires("first"):
            self._start(self.dispatch)

    def _tick_survey(self) -> None:
        if self.visited and self.visited.from_grid and self.episode.ahead >> self.visited.slot & 1:
            self.counted.append(bin_of(self.visited.block, self.episode.parent))
        self.visited = None
        if self.unvisited and self.reissue is None:
            tag = self.unvisited.popleft()
            self.visited = self.firsts[tag] if tag in self.running else None
            self.surveyed_at = None if self.unvisited else self.now + CENSUS_CYCLES
        if self.survey:
            self.unvisited, self.surveyed_at, self.counted = deque(range(self.tags)), None, []

    def _tick_line(self) -> int | None:
        """Give the tag of a reissue that fires."""
        reissued, joining = None, self.result if self.squashed else None
        if self.reissue is None:
            if self.line and self.line[0] not in self.held and not joining:
                self.reissue = self.line.popleft()
        elif not self.again:
            if self.retiring is None:
                self.again = self.firsts[self.reissue].block.but(speculative=False)
        elif self.arbiter.requests_ready[1]:
            reissued, self.reissue, self.again = self.reissue, None, None

        if joining and joining.early:
            self.line.append(joining.tag)
            self.held.add(joining.tag)
        elif joining:
            self.line.appendleft(joining.tag)
        if not self.episode.open:
            self.held.clear()
        return reissued

    def _tick_lookup(self, reissued: int | None) -> None:
        found, episode = self.found, self.episode
        early = found and found.outcome and episode.open and found.slot == episode.slot
        self.result, self.found = found and found.but(early=bool(early)), None
        if self.fires("squash") or not self.squash_ready:
            self.looked_up_at = self.now
        if self.retiring is not None:
            self.found = self._end(self.retiring, squash=False)
            self.running.discard(self.retiring)
            self.undone.discard(self.retiring)
        elif self.fires("squash"):
            self.found = self._end(self.squash, squash=True)
            self.undone |= {self.squash} if self.found.outcome else set()
        self.undone -= {reissued}
        self.retiring = self.retired

    def _end(self, tag: int, *, squash: bool) -> Record:
        found = Record(tag=tag, squash=squash, undone=tag in self.undone, outcome=None)
        if tag not in self.unproven:
            return found
        self.unproven.remove(tag)
        return found.but(outcome=self.notes[tag].but(squashed=squash), slot=self.firsts[tag].slot)

    def _start(self, block: Record) -> None:
        self.firsts[block.tag] = self.first
        self.running.add(block.tag)
        if block.speculative:
            self.speculated, own = True, bin_of(block, self.episode.own)
            self.unproven.add(block.tag)
            self.notes[block.tag] = Record(
                context=self.episode.context, bin=own, distance=self.distances[own]
            )
