"""The attempt table of docs/timing/seer.md."""

from typing import Any

from ....spec.config import Config
from ....spec.seer import BINS, running_class
from ...bus.arbiter import Arbiter
from ...model import ANY, Input, Model, Record, wire
from ..queues.masks import mask

OUTCOME_CYCLES = 3
CENSUS_CYCLES = 4
"""From a survey's last visit to `surveyed`."""


def bin_of(block: Record, axis: Record) -> int:
    return int((block.x, block.y, block.z, block.z)[axis.axis] >> axis.shift) % BINS


class AttemptTable(Model):
    """Marks the blocks of an episode, and dispatches again those that are squashed."""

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
        self.running, self.early = set[int](), set[int]()
        self.unproven, self.undone = set[int](), set[int]()
        self.distances: dict[int, int] = {}
        """By bin."""
        self.outcomes: dict[int, Record] = {}
        """By the cycle in which they are due."""
        self.picked: int | None = None
        self.reissue: Record | None = None
        self.was_open = self.speculated = self.squashed = self.bad_squash = False
        self.surveyed_at: int | None = None
        self.visited: Record | None = None
        self.counted: list[int] = []
        """The bin of each tag that counts in the survey."""
        self.arbiter = self.part(
            Arbiter(clients=2), requests="offers", granted_ready="dispatch_ready"
        )

    @wire
    def offers(self) -> list[Record | None]:
        first, episode = self.first, self.episode
        early = bool(first and episode.open and first.from_grid and first.slot == episode.slot)
        return [first and first.block.but(speculative=early), self.reissue]

    @wire
    def first_ready(self) -> bool:
        return self.arbiter.requests_ready[0]

    @wire
    def commit(self) -> bool:
        return self.was_open and not self.episode.open

    @wire
    def squash_ready(self) -> bool:
        return self.retired is None

    @wire
    def outcome(self) -> Record | None:
        return self.outcomes.get(self.now)

    @wire
    def idle(self) -> bool:
        return self.picked is None and not self.reissue and not self.outcomes

    @wire
    def surveyed(self) -> bool:
        return self.now == self.surveyed_at

    @wire
    def census(self) -> Any:
        if self.surveyed_at is None or self.now < self.surveyed_at or self.survey:
            return ANY
        return Record(busy=mask(self.counted), running=running_class(len(self.counted)))

    def tick(self) -> None:
        self._tick_survey()
        picked = self._tick_reissue()
        self._tick_ends()
        self.undone -= {picked}
        if self.commit:
            self.early.clear()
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
        if self.surveyed_at is not None:
            tag = self.now - (self.surveyed_at - CENSUS_CYCLES - self.tags + 1)
            self.visited = self.firsts[tag] if tag in self.running else None
        if self.survey:
            self.surveyed_at, self.counted = self.now + self.tags + CENSUS_CYCLES, []

    def _tick_reissue(self) -> int | None:
        """Give the tag that is picked in this cycle."""
        if self.picked is not None:
            self.reissue, self.picked = self.firsts[self.picked].block.but(speculative=False), None
        elif not self.reissue:
            self.picked = min(self.undone - self.early, default=None)
        elif self.arbiter.requests_ready[1]:
            self.reissue = None
        return self.picked

    def _tick_ends(self) -> None:
        """Take this cycle's squash or retirement."""
        self.outcomes.pop(self.now, None)
        squashing = self.fires("squash")
        tag = self.squash if squashing else self.retired
        self.squashed = squashing and tag in self.unproven
        if tag in self.unproven:
            self.outcomes[self.now + OUTCOME_CYCLES] = self.notes[tag].but(squashed=squashing)
        if squashing:
            self.bad_squash = not self.squashed
        else:
            self.bad_squash = tag in self.early or tag in self.undone
            for flagged in (self.running, self.early, self.undone):
                flagged.discard(tag)
        self.unproven.discard(tag)
        if self.squashed:
            self.undone.add(tag)

    def _start(self, block: Record) -> None:
        self.firsts[block.tag] = self.first
        self.running.add(block.tag)
        if block.speculative:
            self.speculated, own = True, bin_of(block, self.episode.own)
            self.early.add(block.tag)
            self.unproven.add(block.tag)
            self.notes[block.tag] = Record(
                context=self.episode.context, bin=own, distance=self.distances[own]
            )
