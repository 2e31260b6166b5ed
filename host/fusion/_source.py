"""One kernel, read and analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..ptx import Function, Module, Variable
from ..ptx.contraction import contracted
from ..ptx.renaming import with_names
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
        nodes = self.graph.nodes
        # Within one round of a loop: a node that a back edge leads to is not there yet.
        ahead: dict[int, set[int]] = {}
        for number, node in reversed(nodes.items()):
            arms = [ahead.get(to, set()) for to in node.successors]
            if node.divergent and arms[0] - arms[-1] and arms[-1] - arms[0]:
                return True
            ahead[number] = set([number] * (Sync.MASKED in node.sync)).union(*arms)
        return False


def _contracted(kernel: Function, letter: str) -> Function:
    (fused,) = contracted(Module(version="", target=(), functions=(kernel,))).functions
    own = {one.name: f"%{letter}{one.name[1:]}" for one in fused.variables[len(kernel.variables) :]}
    return replace(
        fused,
        variables=tuple(replace(one, name=own.get(one.name, one.name)) for one in fused.variables),
        body=tuple(with_names(step, lambda name: own.get(name, name)) for step in fused.body or ()),
    )
