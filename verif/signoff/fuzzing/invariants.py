"""What must hold of any value that a reader returns."""

import json

import numpy as np

from ....host.deplink.graph import DeclaredGraph
from ....spec.config import Config
from ....spec.workload import Workload


def check_workload(workload: Workload) -> None:
    """All that `Workload` documents."""
    assert workload.blocks == workload.first_block[-1] == len(workload.names)
    assert (workload.cycles >= 1).all() and (np.diff(workload.first_block) >= 1).all()
    assert all(isinstance(name, str) for name in workload.names)
    start = workload.child_start
    assert len(start) == len(workload.level) + 1 == workload.nodes + 1
    assert start[0] == 0 and start[-1] == workload.edges and (np.diff(start) >= 0).all()
    parents, children = workload.parent_of_edges().astype(np.int64), workload.children
    assert (children < workload.nodes).all() and (np.diff(parents << 32 | children) > 0).all()
    is_block = parents < workload.blocks
    assert (workload.level[parents] + is_block <= workload.level[children]).all()
    # In program order, a waypoint stands between two launches.
    place = np.append(2 * workload.launch_of_blocks() + 1, 2 * workload.waypoints["launch"])
    assert (place[parents] + is_block <= place[children]).all()
    assert len(workload.issue.steps) == len(workload.launches) + len(workload.transfers)


def check_config(config: Config) -> None:
    """It survives being stored in a manifest."""
    assert Config().updated(json.loads(json.dumps(config.as_dict()))) == config
    assert sorted(config.ties) == list(range(config.sms)) and config.slots > 0


def check_declaration(graph: DeclaredGraph) -> None:
    assert sorted(graph.order.tolist()) == list(range(int(np.prod(graph.grid))))
    assert graph.first[-1] == graph.blocks and (np.diff(graph.first) > 0).all()
    assert (graph.height[graph.parents] < graph.height[graph.children]).all()
