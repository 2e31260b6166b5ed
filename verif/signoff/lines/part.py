"""The part `lines`: each top's own bench reaches 95% of its blocks, and 95% of its branches."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ....rtl_gen.kit import markdown_table
from ...lockstep import Job
from ..benches.runs import WHOLE_TOPS
from ..processes import in_parallel
from ..report import Report
from .exclusions import Exclusion, read_exclusions
from .measure import Point, measure

_TARGET = 0.95
_JUDGED = {"line": "blocks", "branch": "branches"}
_HEADER = ("Top", "Case", "Blocks", "Branches", "Both", "Excluded", "Expressions")


def run(out: Path, *, seed: int, jobs: int) -> Report:
    wanted = [Job(top, case, seed=seed) for top, case in WHOLE_TOPS]
    counts = in_parallel(partial(measure, out=out), wanted, jobs)
    return report_of(dict(zip(wanted, counts, strict=True)), read_exclusions())


def report_of(runs: Mapping[Job, Counter[Point]], exclusions: Sequence[Exclusion]) -> Report:
    """An exclusion fails if it covers no point, or one that a run reaches."""
    failures, rows, headlines, missed = _stale(runs, exclusions), [], [], {}
    for job, counts in runs.items():
        title = f"{job.unit} ({job.case})"
        kept = {p: n for p, n in counts.items() if not any(e.covers(p) for e in exclusions)}
        for kind, name in _JUDGED.items():
            if _share(kept, kind) < _TARGET:
                failures.append(f"{title} reaches {_figure(kept, kind)} {name}")
        figures = [_figure(kept, *kinds) for kinds in (["line"], ["branch"], _JUDGED)]
        excluded = str(len(counts) - len(kept))
        rows.append([f"`{job.unit}`", f"`{job.case}`", *figures, excluded, _figure(kept, "expr")])
        headlines.append(f"{_share(kept, *_JUDGED):.1%} of `{job.unit}` (`{job.case}`)")
        missed[title] = [vars(p) for p, n in kept.items() if p.kind in _JUDGED and not n]
    reasons = markdown_table(("Excluded", "Reason"), [(str(e), e.reason) for e in exclusions])
    return Report(
        failures=failures,
        summary=", ".join(headlines),
        markdown=markdown_table(_HEADER, rows) + f"\n{reasons}" * bool(exclusions),
        data={"missed": missed},
    )


def _stale(runs: Mapping[Job, Counter[Point]], exclusions: Sequence[Exclusion]) -> list[str]:
    failures = []
    for exclusion in exclusions:
        found = [n for counts in runs.values() for p, n in counts.items() if exclusion.covers(p)]
        if not found or any(found):
            failures.append(f"{exclusion} is excluded, but is {'reached' if found else 'gone'}")
    return failures


def _tally(counts: Mapping[Point, int], *kinds: str) -> tuple[int, int]:
    found = [count for point, count in counts.items() if point.kind in kinds]
    return sum(map(bool, found)), len(found)


def _share(counts: Mapping[Point, int], *kinds: str) -> float:
    reached, points = _tally(counts, *kinds)
    return reached / max(points, 1)


def _figure(counts: Mapping[Point, int], *kinds: str) -> str:
    reached, points = _tally(counts, *kinds)
    return f"{reached:,} of {points:,} ({_share(counts, *kinds):.1%})"
