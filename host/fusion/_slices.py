"""A kernel's graph, cut into the steps by which it advances beside the other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from ..ptx.flow import EXIT
from ._graph import Graph, Node, Unit
from ._latencies import Latencies, kind_of
from ._syncs import Sync

_SMALL = 16
"""Instructions of a region that are not worth a vote, unless they are most of the kernel."""


def latency(unit: Unit, latencies: Latencies) -> int:
    return sum(getattr(latencies, kind_of(step)) for step in unit.instructions)


def with_regions_closed(graph: Graph, every: bool) -> Graph:
    """Makes one unit of each region that threads may part in, unless weaving it would pay.

    With `every`, all that do not synchronize.
    """
    total = sum(len(node.instructions) for node in graph.nodes.values())

    def is_closed(test: int) -> bool:
        region = graph.region(test)
        if any(graph.nodes[number].sync for number in region):
            return False
        steps = [step for number in region for step in graph.nodes[number].instructions]
        loads = any(step.defines() and kind_of(step) in ("memory", "atomic") for step in steps)
        loops = any(
            place[to] <= place[number]
            for number in (test, *region)
            for to in graph.successors[number]
            if to == test or to in region
        )
        return every or not (loops or (loads and len(steps) > min(_SMALL, total // 4)))

    place = {number: at for at, number in enumerate(graph.nodes)}
    nodes, fresh = {}, [0]
    while fresh:
        if (number := fresh.pop()) not in nodes and number != EXIT:
            nodes[number] = graph.nodes[number]
            if nodes[number].divergent and is_closed(number):
                nodes[number] = Node((graph.as_unit(number),), (graph.post_dominator[number],))
            fresh += nodes[number].successors
    return _chained(Graph(nodes))


def _chained(graph: Graph) -> Graph:
    """Without empty nodes, and with each run of nodes as one. Node 0 stays empty."""

    def past_empty(number: int) -> int:
        seen = {EXIT}
        while number not in seen and not (graph.nodes[number].units or graph.nodes[number].test):
            seen.add(number)
            (number,) = graph.nodes[number].successors
        return number

    graph = Graph(
        {
            number: replace(node, successors=tuple(map(past_empty, node.successors)))
            for number, node in graph.nodes.items()
        }
    )
    nodes = dict(graph.nodes)
    for number, node in reversed(graph.nodes.items()):
        to = node.successors[0]
        only_way = to not in (EXIT, number) and len(graph.predecessors[to]) == 1
        if node.units and only_way and not nodes[to].test:
            nodes[number] = Node(node.units + nodes[to].units, nodes[to].successors)
    return Graph(nodes)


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
