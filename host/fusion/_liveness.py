"""Which registers hold a value that will be read, and how many words those take."""

from collections.abc import Mapping

from ..ptx.flow import EXIT
from ._graph import Graph


def stem(name: str) -> str:
    return name.partition(".")[0]


def peaks(graph: Graph, words: Mapping[str, int]) -> dict[int, int]:
    """For each node, the most words that are live at once there or later. An estimate."""
    live, most = live_in(graph), {EXIT: 0}
    for number, node in graph.nodes.items():
        now = {name for to in graph.successors[number] for name in live[to] if name in words}
        most[number] = sum(map(words.__getitem__, now))
        for step in reversed(node.instructions):
            now.difference_update(() if step.guard else step.defines())
            now.update(name for name in map(stem, step.uses()) if name in words)
            most[number] = max(most[number], sum(map(words.__getitem__, now)))
    changed = True
    while changed:
        changed = False
        for number in reversed(graph.nodes):
            later = max(most[to] for to in graph.successors[number])
            changed |= later > most[number]
            most[number] = max(most[number], later)
    return most


def live_in(graph: Graph) -> dict[int, set[str]]:
    reads: dict[int, set[str]] = {}
    kills: dict[int, set[str]] = {}
    for number, node in graph.nodes.items():
        reads[number], kills[number] = {node.test.text} if node.test else set(), set()
        for step in node.instructions:
            reads[number] |= set(map(stem, step.uses())) - kills[number]
            kills[number].update(() if step.guard else step.defines())
    live = {EXIT: set[str]()} | {number: set(names) for number, names in reads.items()}
    changed = True
    while changed:
        changed = False
        for number in reversed(graph.nodes):
            before = len(live[number])
            for successor in graph.successors[number]:
                live[number] |= live[successor] - kills[number]
            changed |= len(live[number]) != before
    return live
