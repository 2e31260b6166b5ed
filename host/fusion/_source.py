"""One kernel, read and analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..ptx import Function, Module, Variable
from ..ptx.contraction import contracted
from ._code import with_names
from ._divergence import syncs_under_divergence, with_divergence
from ._graph import Graph, union
from ._read import read_graph
from ._syncs import Sync


@dataclass(frozen=True)
class Source:
    kernel: Function
    """With the registers that its graph uses."""
    graph: Graph
    words: Mapping[str, int]
    """The size of each register that a thread needs for itself."""

    @classmethod
    def of(cls, kernel: Function, letter: str) -> "Source":
        choice = Variable(f"%{letter}choice", "reg", "pred")
        kernel = replace(kernel, variables=(*kernel.variables, choice))
        source = cls._read(kernel, choice.name, pin_all=False)
        units = (unit for node in source.graph.nodes.values() for unit in node.units)
        if source.skipped and any(u.sync and len(u.instructions) > 1 for u in units):
            # A roll call would part a product from its sum, so they are fused here, once for all.
            return cls._read(_contracted(kernel, letter), choice.name, pin_all=True)
        return source

    @classmethod
    def _read(cls, kernel: Function, choice: str, *, pin_all: bool) -> "Source":
        graph, varying = with_divergence(read_graph(kernel, choice, pin_all=pin_all), kernel)
        own = (one for one in kernel.variables if one.space == "reg" and one.name in varying)
        return cls(
            kernel, graph, {one.name: -(-one.size // 4) for one in own if one.type != "pred"}
        )

    @cached_property
    def sync(self) -> Sync:
        return union(node.sync for node in self.graph.nodes.values())

    @cached_property
    def skipped(self) -> Sync:
        return syncs_under_divergence(self.graph)

    @cached_property
    def meets_apart(self) -> bool:
        """Whether lanes may name each other in masks from two arms of a branch."""
        graph = self.graph

        def has_mask(arm: int, test: int) -> bool:
            inside = graph.reach([arm], graph.post_dominator[test])
            return any(graph.nodes[number].sync & Sync.MASKED for number in inside)

        return any(
            node.divergent and all(has_mask(arm, number) for arm in node.successors)
            for number, node in graph.nodes.items()
        )


def _contracted(kernel: Function, letter: str) -> Function:
    (fused,) = contracted(Module(version="", target=(), functions=(kernel,))).functions
    own = {one.name: f"%{letter}{one.name[1:]}" for one in fused.variables[len(kernel.variables) :]}
    return replace(
        fused,
        variables=tuple(replace(one, name=own.get(one.name, one.name)) for one in fused.variables),
        body=tuple(with_names(step, lambda name: own.get(name, name)) for step in fused.body or ()),
    )
