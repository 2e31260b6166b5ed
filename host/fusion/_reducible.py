"""Giving each loop one way in.

Pairs of nodes form loops that can be entered anywhere. ptxas 13.0 misplaces its points of
reconvergence and its yields in those, and the kernel then faults or hangs.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..ptx.flow import Loop
from ._graph import Graph, Node
from ._kernels import FusionError


def reducible(graph: Graph, headers: Mapping[int, int], max_instructions: int) -> Graph:
    """Copies the way from each other entry to a loop's header, so that it lies before the loop.

    `headers` gives the depths of the loops that nodes headed in their own kernel. Keeping those
    keeps each round of such a loop in one copy, where lanes that part will meet again.
    """
    headers = dict(headers)
    while tangles := list(_tangles(graph.nest)):
        nodes = dict(graph.nodes)
        for loop in tangles:
            _peel(nodes, loop, headers)
        graph = Graph(nodes)
        check_size(sum(node.size for node in graph.nodes.values()), max_instructions)
    return graph


def check_size(instructions: int, most: int) -> None:
    if instructions > most:
        raise FusionError(
            f"the merged graph passes {most:,} instructions; raise the limit, or try without "
            "slicing or with another strategy"
        )


def _tangles(parts: Sequence[int | Loop]) -> Iterator[Loop]:
    for loop in (part for part in parts if isinstance(part, Loop)):
        yield from _tangles(loop.parts) if loop.reducible else [loop]


def _peel(nodes: dict[int, Node], loop: Loop, headers: dict[int, int]) -> None:
    outside = [
        number
        for number, node in nodes.items()
        if number not in loop.blocks and not loop.blocks.isdisjoint(node.successors)
    ]
    entries = {to for number in outside for to in nodes[number].successors} & loop.blocks
    header = min(loop.blocks, key=lambda n: (headers.get(n, len(nodes)), n not in entries, n))
    copies: dict[int, int] = {}
    fresh, free = sorted(entries), max(nodes) + 1
    while fresh:
        if (number := fresh.pop()) in loop.blocks and number != header and number not in copies:
            copies[number] = free + len(copies)
            fresh += nodes[number].successors
    for old, new in (*copies.items(), *zip(outside, outside, strict=True)):
        successors = tuple(copies.get(to, to) for to in nodes[old].successors)
        nodes[new] = replace(nodes[old], successors=successors)
    headers.update((new, headers[old]) for old, new in copies.items() if old in headers)
