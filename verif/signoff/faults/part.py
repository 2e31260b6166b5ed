"""Every fault on every machine under every scheduler, at many moments."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypedDict

import numpy as np

from ....rtl_gen.kit import markdown_table
from ....sim.sweep._journal import opened_journal
from ....sim.sweep._keys import code_digest, digest
from ....spec.errors import CheckError
from ....spec.progress import silent
from ..processes import in_parallel
from ..report import Report
from ..soak.draws import pick
from .bench import Bench, MissedError
from .pool import MACHINES, pool_of
from .trials import FAULTS

MOMENTS = 8
"""Of each fault, on each machine and under each scheduler. Corruption gets six times as many."""
POOL_SIZE = 12

_OUTCOMES = {
    "error": "Error",
    "reset": "Error, reset",
    "late": "Late error",
    "abandoned": "Abandoned",
    "right": "Right",
    "undetected": "Undetected",
}


class Series(TypedDict):
    """One fault, again and again on one design, until the first failure."""

    machine: str
    scheduler: str
    fault: str
    outcomes: dict[str, int]
    errors: dict[str, int]
    failures: list[str]


def run(out: Path, *, seed: int, jobs: int) -> Report:
    key = digest(seed, code_digest(), code_digest("verif/signoff/faults", "verif/signoff/soak"))
    with opened_journal(out, silent) as journal:
        due = [machine for machine in MACHINES if f"{key}/{machine}" not in journal.values]
        results = in_parallel(partial(_on_machine, seed), due, jobs)
        for machine, found in zip(due, results, strict=True):
            journal.add(f"{key}/{machine}", found)
            print(f"{machine}: {faults_report(found).summary}", flush=True)
        return faults_report([s for name in MACHINES for s in journal.values[f"{key}/{name}"]])


def _on_machine(seed: int, machine: str) -> list[Series]:
    schedulers = pool_of(machine, seed, POOL_SIZE)
    return [run_series(seed, machine, name, fault) for name in schedulers for fault in FAULTS]


def run_series(
    seed: int, machine: str, scheduler: str, fault: str, moments: int = 0, size: int = POOL_SIZE
) -> Series:
    """After each of so many `moments`, the next launch may be under any scheduler."""
    pool = pool_of(machine, seed, size)
    suitable = list(filter(FAULTS[fault].suits, pool[scheduler]))
    moments = moments or MOMENTS * (6 if fault.startswith("corrupt") else 1)
    rng = np.random.default_rng([seed, *f"{machine} {scheduler} {fault}".encode()])
    outcomes, errors, failures = Counter[str](), Counter[str](), []
    with closing(Bench(rng)) as bench:
        for moment in range(moments if suitable else 0):
            try:
                bench.load(known := pick(rng, suitable))
                outcome, raised = FAULTS[fault].trial(bench), bench.errors
                following = [pick(rng, (known, pick(rng, pick(rng, [*pool.values()]))))]
                if fault.startswith("corrupt") and outcome in ("right", "undetected"):
                    # Nothing was cleared. The same engine, or grids without links, would show it.
                    following = [pick(rng, pool[name]) for name in (scheduler, "prelaunch")]
                for launch in following[:: pick(rng, (1, -1))]:
                    bench.next_launch(launch)
            except MissedError:
                continue
            except CheckError as error:
                replay = f"python -m {__package__} {seed} {machine} {scheduler} {fault}"
                failures.append(f"at moment {moment}, {error}. Replay: {replay}")
                break
            outcomes[outcome] += 1
            errors.update(raised)
    return Series(
        machine=machine,
        scheduler=scheduler,
        fault=fault,
        outcomes=outcomes,
        errors=errors,
        failures=failures,
    )


def faults_report(found: Sequence[Series]) -> Report:
    total, failures = (
        _summed(s["outcomes"] for s in found),
        [f for s in found for f in s["failures"]],
    )
    tables = []
    for top in dict.fromkeys(MACHINES[series["machine"]][0] for series in found):
        groups = defaultdict(list)
        for series in found:
            if MACHINES[series["machine"]][0] == top and series["outcomes"]:
                groups[FAULTS[series["fault"]].group].append(series)
        rows = []
        for group in filter(groups.__contains__, dict.fromkeys(f.group for f in FAULTS.values())):
            outcomes = _summed(series["outcomes"] for series in groups[group])
            errors = _summed(series["errors"] for series in groups[group])
            counts = [f"{outcomes[name]:,}" if outcomes[name] else "" for name in _OUTCOMES]
            rows.append([group, *counts, ", ".join(f"`{e}`" for e, _ in errors.most_common())])
        tables.append(markdown_table([f"`gridloom_{top}`", *_OUTCOMES.values(), "Errors"], rows))
    verdict = (
        f"and {len(failures)} that failed" if failures else "each followed by a launch that worked"
    )
    return Report(
        failures=failures,
        summary=f"{total.total():,} faults, {verdict}; "
        f"{total['undetected']:,} corrupt images ran to a wrong end without an error",
        markdown="\n".join(tables),
        data={"series": found},
    )


def _summed(counts: Iterable[dict[str, int]]) -> Counter[str]:
    return sum(map(Counter, counts), Counter[str]())
