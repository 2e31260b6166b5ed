"""A kernel's graph, cut into the steps by which it advances beside the other."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from ._graph import Graph, Node, Unit
from ._latencies import Latencies, kind_of
from ._syncs import Sync


def latency(unit: Unit, latencies: Latencies) -> int:
    return sum(getattr(latencies, kind_of(step)) for step in unit.instructions)


def sliced(graph: Graph, original: Graph, latencies: Latencies) -> Graph:
    """Cuts each block before its running latency passes the mean of the original's blocks."""
    blocks = [node.units for node in original.nodes.values() if node.units]
    mean = fmean([sum(latency(unit, latencies) for unit in units) for units in blocks] or [0])

    def cuts(units: Sequence[Unit]) -> Iterator[int]:
        running = 0
        for at, unit in enumerate(units):
            if running and running + latency(unit, latencies) > mean:
                running = 0
                yield at
            running += latency(unit, latencies)

    return _cut(graph, cuts)


def cut_at_syncs(graph: Graph) -> Graph:
    """So that a kernel which must wait can go right up to the instruction."""
    return _cut(graph, lambda units: iter([at for at, one in enumerate(units) if one.sync][:1]))


def cut_at_barriers(graph: Graph) -> Graph:
    """Gives each barrier a node."""

    def cuts(units: Sequence[Unit]) -> Iterator[int]:
        for at, unit in enumerate(units):
            if unit.sync & Sync.BARRIER:
                yield from (at, at + 1)

    return _cut(graph, cuts)


def _cut(graph: Graph, cuts: Callable[[Sequence[Unit]], Iterator[int]]) -> Graph:
    nodes, free = dict(graph.nodes), max(graph.nodes) + 1
    for number, node in graph.nodes.items():
        start = 0
        for stop in sorted(set(cuts(node.units)) - {0, len(node.units)}):
            nodes[number] = Node(node.units[start:stop], (free,))
            nodes[free] = Node(node.units[stop:], node.successors)
            number, start, free = free, stop, free + 1
    return Graph(nodes)
