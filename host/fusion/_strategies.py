"""From two kernels with distinct names to one graph, in the same threads or in separate ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ..ptx import Instruction, Statement
from ..ptx.flow import EXIT
from . import _halves, _slices
from ._barriers import assign_barriers, unaligned
from ._graph import Graph, Node
from ._kernels import FusionError
from ._merge import Settings, merged
from ._regions import with_regions_closed
from ._side import Side
from ._source import Source
from ._syncs import Sync


def in_same_threads(sources: Sequence[Source], settings: Settings) -> Graph:
    passes = settings.passes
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
            graph = with_regions_closed(graph, lockstep, settings.max_instructions)
            if lockstep and first.sync & second.sync & Sync.BARRIER:
                graph = _slices.cut_at_barriers(graph)
            elif passes.slice:
                graph = _slices.sliced(graph, source.graph, settings.latencies)
            if both and at and not lockstep:
                graph = _slices.cut_at_syncs(graph)
        sides.append(Side.of(graph, source.words, barriers[at], bool(skipped[at])))
    return _rewritten(merged(sides, settings, lockstep=lockstep), unaligned)


def in_halves(sources: Sequence[Source], settings: Settings) -> Graph:
    """A barrier with a count goes on waiting for threads that have ended, so both are held."""
    for source in (one for one in sources if one.sync & Sync.WARPS):
        raise FusionError(_needs_warps(source, "horizontal fusion changes which warps those are"))
    held = [settings.passes.avoid_deadlock and Sync.BARRIER in source.skipped for source in sources]
    barriers = assign_barriers([one.kernel for one in sources], held, _halves.THREADS)

    nodes: dict[int, Node] = {}
    entries = []
    for source, own, holds in zip(sources, barriers, held, strict=True):
        side = Side.of(source.graph, source.words, own, holds)
        graph = merged([side], settings)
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
