"""What the soak's cases add up to."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TypedDict

from ....rtl_gen.kit import markdown_table
from ....spec.schedulers import SCHEDULERS
from ..report import Report

_SIZES = ("runs", "blocks", "edges", "cycles")
_PATHS = {
    "pending_updates": ("dats", "maestro", "seer"),
    "spills": ("dats", "maestro", "seer"),
    "streamed_lists": ("dats", "maestro", "seer"),
    "voided_lists": ("maestro",),
    "speculated": ("seer",),
    "squashes": ("seer",),
    "throttled": ("seer",),
    "device_launches": SCHEDULERS,
}
"""Counters of the rarer paths, and the schedulers under which the soak must take each."""


class Outcome(TypedDict):
    """One case, with the counts of each run that passed, by scheduler."""

    machine: str
    family: str
    runs: dict[str, dict[str, int]]
    failures: list[str]
    seconds: float


def soak_report(outcomes: Sequence[Outcome], seed: int, target: int) -> Report:
    sums: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    total: Counter[str] = Counter()
    for outcome in outcomes:
        for scheduler, counts in outcome["runs"].items():
            total.update(counts)
            sums["scheduler"][scheduler].update(counts)
            sums["family"][outcome["family"]].update(counts)
            sums["machine"][outcome["machine"]].update(counts)

    wrong = [failure for outcome in outcomes for failure in outcome["failures"]]
    misses = [f"{total['blocks']:,} blocks are fewer than {target:,}"] * (total["blocks"] < target)
    by_scheduler = {name: sums["scheduler"][name] for name in SCHEDULERS}
    for counter, schedulers in _PATHS.items():
        misses += [f"no {counter} under {s}" for s in schedulers if not by_scheduler[s][counter]]

    machines = [counts["blocks"] for counts in sums["machine"].values()] or [0]
    minutes = sum(outcome["seconds"] for outcome in outcomes) / 60
    tables = (
        _table("Scheduler", by_scheduler | {"All": total}, _SIZES),
        _table("Scheduler", by_scheduler, tuple(_PATHS)),
        _table("Family", dict(sorted(sums["family"].items())), _SIZES),
        f"These are cases 0 to {len(outcomes) - 1:,} of seed {seed}. Each of the {len(machines)} "
        f"machines ran from {min(machines):,} to {max(machines):,} blocks.\n"
        f"It took {minutes:.0f} minutes of one core, besides compiling.\n",
    )
    return Report(
        failures=wrong + misses,
        summary=f"{total['blocks']:,} blocks in {total['runs']:,} runs; "
        + (f"{len(wrong)} more runs failed" if wrong else "none lost, doubled or early"),
        markdown="\n".join(tables),
        data={"seed": seed, "cases": len(outcomes), "total": total, **sums},
    )


def _table(kind: str, sums: Mapping[str, Counter[str]], columns: Sequence[str]) -> str:
    return markdown_table(
        [kind, *(name.capitalize() if name in _SIZES else f"`{name}`" for name in columns)],
        (
            [name if name == "All" else f"`{name}`", *(f"{counts[c]:,}" for c in columns)]
            for name, counts in sums.items()
        ),
    )
