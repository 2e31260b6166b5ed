"""One kernel's graph, with what a merge needs to know of its synchronization."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..ptx.flow import EXIT
from ._barriers import Barriers
from ._graph import Graph, Node, Unit
from ._leavers import RollCalls, farewell
from ._syncs import Sync

ROLL_CALLED = Sync.MASKED | Sync.COUNTED
"""What lanes that have left cannot attend."""


@dataclass(frozen=True)
class Side:
    graph: Graph
    held: bool = False
    """Its threads wait for one another at its end."""
    careful: Mapping[int, tuple[Unit, ...]] | None = None
    """Each node's units for a warp that lanes may have left, if those differ."""

    @classmethod
    def of(cls, graph: Graph, barriers: Barriers, skipped: Sync) -> "Side":
        """`skipped` is what threads may leave out without ending."""

        def rewritten(units: tuple[Unit, ...]) -> tuple[Unit, ...]:
            return tuple(unit.rewritten(barriers.rewrite) if unit.sync else unit for unit in units)

        end = max(graph.nodes) + 1 if skipped else EXIT
        nodes = {
            number: replace(
                node,
                units=rewritten(node.units),
                successors=tuple(end if to == EXIT else to for to in node.successors),
            )
            for number, node in graph.nodes.items()
        }
        if not skipped:
            return cls(Graph(nodes))
        nodes[end] = Node((farewell(barriers),), (EXIT,))
        if not skipped & ROLL_CALLED:
            return cls(Graph(nodes), held=True)
        calls = RollCalls(graph, barriers)
        careful = {n: tuple(map(calls.before_syncs, node.units)) for n, node in graph.nodes.items()}
        return cls(Graph(nodes), True, careful | {end: (calls.farewell(),)})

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
