"""The part `netlists`: each edit and netlist gets its verdict from `verify` and `run`."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ....host.native.sources import ROOT, sources_of
from ....rtl_gen.kit import markdown_table
from ....sim.tools import require_icarus, require_verilator
from ..processes import in_parallel
from ..report import Report
from .cases import CASES, EDITS, MACHINES, NETLISTS, SAME, Case
from .designs import write_case
from .trials import Trial, try_case

_MODES = {"exact": "`verify`", "untimed": "`verify --untimed`", "run": "`run`"}
_BENCHES = ("verif/lockstep/driver.py", "verif/scheduler/top.py", "verif/gpu/top.py")
_SHOWN = 70


def run(out: Path, *, seed: int, jobs: int, names: Sequence[str] = tuple(CASES)) -> Report:
    """`data[CASE][MODE]` has what was `found`, and in how many `cycles`."""
    found = in_parallel(partial(_trials, out, seed), names, jobs)
    return report_of(dict(zip(names, found, strict=True)))


def report_of(results: Mapping[str, Mapping[str, Trial]]) -> Report:
    failures = [
        f"{name}, {mode}: expected '{verdict}', found '{trials[mode].found.splitlines()[0]}'"
        for name, trials in results.items()
        for mode, verdict in CASES[name].verdicts.items()
        if not trials[mode].meets(verdict)
    ]
    tables = []
    for title, cases in (("Edit", EDITS), ("Netlist", NETLISTS)):
        rows = [
            [name, *(_cell(mode, results[name].get(mode)) for mode in _MODES)]
            for name in cases
            if name in results
        ]
        tables.append(markdown_table([title, *_MODES.values()], rows))
    count, netlists = sum(map(len, results.values())), len(results.keys() & NETLISTS.keys())
    return Report(
        failures=failures,
        summary=f"{count - len(failures)} of {count} verdicts are right, on "
        f"{len(results) - netlists} edits and {netlists} netlists",
        markdown="\n".join(tables),
        data={name: {m: asdict(t) for m, t in trials.items()} for name, trials in results.items()},
    )


def _trials(out: Path, seed: int, name: str) -> dict[str, Trial]:
    """A verdict that was right is kept in the case's folder, under all that decided it."""
    case = CASES[name]
    folder = out / "-".join(re.findall(r"[a-z0-9]+", name.lower()))
    path = write_case(case, folder)
    trials = {}
    for mode, verdict in case.verdicts.items():
        kept = folder / f"{mode}-{_key(case, mode, folder, seed)}.json"
        try:
            trials[mode] = Trial(**json.loads(kept.read_text()))
        except (OSError, ValueError):
            trials[mode] = try_case(case, mode, path, seed)
        if right := trials[mode].meets(verdict):
            kept.write_text(json.dumps(asdict(trials[mode])))
        print(f"{'ok   ' if right else 'WRONG'} {name}, {mode}: {trials[mode].found}", flush=True)
    return trials


def _key(case: Case, mode: str, folder: Path, seed: int) -> str:
    tools = require_icarus().version, require_verilator().version
    request = seed, MACHINES[case.machine], case.simulator, case.verdicts[mode] == SAME
    digest = hashlib.sha256(repr((tools, request)).encode())
    modules = ["sim/runs.py"] if mode == "run" else _BENCHES
    files = [Path(__file__).with_name("trials.py"), *sources_of(*(ROOT / m for m in modules))]
    files += sorted([*folder.glob("*.v"), *folder.glob("*.lib"), *ROOT.glob("sim/given/cells/*")])
    for path in files:
        if mode == "untimed" or path.parent.name != "untimed":
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _cell(mode: str, trial: Trial | None) -> str:
    if trial is None:
        return ""
    if not trial.failed:
        return f"{trial.found.splitlines()[0]}, {trial.cycles:,} cycles"
    cause = re.sub(r"^(cycle [^:]*|[\w, ]+): |\S*/", "", trial.found.splitlines()[0])
    if mode == "exact" and "differ" in cause:
        return f"differs in cycle {trial.cycles:,}"
    return f"fails: {cause[:_SHOWN]}{'…' * (len(cause) > _SHOWN)}"
