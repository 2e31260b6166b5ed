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

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..ptx import Instruction, Integer, Name
from ..ptx.flow import EXIT
from ._graph import Graph, Node, Unit, negated
from ._kernels import FusionError
from ._latencies import Latencies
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


class _Mode(Enum):
    TOGETHER = auto()
    REGION = auto()
    """One side runs until `until`, with its lanes apart."""
    ALONE = auto()
    """One side runs to its end, and then the other."""
    CAREFUL = auto()
    """The same, with roll calls."""
    DOUBT = auto()
    """Not all of a warp's lanes took a test's likelier arm."""


class _State(NamedTuple):
    at: tuple[int, int]
    mode: _Mode = _Mode.TOGETHER
    side: int = 0
    until: int = EXIT
    """Where a region ends; in doubt, the mode before."""

    def moved(self, side: int, to: int) -> "_State":
        return self._replace(at=(self.at[0], to) if side else (to, self.at[1]))


class Merge:
    def __init__(
        self,
        sides: tuple[Side, Side],
        passes: Passes,
        latencies: Latencies,
        *,
        lockstep: bool,
        max_instructions: int,
    ) -> None:
        self._sides, self._passes, self._latencies = sides, passes, latencies
        self._lockstep = lockstep
        self._numbers: dict[_State, int] = {}
        self._fresh: list[_State] = []
        self.parted = False
        """The warps of a block may run different copies of an instruction."""

        start = _State((0, 0), _Mode.TOGETHER if passes.merge else _Mode.ALONE)
        nodes, size = {0: Node((), (self._number(start),))}, 0
        while self._fresh:
            state = self._fresh.pop()
            nodes[self._numbers[state]] = node = self._node(state)
            size += len(node.instructions) + bool(node.test)
            if size > max_instructions:
                raise FusionError(
                    f"the merged graph passes {max_instructions:,} instructions; raise the limit"
                    + ", or try without slicing or with another strategy" * passes.merge
                )
        self.graph = Graph(nodes)

    def _number(self, state: _State) -> int:
        if state.mode == _Mode.REGION and state.at[state.side] == state.until:
            state = _State(state.at)
        if state.at == (EXIT, EXIT):
            return EXIT
        ended = state.at.index(EXIT) if EXIT in state.at else None
        if ended is not None and (state.mode == _Mode.TOGETHER or state.side == ended):
            state = _State(state.at, _Mode.ALONE, 1 - ended)
        if state not in self._numbers:
            self._numbers[state] = len(self._numbers) + 1
            self._fresh.append(state)
        return self._numbers[state]

    def _own(self, state: _State, side: int) -> Node:
        return self._sides[side].graph.nodes[state.at[side]]

    def _node(self, state: _State) -> Node:
        if state.mode == _Mode.DOUBT:
            return self._second_vote(state)
        moving = (0, 1) if state.mode == _Mode.TOGETHER else (state.side,)
        for side in moving:
            if self._own(state, side).test:
                return self._test(state, side)
        if state.mode == _Mode.TOGETHER:
            return self._together(state)
        return self._advance(state, state.side)

    def _advance(self, state: _State, side: int) -> Node:
        node, careful = self._own(state, side), self._sides[side].careful
        units = careful[state.at[side]] if careful and state.mode == _Mode.CAREFUL else node.units
        return Node(units, (self._number(state.moved(side, node.successors[0])),))

    def _together(self, state: _State) -> Node:
        first, second = nodes = self._own(state, 0), self._own(state, 1)
        both = state.moved(0, first.successors[0]).moved(1, second.successors[0])
        if self._lockstep:
            waiting = [_is_plain_barrier(node) for node in nodes]
            if all(waiting):
                return Node(first.units, (self._number(both),))
            for side in (0, 1):
                if waiting[1 - side] and state.at[side] in self._sides[side].before_barrier:
                    return self._advance(state, side)
        elif (
            second.sync
            and self._passes.avoid_deadlock
            and state.at[0] in self._sides[0].before_sync
        ):
            return self._advance(state, 0)
        units = first.units + second.units
        if self._passes.weave:
            units = tuple(woven(first.units, second.units, self._latencies))
        return Node(units, (self._number(both),))

    def _test(self, state: _State, side: int) -> Node:
        node, together = self._own(state, side), state.mode == _Mode.TOGETHER
        if node.divergent and (together or self._parted(state, side) not in (None, state)):
            self.parted = True
            if self._parted(state, side):
                return self._first_vote(state, side)
        arms = (self._number(state.moved(side, to)) for to in node.successors)
        return Node((), tuple(arms), node.test)

    def _parted(self, state: _State, side: int) -> _State | None:
        """Where a warp goes that disagrees about a test, if that matters."""
        own, at = self._sides[side], state.at[side]
        if state.mode in (_Mode.REGION, _Mode.CAREFUL):
            return None
        if at not in own.guards:
            region = _State(state.at, _Mode.REGION, side, own.graph.post_dominator[at])
            return region if state.mode == _Mode.TOGETHER else None
        if not self._passes.avoid_deadlock:
            return None
        if own.held:
            return _State(state.at, _Mode.CAREFUL if own.careful else _Mode.ALONE, side)
        return None if EXIT in state.at else _State(state.at, _Mode.ALONE, 1 - side)

    def _arms(self, state: _State, side: int) -> list[tuple[Name, int]]:
        """A test's two outcomes, with last any that leads straight to where they meet."""
        node, graph = self._own(state, side), self._sides[side].graph
        assert node.test
        arms = [(negated(node.test), node.successors[1]), (node.test, node.successors[0])]
        return sorted(arms, key=lambda arm: arm[1] == graph.post_dominator[state.at[side]])

    def _first_vote(self, state: _State, side: int) -> Node:
        test, to = self._arms(state, side)[0]
        doubt = _State(state.at, _Mode.DOUBT, side, state.mode.value)
        return _vote(test, self._number(state.moved(side, to)), self._number(doubt))

    def _second_vote(self, doubt: _State) -> Node:
        side, mode = doubt.side, _Mode(doubt.until)
        state = _State(doubt.at, mode, side * (mode != _Mode.TOGETHER))
        (_, (test, to)), parted = self._arms(state, side), self._parted(state, side)
        assert parted
        if parted.mode == _Mode.REGION and to == parted.until:
            return Node((), (self._number(parted),))
        return _vote(test, self._number(state.moved(side, to)), self._number(parted))


def _vote(test: Name, if_all: int, otherwise: int) -> Node:
    vote = Instruction("vote", ("sync", "all", "pred"), (Name("%f_q"), test, Integer(-1)))
    return Node((Unit((vote,)),), (otherwise, if_all), Name("%f_q", negated=True))


def _is_plain_barrier(node: Node) -> bool:
    steps = node.instructions
    return node.sync == Sync.BARRIER and len(steps) == 1 and "red" not in steps[0].modifiers
