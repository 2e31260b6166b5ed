"""One kernel's graph, with what a merge needs to know of its synchronization."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..ptx import Instruction, Name, Statement
from ..ptx.flow import EXIT
from ._barriers import Attendance, Barriers
from ._graph import JOIN, Graph, Node, Unit
from ._leavers import RollCall
from ._liveness import peaks
from ._syncs import Sync, needs_whole_warp


@dataclass(frozen=True)
class Careful:
    """A copy of a kernel for a warp that has parted at a guard, and its way in at each."""

    nodes: Mapping[int, Node]
    entries: Mapping[int, int]


@dataclass(frozen=True)
class Side:
    graph: Graph
    words: Mapping[str, int]
    """The size of each register that a thread needs for itself."""
    attendance: Attendance | None
    farewell: int | None
    """If its threads wait for one another at its end, the node at which they begin to."""

    @classmethod
    def of(cls, graph: Graph, words: Mapping[str, int], barriers: Barriers, held: bool) -> "Side":
        end, attendance = max(graph.nodes) + 1 if held else EXIT, barriers.attendance
        nodes = {
            number: replace(
                node,
                units=tuple(unit.rewritten(barriers.rewrite) for unit in node.units),
                successors=tuple(end if to == EXIT else to for to in node.successors),
            )
            for number, node in graph.nodes.items()
        }
        if attendance:
            nodes[0] = replace(nodes[0], units=(Unit(tuple(attendance.start())),))
            nodes[end] = Node((), (end + 1,))
            nodes[end + 1] = Node((Unit(tuple(attendance.absence()), Sync.OTHER),), (end + 2,))
            nodes[end + 2] = Node((), (end + 1, EXIT), Name(attendance.others))
        elif held:
            nodes[end] = Node((Unit((), Sync.OTHER),), (EXIT,))
        graph = Graph(nodes)
        return cls(graph, words, attendance, end if end in graph.nodes else None)

    @cached_property
    def careful(self) -> Careful | None:
        if self.farewell is not None:
            call = RollCall(self.graph, sorted(self.guards), self.farewell, self.attendance)
            return Careful(call.nodes, call.entries)
        if not self.before_aligned:
            return None
        nodes = {
            number: replace(node, units=tuple(unit.rewritten(_joined) for unit in node.units))
            for number, node in self.graph.nodes.items()
        }
        return Careful(nodes, {test: test for test in self.guards})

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
    return (*JOIN.statements * needs_whole_warp(step), step)
