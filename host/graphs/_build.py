"""From a graph in input order to a workload of one launch per level."""

import numpy as np
from numpy.typing import NDArray

from ...spec.config import WARP_THREADS
from ...spec.errors import InputError
from ...spec.workload import LAUNCH, Workload
from ._graph import Graph
from ._names import quoted
from ._weights import to_cycles
from .levels import child_lists, find_cycle, find_levels, sorted_pairs

_SHOWN_TASKS = 12


def build(graph: Graph, name: str, scale: float | None) -> Workload:
    """Check the graph, and renumber its tasks level by level."""
    count = len(graph.weights)
    if not count:
        raise InputError("the graph has no tasks")
    found = find_levels(*child_lists(count, graph.parents, graph.children))
    if found.min() < 0:
        raise _cycle_error(graph, found)
    cycles, scale = to_cycles(graph, scale)

    numbers = np.arange(count, dtype=np.uint32)
    level, order = np.ascontiguousarray(sorted_pairs(found.view(np.uint32), numbers))
    renamed = np.empty_like(numbers)
    renamed[order] = numbers
    child_start, children = child_lists(count, renamed[graph.parents], renamed[graph.children])

    launches = np.zeros(int(level[-1]) + 1, LAUNCH)
    launches["x"] = np.bincount(level)
    launches["y"] = launches["z"] = 1
    launches["threads"] = WARP_THREADS
    return Workload(
        name=name,
        launches=launches,
        cycles=cycles[order],
        child_start=child_start,
        children=children,
        level=level.copy(),
        names=graph.names.reordered(order),
        scale=scale,
    )


def _cycle_error(graph: Graph, level: NDArray[np.int32]) -> InputError:
    cycle = find_cycle(graph.parents, graph.children, level)
    closing = int(np.argmax((graph.parents == cycle[-1]) & (graph.children == cycle[0])))
    tasks = [*cycle, cycle[0]]
    long = len(cycle) > _SHOWN_TASKS
    # Plain names read better along arrows; `quoted` still escapes and shortens them.
    shown = [quoted(graph.names[t])[1:-1] for t in (tasks[:6] + tasks[-3:] if long else tasks)]
    if long:
        shown.insert(6, "...")
    size = f" of {len(cycle):,} tasks" if long else ""
    return InputError(
        f"the graph has a cycle{size}: {' -> '.join(shown)}", line=graph.edge_line(closing)
    )
