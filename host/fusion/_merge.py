"""Walking two kernels' graphs in pairs of nodes.

Any order of the two kernels' steps computes the same, so the rules here are about waiting:

- A warp walks the pairs as one. Its lanes vote on a test that they may disagree about. If they do,
  that kernel runs alone until they meet again, so the other's code never runs for half a warp.
- If that stretch synchronizes, some lanes may never come back. Then the other kernel runs to its
  end first, and lanes that leave really end; or else they are held, as `_leavers` describes.
- The second kernel does not synchronize while the first still can, since two warps that met the
  two in different orders would wait for each other. That is needless in *lockstep*, where all of a
  block's threads take one path.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from ..ptx import Instruction, Integer, Name
from ..ptx.flow import EXIT
from ._graph import Graph, Node, Unit, negated
from ._kernels import FusionError
from ._latencies import Latencies
from ._side import JOIN, Side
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
    def __init__(
        self, sides: Sequence[Side], passes: Passes, latencies: Latencies, lockstep: bool
    ) -> None:
        self._sides, self._passes, self._latencies = sides, passes, latencies
        self._lockstep = lockstep
        self._numbers: dict[_State, int] = {}
        self._fresh: list[_State] = []
        self._nodes: dict[int, Node] = {}
        self._names, self._size = count(1), 0

    def graph(self, max_instructions: int) -> Graph:
        start = _State((0, 0), _Mode.TOGETHER if self._passes.merge else _Mode.ALONE)
        self._add(Node((), (self._number(start),)), 0)
        while self._fresh:
            state = self._fresh.pop()
            self._add(self._node(state), self._numbers[state])
            if self._size > max_instructions:
                raise FusionError(
                    f"the merged graph passes {max_instructions:,} instructions; raise the limit"
                    + ", or try without slicing or with another strategy" * self._passes.merge
                )
        return Graph(self._nodes)

    def _add(self, node: Node, number: int | None = None) -> int:
        number = next(self._names) if number is None else number
        self._nodes[number] = node
        self._size += len(node.instructions) + bool(node.test)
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
        return self._sides[side].graph.nodes[state.at[side]]

    def _is_fragile(self, state: _State) -> bool:
        """Whether an instruction lies ahead at which ptxas takes the warp to be together."""
        return any(
            at in side.before_aligned for at, side in zip(state.at, self._sides, strict=True)
        )

    def _node(self, state: _State) -> Node:
        if state.at[state.side] == EXIT:
            other = _State(state.at, _Mode.ALONE, 1 - state.side)
            joins = self._passes.avoid_deadlock and self._is_fragile(state)
            return Node((JOIN,) * joins, (self._number(other),))
        for side in (0, 1) if state.mode == _Mode.TOGETHER else (state.side,):
            if self._own(state, side).test:
                return self._test(state, side)
        if state.mode == _Mode.TOGETHER:
            return self._together(state)
        return self._advance(state, state.side)

    def _advance(self, state: _State, side: int) -> Node:
        node, careful = self._own(state, side), self._sides[side].careful
        units = careful[state.at[side]] if careful and state.mode == _Mode.CAREFUL else node.units
        return self._step(state, units, state.moved(side, node.successors[0]))

    def _step(self, state: _State, units: Sequence[Unit], following: _State) -> Node:
        if self._is_fragile(state) and state.mode != _Mode.CAREFUL:
            units = [new for unit in units for new in (unit, *[JOIN] * unit.parts)]
        return Node(tuple(units), (self._number(following),))

    def _together(self, state: _State) -> Node:
        first, second = nodes = self._own(state, 0), self._own(state, 1)
        both = state.moved(0, first.successors[0]).moved(1, second.successors[0])
        if self._lockstep:
            waiting = [_is_plain_barrier(node) for node in nodes]
            if all(waiting):
                return self._step(state, first.units, both)
            for side in (0, 1):
                if waiting[1 - side] and state.at[side] in self._sides[side].before_barrier:
                    return self._advance(state, side)
        elif (
            second.sync
            and self._passes.avoid_deadlock
            and state.at[0] in self._sides[0].before_sync
        ):
            return self._advance(state, 0)
        if self._passes.weave:
            return self._step(state, woven(first.units, second.units, self._latencies), both)
        return self._step(state, first.units + second.units, both)

    def _test(self, state: _State, side: int) -> Node:
        node, own, at = self._own(state, side), self._sides[side], state.at[side]
        if node.divergent and state.mode != _Mode.CAREFUL:
            if at in own.guards:
                if (parted := self._parted(state, side)) != state:
                    return self._votes(state, side, self._number(parted), every=True)
            elif state.mode == _Mode.TOGETHER or self._is_fragile(state):
                meeting = self._number(state.moved(side, own.graph.post_dominator[at]))
                region = Node((own.graph.as_unit(at), JOIN), (meeting,))
                if state.mode == _Mode.ALONE:
                    return region
                return self._votes(state, side, self._add(region), every=False)
        arms = (self._number(state.moved(side, to)) for to in node.successors)
        return Node((), tuple(arms), node.test)

    def _parted(self, state: _State, side: int) -> _State:
        """Where a warp goes that disagrees about a guard. The same state, if it need not know."""
        own = self._sides[side]
        if not self._passes.avoid_deadlock:
            return state
        if own.held or state.at[1 - side] == EXIT:
            careful = own.careful or self._is_fragile(state)
            return _State(state.at, _Mode.CAREFUL if careful else _Mode.ALONE, side)
        return _State(state.at, _Mode.ALONE, 1 - side)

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


def merged(
    sides: Sequence[Side],
    passes: Passes,
    latencies: Latencies,
    *,
    lockstep: bool,
    max_instructions: int,
) -> Graph:
    return _Merge(sides, passes, latencies, lockstep).graph(max_instructions)


def _vote(test: Name, if_all: int, otherwise: int) -> Node:
    vote = Instruction("vote", ("sync", "all", "pred"), (Name("%f_q"), test, Integer(-1)))
    return Node((Unit((vote,)),), (otherwise, if_all), Name("%f_q", negated=True))


def _is_plain_barrier(node: Node) -> bool:
    steps = node.instructions
    return node.sync == Sync.BARRIER and len(steps) == 1 and "red" not in steps[0].modifiers
