"""Task graphs that strain a buffer, each in another way."""

import numpy as np

from gridloom.host.graphs import from_edges
from gridloom.spec.workload import Workload


def stragglers(tasks: int, width: int, seed: int = 0) -> Workload:
    """Chains side by side. One task in a hundred is ten times as long, and pins a window's tail."""
    random = np.random.default_rng(seed)
    cycles = random.integers(750, 1251, tasks) * np.where(random.random(tasks) < 0.01, 10, 1)
    return from_edges(np.arange(tasks - width), np.arange(width, tasks), cycles)


def scattered(tasks: int, reach: int, seed: int = 0) -> Workload:
    """Each task has two parents among the `reach` before it, so its edges span many levels."""
    random = np.random.default_rng(seed)
    children = np.repeat(np.arange(1, tasks), 2)
    parents = children - 1 - random.integers(0, np.minimum(children, reach))
    return from_edges(parents, children, random.integers(750, 1251, tasks))
