"""Which values are known at launch, and for a condition that is not, when it may hold."""

from collections.abc import Callable, Iterable, Iterator

from ._frame import Site
from ._values import Graph, Loop, Node

STATIC, PLACED, DATA = range(3)
"""A PLACED value is static but for the address of a `place`, which may have been added to it."""


def closure(roots: Iterable[Node], inputs: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The roots and all that they depend on, operands before their users."""
    found, stack = set[Node](), list(roots)
    while stack:
        if (node := stack.pop()) not in found:
            found.add(node)
            stack += inputs(node)
    return sorted(found, key=lambda node: node.number)


def loop_of(node: Node) -> Loop | None:
    """The loop that has to run to give the node."""
    if node.op == "carry":
        return node.loop
    return node.value if node.op in ("last", "left", "any") else None


class Taint:
    """Without `assume`, what rests on a guess is data. Without `unroll`, data ends every loop."""

    def __init__(self, graph: Graph, sites: list[Site], *, assume: bool, unroll: bool) -> None:
        self._graph, self._data = graph, ("data",) if assume else ("data", "assume")
        roots = [node for site in sites for node in (site.address, *site.when.conditions())]
        self.nodes = closure(roots, _inputs)
        """All that the sites depend on, as far back as data."""
        used = [site.when.loop for site in sites] + [*map(loop_of, self.nodes)]
        used += [node.value.loop for node in self.nodes if node.op == "assume"]
        loops = {loop: None for inner in set(used) if inner for loop in inner.nest()}
        self.unbounded = set[Loop]() if unroll else set(loops)
        """The loops that nothing static ends. What they carry is data, so one iteration is all."""
        self._levels: dict[Node, int] = {}
        self._may: dict[Node, tuple[Node, Node]] = {}
        while True:
            self._spread()
            self._relax()
            endless = [loop for loop in loops if loop not in self.unbounded and self._endless(loop)]
            if not endless:
                break
            self.unbounded.update(endless)

    def level(self, node: Node) -> int:
        return self._levels.get(node, STATIC)

    def may(self, condition: Node, outcome: bool = True) -> Node:
        """A static condition that holds wherever this one can have the outcome."""
        if condition in self._may:
            return self._may[condition][outcome]
        return condition if outcome else self._graph.negation(condition)

    def again(self, loop: Loop) -> Node:
        return self._graph.false if loop in self.unbounded else self.may(loop.again)

    def controls(self, loop: Loop) -> Iterator[Node]:
        """The static conditions that running a loop needs."""
        for around in loop.nest():
            yield from (self.may(around.entry), self.again(around))

    def needs(self, node: Node) -> Iterable[Node]:
        """What a value that is not data is computed from."""
        loop = loop_of(node)
        if loop is None:
            return node.args
        return (*node.args[: 2 if node.op == "carry" else 1], *self.controls(loop))

    def sources(self, node: Node) -> Iterable[Node]:
        """What any value is computed from. Where data ends a loop, it also decides the carries."""
        if node.op == "carry" and node.loop in self.unbounded:
            return (*node.args, node.loop.again)
        return node.args

    def _spread(self) -> None:
        levels, changed = self._levels, True
        while changed:
            changed = False
            for node in self.nodes:
                op = node.op
                if op in self._data or (op == "carry" and node.loop in self.unbounded):
                    level = DATA
                elif op == "place":
                    level = PLACED
                elif levels.keys().isdisjoint(node.args):
                    continue
                else:
                    level = _combine(op, [levels.get(arg, STATIC) for arg in node.args])
                if level > levels.get(node, STATIC):
                    levels[node], changed = level, True

    def _relax(self) -> None:
        g, may = self._graph, self.may
        for node in self.nodes:
            if node.bits == 1 and node in self._levels:
                if node.op == "select":
                    self._may[node] = self._may_select(node, False), self._may_select(node, True)
                elif node.op == "left":
                    taken, other = (g.result("any", node.value, may(arg)) for arg in node.args)
                    self._may[node] = other, taken
                else:
                    self._may[node] = g.true, g.true

    def _may_select(self, node: Node, outcome: bool) -> Node:
        g, may = self._graph, self.may
        condition, a, b = node.args[0], may(node.args[1], outcome), may(node.args[2], outcome)
        if a is b or condition not in self._levels:
            return g.select(condition, a, b)
        return g.either(g.both(may(condition), a), g.both(may(condition, False), b))

    def _endless(self, loop: Loop) -> bool:
        if loop.again not in self._levels:
            return loop.again is self._graph.true

        def inside(node: Node) -> Iterable[Node]:
            if node.loop.depth < loop.depth or not (inner := loop_of(node)):
                return node.args if node.loop.depth >= loop.depth else ()
            return (
                *node.args[: 1 + (node.op == "carry")],
                self.may(inner.entry),
                self.again(inner),
            )

        used = closure([self.may(loop.again)], inside)
        return not any(node.op == "carry" and node.loop is loop for node in used)


def _inputs(node: Node) -> Iterable[Node]:
    if node.op == "data":
        return ()
    if node.op == "assume":
        return (*node.args, *node.value.conditions())
    loop = loop_of(node)
    if loop is None:
        return node.args
    return (*node.args, *(x for around in loop.nest() for x in (around.entry, around.again)))


def _combine(op: str, levels: list[int]) -> int:
    if DATA in levels:
        return DATA
    if op in ("indexed", "apart"):
        return STATIC
    if op in ("select", "carry", "last", "assume") or (op == "add" and STATIC in levels):
        return PLACED
    return PLACED if op == "sub" and levels[1] == STATIC else DATA
