"""One kernel's graph, with what a merge needs to know of its synchronization."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..ptx import Instruction, Statement
from ..ptx.flow import EXIT
from ._barriers import Barriers
from ._code import code
from ._graph import Graph, Node, Unit
from ._leavers import RollCalls, farewell
from ._liveness import peaks
from ._syncs import Sync, sync_of

ROLL_CALLED = Sync.MASKED | Sync.COUNTED
"""What lanes that have left cannot attend."""


JOIN = Unit(code("bar.warp.sync -1;"))
"""ptxas 13.0 does not always bring lanes together where paths from several places meet."""


@dataclass(frozen=True)
class Side:
    graph: Graph
    words: Mapping[str, int]
    """The size of each register that a thread needs for itself."""
    held: bool = False
    """Its threads wait for one another at its end."""
    careful: Mapping[int, tuple[Unit, ...]] | None = None
    """Each node's units for a warp that has parted at one of `guards`, if those differ."""

    @classmethod
    def of(
        cls, graph: Graph, words: Mapping[str, int], barriers: Barriers, skipped: Sync
    ) -> "Side":
        """`skipped` is what threads may leave out without ending."""
        end = max(graph.nodes) + 1 if skipped else EXIT
        nodes = {
            number: replace(
                node,
                units=tuple(unit.rewritten(barriers.rewrite) for unit in node.units),
                successors=tuple(end if to == EXIT else to for to in node.successors),
            )
            for number, node in graph.nodes.items()
        }
        if barriers.attendance:
            nodes[0] = replace(nodes[0], units=(Unit(tuple(barriers.attendance.start())),))
        if skipped:
            nodes[end] = Node((farewell(barriers),), (EXIT,))

        careful = {number: node.units for number, node in nodes.items()}
        if skipped & ROLL_CALLED:
            calls = RollCalls(graph, barriers)
            careful |= {
                n: tuple(map(calls.before_syncs, graph.nodes[n].units)) for n in graph.nodes if n
            }
            careful[end] = (calls.farewell(),)
        elif not graph.reaching(Sync.ALIGNED):
            return cls(Graph(nodes), words, bool(skipped))
        joined = {n: tuple(unit.rewritten(_joined) for unit in careful[n]) for n in careful}
        return cls(Graph(nodes), words, bool(skipped), joined)

    @cached_property
    def peaks(self) -> Mapping[int, int]:
        return peaks(self.graph, self.words)

    @cached_property
    def in_branching_loop(self) -> set[int]:
        """The nodes of loops that have more than one way round."""
        arms = self.graph.successors
        loops = (loop.blocks for loop in self.graph.loops)
        branching = (one for one in loops if any(len(one.intersection(arms[n])) > 1 for n in one))
        return {number for blocks in branching for number in blocks}

    @cached_property
    def before_aligned(self) -> set[int]:
        return self.graph.reaching(Sync.ALIGNED)

    @cached_property
    def before_sync(self) -> set[int]:
        return self.graph.reaching(~Sync.NONE)

    @cached_property
    def before_barrier(self) -> set[int]:
        return self.graph.reaching(Sync.BARRIER)

    @cached_property
    def guards(self) -> set[int]:
        """The tests at which threads may part, and synchronize before they meet again."""
        nodes = self.graph.nodes
        tests = (number for number, node in nodes.items() if node.divergent)
        return {test for test in tests if any(nodes[n].sync for n in self.graph.region(test))}


def _joined(step: Instruction) -> tuple[Statement, ...]:
    whole = sync_of(step) == Sync.ALIGNED and step.opcode != "activemask"
    return (*JOIN.statements * whole, step)
