"""Code as a graph whose nodes can be copied and mixed."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..ptx import Instruction, Integer, Name, Operand, Statement
from ..ptx.flow import EXIT, Flow, Loop
from ._code import code
from ._syncs import Sync


@dataclass(frozen=True)
class Unit:
    """Statements between which nothing of the other kernel may come. Most are one instruction."""

    statements: tuple[Statement, ...]
    sync: Sync = Sync.NONE
    private: frozenset[str] = frozenset()
    """The variables that only it mentions. Each copy gets its own, as it does of the labels."""
    parts: bool = False
    """A warp's lanes may take different ways through it."""

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [step for step in self.statements if isinstance(step, Instruction)]

    def rewritten(self, rewrite: Callable[[Instruction], Iterable[Statement]]) -> "Unit":
        steps = (rewrite(old) if isinstance(old, Instruction) else [old] for old in self.statements)
        return replace(self, statements=tuple(new for some in steps for new in some))


@dataclass(frozen=True)
class Node:
    """Units and then the one successor; or a test, which goes to the first of two if it holds."""

    units: tuple[Unit, ...]
    successors: tuple[int, ...]
    test: Name | None = None
    divergent: bool = False
    """The threads of a block may disagree about the test."""

    @cached_property
    def sync(self) -> Sync:
        return union(unit.sync for unit in self.units)

    @property
    def instructions(self) -> list[Instruction]:
        return [step for unit in self.units for step in unit.instructions]

    @property
    def size(self) -> int:
        return sum(len(unit.instructions) for unit in self.units) + bool(self.test)


JOIN = Unit(code("bar.warp.sync -1;"))
"""ptxas 13.0 does not always bring lanes together where paths from several places meet."""


def add_node(nodes: dict[int, Node], node: Node) -> int:
    """Under a number above all others. The highest must be the last, as it then stays."""
    nodes[number := next(reversed(nodes)) + 1] = node
    return number


def add_switch(
    nodes: dict[int, Node], index: Operand, targets: Sequence[int], test: str, low: int = 0
) -> int:
    """Adds a search for `targets[index]`, with `test` as its predicate, and gives its start."""
    if len(set(targets)) == 1:
        return targets[0]
    half = len(targets) // 2
    arms = (
        add_switch(nodes, index, targets[half:], test, low + half),
        add_switch(nodes, index, targets[:half], test, low),
    )
    compare = Instruction("setp", ("ge", "u32"), (Name(test), index, Integer(low + half)))
    return add_node(
        nodes, Node((Unit((compare,)),), (add_node(nodes, Node((), arms, Name(test))),))
    )


def union(syncs: Iterable[Sync]) -> Sync:
    total = Sync.NONE
    for sync in syncs:
        total |= sync
    return total


def negated(test: Name) -> Name:
    return replace(test, negated=not test.negated)


class Graph(Flow):
    """The nodes that node 0 reaches."""

    def __init__(self, nodes: Mapping[int, Node]) -> None:
        self._connect({number: node.successors for number, node in nodes.items()})
        self.nodes = {number: nodes[number] for number in reversed(list(self.successors))}
        """Each before its successors, except round loops."""

    @cached_property
    def loops(self) -> list[Loop]:
        """Outer ones first."""
        loops = [part for part in self.nest if isinstance(part, Loop)]
        for loop in loops:
            loops += (part for part in loop.parts if isinstance(part, Loop))
        return loops

    @property
    def is_reducible(self) -> bool:
        return all(loop.reducible for loop in self.loops)

    @cached_property
    def depth(self) -> Counter[int]:
        """How many loops each node is in."""
        return Counter(number for loop in self.loops for number in loop.blocks)

    @cached_property
    def headers(self) -> dict[int, int]:
        """The depth of each."""
        return {loop.header: self.depth[loop.header] for loop in self.loops}

    def region(self, test: int) -> set[int]:
        """What threads that part at a test may run before they meet again."""
        return self.reach(self.nodes[test].successors, self.post_dominator[test])

    def reach(self, starts: Iterable[int], stop: int = EXIT) -> set[int]:
        seen, fresh = {stop, EXIT}, list(starts)
        while fresh:
            if (number := fresh.pop()) not in seen:
                seen.add(number)
                fresh += self.successors[number]
        return seen - {stop, EXIT}

    def reaching(self, sync: Sync) -> set[int]:
        """The nodes that have such an instruction, or may come to one."""
        fresh = [number for number, node in self.nodes.items() if node.sync & sync]
        seen = set(fresh)
        while fresh:
            new = set(self.predecessors[fresh.pop()]) - seen
            seen |= new
            fresh += new
        return seen
