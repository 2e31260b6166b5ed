"""The part `netlists`: each edit and netlist gets its verdict from `verify` and `run`."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ....rtl_gen.kit import markdown_table
from ....sim.tools import require_icarus, require_verilator
from ..benches.runs import in_parallel
from ..benches.sources import ROOT, sources_of
from ..report import Report
from .cases import CASES, EDITS, NETLISTS
from .designs import write_case
from .trials import Trial, try_case

_MODES = {"exact": "`verify`", "untimed": "`verify --untimed`", "run": "`run`"}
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
    parts = [str(seed), require_icarus().version, require_verilator().version]
    digest = hashlib.sha256("".join(parts).encode() + path.read_bytes())
    sources = sources_of(Path(__file__).with_name("trials.py"), ROOT / "verif/lockstep/driver.py")
    for source in (*sources, *ROOT.glob("verif/*/top.py"), *ROOT.glob("sim/given/cells/*")):
        digest.update(source.read_bytes())

    trials = {}
    for mode, verdict in case.verdicts.items():
        kept = folder / f"{mode}-{digest.hexdigest()[:16]}.json"
        try:
            trials[mode] = Trial(**json.loads(kept.read_text()))
        except (OSError, ValueError):
            trials[mode] = try_case(case, mode, path, seed)
        if right := trials[mode].meets(verdict):
            kept.write_text(json.dumps(asdict(trials[mode])))
        print(f"{'ok   ' if right else 'WRONG'} {name}, {mode}: {trials[mode].found}", flush=True)
    return trials


def _cell(mode: str, trial: Trial | None) -> str:
    if trial is None:
        return ""
    if not trial.failed:
        return f"{trial.found.splitlines()[0]}, {trial.cycles:,} cycles"
    cause = re.sub(r"^(cycle [^:]*|[\w, ]+): |\S*/", "", trial.found.splitlines()[0])
    if mode == "exact" and "differ" in cause:
        return f"differs in cycle {trial.cycles:,}"
    return f"fails: {cause[:_SHOWN]}{'…' * (len(cause) > _SHOWN)}"
