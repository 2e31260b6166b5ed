"""Walking two kernels' graphs in pairs of nodes.

Any order of the two kernels' steps computes the same, so the rules here are about waiting:

- A warp walks the pairs as one. Its lanes vote on a test that they may disagree about. If they do,
  that kernel runs alone until they meet again, so the other's code never runs for half a warp.
- If that stretch synchronizes, some lanes may never come back. Then the other kernel runs to its
  end first, and lanes that leave really end; or else they are held, as `_leavers` describes.
- The second kernel does not synchronize while the first still can, since two warps that met the
  two in different orders would wait for each other. That is needless in *lockstep*, where all of a
  block's threads take one path.

Two more are about speed. One kernel goes alone through a loop with branches, and while the two
together would need too many registers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from ..ptx import Instruction, Integer, Name
from ..ptx.flow import EXIT
from ._graph import JOIN, Graph, Node, Unit, negated
from ._latencies import Latencies
from ._reducible import check_size, reducible
from ._regions import as_unit
from ._side import Side
from ._syncs import Sync
from ._weave import woven


@dataclass(frozen=True, kw_only=True)
class Passes:
    """The parts of the strategy `weave`, for studies of what each is worth."""

    merge: bool = True
    """Without it, the first kernel runs and then the second."""
    weave: bool = True
    """Without it, a merged block is the first kernel's and then the second's."""
    slice: bool = True
    avoid_deadlock: bool = True
    """Without it, the result may hang. This one also applies to the other strategies."""


@dataclass(frozen=True)
class Settings:
    passes: Passes
    latencies: Latencies
    live_registers: int
    max_instructions: int


class _Mode(Enum):
    TOGETHER = auto()
    ALONE = auto()
    """One side runs to its end, and then the other."""
    CAREFUL = auto()
    """The same, for a warp whose lanes may be apart."""


class _State(NamedTuple):
    at: tuple[int, int]
    mode: _Mode = _Mode.TOGETHER
    side: int = 0

    def moved(self, side: int, to: int) -> "_State":
        return self._replace(at=(self.at[0], to) if side else (to, self.at[1]))


class _Merge:
    def __init__(self, sides: Sequence[Side], settings: Settings, lockstep: bool) -> None:
        self._sides, self._settings, self._lockstep = sides, settings, lockstep
        self._passes = settings.passes
        self._numbers: dict[_State, int] = {}
        self._fresh: list[_State] = []
        self._nodes: dict[int, Node] = {}
        self._regions: dict[tuple[int, int], Unit] = {}
        self._names, self._size = count(1), 0

    def graph(self) -> Graph:
        at = (0, 0 if len(self._sides) > 1 else EXIT)
        start = _State(at, _Mode.TOGETHER if self._passes.merge else _Mode.ALONE)
        self._add(Node((), (self._number(start),)), 0)
        while self._fresh:
            state = self._fresh.pop()
            self._add(self._node(state), self._numbers[state])
        if not all(side.graph.is_reducible for side in self._sides):
            return Graph(self._nodes)
        headers = {
            number: own[at]
            for state, number in self._numbers.items()
            for own, at in [(self._sides[state.side].graph.headers, state.at[state.side])]
            if state.mode != _Mode.TOGETHER and at in own
        }
        return reducible(Graph(self._nodes), headers, self._settings.max_instructions)

    def _add(self, node: Node, number: int | None = None) -> int:
        number = next(self._names) if number is None else number
        self._nodes[number] = node
        self._size += node.size
        check_size(self._size, self._settings.max_instructions)
        return number

    def _number(self, state: _State) -> int:
        if state.at == (EXIT, EXIT):
            return EXIT
        if EXIT in state.at and state.mode == _Mode.TOGETHER:
            state = _State(state.at, _Mode.ALONE, 1 - state.at.index(EXIT))
        if state not in self._numbers:
            self._numbers[state] = next(self._names)
            self._fresh.append(state)
        return self._numbers[state]

    def _own(self, state: _State, side: int) -> Node:
        own = self._sides[side]
        careful = state.mode == _Mode.CAREFUL and own.careful
        return (careful or own.graph).nodes[state.at[side]]

    def _is_fragile(self, state: _State) -> bool:
        """Whether an instruction lies ahead at which ptxas takes the warp to be together."""
        return any(state.at[at] in side.before_aligned for at, side in enumerate(self._sides))

    def _node(self, state: _State) -> Node:
        if state.at[state.side] == EXIT:
            other = _State(state.at, _Mode.ALONE, 1 - state.side)
            joins = self._passes.avoid_deadlock and self._is_fragile(state)
            return Node((JOIN,) * joins, (self._number(other),))
        side = self._looping(state) if state.mode == _Mode.TOGETHER else state.side
        for one in (0, 1) if side is None else (side,):
            if self._own(state, one).test:
                return self._test(state, one)
        return self._together(state) if side is None else self._advance(state, side)

    def _looping(self, state: _State) -> int | None:
        """The side that goes alone because one is in a loop with branches, if one is."""
        for side, own in enumerate(self._sides):
            if state.at[side] in own.in_branching_loop:
                return 0 if side and state.at[1] in own.before_sync and self._leads(state) else side
        return None

    def _leads(self, state: _State) -> bool:
        """Whether the second side must not yet synchronize."""
        ordered = self._passes.avoid_deadlock and not self._lockstep
        return ordered and state.at[0] in self._sides[0].before_sync

    def _advance(self, state: _State, side: int) -> Node:
        node = self._own(state, side)
        return self._step(state, node.units, state.moved(side, node.successors[0]))

    def _step(self, state: _State, units: Sequence[Unit], following: _State) -> Node:
        if self._is_fragile(state) and state.mode != _Mode.CAREFUL:
            units = [new for unit in units for new in (unit, *[JOIN] * unit.parts)]
        return Node(tuple(units), (self._number(following),))

    def _together(self, state: _State) -> Node:
        first, second = self._own(state, 0), self._own(state, 1)
        both = state.moved(0, first.successors[0]).moved(1, second.successors[0])
        if self._lockstep and _is_plain_barrier(first) and _is_plain_barrier(second):
            return self._step(state, first.units, both)
        if (side := self._only(state)) is not None:
            return self._advance(state, side)
        if self._passes.weave:
            units = woven(first.units, second.units, self._settings.latencies)
            return self._step(state, units, both)
        return self._step(state, first.units + second.units, both)

    def _only(self, state: _State) -> int | None:
        """The side that takes this step without the other, if one does."""
        pairs = list(zip(self._sides, state.at, strict=True))
        if self._lockstep:
            for side, (own, at) in enumerate(pairs):
                if _is_plain_barrier(self._own(state, 1 - side)) and at in own.before_barrier:
                    return side
        if self._own(state, 1).sync and self._leads(state):
            return 0
        if sum(own.peaks[at] for own, at in pairs) <= self._settings.live_registers:
            return None
        # Warps are in step at their start, so barriers cost least there.
        ranks = [(bool(own.before_barrier), own.peaks[0]) for own in self._sides]
        return ranks.index(max(ranks))

    def _test(self, state: _State, side: int) -> Node:
        node, own, at = self._own(state, side), self._sides[side], state.at[side]
        if node.divergent and state.mode != _Mode.CAREFUL:
            if at in own.guards:
                if (parted := self._parted(state, side)) != state:
                    return self._votes(state, side, self._number(parted), every=True)
            elif state.mode == _Mode.TOGETHER or self._is_fragile(state):
                meeting = self._number(state.moved(side, own.graph.post_dominator[at]))
                region = Node((self._region(side, at), JOIN), (meeting,))
                if state.mode == _Mode.ALONE:
                    return region
                return self._votes(state, side, self._add(region), every=False)
        arms = (self._number(state.moved(side, to)) for to in node.successors)
        return Node((), tuple(arms), node.test)

    def _region(self, side: int, test: int) -> Unit:
        if (side, test) not in self._regions:
            graph, most = self._sides[side].graph, self._settings.max_instructions
            self._regions[side, test] = as_unit(graph, test, most)
        return self._regions[side, test]

    def _parted(self, state: _State, side: int) -> _State:
        """Where a warp goes that disagrees about a guard. The same state, if it need not know."""
        own = self._sides[side]
        if not self._passes.avoid_deadlock:
            return state
        if own.farewell is None and state.at[1 - side] != EXIT:
            return _State(state.at, _Mode.ALONE, 1 - side)
        if not own.careful or not (own.farewell or self._is_fragile(state)):
            return state
        return _State(state.at, _Mode.CAREFUL, side).moved(
            side, own.careful.entries[state.at[side]]
        )

    def _votes(self, state: _State, side: int, otherwise: int, *, every: bool) -> Node:
        """A vote for each arm, or without `every` for each that does more than skip the other."""
        node, graph = self._own(state, side), self._sides[side].graph
        assert node.test
        meeting = graph.post_dominator[state.at[side]]
        arms = [(negated(node.test), node.successors[1]), (node.test, node.successors[0])]
        (test, to), (second_test, second) = sorted(arms, key=lambda arm: arm[1] == meeting)
        if every or second != meeting:
            otherwise = self._add(
                _vote(second_test, self._number(state.moved(side, second)), otherwise)
            )
        return _vote(test, self._number(state.moved(side, to)), otherwise)


def merged(sides: Sequence[Side], settings: Settings, *, lockstep: bool = False) -> Graph:
    """Of two sides, or of one that has the threads to itself."""
    return _Merge(sides, settings, lockstep).graph()


def _vote(test: Name, if_all: int, otherwise: int) -> Node:
    vote = Instruction("vote", ("sync", "all", "pred"), (Name("%f_q"), test, Integer(-1)))
    return Node((Unit((vote,)),), (otherwise, if_all), Name("%f_q", negated=True))


def _is_plain_barrier(node: Node) -> bool:
    steps = node.instructions
    return node.sync == Sync.BARRIER and len(steps) == 1 and "red" not in steps[0].modifiers
