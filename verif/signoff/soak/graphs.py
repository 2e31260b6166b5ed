"""Families of random task graphs. Each gives the parents and children of about so many tasks."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ....host.graphs import from_edges
from ....spec.workload import Workload
from .draws import durations, pick, sized

_Edges = tuple[NDArray[np.int64], NDArray[np.int64]]


def _layered(rng: Generator, tasks: int) -> _Edges:
    width = sized(rng, 2, tasks // 2)
    children = np.repeat(np.arange(width, tasks), rng.integers(1, sized(rng, 2, 5), tasks - width))
    column = (children + rng.integers(sized(rng, 1, width), size=len(children))) % width
    return (children // width - 1) * width + column, children


def _wavefront(rng: Generator, tasks: int) -> _Edges:
    axes = pick(rng, (2, 2, 3))
    side = max(round(tasks ** (1 / axes)), 2)
    sides = [sized(rng, max(side // 4, 2), side) for _ in range(axes - 1)]
    grid = np.arange(max(tasks // prod(sides), 2) * prod(sides)).reshape(-1, *sides)
    lower = [np.delete(grid, -1, axis) for axis in range(axes)]
    upper = [np.delete(grid, 0, axis) for axis in range(axes)]
    if rng.random() < 0.3:
        lower, upper = [*lower, grid[:-1, :-1]], [*upper, grid[1:, 1:]]
    return np.concatenate(lower, axis=None), np.concatenate(upper, axis=None)


def _tree(rng: Generator, tasks: int) -> _Edges:
    """Spreading, gathering, or one after the other."""
    both = rng.random() < 0.4
    below = np.arange(1, tasks // (1 + both))
    above = (below - 1) // sized(rng, 2, 600)
    if rng.random() < 0.3:
        above = rng.integers(below)
    if not both:
        return pick(rng, ((above, below), (below, above)))
    last = 2 * len(below) + 1
    return np.r_[above, below, last - below], np.r_[below, last - below, last - above]


def _fork_join(rng: Generator, tasks: int) -> _Edges:
    is_hub = rng.random(tasks) < 1 / sized(rng, 3, tasks)
    is_hub[[0, -1]], is_hub[1] = True, False
    hubs, ways = np.flatnonzero(is_hub), np.flatnonzero(~is_hub)
    after = np.searchsorted(hubs, ways)
    return np.r_[hubs[after - 1], ways], np.r_[ways, hubs[after]]


def _dense(rng: Generator, tasks: int) -> _Edges:
    """Fewer tasks, of which each needs most of the layer before. BlockMaestro counts to 255."""
    width = sized(rng, 4, min(400, 2 * tasks**0.5))
    layers = max(10 * tasks // width**2, 1)
    layer, parent, child = np.nonzero(rng.random((layers, width, width)) < pick(rng, (0.5, 1)))
    return layer * width + parent, (layer + 1) * width + child


def _long_range(rng: Generator, tasks: int) -> _Edges:
    """Parents lie anywhere before their children, so that updates pass the window."""
    children = np.repeat(np.arange(1, tasks), rng.integers(1, 4, tasks - 1))
    reach = sized(rng, tasks // 30 + 2, tasks)
    return children - 1 - rng.integers(np.minimum(children, reach)), children


def _hubs(rng: Generator, tasks: int) -> _Edges:
    """A few tasks have most of the children, or most of the parents."""
    rest = np.repeat(np.arange(1, tasks), rng.integers(1, 3, tasks - 1))
    hubs = (rest * rng.random(len(rest)) ** sized(rng, 2, 12)).astype(np.int64)
    return pick(rng, ((hubs, rest), (rest, hubs)))


def _chains(rng: Generator, tasks: int) -> _Edges:
    """Side by side, with a few rungs."""
    width = sized(rng, 1, min(300, tasks // 3))
    parents = np.arange(min(tasks, 1000 * width) - width)
    rungs = parents[rng.random(len(parents)) < pick(rng, (0, 0.05))]
    return np.r_[parents, rungs], np.r_[parents + width, rungs + width + 1]


def _mixed(rng: Generator, tasks: int) -> _Edges:
    """Three of the others, with a few edges from each to the next."""
    parts, first = [], 0
    for _ in range(3):
        edges = np.stack(pick(rng, _PLAIN)(rng, max(tasks // 3, 8))) + first
        end, links = int(edges.max()) + 1, sized(rng, 1, tasks // 8) * (first > 0)
        parts += [edges, rng.integers([[0], [first]], [[max(first, 1)], [end]], (2, links))]
        first = end
    parents, children = np.concatenate(parts, axis=1)
    return parents, children


_PLAIN = (_layered, _wavefront, _tree, _fork_join, _dense, _long_range, _hubs, _chains)
GRAPHS: dict[str, Callable[[Generator, int], _Edges]] = {
    family.__name__[1:]: family for family in (*_PLAIN, _mixed)
}


def random_graph(rng: Generator, family: str, tasks: int) -> Workload:
    """Of about so many tasks, at least 8. Half of the graphs have each level in a random order."""
    parents, children = GRAPHS[family](rng, tasks)
    count = int(max(parents.max(), children.max())) + 1
    order = rng.permutation(count) if rng.random() < 0.5 else np.arange(count)
    return from_edges(order[parents], order[children], durations(rng, count), name=family)
