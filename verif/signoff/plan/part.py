"""The part `plan`: each row's tests pass, and the benches reach its cover points."""

import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ....rtl_gen.kit import markdown_table
from ..benches import part as benches
from ..report import Report
from .rows import VERIF, Row, flaws, read_plan


def run(out: Path, *, seed: int, jobs: int) -> Report:
    plan = read_plan()
    rows = [row for its_rows in plan.values() for row in its_rows]
    if found := list(flaws(rows)):
        return Report(failures=found, summary="It names what does not exist", markdown="")
    units = benches.run(out, seed=seed, jobs=jobs).data["units"]
    passed = passing({test for row in rows for test in row.tests}, VERIF, out, jobs)
    return report_of(plan, passed, units)


def passing(tests: Collection[str], folder: Path, out: Path, jobs: int) -> set[str]:
    """Those that pass: in their cases of `make test`, or else in their slow ones."""
    verdicts = _verdicts(tests, "not slow", folder, out / "quick.xml", jobs)
    if slow := set(tests) - verdicts.keys():
        verdicts |= _verdicts(slow, "slow", folder, out / "slow.xml", jobs)
    return {test for test, passed in verdicts.items() if passed}


def report_of(
    plan: Mapping[str, Sequence[Row]], passed: Collection[str], units: Mapping[str, Any]
) -> Report:
    """`units` is the data of the part `benches`."""
    reached = {
        (unit, point)
        for unit, cases in units.items()
        for case in cases.values()
        for point, hits in case["hits"].items()
        if hits
    }

    def gaps(row: Row) -> list[str]:
        tests = [f"{test} does not pass" for test in row.tests if test not in passed]
        points = [f"`{u}` never reaches '{p}'" for u, p in row.points if (u, p) not in reached]
        return [f"{row.name}: {gap}" for gap in tests + points]

    def counts(rows: Sequence[Row]) -> tuple[int, ...]:
        tests = {test for row in rows for test in row.tests}
        points = {point for row in rows for point in row.points}
        return len(rows), len(tests), len(points), sum(not gaps(row) for row in rows)

    rows = [row for its_rows in plan.values() for row in its_rows]
    total, tests, points, met = counts(rows)
    table = [
        (f"[{name}](../verif/signoff/plan/{name})", *map(str, counts(its_rows)))
        for name, its_rows in plan.items()
    ]
    return Report(
        failures=[gap for row in rows for gap in gaps(row)],
        summary=f"{met} of {total} rows are met; they name {tests} tests and {points} cover points",
        markdown=markdown_table(("Plan", "Rows", "Tests", "Cover points", "Rows met"), table),
    )


def _verdicts(
    tests: Collection[str], marks: str, folder: Path, junit: Path, jobs: int
) -> dict[str, bool]:
    """For each test with a case that has these marks: whether they all ran and passed."""
    junit.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", "-m", marks, f"--junitxml={junit}"]
    command += [f"--rootdir={folder}", "-o", "junit_family=xunit1", "-p", "no:cacheprovider"]
    command += [f"--numprocesses={jobs}", "--dist=worksteal"] * (jobs > 1)
    subprocess.run([*command, *sorted(tests)], cwd=folder, check=False)
    verdicts: dict[str, bool] = {}
    for case in ElementTree.parse(junit).iter("testcase") if junit.exists() else ():
        test = f"{case.get('file')}::{case.attrib['name'].partition('[')[0]}"
        spoilt = any(child.tag in ("failure", "error", "skipped") for child in case)
        verdicts[test] = verdicts.get(test, True) and not spoilt
    return verdicts
