"""From two kernels with distinct names to one graph, in the same threads or in separate ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ..ptx import Function, Instruction, Module, Statement, Variable
from ..ptx.contraction import contracted
from ..ptx.flow import EXIT
from . import _halves, _slices
from ._barriers import assign_barriers, unaligned
from ._code import with_names
from ._divergence import syncs_under_divergence
from ._graph import Graph, Node, union
from ._kernels import FusionError
from ._latencies import Latencies
from ._merge import Passes, merged
from ._read import read_graph
from ._side import ROLL_CALLED, Side
from ._syncs import Sync

_ABSENT = Side(Graph({0: Node((), (EXIT,))}))


@dataclass(frozen=True)
class Source:
    kernel: Function
    """With the registers that its graph uses."""
    graph: Graph

    @classmethod
    def of(cls, kernel: Function, letter: str) -> "Source":
        choice = Variable(f"%{letter}choice", "reg", "pred")
        kernel = replace(kernel, variables=(*kernel.variables, choice))
        source = cls(kernel, read_graph(kernel, choice.name))
        units = (unit for node in source.graph.nodes.values() for unit in node.units)
        if source.skipped & ROLL_CALLED and any(u.sync and len(u.instructions) > 1 for u in units):
            # A roll call would part a product from its sum, so they are fused here, once for all.
            (kernel,) = contracted(Module(version="", target=(), functions=(kernel,))).functions
            own = {
                one.name: f"%{letter}{one.name[1:]}"
                for one in kernel.variables[len(source.kernel.variables) :]
            }
            kernel = replace(
                kernel,
                variables=tuple(replace(v, name=own.get(v.name, v.name)) for v in kernel.variables),
                body=tuple(with_names(s, lambda n: own.get(n, n)) for s in kernel.body or ()),
            )
            return cls(kernel, read_graph(kernel, choice.name, pin_all=True))
        return source

    @property
    def sync(self) -> Sync:
        return union(node.sync for node in self.graph.nodes.values())

    @property
    def skipped(self) -> Sync:
        return syncs_under_divergence(self.graph)


def in_same_threads(
    sources: Sequence[Source], passes: Passes, latencies: Latencies, max_instructions: int
) -> Graph:
    first, second = sources
    both = bool(first.sync and second.sync) and passes.avoid_deadlock
    for source in (one for one in sources if one.sync & Sync.WARPS):
        if first.skipped or second.skipped:
            raise FusionError(
                _needs_warps(source, "the threads of a block may take different ways")
            )
        both = True
    lockstep = both and not (first.skipped or second.skipped)
    skipped = (first.skipped if both else Sync.NONE), Sync.NONE
    barriers = assign_barriers(
        [one.kernel for one in sources], [Sync.BARRIER in one for one in skipped], None
    )

    sides = []
    for at, source in enumerate(sources):
        graph = source.graph
        if passes.merge:
            graph = _slices.with_regions_closed(graph, every=lockstep)
            graph = _slices.sliced(graph, source.graph, latencies) if passes.slice else graph
            if lockstep:
                graph = _slices.cut_at_barriers(graph)
            elif both and at:
                graph = _slices.cut_at_syncs(graph)
        sides.append(Side.of(graph, barriers[at], skipped[at]))
    graph = merged(sides, passes, latencies, lockstep=lockstep, max_instructions=max_instructions)
    return _rewritten(graph, unaligned)


def in_halves(
    sources: Sequence[Source], passes: Passes, latencies: Latencies, max_instructions: int
) -> Graph:
    """A barrier with a count goes on waiting for threads that have ended, so both are held."""
    for source in (one for one in sources if one.sync & Sync.WARPS):
        raise FusionError(_needs_warps(source, "horizontal fusion changes which warps those are"))
    held = [passes.avoid_deadlock and Sync.BARRIER in source.skipped for source in sources]
    barriers = assign_barriers([one.kernel for one in sources], held, _halves.THREADS)

    nodes: dict[int, Node] = {}
    entries = []
    for source, own, holds in zip(sources, barriers, held, strict=True):
        side = Side.of(source.graph, own, source.skipped if holds else Sync.NONE)
        alone = replace(passes, merge=False)
        graph = merged(
            (side, _ABSENT), alone, latencies, lockstep=False, max_instructions=max_instructions
        )
        graph = _rewritten(graph, unaligned) if holds or side.careful else graph
        start = max(nodes, default=0) + 1
        entries.append(start)
        for number, node in _rewritten(graph, _halves.in_half).nodes.items():
            successors = tuple(to if to == EXIT else to + start for to in node.successors)
            nodes[number + start] = replace(node, successors=successors)
    return Graph(nodes | {0: Node((), (entries[1], entries[0]), _halves.SECOND)})


def _rewritten(graph: Graph, rewrite: Callable[[Instruction], Iterable[Statement]]) -> Graph:
    return Graph(
        {
            number: replace(node, units=tuple(unit.rewritten(rewrite) for unit in node.units))
            for number, node in graph.nodes.items()
        }
    )


def _needs_warps(source: Source, cause: str) -> str:
    return f"{source.kernel.name} needs several warps at the same instruction, and {cause}"
