"""A quick model of SEER's episodes, which gives examples to learn from. It reports no cycles."""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from ...spec import seer
from ...spec.config import Config
from ...spec.speculation import Guess
from ...spec.workload import Workload
from ._history import History
from ._score import latest_parents
from ._timing import Launch

Query = tuple[int, ...]
"""A distance, and then a class for each of `seer.FEATURES`."""
Policy = Callable[[Query], bool]

_MOST_GUESSES = 32
"""Of one program. By then its histories have settled."""
_THEFT = 0.7
"""What the earlier launch loses for each cycle of a block that is then squashed."""
_CURIOSITY = 3
"""A first try also teaches the history, so to forgo it loses this many times as much."""
_PRELUDE = 0.5
"""The part of a block's head that comes before it reads what its parents write."""
_HASTE = 0.05
"""What it is worth to call a safe block safe before there is room for it."""


class Example(NamedTuple):
    """What each wrong answer to a query would lose, as a part of the program's blocks' cycles."""

    query: Query
    if_unsafe: float
    if_safe: float


class Program:
    """What the model needs of a workload."""

    def __init__(self, workload: Workload, config: Config) -> None:
        self.guesses = dict(sorted(workload.guesses.items())[:_MOST_GUESSES])
        numbers = sorted({*self.guesses, *(guess.parent for guess in self.guesses.values())})
        self._launches = {number: Launch.of(workload, config, number) for number in numbers}
        self._cycles = sum(int(sum(launch.cycles)) for launch in self._launches.values())
        self._throttled = config.throttle == "on"

    def play(self, policy: Policy, random: Random) -> Iterator[Example]:
        """Every query that a run with this policy would make."""
        histories: dict[int, History] = defaultdict(History)
        early: dict[int, dict[int, float]] = {}
        for number, guess in self.guesses.items():
            if self._throttled and histories[guess.context].rests():
                continue
            parent, child = self._launches[guess.parent], self._launches[number]
            ends, opening = parent.run(early.pop(guess.parent, {}), random)
            episode = _Episode(guess, parent, child, ends.tolist(), histories[guess.context])
            for query, if_unsafe, if_safe in episode.play(opening, policy):
                yield Example(query, if_unsafe / self._cycles, if_safe / self._cycles)
            early[number] = episode.early


class _Episode:
    """The earlier launch's blocks end when they would without it."""

    def __init__(
        self, guess: Guess, parent: Launch, child: Launch, ends: list[int], history: History
    ) -> None:
        self._guess, self._parent, self._child, self._history = guess, parent, child, history
        self._ends, self._commit = ends, max(ends)
        self._ready, self._released = (
            latest_parents(edges, np.array(ends), len(child.cycles)).tolist()
            for edges in (guess.real, guess.known)
        )
        origin, step = child.binning.centres(parent.binning)
        self._open = {
            number: (origin + number * step) >> seer.CENTRE_FRACTION
            for number in range(child.binning.bins)
        }
        """The centres of the bins that are not cleared."""
        self._queue: deque[tuple[int, int, int]] = deque()
        self._outcomes: list[tuple[int, int, int, bool]] = []
        self.early: dict[int, float] = {}
        """The blocks that started, and the cycles that they have gained."""

    def play(self, opening: int, policy: Policy) -> Iterator[tuple[Query, float, float]]:
        running = {block: end for block, end in enumerate(self._ends) if end > opening}
        times = [opening, *sorted(set(running.values()))]
        rooms = [self._room(sum(end > now for end in running.values())) for now in times[:-1]]
        for turn, now in enumerate(times[:-1]):
            running = {block: end for block, end in running.items() if end > now}
            self._remember(now)
            busy = {block // self._parent.binning.bin_blocks for block in running}
            fixed = self._guess.tree, self._guess.size, seer.running_class(len(running))
            for number, centre in list(self._open.items()):
                distance = seer.distance_class(centre, busy)
                query = distance, *fixed, *self._history.classes(number, distance)
                if_unsafe, if_safe = self._losses(number, times[turn:], rooms[turn:])
                untried = not any(query[-3:])
                yield query, if_unsafe * (_CURIOSITY if untried else 1), if_safe
                if policy(query):
                    del self._open[number]
                    self._queue += [(block, number, distance) for block in self._blocks(number)]
            self._dispatch(now, rooms[turn])
        self._remember(self._commit)

    def _room(self, running: int) -> int:
        return self._child.room * (self._parent.room - running) // self._parent.room

    def _blocks(self, number: int) -> range:
        size = self._child.binning.bin_blocks
        return range(number * size, min((number + 1) * size, len(self._child.cycles)))

    def _losses(self, number: int, times: Sequence[int], rooms: list[int]) -> tuple[float, float]:
        """Waiting for the next walk may idle some room. A squash idles it until the commit."""
        if_unsafe = if_safe = 0.0
        taken = len(self.early) + len(self._queue)
        for place, block in enumerate(self._blocks(number), taken):
            if place >= rooms[-1]:
                break
            turn = next(turn for turn, room in enumerate(rooms) if room > place)
            start, ready = max(times[turn], self._released[block]), self._ready[block]
            head = self._child.heads[block]
            if ready > start:
                if_safe += min(head, self._commit - ready) + _THEFT * min(head, ready - start)
            elif start == times[0]:
                if_unsafe += min(times[1] - start, head)
            elif ready <= times[0]:
                if_unsafe += _HASTE * min(times[1] - times[0], head)
        return if_unsafe, if_safe

    def _dispatch(self, now: int, room: int) -> None:
        for block, number, distance in list(self._queue):
            if len(self.early) >= room:
                return
            if self._released[block] <= now:
                self._queue.remove((block, number, distance))
                head, window = self._child.heads[block], self._commit - now
                squashed = self._ready[block] > now and window > _PRELUDE * head
                self.early[block] = 0 if squashed else min(head, window / 2)
                known = self._ready[block] if squashed else self._commit
                heapq.heappush(self._outcomes, (known, number, distance, squashed))

    def _remember(self, now: int) -> None:
        while self._outcomes and self._outcomes[0][0] <= now:
            self._history.note(*heapq.heappop(self._outcomes)[1:])
