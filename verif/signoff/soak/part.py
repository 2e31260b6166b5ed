"""Running cases until they add up to the target, and keeping each in a journal."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from time import process_time
from typing import Any

from ....sim.harness._design import design_files
from ....sim.sweep._journal import opened_journal
from ....sim.sweep._keys import code_digest, digest
from ....spec.errors import CheckError
from ....spec.progress import silent
from ..report import Report
from .cases import MOST_BLOCKS, draw_case, run_case
from .tables import Outcome, soak_report

TARGET = 100_000_000

_ROOT = Path(__file__).parents[3]
_BENCH = (
    "golden/*.py",
    "verif/sim/guesses.py",
    "verif/sim/machines.py",
    "verif/sim/nests.py",
    *(f"verif/signoff/soak/{n}.py" for n in ("cases", "draws", "graphs", "machines", "programs")),
)
_MOST_FAILURES = 10
_CASES_A_LINE = 50


def run(out: Path, *, seed: int, jobs: int, target: int = TARGET, **options: Any) -> Report:
    """Cases 0, 1, 2 and so on, up to `target` blocks. `options` are those of `draw_case`."""
    bench = [*design_files("scheduler"), *(p for name in _BENCH for p in sorted(_ROOT.glob(name)))]
    code = [code_digest("sim/harness", "host/driver"), *(path.read_bytes() for path in bench)]
    key = digest(seed, {"most_blocks": MOST_BLOCKS} | options, *code)
    outcomes: list[Outcome] = []
    blocks = failures = 0
    with opened_journal(out, silent) as journal:
        kept = [value for name, value in journal.values.items() if name.startswith(key)]
        for number, outcome in enumerate(_outcomes(kept, partial(_try, seed, **options), jobs)):
            if number >= len(kept):
                journal.add(f"{key}/{number}", outcome)
            outcomes.append(outcome)
            blocks += sum(counts["blocks"] for counts in outcome["runs"].values())
            failures += len(outcome["failures"])
            if outcome["failures"] or (number >= len(kept) and number % _CASES_A_LINE == 0):
                print(f"case {number}: {blocks:,} blocks", *outcome["failures"], flush=True)
            if blocks >= target or failures >= _MOST_FAILURES:
                break
    return soak_report(outcomes, seed, target)


def _outcomes(kept: list[Outcome], attempt: partial[Outcome], jobs: int) -> Iterator[Outcome]:
    """In the order of their numbers, without end."""
    yield from kept
    if jobs == 1:
        yield from map(attempt, count(len(kept)))
    with get_context("spawn").Pool(jobs) as pool:
        for first in count(len(kept), 100 * jobs):
            yield from pool.imap(attempt, range(first, first + 100 * jobs))


def _try(seed: int, number: int, **options: Any) -> Outcome:
    began, case = process_time(), draw_case(seed, number, **options)
    runs, failures = {}, []
    for scheduler in case.schedulers:
        try:
            runs[scheduler] = run_case(case, scheduler)
        except CheckError as error:
            failures.append(f"{error}. Replay: python -m {__package__} {seed} {number}")
    return Outcome(
        machine=case.machine,
        family=case.family,
        runs=runs,
        failures=failures,
        seconds=round(process_time() - began, 3),
    )
