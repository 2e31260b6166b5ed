"""A workload as graphs for DATS."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...spec.family import spawning
from ...spec.node_order import graph_phases, node_order
from ...spec.workload import Waypoint, Workload
from ._builder import ImageBuilder


def add_as_graphs(
    builder: ImageBuilder,
    launch: Mapping[str, NDArray[np.integer]],
    grid: list[NDArray[np.uint32]],
    workload: Workload,
) -> None:
    """One graph for each stretch between the host's waits and the launches that spawn.

    Those are plain grids, since a graph's node ends without waiting for any descendants.
    """
    order = node_order(workload, graph_phases(workload) if workload.nested else None)
    spawns = np.pad(spawning(workload), (0, len(workload.transfers)))
    launch_of = np.pad(workload.launch_of_blocks(), (0, len(workload.waypoints)))
    index = np.zeros(workload.nodes, np.uint32)
    index[: workload.blocks] = np.arange(workload.blocks)
    index[: workload.blocks] -= workload.first_block.astype(np.uint32)[launch_of[: workload.blocks]]
    transfers = workload.nodes_of(Waypoint.TRANSFER)
    launch_of[transfers] = len(workload.launches) + np.arange(len(transfers))
    join = np.zeros(workload.nodes, bool)
    join[workload.nodes_of(Waypoint.JOIN)] = True

    launch_of, index, join, level = (
        a[order.nodes] for a in (launch_of, index, join, workload.level)
    )
    row, x = np.divmod(index, grid[0][launch_of])
    z, y = np.divmod(row, grid[1][launch_of])
    for low, high in pairwise(order.phase_start.tolist()):
        if join[low:high].all():
            continue
        if spawns[own := launch_of[low]] and not join[low]:
            fields = {name: column[own] for name, column in launch.items()}
            builder.add_grids(fields, *(axis[own] for axis in grid))
            continue
        first, last = order.child_start[low], order.child_start[high]
        builder.add_graph(
            launch,
            launch_of=launch_of[low:high],
            level=level[low:high],
            child_start=order.child_start[low : high + 1] - first,
            children=order.children[first:last] - np.uint32(low),
            x=x[low:high],
            y=y[low:high],
            z=z[low:high],
            join=join[low:high],
        )
