"""What a grid barrier costs, and Xiao and Feng's models of that."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..sweep import Results

BARRIERS = ("simple", "tree", "lock-free")


def _tree(blocks: int) -> tuple[int, int]:
    """In the groups that `TreeBarrier` makes."""
    size = math.isqrt(blocks - 1) + 1
    return size + -(-blocks // size), 2


_MODELS: list[tuple[str, str, Callable[[int], tuple[int, int]]]] = [
    ("simple", "N t_atomic + t_check", lambda blocks: (blocks, 1)),
    ("tree", "(n + m) t_atomic + 2 t_check", _tree),
    ("lock-free", "t_check", lambda _: (0, 1)),
    ("lock-free", "N t_atomic + t_check", lambda blocks: (blocks, 1)),
]
"""A barrier, its formula, and how many atomics and checks that has for some blocks."""


def per_round(runs: Results) -> Results:
    """The `cost` of one more round, from the `time` of runs whose `size` is `rounds=N`."""
    costs = []
    for (method, grid), rows in runs.groups("method", "grid").items():
        times = {int(row["size"].removeprefix("rounds=")): row["time"] for row in rows}
        if (few := min(times)) < (many := max(times)):
            cost = (times[many] - times[few]) / (many - few)
            costs.append({"method": method, "grid": grid, "cost": cost})
    return Results(costs)


def fits(costs: Results) -> list[dict[str, Any]]:
    """A row for each model that has more points than parameters."""
    table = []
    for barrier, formula, counts in _MODELS:
        if len(rows := costs.where(method=barrier)) < 3:
            continue
        terms = np.array([counts(row["grid"]) for row in rows], float)
        measured = np.array([row["cost"] for row in rows])
        atomic, check = times = np.linalg.lstsq(terms, measured, rcond=None)[0]
        table.append(
            {
                "Barrier": barrier,
                "Model": formula,
                "t_atomic": float(atomic) if terms[:, 0].any() else None,
                "t_check": float(check),
                "Worst error": float(abs(terms @ times / measured - 1).max()),
            }
        )
    return table
