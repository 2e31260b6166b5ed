"""Checking speculation as it happens, from the launches and what the SMs see alone."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ....golden.model import Record
from ....golden.scheduler.shapes import demand
from ....spec.config import Config
from ....spec.errors import CheckError
from ....spec.resources import RESOURCES, capacity
from ..programs import Node
from .guesses import Launch

_UNNAMED = Node((), 0, Record())
_FIELDS = ("launch", "parameters", "x", "y", "z", "sm", "tag")


@dataclass
class _Attempt:
    launch: Launch
    block: int
    dispatch: Record
    early: bool
    """Its commit is yet to come."""
    undone: bool = False

    def __str__(self) -> str:
        return f"block {self.block} of launch {self.launch.number:#x}"


class GuessLog:
    """Stands for a `Schedule`. Every method raises `CheckError` for what breaks the rules.

    In each cycle, tell it of a commit before a dispatch, and of those before a retirement.
    """

    def __init__(self, config: Config, queues: list[list[Launch]]) -> None:
        self.dispatched = 0
        self.counters = Counter({"speculated": 0, "squashes": 0})
        self.running: dict[int, _Attempt] = {}
        self._launches = {launch.number: launch for queue in queues for launch in queue}
        self._unstarted = {launch: set(range(launch.blocks)) for launch in self._launches.values()}
        self._unretired = {launch: set(blocks) for launch, blocks in self._unstarted.items()}
        self._unpredicted = {
            launch.speculate.counter + block
            for launch in self._launches.values()
            if launch.speculate
            for block in range(launch.blocks)
        }
        self._room = np.tile(capacity(config), (config.sms, 1))

    def is_quiet(self, launch: int) -> bool:
        return launch in self._launches and self._launches[launch].quiet

    def predict(self, counter: int) -> None:
        if counter not in self._unpredicted:
            raise CheckError(f"counter {counter} is lowered twice, or belongs to no guess")
        self._unpredicted.remove(counter)

    def dispatch(self, block: Record) -> None:
        if attempt := self.running.get(block.tag):
            self._reissue(attempt, block)
            return
        launch = self._launches.get(block.launch)
        index = (block.x, block.y, block.z)
        if not launch or any(np.greater_equal(index, launch.size)):
            raise CheckError(f"launch {block.launch:#x} has no block {index}")
        number = int(np.ravel_multi_index(index[::-1], launch.size[::-1]))
        attempt = _Attempt(launch, number, block.only(*_FIELDS), early=bool(block.speculative))
        if number not in self._unstarted[launch]:
            raise CheckError(f"{attempt} has started before")
        if block.parameters != launch.parameters:
            raise CheckError(f"{attempt} has the parameter address {block.parameters:#x}")
        if block.speculative:
            self._check_early(attempt)
        elif self._ahead(launch, self._unretired):
            raise CheckError(f"{attempt} is firm before the launches ahead have retired")
        room = self._room[block.sm]
        room -= demand(launch.needs)
        if room.min() < 0:
            raise CheckError(f"SM {block.sm} has too few {RESOURCES[room.argmin()]} for {attempt}")
        self._unstarted[launch].remove(number)
        self.running[block.tag] = attempt
        self.dispatched += 1
        self.counters["speculated"] += attempt.early

    def commit(self) -> None:
        for attempt in self.running.values():
            if attempt.early and self._ahead(attempt.launch, self._unretired):
                raise CheckError(f"{attempt} is committed before the launches ahead have retired")
            attempt.early = False

    def squash(self, tag: int) -> None:
        self.running[tag].undone = True
        self.counters["squashes"] += 1

    def retire(self, tag: int) -> Node:
        attempt = self.running.pop(tag)
        self._unretired[attempt.launch].remove(attempt.block)
        self._room[attempt.dispatch.sm] += demand(attempt.launch.needs)
        return _UNNAMED

    def end(self) -> None:
        """The scheduler says that it is done."""
        if left := sum(map(len, self._unretired.values())):
            raise CheckError(f"the run is done, but {left} blocks have not retired")

    def _ahead(self, launch: Launch, left: dict[Launch, set[int]]) -> bool:
        """An earlier launch of its queue has blocks among those that are `left`."""
        before = launch.before
        return before is not None and (bool(left[before]) or self._ahead(before, left))

    def _check_early(self, attempt: _Attempt) -> None:
        launch = attempt.launch
        if not launch.speculate or not launch.before:
            raise CheckError(f"{attempt} is speculative, but its launch is no guess")
        if launch.speculate.counter + attempt.block in self._unpredicted:
            raise CheckError(f"{attempt} is speculative, but was not called safe")
        if self._ahead(launch, self._unstarted):
            raise CheckError(f"{attempt} is speculative before the launches ahead are placed")
        if self._unretired[launch.before].intersection(launch.known_parents(attempt.block)):
            raise CheckError(f"{attempt} starts before a known parent has retired")
        if any(other.early and other.launch is not launch for other in self.running.values()):
            raise CheckError(f"{attempt} is speculative in another launch's episode")

    def _reissue(self, attempt: _Attempt, block: Record) -> None:
        if not attempt.undone:
            raise CheckError(f"a block has tag {block.tag}, which {attempt} is using")
        if attempt.early or block.speculative:
            raise CheckError(f"{attempt} is reissued before its commit, or is not firm")
        if block.only(*_FIELDS) != attempt.dispatch:
            raise CheckError(f"{attempt} is reissued as {block.only(*_FIELDS)}")
        attempt.undone = False
