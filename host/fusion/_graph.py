"""Code as a graph whose nodes can be copied and mixed, and from that to statements again."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..ptx import Directive, Instruction, Label, Name, Statement
from ..ptx.flow import EXIT, Flow, reverse_postorder
from ._code import with_names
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
        self._units: dict[int, Unit] = {}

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

    def as_unit(self, test: int) -> Unit:
        """A test and its region, up to where its threads meet again."""
        if test not in self._units:
            stop, inside = self.post_dominator[test], {}
            for number in (test, *self.region(test)):
                successors = (EXIT if to == stop else to for to in self.nodes[number].successors)
                inside[number] = replace(self.nodes[number], successors=tuple(successors))
            writer = Writer(f"$R{test}_")
            statements = tuple(writer.statements(inside, test))
            sync = union(node.sync for node in inside.values())
            self._units[test] = Unit(statements, sync, frozenset(writer.copies), parts=True)
        return self._units[test]


def original(copy: str, names: Container[str]) -> str:
    """Of `names`, the variable that a `Writer` made a copy of, or a copy of a copy."""
    while copy not in names and "$" in copy[1:]:
        copy = copy.rpartition("$")[0]
    return copy


class Writer:
    """Lays nodes out in a row. `copies` are the variables that it made."""

    def __init__(self, prefix: str) -> None:
        self.copies: list[str] = []
        self._prefix, self._count = prefix, 0

    def statements(self, nodes: Mapping[int, Node], entry: int) -> Iterator[Statement]:
        """Code that falls off its end at `EXIT`. A test's second successor follows it if it can."""
        edges = {number: node.successors for number, node in nodes.items()}
        order = [number for number in reverse_postorder(entry, edges) if number != EXIT]
        jumps = {
            number: self._jumps(nodes[number], following)
            for number, following in zip(order, [*order[1:], EXIT], strict=True)
        }
        targets = {to for some in jumps.values() for _, to in some}
        for number in order:
            yield from [Label(self._label(number))] * (number in targets)
            for unit in nodes[number].units:
                yield from self._copy(unit)
            for guard, to in jumps[number]:
                yield Instruction("bra", (), (Name(self._label(to)),), guard)
        yield from [Label(self._label(EXIT))] * (EXIT in targets)

    def _label(self, number: int) -> str:
        return f"{self._prefix}{'end' if number == EXIT else number}"

    @staticmethod
    def _jumps(node: Node, following: int) -> Sequence[tuple[Name | None, int]]:
        taken, other = node.successors[0], node.successors[-1]
        if node.test and taken == following:
            return [(negated(node.test), other)]
        return [*[(node.test, taken)] * bool(node.test), *[(None, other)] * (other != following)]

    def _copy(self, unit: Unit) -> Sequence[Statement]:
        labels = (
            step.name if isinstance(step, Label) else step.label
            for step in unit.statements
            if isinstance(step, Label | Directive)
        )
        variables = sorted(unit.private)
        if not (own := [*filter(None, labels), *variables]):
            return unit.statements
        self._count += 1
        names = {name: f"{name}$c{self._count}" for name in own}
        self.copies += (names[name] for name in variables)
        return [with_names(step, lambda name: names.get(name, name)) for step in unit.statements]
