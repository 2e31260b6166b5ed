"""The part `benches`: every case passes, and some case of each unit reaches each of its points."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ....rtl_gen.kit import markdown_table
from ....spec.errors import CheckError
from ...lockstep import Job, bench_of, unit_names
from ..processes import in_parallel
from ..report import Report
from .runs import Run, recorded

_WHOLES = ("gpu", "scheduler", "sm", "core")


def run(out: Path, *, seed: int, jobs: int, units: Sequence[str] = ()) -> Report:
    """`data["units"][UNIT][CASE]` has a run's `simulator`, `cycles`, `hits` and `waived`."""
    units = sorted(units or unit_names(), key=lambda unit: unit not in _WHOLES)
    wanted = [Job(unit, case, seed=seed) for unit in units for case in bench_of(unit).cases]
    runs, failures = [], []
    for job, result in zip(wanted, in_parallel(partial(_try, out), wanted, jobs), strict=True):
        if isinstance(result, Run):
            runs.append(result)
            print(f"{job.unit} ({job.case}): {result.cycles:,} cycles", flush=True)
        else:
            failures.append(result)
            print(result, flush=True)
    return report_of(runs, failures)


def report_of(runs: Sequence[Run], failures: Sequence[str]) -> Report:
    """The report of the runs that passed, and of the others' `failures`."""
    units: dict[str, list[Run]] = {}
    for each in runs:
        units.setdefault(each.job.unit, []).append(each)
    gaps = [
        f"{unit}: no case reaches '{point}'"
        for unit, its_runs in units.items()
        for point in sorted(_planned(its_runs) - _reached(its_runs))
    ]
    groups = {f"`{unit}`": [units[unit]] for unit in _WHOLES if unit in units}
    others = [its_runs for unit, its_runs in units.items() if unit not in _WHOLES]
    groups |= {f"{len(others)} other units": others, "All": list(units.values())}
    cases, cycles, planned, reached = _totals(groups["All"])
    header = ("Bench", "Cases", "Cycles compared", "Cover points", "Reached")
    rows = [(name, *(f"{n:,}" for n in _totals(group))) for name, group in groups.items()]
    return Report(
        failures=[*failures, *gaps],
        summary=f"{cases} of {cases + len(failures)} cases of {len(units)} benches pass, in "
        f"{cycles:,} cycles, and reach {reached:,} of {planned:,} cover points",
        markdown=markdown_table(header, rows),
        data={"units": {u: {r.job.case: _details(r) for r in its} for u, its in units.items()}},
    )


def _try(out: Path, job: Job) -> Run | str:
    try:
        return recorded(job, out)
    except CheckError as error:
        return str(error)


def _planned(runs: Sequence[Run]) -> set[str]:
    return {point for each in runs for point in (*each.hits, *each.waived)}


def _reached(runs: Sequence[Run]) -> set[str]:
    return {point for each in runs for point, hits in each.hits.items() if hits}


def _totals(units: Sequence[Sequence[Run]]) -> tuple[int, int, int, int]:
    return (
        sum(map(len, units)),
        sum(each.cycles for runs in units for each in runs),
        sum(len(_planned(runs)) for runs in units),
        sum(len(_reached(runs)) for runs in units),
    )


def _details(run: Run) -> dict[str, Any]:
    simulator = run.job.simulator
    return {"simulator": simulator, "cycles": run.cycles, "hits": run.hits, "waived": run.waived}
