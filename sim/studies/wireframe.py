"""Wireframe's six programs: what each way to order a wavefront gains over host launches."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.image import LINE_BYTES
from ...spec.node_order import node_order
from ..sweep import Page, Results, Trial, geomean
from ._wireframe_gains import PUBLISHED_RATIO, Point, mean_gain, points_of

_METHODS = {
    "device": "device launches",
    "barriers": "barriers as edges",
    "lowest": "lowest first",
    "lowest_large": "lowest first, 512 nodes",
    "level": "level bound 3",
}
_COSTS = {21000: "the paper's launch", 7403: "H100, in a stream", 1860: "H100, in a graph"}
_SIZES = {32: "1K", 64: "4K", 96: "9K"}
_PAPER_COST, _PAPER_SIDE = 21000, 64
_TABLE_BYTES = 1536 * 1536 * 4

# Abdolrashidi et al., MICRO 2017.
_PUBLISHED_GAIN = {
    (64, "device"): 0.0687,
    (64, "barriers"): 0.2507,
    (64, "lowest"): 0.2981,
    (64, "level"): 0.3181,
    (32, "level"): 0.1411,
    (96, "level"): 0.4507,
}
_WHY = {
    "device": "Our blocks are shorter beside a launch, and ours from the device cost an H100's",
    "barriers": "Our blocks are shorter, so the removed launch weighs more",
    "lowest": "Shorter blocks; and ours take equal times, which leaves little to overlap",
    "level": "Shorter blocks of equal times; ours never run far enough apart to meet the bound",
}


def measure(trial: Trial) -> dict[str, int]:
    """How far apart the running blocks were. In all of these programs a launch is a level."""
    log, workload = trial.run.log, trial.workload
    by_level = log[np.argsort(log["launch"], kind="stable")]
    lowest = by_level["launch"][_first_unfinished(by_level["end"], log["start"])]
    found = {"level_range": int((log["launch"].astype(np.int64) - lowest).max())}
    if trial.run.scheduler != "dats":
        return found
    order = node_order(workload)
    place = np.argsort(order.nodes)[workload.first_block[log["launch"]] + log["block"]]
    ends = np.zeros(len(order.nodes), np.int64)
    ends[place] = log["end"]
    tail = _first_unfinished(ends, log["start"])
    return found | {
        "nodes_used": int((place + 1 - tail).max()),
        "edges_used": int((order.child_start[place + 1] - order.child_start[tail]).max()),
    }


def _first_unfinished(ends: NDArray[np.int64], cycles: NDArray[np.int64]) -> NDArray[np.intp]:
    return np.searchsorted(np.maximum.accumulate(ends), cycles, "right")


def report(results: Results, page: Page) -> None:
    control, results = (results.where(section=name) for name in ("uneven", "programs"))
    cells = {
        (cost, side, method): points
        for cost in _COSTS
        for side in _SIZES
        for method in _METHODS
        if (points := points_of(results, launch_cycles=cost, side=side, method=method))
    }
    page.text(
        "Each program fills a table of 1,536 x 1,536 cells in tiles, and compares every cell with "
        "a reference on the CPU. A gain is the time with one host launch for each wave over the "
        "method's time, less 1. Gains of several programs are geometric means."
    )
    _findings(cells, page)
    _beside_the_paper(cells, page)
    _by_cost(cells, page)
    _by_program(results, page)
    _buffers(results, page)
    _uneven(control, page)


_Cells = dict[tuple[int, int, str], list[Point]]


def _findings(cells: _Cells, page: Page) -> None:
    if not (points := cells.get((_PAPER_COST, _PAPER_SIDE, "level"))):
        return
    page.finding(
        f"At 4K blocks and the paper's launch cost, level-bound DATS gains "
        f"{mean_gain(points, lambda p: p.speedup):.0%} over host launches; the paper has "
        f"{_PUBLISHED_GAIN[_PAPER_SIDE, 'level']:.0%}. Our programs compute for "
        f"{geomean(p.ratio for p in points):.2f} times as long as they wait for launches, and the "
        f"paper's for {PUBLISHED_RATIO[_PAPER_SIDE]}. At that ratio the gain would be about "
        f"{mean_gain(points, lambda p: p.at_published_ratio):.0%}."
    )
    overlap = mean_gain(points, lambda p: p.overlap)
    page.finding(f"Real overlap, with no launch to remove, gains {overlap:.1%}.")


def _beside_the_paper(cells: _Cells, page: Page) -> None:
    page.heading("Beside the paper")
    page.text(
        "At the paper's 21,000 cycles a launch. `Launch's share` is the part of the saved cycles "
        "that launches took. `Overlap alone` is the gain if no launch cost anything. `At its "
        "ratio` is an estimate, and no run: every launch's cost is scaled until the program has "
        "the paper's compute-to-launch ratio."
    )
    rows = [
        {
            "Blocks": _SIZES[side],
            "Method": _METHODS[method],
            "Ours": mean_gain(points, lambda p: p.speedup),
            "Launch's share": sum(p.launch_gain for p in points)
            / sum(p.speedup - 1 for p in points),
            "Overlap alone": mean_gain(points, lambda p: p.overlap),
            "At its ratio": mean_gain(points, lambda p: p.at_published_ratio),
            "Published": _PUBLISHED_GAIN.get((side, method)),
            "Why they differ": _WHY[method] if (side, method) in _PUBLISHED_GAIN else None,
        }
        for (cost, side, method), points in cells.items()
        if cost == _PAPER_COST
    ]
    shares = ("Ours", "Launch's share", "Overlap alone", "At its ratio", "Published")
    page.table(rows, formats=dict.fromkeys(shares, ".1%"))
    page.bars(
        "at_published_ratio",
        rows,
        x="Blocks",
        y="At its ratio",
        series="Method",
        title="Gain over host launches, estimated at the paper's compute-to-launch ratio",
        y_label="gain",
        percent=True,
        published=[row | {"At its ratio": row["Published"]} for row in rows if row["Published"]],
    )


def _by_cost(cells: _Cells, page: Page) -> None:
    page.heading("By the cost of a launch")
    page.text(
        "A launch from the host takes 21,000 cycles in the paper. On an H100 it takes 7,403 in a "
        "stream and 1,860 in a CUDA graph. One from the device takes an H100's 12,549 throughout."
    )
    rows = [
        {
            "cost": _COSTS[cost],
            "blocks": _SIZES[side],
            "method": _METHODS[method],
            "gain": mean_gain(points, lambda p: p.speedup),
        }
        for (cost, side, method), points in cells.items()
    ]
    page.bars(
        "gain",
        rows,
        x="blocks",
        y="gain",
        series="method",
        panels="cost",
        title="Gain over host launches",
        x_label="blocks",
        y_label="gain",
        percent=True,
    )
    table: dict[tuple[Any, Any], dict[str, Any]] = {}
    for row in rows:
        line = {"Launch": row["cost"], "Blocks": row["blocks"]}
        table.setdefault((row["cost"], row["blocks"]), line)[str(row["method"])] = row["gain"]
    page.table(list(table.values()), formats=dict.fromkeys(_METHODS.values(), ".1%"))


def _by_program(results: Results, page: Page) -> None:
    page.heading("By program")
    page.text(
        "At the paper's launch cost. The ratio is the time of the waves with free launches over "
        "the time that the launches add. The paper's best gain is 65.2%. `From ideal` compares the "
        "run, less its one launch, with a list scheduler that has no latency and no limits."
    )
    points = points_of(results, launch_cycles=_PAPER_COST, method="level")
    rows = [
        {
            "Program": point.row["workload"],
            "Blocks": _SIZES[point.row["side"]],
            "Ratio": point.ratio,
            "Published ratio": PUBLISHED_RATIO[point.row["side"]],
            "Level-bound gain": point.speedup - 1,
            "Overlap alone": point.overlap - 1,
            "At its ratio": point.at_published_ratio - 1,
            "From ideal": (point.row["cycles"] - point.paid) / point.row["ideal_cycles"] - 1,
        }
        for point in points
    ]
    gains = dict.fromkeys(("Level-bound gain", "Overlap alone", "At its ratio"), ".1%")
    page.table(rows, formats=gains | {"Ratio": ".2f", "From ideal": ".2%"})
    page.bars(
        "overlap",
        [
            {
                "program": point.row["workload"],
                "blocks": _SIZES[point.row["side"]],
                "method": name,
                "gain": point.overlap - 1,
            }
            for method, name in _METHODS.items()
            for point in points_of(results, launch_cycles=_PAPER_COST, method=method)
        ],
        x="blocks",
        y="gain",
        series="method",
        panels="program",
        share_y=True,
        title="Overlap alone: the gain if no launch cost anything",
        x_label="blocks",
        y_label="gain",
        percent=True,
    )


def _buffers(results: Results, page: Page) -> None:
    page.heading("Level range and buffer use")
    page.text(
        "The largest of any program. `Level range` is the distance from the lowest unfinished "
        "level to the highest running one. `Nodes` and `Edges` are those from the lowest "
        "unfinished node to the highest running one, which the buffers must hold. Pending updates "
        "are for nodes beyond the window, and spill to memory when they find no entry. "
        "`Traffic` is the scheduler's bytes over those of a table of 4-byte cells. The paper has "
        "0.12% extra memory requests, counted against all of its programs' requests."
    )
    most: dict[str, Callable[[Any], float]] = {
        "Level range": lambda row: row["level_range"],
        "Nodes": lambda row: row["nodes_used"],
        "Edges": lambda row: row["edges_used"],
        "Pending updates": lambda row: row["counter_pending_updates"],
        "Spills": lambda row: row["counter_spills"],
        "Traffic": lambda row: (
            LINE_BYTES * (row["counter_read_beats"] + row["counter_write_beats"]) / _TABLE_BYTES
        ),
    }
    graphs = results.where(scheduler="dats", launch_cycles=_PAPER_COST)
    rows = [
        {"Blocks": size, "Method": name} | {key: max(map(of, some)) for key, of in most.items()}
        for side, size in _SIZES.items()
        for method, name in _METHODS.items()
        if (some := graphs.where(side=side, method=method))
    ]
    page.table(rows, formats={"Traffic": ".2%"})


def _uneven(results: Results, page: Page) -> None:
    page.heading("If blocks took unequal times")
    page.text(
        "A control, with no program and no launch cost: the graph of 4K blocks, whose cycles are "
        "drawn evenly from within a spread about 10,000. The gain is over a barrier after each "
        "wave, so it is overlap alone."
    )
    rows = [
        {
            "Spread": f"±{row['spread']}%",
            "Method": _METHODS[row["method"]],
            "Gain": free["cycles"] / row["cycles"] - 1,
            "Level range": row["level_range"],
            "Nodes": row["nodes_used"],
            "Pending updates": row["counter_pending_updates"],
            "Spills": row["counter_spills"],
        }
        for row in results.where(scheduler="dats")
        if (free := results.one(method="free", spread=row["spread"]))
    ]
    page.bars(
        "uneven",
        rows,
        x="Spread",
        y="Gain",
        series="Method",
        title="Overlap alone, by the spread of the blocks' times",
        percent=True,
    )
    page.table(rows, formats={"Gain": ".1%"})
