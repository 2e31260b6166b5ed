"""Two concurrent kernels on the RTL GPU, beside Gilman et al. (Performance 2020)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.config import WARP_THREADS
from ...spec.errors import CheckError
from ..sweep import Page, Results, Trial

_PAIRS = {
    "separate": ("separate SMs", "alone_33"),
    "sharing": ("sharing SMs", "alone_32"),
    "spread_33": ("sharing, 33 threads", "alone_33"),
}
"""For each case with both kernels, its name and the one in which the second kernel runs alone."""
_PUBLISHED = {
    "L1": {"separate": 1.00, "sharing": 1.33},
    "compute": {"separate": 1.45, "sharing": 1.85},
    "memory": {"separate": 22.4, "sharing": 96.1},
    "link": {"separate": 2.73, "sharing": 3.58},
}
_REASONS = {
    ("L1", "separate"): "Its four blocks now share one L1, which gives one row a cycle, and each "
    "load needs 32. The first kernel plays no part",
    ("L1", "sharing"): "The two tables are 12 KiB in a direct-mapped L1 of 8, with no L2 behind "
    "it, and the first kernel's older warps go first",
    ("compute", "separate"): "Its four blocks share the issue slots of one SM, which issues a "
    "warp only every fourth cycle. The first kernel plays no part",
    ("compute", "sharing"): "The first kernel's eight warps take every issue slot, and oldest "
    "first gives a younger warp hardly any until they end",
    ("memory", "separate"): "A few SMs share the bus, not 68, and they take turns on it, so the "
    "figure is near their number. The memory model has no banks or rows to conflict",
    ("memory", "sharing"): "As on separate SMs; and it gets little until the first kernel ends, "
    "so that kernel's length sets the figure",
    ("link", "separate"): "Pages cross in the order of their faults, so each SM that asks gets "
    "about an equal part of the link, and the figure is near their number",
    ("link", "sharing"): "An SM's reads return in order, so it also waits for the first kernel's "
    "pages",
}


def measure(trial: Trial) -> dict[str, float | int | str | None]:
    """Each kernel's time and SMs. The schedule must have the placement that the case stands for."""
    run, labels, config = trial.run, trial.labels, trial.config
    names = ["first"] * bool(labels["with_first"]) + ["second"] * bool(labels["second_threads"])
    logs = {name: run.log[run.log["launch"] == launch] for launch, name in enumerate(names)}
    if labels["case"] in _PAIRS:
        _check_placement(logs["first"], logs["second"], separate=labels["case"] == "separate")
    measures: dict[str, float | int | str | None] = {}
    for name, log in logs.items():
        measures[f"{name}_cycles"] = _span(log)
        measures[f"{name}_sms"] = " ".join(map(str, log["sm"][np.argsort(log["block"])]))
    issuing = run.counters["instructions"] * WARP_THREADS / config.lanes
    return measures | {"issue_share": issuing / len(set(run.log["sm"])) / _span(run.log)}


def _span(log: NDArray[np.void]) -> int:
    return int(log["end"].max() - log["start"].min())


def _check_placement(first: NDArray[np.void], second: NDArray[np.void], *, separate: bool) -> None:
    if not np.all(
        (first["start"].max() < second["start"]) & (second["start"] < first["end"].min())
    ):
        raise CheckError("the second kernel was not placed while all of the first was running")
    shared = np.intersect1d(first["sm"], second["sm"]).tolist()
    if separate and shared:
        raise CheckError(f"the kernels should be on separate SMs, and both are on {shared}")
    if not separate and not shared:
        raise CheckError("the kernels should share an SM, and do not")


def _slowdowns(results: Results) -> Iterator[dict[str, Any]]:
    for (bound, warps), group in results.groups("workload", "warp_scheduler").items():
        for case, (placed, baseline) in _PAIRS.items():
            both, first, second = (group.one(case=c) for c in (case, "first_alone", baseline))
            if both and first and second:
                yield {
                    **both,
                    "bound": bound,
                    "warps": warps,
                    "placed": placed,
                    "first": both["first_cycles"] / first["first_cycles"],
                    "second": both["second_cycles"] / second["second_cycles"],
                    "sms_alone": second["second_sms"],
                }


def report(results: Results, page: Page) -> None:
    rows = list(_slowdowns(results))
    usual = [row for row in rows if row["warps"] == "greedy_oldest"]
    if not usual:
        page.text("No case has both of its baselines, so there are no slowdowns.")
        return
    _placements(usual, page)
    _beside_the_paper(usual, page)
    _warp_schedulers(rows, page)
    page.heading("Each kernel alone")
    alone = results.where(warp_scheduler="greedy_oldest")
    page.table(
        [
            {
                "Bound by": row["workload"],
                "Kernel": kernel,
                "Cycles": row[f"{kernel}_cycles"],
                "Its SMs' issue slots used": row["issue_share"],
                "Pages over the link": row["counter_migrated_pages"],
            }
            for kernel, case in (("first", "first_alone"), ("second", "alone_32"))
            for row in alone.where(case=case)
        ],
        formats={"Its SMs' issue slots used": ".0%"},
    )


def _placements(rows: list[dict[str, Any]], page: Page) -> None:
    page.heading("One more thread")
    page.text(
        "The first kernel takes half the warps of every SM but one. A block of 33 threads needs "
        "two warps, so the empty SM has the most room for all four. With 32 threads, block slots "
        "are what is scarce, and the SMs are soon level. The 33rd thread does no work, and round "
        "robin shows that it alone gains nothing. These are the SMs that the RTL's placer chose."
    )
    columns = {"Placement": "placement", "Second kernel's threads": "second_threads"}
    columns |= {"First's SMs": "first_sms", "Second's SMs": "second_sms"}
    columns["Second's SMs, alone"] = "sms_alone"
    distinct = dict.fromkeys(tuple(row[key] for key in columns.values()) for row in rows)
    page.table([dict(zip(columns, values, strict=True)) for values in distinct])
    cycles = {(row["bound"], row["case"]): row["second_cycles"] for row in rows}
    gains = [
        f"{cycles[bound, 'sharing'] / separate:.1f} ({bound})"
        for (bound, case), separate in cycles.items()
        if case == "separate" and (bound, "sharing") in cycles
    ]
    if gains:
        page.finding(
            "A 33rd thread in each block moves the second kernel to an SM of its own, and divides "
            f"its time by {', '.join(gains)}."
        )


def _beside_the_paper(rows: list[dict[str, Any]], page: Page) -> None:
    page.heading("Slowdowns")
    page.text(
        "A kernel's time runs from its first block's start to its last block's end. The slowdown "
        "is against the same kernel alone. Gilman et al. measured other kernels, on 68 SMs."
    )
    published = [
        {"bound": bound, "placed": _PAIRS[case][0], "second": figure}
        for bound, figures in _PUBLISHED.items()
        for case, figure in figures.items()
    ]
    axes: dict[str, Any] = {"x": "bound", "series": "placed", "x_label": "Bound by"}
    axes["y_label"] = "Slowdown"
    title = "The second kernel's slowdown"
    page.bars("second", rows, y="second", title=title, log_y=True, published=published, **axes)
    page.bars("first", rows, y="first", title="The first kernel's slowdown", **axes)
    page.table(
        [
            {
                "Bound by": row["bound"],
                "Placed on": row["placed"],
                "First": row["first"],
                "Second": row["second"],
                "Second, published": _PUBLISHED.get(row["bound"], {}).get(row["case"]),
                "Why they differ": _REASONS.get((row["bound"], row["case"])),
            }
            for row in rows
            if row["case"] != "spread_33"
        ],
        formats=dict.fromkeys(("First", "Second", "Second, published"), ".2f"),
    )


def _warp_schedulers(rows: list[dict[str, Any]], page: Page) -> None:
    page.heading("What the warp scheduler adds")
    page.text(
        "On a shared SM, `greedy_oldest` serves the first kernel's warps first. `round_robin` "
        "gives every warp its turn, which leaves the contention for the resource itself."
    )
    both = [
        {**row, "kernel": f"{kernel} kernel", "slowdown": row[kernel]}
        for kernel in ("first", "second")
        for row in rows
        if row["case"] == "sharing"
    ]
    labels: dict[str, Any] = {"title": "Sharing SMs", "x_label": "Bound by", "y_label": "Slowdown"}
    page.bars("warps", both, x="bound", y="slowdown", series="warps", panels="kernel", **labels)
