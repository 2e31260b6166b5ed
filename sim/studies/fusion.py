"""Fused kernels on the RTL SM, beside GoPTX (Wu et al., DAC 2025)."""

import hashlib
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from ...spec.config import WARP_THREADS
from ...spec.errors import CheckError
from ...spec.resources import demands, room_per_sm
from ..sweep import Page, Results, Trial, geomean

_METHODS = {
    "one_stream": "One stream",
    "two_streams": "Two streams",
    "vertical": "Vertical",
    "horizontal": "Horizontal",
    "merge": "Merging alone",
    "merge_slice": "Merging and slicing",
    "merge_weave": "Merging and weaving",
    "weave": "Weave",
}
_UNFUSED = ("one_stream", "two_streams")
_STRATEGIES = ("vertical", "horizontal", "weave")
_PUBLISHED = {
    "vertical": 0.064,
    "horizontal": 0.010,
    "merge": 0.097,
    "merge_slice": 0.091,
    "merge_weave": 0.100,
    "weave": 0.112,
}
"""The gain over two streams, on an A100."""
_PUBLISHED_ELIGIBLE = 0.055
_STATES = {
    "eligible": "Eligible",
    "scoreboard": "Scoreboard",
    "memory": "Memory",
    "fetch": "Fetch",
    "barrier": "Barrier",
}


def measure(trial: Trial) -> dict[str, float | int | str]:
    """The warps of an SM in each state, on average. A point must be fused as its method says."""
    run, config, fusion = trial.run, trial.config, trial.workload.fusion
    if trial.labels["method"] not in _UNFUSED and not (fusion and fusion.fused):
        reasons = [str(pairs.reason) for pairs in fusion.pairs] if fusion else []
        raise CheckError(": ".join(["the launches were not fused", *reasons]))
    assert run.contents
    sm_cycles = run.cycles * config.sms
    needs = demands(trial.workload, config).max(axis=0)
    resident, _ = room_per_sm(needs, config)
    return {
        **{f"{state}_warps": run.counters[state] / sm_cycles for state in _STATES},
        "issue_share": run.counters["instructions"] * WARP_THREADS / config.lanes / sm_cycles,
        "registers": int(trial.workload.launches["registers"].max()),
        "room_for_warps": resident * int(needs[1]),
        "output": hashlib.sha256(b"".join(map(bytes, run.contents.readbacks))).hexdigest()[:16],
    }


def _check_outputs(results: Results) -> None:
    """The RTL's bytes against its own without fusion, which leaves no room for a tolerance."""
    for (pair, occupancy), group in results.groups("pair", "occupancy").items():
        unfused = {row["output"] for row in group if row["method"] in _UNFUSED}
        if not unfused:
            raise CheckError(f"{pair} at {occupancy} occupancy has no unfused run to compare with")
        for row in group:
            if {row["output"]} != unfused:
                raise CheckError(
                    f"{pair} at {occupancy} occupancy: {row['method']} computes other bytes than "
                    "the unfused launches"
                )


def _compared(results: Results) -> Iterator[dict[str, Any]]:
    """Each point, against the same pair's unfused runs."""
    for group in results.groups("pair", "occupancy").values():
        one, two = (group.one(method=method) for method in _UNFUSED)
        if not (one and two):
            continue
        for row in group:
            yield {
                **row,
                "name": _METHODS.get(row["method"], row["method"]),
                "over_one": one["cycles"] / row["cycles"],
                "over_two": two["cycles"] / row["cycles"],
                "gain": two["cycles"] / row["cycles"] - 1,
                "more_instructions": row["counter_instructions"] / two["counter_instructions"],
                "more_eligible": row["eligible_warps"] / two["eligible_warps"],
            }


def _change(rows: Results, ratio: str) -> float:
    return geomean(row[ratio] for row in rows) - 1


def report(results: Results, page: Page) -> None:
    _check_outputs(results)
    rows = Results(list(_compared(results.where(section="sm"))))
    if not rows:
        page.text("No pair has both of its unfused runs, so there are no gains.")
        return
    for (occupancy,), group in rows.groups("occupancy").items():
        if woven := group.where(method="weave"):
            page.finding(
                f"At {occupancy} occupancy, weaving changes the speed by "
                f"{_change(woven, 'over_two'):+.1%} against two streams and by "
                f"{_change(woven, 'over_one'):+.1%} against one, and the eligible warps by "
                f"{_change(woven, 'more_eligible'):+.1%} against two. The paper has "
                f"{_PUBLISHED['weave']:+.1%} and {_PUBLISHED_ELIGIBLE:+.1%} against two streams."
            )
    page.finding(f"All {len(results)} runs computed the unfused launches' bytes exactly.")
    _speed(rows, page)
    _warps(rows, page)
    _pairs(rows, page)
    _launches(results, page)


def _speed(rows: Results, page: Page) -> None:
    page.heading("Speed")
    page.text(
        "Launches are free here, so this is the SM's own gain. Cycles, gains and instructions are "
        "geometric means over the pairs. Gains and instructions are against two streams, unless "
        "their column says otherwise."
    )
    table = [
        {
            "Occupancy": occupancy,
            "Method": group[0]["name"],
            "Cycles": round(geomean(row["cycles"] for row in group)),
            "Gain": _change(group, "over_two"),
            "Worst": min(row["gain"] for row in group),
            "Best": max(row["gain"] for row in group),
            "Published": _PUBLISHED.get(method),
            "Over one stream": _change(group, "over_one"),
            "Instructions": _change(group, "more_instructions"),
            "Issue slots used": fmean(row["issue_share"] for row in group),
        }
        for (occupancy, method), group in rows.groups("occupancy", "method").items()
    ]
    page.bars(
        "gain",
        [row for row in table if row["Method"] != _METHODS["two_streams"]],
        x="Method",
        y="Gain",
        series="Occupancy",
        title="Gain over two streams",
        percent=True,
        published=[
            {"Method": _METHODS[method], "Occupancy": "full", "Gain": gain}
            for method, gain in _PUBLISHED.items()
        ],
    )
    changes = ("Gain", "Worst", "Best", "Published", "Over one stream", "Instructions")
    page.table(table, formats=dict.fromkeys(changes, "+.1%") | {"Issue slots used": ".0%"})


def _warps(rows: Results, page: Page) -> None:
    page.heading("What the warps do")
    page.text(
        "How many warps of an SM are in each state in a cycle, as a mean over the pairs. "
        "`Scoreboard` is a wait for any result but one of global or local memory, which is "
        "`Memory`. A warp that is ready while the lanes are taken is in none of these."
    )
    table = [
        {
            "Occupancy": occupancy,
            "Method": group[0]["name"],
            **{t: fmean(row[f"{state}_warps"] for row in group) for state, t in _STATES.items()},
            "Eligible, change": _change(group, "more_eligible"),
            "Registers": fmean(row["registers"] for row in group),
            "Pairs with less room": sum(r["room_for_warps"] < r["warps_per_sm"] for r in group),
        }
        for (occupancy, _), group in rows.groups("occupancy", "method").items()
    ]
    formats = dict.fromkeys(_STATES.values(), ".2f")
    page.table(table, formats=formats | {"Eligible, change": "+.1%", "Registers": ".0f"})


def _pairs(rows: Results, page: Page) -> None:
    page.heading("Each pair")
    page.text("The gain over two streams, from weaving's worst pair to its best.")
    for (occupancy,), group in rows.groups("occupancy").items():
        table = [
            {
                f"Pair, at {occupancy} occupancy": woven["pair"],
                **{
                    row["name"]: row["gain"]
                    for row in group.where(pair=woven["pair"])
                    if row["method"] in _STRATEGIES
                },
                "Weave's instructions": woven["more_instructions"] - 1,
                "Its registers": woven["registers"],
            }
            for woven in sorted(group.where(method="weave"), key=lambda row: row["gain"])
        ]
        changes = [*(_METHODS[method] for method in _STRATEGIES), "Weave's instructions"]
        page.table(table, formats=dict.fromkeys(changes, "+.1%"))


def _launches(results: Results, page: Page) -> None:
    table = []
    for (occupancy, method), group in results.groups("occupancy", "method").items():
        both = [
            (row, twin)
            for row in group.where(section="launches")
            if (twin := group.one(section="sm", pair=row["pair"]))
        ]
        if both:
            paid, free = (fmean(row["cycles"] for row in side) for side in zip(*both, strict=True))
            table.append(
                {
                    "Occupancy": occupancy,
                    "Method": _METHODS.get(method, method),
                    "Cycles of a launch": both[0][0]["launch_cycles"],
                    "Cycles": round(paid),
                    "With free launches": round(free),
                    "For launches": round(paid - free),
                    "Their share": 1 - free / paid,
                }
            )
    if table:
        page.heading("Launch latency")
        page.text(
            "Means over the pairs. One stream pays two launches. Two streams pay theirs side by "
            "side, so fusion saves no latency against them."
        )
        page.table(table, formats={"Their share": ".1%"})
