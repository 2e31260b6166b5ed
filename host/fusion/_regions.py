"""Regions that stay whole: a test and all that follows it until its arms meet, as one unit."""

from dataclasses import replace

from ..ptx.flow import EXIT
from ._graph import Graph, Node, Unit, union
from ._latencies import kind_of
from ._reducible import reducible
from ._writer import Writer

_SMALL = 16
"""Instructions of a region that are not worth a vote, unless they are much of the kernel."""


def as_unit(graph: Graph, test: int, max_instructions: int) -> Unit:
    stop, inside = graph.post_dominator[test], {0: Node((), (test,))}
    for number in (test, *graph.region(test)):
        successors = (EXIT if to == stop else to for to in graph.nodes[number].successors)
        inside[number] = replace(graph.nodes[number], successors=tuple(successors))
    region = Graph(inside)
    if graph.is_reducible:
        region = reducible(region, graph.headers, max_instructions)
    writer = Writer(f"$R{test}_")
    statements = tuple(writer.statements(region.nodes))
    sync = union(node.sync for node in inside.values())
    return Unit(statements, sync, frozenset(writer.copies), parts=True)


def with_regions_closed(graph: Graph, every: bool, max_instructions: int) -> Graph:
    """Makes a unit of each region without synchronization that is not worth weaving.

    Within a loop, only its own exits are: more would multiply the graph. Elsewhere all are whose
    test is uniform. One that needs a vote must load, or have a lone loop, or be all the rest of the
    kernel. With `every`, no region stays open in which threads may part.
    """
    total = sum(node.size for node in graph.nodes.values())

    def is_closed(test: int) -> bool:
        region, divergent = graph.region(test), graph.nodes[test].divergent
        if any(graph.nodes[number].sync for number in region):
            return False
        if every and divergent:
            return True
        if graph.depth[test] > (test in region):
            return True
        if not divergent:
            return False
        if loops := len(graph.headers.keys() & region):
            rest = graph.reach([graph.post_dominator[test]])
            guard = not graph.depth[test] and not any(graph.nodes[n].units for n in rest)
            return loops > 1 and not guard
        steps = [step for number in region for step in graph.nodes[number].instructions]
        loads = any(step.defines() and kind_of(step) in ("memory", "atomic") for step in steps)
        return not loads or len(steps) <= min(_SMALL, total // 4)

    nodes, fresh = {}, [0]
    while fresh:
        if (number := fresh.pop()) not in nodes and number != EXIT:
            nodes[number] = graph.nodes[number]
            if nodes[number].test and is_closed(number):
                unit = as_unit(graph, number, max_instructions)
                nodes[number] = Node((unit,), (graph.post_dominator[number],))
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
