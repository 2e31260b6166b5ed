"""SEER on cases that its predictor was not trained on, beside `maestro` and the oracle."""

from dataclasses import asdict, fields
from typing import Any

from ...host.seer import PREDICTORS
from ..seer import Score, score
from ..sweep import Page, Results, Trial, geomean

_NEW_FAMILIES = ("torus", "geometric")
_LEAST_GAP = 0.1
_MOST_LOSS = 0.02
_SECTIONS = {
    "local": "Inputs with locality",
    "matrices": "Public matrices",
    "random": "Random inputs",
    "flag": "Searches that read a flag after every level",
}
_Case = dict[str, Any]
"""Each method's row, by its name."""


def measure(trial: Trial) -> dict[str, int | float | None]:
    if trial.run.speculation is None:
        return {}
    found = score(trial.run)
    return asdict(found) | {"precision": found.precision, "recall": found.recall}


def _cases(results: Results, *sections: str) -> list[_Case]:
    """Those that have both references."""
    groups = results.groups("section", "workload", "family", "shape")
    cases = [{row["method"]: row for row in rows} for rows in groups.values()]
    complete = [case for case in cases if {"maestro", "oracle"} <= case.keys()]
    return [case for case in complete if case["maestro"]["section"] in sections]


def _saved(case: _Case, method: str) -> float:
    """The part of `maestro`'s cycles."""
    return float(1 - case[method]["cycles"] / case["maestro"]["cycles"])


def _name(case: _Case) -> str:
    row = case["maestro"]
    return ", ".join(str(row[key]) for key in ("workload", "family", "shape") if row.get(key))


def _predictors(cases: list[_Case]) -> list[str]:
    return [name for name in PREDICTORS if cases and all(name in case for case in cases)]


def _total(cases: list[_Case], method: str) -> Score:
    counts = {key.name: sum(case[method][key.name] for case in cases) for key in fields(Score)}
    return Score(**counts)


def _won_back(cases: list[_Case], method: str) -> float:
    """Each case counts as if `maestro` took equally long on all of them."""
    return sum(_saved(c, method) for c in cases) / sum(_saved(c, "oracle") for c in cases)


def report(results: Results, page: Page) -> None:
    local = _cases(results, "local", "matrices")
    _counted([case for case in local if _saved(case, "oracle") > _LEAST_GAP], len(local), page)
    _quality(local, page)
    _throttle(results, page)
    for section, title in _SECTIONS.items():
        if cases := _cases(results, section):
            page.heading(title)
            _each_case(cases, page)
    if not results.quick and not _cases(results, "matrices"):
        page.text("The public matrices are left out. They do not ship, and need `--inputs DIR`.")


def _counted(cases: list[_Case], among: int, page: Page) -> None:
    page.heading("The gap that is won back")
    page.text(
        "The gap is the part of `maestro`'s cycles that it saves when it is given the exact "
        f"dependencies. A case counts where that exceeds {_LEAST_GAP:.0%}."
    )
    if not (predictors := _predictors(cases)):
        page.finding(f"None of {among} cases with locality has a gap above {_LEAST_GAP:.0%}.")
        return
    gap = sum(_saved(case, "oracle") for case in cases) / len(cases)
    shares = ", ".join(f"`{name}` {_won_back(cases, name):.0%}" for name in predictors)
    page.finding(
        f"Of {among} cases with locality, {len(cases)} have a gap above {_LEAST_GAP:.0%}. Their "
        f"mean is {gap:.1%}. The aim is to win back half of it: {shares}."
    )
    groups = {"all": cases}
    for case in cases:
        groups.setdefault(case["maestro"]["workload"], []).append(case)
    bars = [
        {"program": name, "method": m, "saved": sum(_saved(c, m) for c in some) / len(some)}
        for name, some in groups.items()
        for m in ("oracle", *predictors)
    ]
    labels: dict[str, Any] = {"title": "Cases with a gap", "y_label": "Cycles saved"}
    page.bars("saved", bars, x="program", y="saved", series="method", percent=True, **labels)
    if new := [case for case in cases if case["maestro"]["family"] in _NEW_FAMILIES]:
        groups["all, on new families"] = new
    page.table(
        [
            {"Program": name, "Cases": len(some)}
            | {"Mean gap": sum(_saved(case, "oracle") for case in some) / len(some)}
            | {method: _won_back(some, method) for method in predictors}
            for name, some in groups.items()
        ],
        formats={"Mean gap": ".1%"} | dict.fromkeys(predictors, ".0%"),
    )


def _quality(cases: list[_Case], page: Page) -> None:
    rows = [
        {
            "Predictor": name,
            "Cycles saved": 1 - geomean(1 - _saved(case, name) for case in cases),
            "Precision": (total := _total(cases, name)).precision,
            "Recall": total.recall,
            "Started early": total.attempts,
            "Squashed": total.squashes,
            "Needlessly": total.needless_squashes,
        }
        for name in _predictors(cases)
    ]
    if rows:
        page.heading("The predictors, on all cases with locality")
        formats = {"Cycles saved": ".1%", "Precision": ".0%", "Recall": ".0%"}
        page.table(rows, formats=formats)


def _throttle(results: Results, page: Page) -> None:
    throttled, rows = _cases(results, "random"), []
    unthrottled = [
        {"maestro": case["maestro"]}
        | {
            row["method"]: row
            for row in results.where(
                section="unthrottled", **{k: case["maestro"][k] for k in ("workload", "family")}
            )
        }
        for case in throttled
    ]
    for throttle, cases in (("on", throttled), ("off", unthrottled)):
        rows += [
            {
                "Predictor": name,
                "Throttle": throttle,
                "Mean loss": geomean(1 - _saved(case, name) for case in cases) - 1,
                "Worst loss": -min(_saved(case, name) for case in cases),
                "Started early": _total(cases, name).attempts,
                "Squashed": _total(cases, name).squashes,
            }
            for name in _predictors(cases)
        ]
    if not rows:
        return
    page.heading("The throttle, on random inputs")
    page.text("A loss is in cycles against `maestro`, and a negative one is a gain.")
    page.table(rows, formats=dict.fromkeys(("Mean loss", "Worst loss"), "+.1%"))
    worst = (f"`{r['Predictor']}` {r['Worst loss']:+.1%}" for r in rows if r["Throttle"] == "on")
    page.finding(
        f"On random inputs the aim is to lose at most {_MOST_LOSS:.0%}. The worst of "
        f"{len(throttled)} cases: {', '.join(worst)}."
    )


def _each_case(cases: list[_Case], page: Page) -> None:
    predictors = _predictors(cases)
    rows = [
        {"Case": _name(case)}
        | {method: case[method]["cycles"] for method in ("maestro", "oracle", *predictors)}
        | {"Gap": _saved(case, "oracle")}
        | {
            column: case.get("trained", {}).get(column.lower())
            for column in ("Precision", "Recall", "Squashes")
        }
        for case in cases
    ]
    page.table(rows, formats={"Gap": ".1%", "Precision": ".0%", "Recall": ".0%"})
