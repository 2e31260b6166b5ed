"""What the RTL GPU's warps did, laid out for the page."""

from dataclasses import dataclass

import numpy as np

from ...spec.config import Config
from ...spec.gpu import WARP_STATES
from ...spec.result import Run
from ..comparison import eligible_warps

WIDTH, HEIGHT = 1000, 100
"""Of a plot's own coordinates."""

_BINS = 250


@dataclass(frozen=True)
class WarpPlot:
    """Outlines are the points of SVG polygons."""

    eligible: float
    """Per SM and cycle, over the whole run."""
    shares: dict[str, float]
    """Each state's percentage of all warp slots and cycles."""
    curve: str
    """The eligible warps of an SM over time."""
    layers: dict[str, str]
    """Each state but `no_work` over time, stacked on those before it, and topmost first."""


def warp_plots(runs: dict[str, Run], config: Config) -> tuple[dict[str, WarpPlot], float]:
    """A plot for each run, all on the same axes, and the top of the eligible warps' axis."""
    lengths = {name: max(run.cycles, 1) for name, run in runs.items()}  # a broken run may have 0
    longest = max(lengths.values())
    edges = {
        name: np.append(np.arange(0, cycles, -(-longest // _BINS)), cycles)
        for name, cycles in lengths.items()
    }
    rates = {name: _rates(run, edges[name]) / config.sms for name, run in runs.items()}
    peak = max(float(np.ceil(max(rate[0].max() for rate in rates.values()) * 4) / 4), 0.25)
    plots = {}
    for name, run in runs.items():
        x, total = edges[name] / longest, max(sum(run.counters[s] for s in WARP_STATES), 1)
        stacked = np.cumsum(rates[name], axis=0)[:-1] / config.warps_per_sm
        layers = [(state, _outline(x, y)) for state, y in zip(WARP_STATES, stacked, strict=False)]
        plots[name] = WarpPlot(
            eligible=eligible_warps(run, config),
            shares={state: 100 * run.counters[state] / total for state in WARP_STATES},
            curve=_outline(x, rates[name][0] / peak),
            layers=dict(reversed(layers)),
        )
    return plots, peak


def _rates(run: Run, edges: np.ndarray) -> np.ndarray:
    """For each state and each stretch between `edges`, its mean count of warps."""
    rows = []
    for state in WARP_STATES:
        samples = (run.samples or {}).get(state, np.zeros((0, 2)))
        samples = samples[samples[:, 0] < run.cycles]
        end = run.cycles, run.counters[state]
        cycles, counts = np.concatenate([[(0, 0)], samples, [end]]).T
        rows.append(np.diff(np.interp(edges, cycles, counts)) / np.diff(edges))
    return np.array(rows)


def _outline(edges: np.ndarray, heights: np.ndarray) -> str:
    x = np.repeat(edges, 2) * WIDTH
    y = HEIGHT * (1 - np.pad(np.repeat(heights.clip(0, 1), 2), 1))
    return " ".join(f"{a:.0f},{b:.1f}" for a, b in zip(x, y, strict=True))
