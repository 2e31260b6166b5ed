"""The study `blockmaestro`: pre-launch and block dependencies, by window and priority."""

from collections.abc import Mapping
from statistics import median
from typing import Any

from ...host.driver import build_image
from ...spec.image import LINE_BYTES
from ..sweep import Page, Results, Trial, geomean
from ..unlimited import unlimited_cycles

_PRELAUNCH, _PRODUCER, _CONSUMER = "pre-launch", "producer first", "consumer first"
_WINDOW = 4
"""The paper's largest."""
_BEST = {
    **{"3mm": 1.7, "AlexNet": 1.1, "bicg": 2.05, "fdtd-2d": 2.92, "FFT": 1.7, "gaussian": 2.3},
    **{"gramschmidt": 2.45, "hotspot": 1.15, "lud": 2.65, "mvt": 1.25, "nw": 2.6},
    "pathfinder": 1.15,
}
"""The paper's best speedups, read off its plot."""

_Programs = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""By program and method, the rows at the paper's launch cost and largest window."""


def measure(trial: Trial) -> dict[str, int | None]:
    workload, config, scheduler = trial.workload, trial.config, trial.run.scheduler
    if scheduler == "barrier" or config.window != _WINDOW:
        return {}
    figures = {
        "unlimited_cycles": unlimited_cycles(workload, config, scheduler),
        "accessed_bytes": workload.accessed_bytes,
    }
    if scheduler == "maestro":
        plain = build_image(workload, config.updated({"encoding": "lists"}), scheduler)
        figures["list_bytes"] = plain.graph_bytes
    return figures


def report(results: Results, page: Page) -> None:
    means = _means(results)
    if not means:
        return
    cost = means[0]["launch_cycles"]
    programs = {
        name: {row["method"]: row for row in rows}
        for (name,), rows in results.where(launch_cycles=cost, window=_WINDOW)
        .groups("workload")
        .items()
    }
    needed = {"baseline", _PRELAUNCH, _PRODUCER, _CONSUMER}
    programs = {name: rows for name, rows in programs.items() if needed <= rows.keys()}
    _by_window(Results(means), cost, page)
    if programs:
        _by_program(programs, page)
        _beside_the_paper(Results(means).where(launch_cycles=cost), programs, page)
        _against_unlimited_buffers(programs, page)


def _means(results: Results) -> list[dict[str, Any]]:
    """The geometric mean of the programs' speedups, for each setting."""
    baselines = {
        (row["workload"], row["launch_cycles"]): row["cycles"]
        for row in results.where(method="baseline")
    }
    means = []
    for (cost, method, window), rows in results.groups("launch_cycles", "method", "window").items():
        known = [row for row in rows if (row["workload"], cost) in baselines]
        if known and method in (_PRELAUNCH, _PRODUCER, _CONSUMER):
            speedup = geomean(baselines[row["workload"], cost] / row["cycles"] for row in known)
            setting = {"launch_cycles": cost, "method": method, "window": window}
            means.append(setting | {"speedup": speedup, "panel": f"launches of {cost:,} cycles"})
    return means


def _by_window(means: Results, cost: int, page: Page) -> None:
    page.heading("By window and priority")
    published = [{"window": _WINDOW, "speedup": 1.8028, "method": _CONSUMER}]
    page.lines(
        "window",
        means,
        x="window",
        y="speedup",
        series="method",
        panels="panel",
        share_y=True,
        title="Speedup over the baseline: geometric mean of the programs",
        x_label="window (launches live at once)",
        published=[row | {"panel": f"launches of {cost:,} cycles"} for row in published],
    )
    page.table(
        [
            {"Launch cycles": launch, "Window": window}
            | {row["method"].capitalize(): row["speedup"] for row in rows}
            for (launch, window), rows in means.groups("launch_cycles", "window").items()
        ],
        formats={method.capitalize(): ".3f" for method in means.values("method")},
    )


def _ratio(rows: Mapping[str, Mapping[str, Any]], slower: str, faster: str) -> float:
    return float(rows[slower]["cycles"] / rows[faster]["cycles"])


def _traffic(rows: Mapping[str, Mapping[str, Any]]) -> float | None:
    """The scheduler's bytes beyond those under pre-launch, over those that the blocks access."""
    beats = [
        rows[method]["counter_read_beats"] + rows[method]["counter_write_beats"]
        for method in (_PRODUCER, _PRELAUNCH)
    ]
    accessed = rows[_PRODUCER].get("accessed_bytes")
    return LINE_BYTES * (beats[0] - beats[1]) / accessed if accessed else None


def _by_program(programs: _Programs, page: Page) -> None:
    page.heading(f"By program, with a window of {_WINDOW}")
    paper = {name: _BEST.get(rows["baseline"].get("like", "")) for name, rows in programs.items()}
    page.bars(
        "programs",
        [
            {"program": name, "method": method, "speedup": _ratio(rows, "baseline", method)}
            for name, rows in programs.items()
            for method in (_PRELAUNCH, _PRODUCER, _CONSUMER)
        ],
        x="program",
        y="speedup",
        series="method",
        title="Speedup over the baseline",
        x_label="",
        published=[
            {"program": n, "method": _CONSUMER, "speedup": s} for n, s in paper.items() if s
        ],
        reference_label="the paper's best, for its most similar program",
    )
    ratios = {
        "Launch hiding": ("baseline", _PRELAUNCH),
        "Overlap": (_PRELAUNCH, _PRODUCER),
        "Speedup": ("baseline", _PRODUCER),
        "Consumer first": ("baseline", _CONSUMER),
    }
    page.table(
        [
            {"Program": name, "Baseline cycles": rows["baseline"]["cycles"]}
            | {title: _ratio(rows, *pair) for title, pair in ratios.items()}
            | {"Paper": paper[name], "Graph bytes": rows[_PRODUCER]["graph_bytes"]}
            | {"As plain lists": rows[_PRODUCER]["list_bytes"], "Traffic": _traffic(rows)}
            for name, rows in programs.items()
        ],
        formats=dict.fromkeys(ratios, ".3f") | {"Paper": ".2f", "Traffic": ".2%"},
    )
    hiding, overlap, speedup, consumer = (
        geomean(_ratio(rows, *pair) for rows in programs.values()) for pair in ratios.values()
    )
    page.finding(
        f"With a window of {_WINDOW}, BlockMaestro is {speedup:.2f} times as fast as the baseline: "
        f"{hiding:.2f} from hiding launches and {overlap:.2f} from overlap. Consumer priority "
        f"makes it {consumer:.2f}; the paper has 1.80."
    )


def _beside_the_paper(means: Results, programs: _Programs, page: Page) -> None:
    def gain(*methods: str, windows: tuple[int, ...] = (2, 3, 4)) -> float:
        chosen = (row for row in means if row["method"] in methods and row["window"] in windows)
        return geomean(row["speedup"] for row in chosen) - 1

    maestro = [rows[_PRODUCER] for rows in programs.values()]
    encoded, plain = (sum(row[key] for row in maestro) for key in ("graph_bytes", "list_bytes"))
    traffic = [share for share in map(_traffic, programs.values()) if share is not None]
    short = "Our kernels are short, so a window of N hides nearly N launches in the time of one"
    rows = [
        ("Gain of pre-launch alone, window 2", gain(_PRELAUNCH, windows=(2,)), 0.27, short),
        ("Mean gain; ours over windows 2 to 4", gain(_PRODUCER, _CONSUMER), 0.5176, "The same"),
        (
            "Gain with consumer priority, window 4",
            gain(_CONSUMER, windows=(_WINDOW,)),
            0.8028,
            "The same. Little of ours is overlap: a kernel that ends before the next has been "
            "launched leaves nothing to overlap",
        ),
        (
            "Graph storage saved by patterns",
            1 - encoded / max(plain, 1),
            0.347,
            "Other programs, and another encoding",
        ),
        (
            "Extra memory traffic",
            median(traffic) if traffic else None,
            0.0136,
            "Ours is the median, in bytes; the paper counts requests",
        ),
    ]
    page.heading("Beside the paper")
    page.table(
        [dict(zip(("Figure", "Ours", "Published", "Why"), row, strict=True)) for row in rows],
        formats={"Ours": ".2%", "Published": ".2%"},
    )
    page.text(
        "The paper also has another model of the SMs, and orders only reads after writes between "
        "adjacent launches, which is unsafe. These runs order every hazard."
    )


def _against_unlimited_buffers(programs: _Programs, page: Page) -> None:
    table = []
    for method, preset in ((_PRODUCER, "blockmaestro"), ("lean", "blockmaestro_lean")):
        ran = [rows for rows in programs.values() if method in rows]
        static = [rows for rows in ran if rows[method].get("static") is not False]
        if not static:
            continue
        before, after, model_before, model_after = (
            sum(rows[which][column] for rows in static)
            for which, column in (
                *((_PRELAUNCH, "cycles"), (method, "cycles")),
                *((_PRELAUNCH, "unlimited_cycles"), (_PRODUCER, "unlimited_cycles")),
            )
        )
        table.append(
            {
                "Preset": f"`{preset}`",
                "Cycles saved": before - after,
                "Of the model's saving": (before - after) / max(model_before - model_after, 1),
                "Of pre-launch less the model": (before - after) / max(before - model_after, 1),
                "Worst ratio": max(_ratio(rows, method, _PRELAUNCH) for rows in ran),
            }
        )
    page.heading("Against unlimited buffers")
    page.text(
        "The model has the same policy, with no limit on any buffer and no latency of its own. "
        "Cycles are saved against pre-launch, over the programs with static addresses. The worst "
        "ratio is of any program's cycles to those under pre-launch."
    )
    shares = dict.fromkeys(("Of the model's saving", "Of pre-launch less the model"), ".1%")
    page.table(table, formats=shares | {"Worst ratio": ".4f"})
