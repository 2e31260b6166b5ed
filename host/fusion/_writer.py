"""From nodes to statements."""

from collections.abc import Container, Iterator, Mapping, Sequence

from ..ptx import Directive, Instruction, Label, Name, Statement
from ..ptx.flow import EXIT, reverse_postorder
from ..ptx.renaming import with_names
from ._graph import Node, Unit, negated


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

    def statements(self, nodes: Mapping[int, Node]) -> Iterator[Statement]:
        """Code that falls off its end at `EXIT`. A test's second successor follows it if it can."""
        edges = {number: node.successors for number, node in nodes.items()}
        order = [number for number in reverse_postorder(0, edges) if number != EXIT]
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
