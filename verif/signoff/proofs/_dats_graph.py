"""A graph that the solver chooses, and its image."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.bits import pick
from ....hw.scheduler.layouts import GRAPH, ID_BITS, Layouts
from ....hw.streams import named
from ....spec import image
from ._surroundings import SMALLEST, count_of, implies
from .harness import Harness

LAYOUTS, SLOTS = Layouts(SMALLEST), SMALLEST.node_slots
BITS = 4
"""Of a node's number, an edge's, and any count of them."""
EDGES, SCRATCH = 8, 12
"""The lines at which these arrays start. The records are at 0."""


class Graph:
    """Any graph of up to `nodes` nodes and `edges` edges, each of which leads to a higher node.

    Any node may be a join node or end a level, and two edges may join the same nodes.
    """

    def __init__(self, h: Harness, nodes: int, edges: int) -> None:
        m = self._m = h.m
        self.nodes = range(nodes)
        self.node_count = h.constant(BITS, "node_count")
        self.children = [h.constant(BITS, f"child{e}") for e in range(edges)]
        self.joins, self.ends_level = h.constant(nodes, "joins"), h.constant(nodes, "ends_level")
        self.firsts = [Const(0, BITS), *(h.constant(BITS, f"end{n}") for n in self.nodes)]
        """Each node's first edge, and at last their number."""
        self.edge_count = self.firsts[-1]
        below = [named(m, "below", Cat(end > e for e in range(edges))) for end in self.firsts]
        self.used = below[-1]
        self.leaving = [named(m, "leaving", end & ~first) for first, end in pairwise(below)]
        self.entering = [
            named(m, "entering", self.used & Cat(child == n for child in self.children))
            for n in self.nodes
        ]
        self.parents = [self.small(count_of(mask)) for mask in self.entering]
        self.parents_below = self._sums(self.parents)
        self.levels = self._sums(list(self.ends_level))

        rules = [self.node_count >= 1, self.node_count <= nodes, self.edge_count <= edges]
        rules += [first <= end for first, end in pairwise(self.firsts)]
        rules += [(self.entering[n] & ~below[n]) == 0 for n in self.nodes]
        rules += [implies(self.used[e], c < self.node_count) for e, c in enumerate(self.children)]
        # This follows from the others, but the solver is slow to count the edges in two ways.
        rules.append(pick(self.node_count, self.parents_below) == self.edge_count)
        h.assume("each edge leads to a higher node that exists", Cat(rules).all())

        self.lists = [self._list(n) for n in self.nodes]
        launch = StructLayout(image.LAUNCH_RECORD).const({"kind": image.Kind.LAUNCH, "warps": 1})
        self.records = [Value.cast(launch), *map(self._record, self.nodes), Const(0, 64)]
        self.command = Signal(GRAPH)
        m.d.comb += [
            self.command.node_count.eq(self.node_count),
            self.command.record_lines.eq(self.node_count + 2 >> 1),
            self.command.edge_count.eq(self.edge_count),
            self.command.edges.eq(EDGES),
            self.command.scratch.eq(SCRATCH),
        ]

    def small(self, value: Any) -> Signal:
        signal = Signal(BITS, name="small")
        self._m.d.comb += signal.eq(value)
        return signal

    def record_line(self, line: Value) -> Value:
        return pick(line, _lines(self.records, 2))

    def edge_line(self, line: Value) -> Value:
        """The line of that number within the edge array."""
        return pick(line, _lines([Cat(c, Const(0, ID_BITS - BITS)) for c in self.children], 4))

    def edges_of(self, nodes: Value) -> Value:
        """The edges that leave any of these nodes."""
        masks = [Mux(nodes[n], self.leaving[n], 0) for n in self.nodes]
        return Cat(Cat(mask[e] for mask in masks).any() for e in range(len(self.used)))

    def _sums(self, values: Sequence[Value]) -> list[Value]:
        sums: list[Value] = [Const(0, BITS)]
        for value in values:
            sums.append(self.small(sums[-1] + value))
        return sums

    def _list(self, n: int) -> Any:
        children = Signal(LAYOUTS.child_list, name=f"list{n}")
        self._m.d.comb += [
            children.place.eq(n % (2 * SLOTS)),
            children.first.eq(self.firsts[n]),
            children.last.eq((self.firsts[n + 1] - 1).as_signed()),
            children.leaf.eq(self.firsts[n] == self.firsts[n + 1]),
            children.ends_level.eq(self.ends_level[n]),
        ]
        return children

    def _record(self, n: int) -> Value:
        record = Signal(StructLayout(image.NODE_RECORD), name=f"record{n}")
        with self._m.If(self.node_count > n):
            self._m.d.comb += [
                record.kind.eq(image.Kind.NODE),
                record.edge_end.eq(self.firsts[n + 1]),
                record.parents.eq(self.parents[n]),
                record.join.eq(self.joins[n]),
                record.ends_level.eq(self.ends_level[n]),
            ]
        return record.as_value()


def _lines(items: Sequence[Value], each: int) -> list[Value]:
    return [Cat(items[n : n + each]) for n in range(0, len(items), each)]
