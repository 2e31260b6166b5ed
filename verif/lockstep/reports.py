"""The files in which `verify` leaves its results: JUnit XML, and coverage as JSON and Markdown."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ...host.output_file import replacing
from ...sim.given import GivenVerilog
from .job import Job, Outcome

JUNIT, COVERAGE, COVERAGE_PAGE = "junit.xml", "coverage.json", "coverage.md"

_FORMAT = 1
_NOT_XML = re.compile(r"[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_SHOWN_LINES = 200


def write_reports(
    out: Path,
    jobs: Sequence[Job],
    outcomes: Sequence[Outcome],
    stoppage: str,
    verilog: GivenVerilog | None = None,
) -> None:
    """Replace the three files in `out`.

    The `outcomes` are those of the first jobs. The next one, or without jobs the whole request, has
    the error `stoppage`, and the rest have not run.
    """
    finished = bool(jobs) and len(outcomes) == len(jobs)
    summary = {
        "format": _FORMAT,
        "gridloom": version("gridloom"),
        "verilog": verilog and verilog.as_dict(),
        "error": None if finished else stoppage,
        "planned_runs": len(jobs),
        "runs": [_run(outcome) for outcome in outcomes],
    }
    texts = {
        JUNIT: _junit(jobs, outcomes, summary["error"]),
        COVERAGE: json.dumps(summary, indent=1) + "\n",
        COVERAGE_PAGE: "\n".join(_page(summary)) + "\n",
    }
    for name, text in texts.items():
        with replacing(out / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")


def _junit(jobs: Sequence[Job], outcomes: Sequence[Outcome], stoppage: Any) -> str:
    root = ElementTree.Element("testsuites", name="gridloom verify")
    suite = ElementTree.SubElement(root, "testsuite", name="gridloom verify")

    def add(job: Job | None, seconds: float, tag: str, text: str) -> None:
        names = {"classname": "gridloom", "name": "verify"}
        if job:
            names = {"classname": f"gridloom.{job.unit}", "name": f"{job.title}, seed {job.seed}"}
        case = ElementTree.SubElement(suite, "testcase", names, time=f"{seconds:.3f}")
        child, text = ElementTree.SubElement(case, tag), _NOT_XML.sub("?", text)
        child.text = text
        if tag != "system-out":
            lines = text.removeprefix(f"FAIL {job.title}\n" if job else "").splitlines()
            child.set("message", lines[0].strip())

    for done in outcomes:
        add(done.job, done.seconds, "system-out" if done.passed else "failure", done.report())
    left = jobs[len(outcomes) :]
    if stoppage:
        add(left[0] if left else None, 0, "error", stoppage)
    for job in left[1:]:
        add(job, 0, "skipped", "an earlier run did not end")

    tags = {
        "tests": "testcase",
        "failures": "*/failure",
        "errors": "*/error",
        "skipped": "*/skipped",
    }
    totals = {name: str(len(suite.findall(path))) for name, path in tags.items()}
    for element in (root, suite):
        element.attrib |= totals | {"time": f"{sum(done.seconds for done in outcomes):.3f}"}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _run(outcome: Outcome) -> dict[str, Any]:
    job, points = outcome.job, outcome.lines
    lines = None
    if points is not None:
        missed = [asdict(point) for point in points if not point.count]
        kept = ("file", "line", "column", "comment", "module")
        lines = {
            "points": len(points),
            "reached": len(points) - len(missed),
            "missed": [{key: point[key] for key in kept} for point in missed],
        }
    return {
        **{key: getattr(job, key) for key in ("unit", "case", "simulator", "seed", "untimed")},
        "command": job.command(),
        "passed": outcome.passed,
        "failure": outcome.failure,
        "cycles": outcome.cycles,
        "cover_points": {**outcome.hits, **dict.fromkeys(outcome.missed, 0)},
        "waived": {name: why for name, why in outcome.waived.items() if name not in outcome.missed},
        "lines": lines,
    }


def _page(summary: dict[str, Any]) -> Iterator[str]:
    runs = summary["runs"]
    yield "# Coverage\n"
    if verilog := summary["verilog"]:
        yield f"Of `{verilog['path']}`, whose SHA-256 is `{verilog['sha256']}`.\n"
    if summary["error"]:
        cause = summary["error"].partition("\n")[0]
        yield f"**Only {len(runs)} of {summary['planned_runs']} runs ended:** {cause}\n"
    yield "| Run | Result | Cycles | Cover points | Verilator's line points |"
    yield "| --- | --- | --- | --- | --- |"
    for run in runs:
        counts, lines = run["cover_points"].values(), run["lines"]
        cells = [_title(run), "passed" if run["passed"] else "**failed**", f"{run['cycles']:,}"]
        cells.append(_share(sum(map(bool, counts)), len(counts)))
        cells.append(_share(lines["reached"], lines["points"]) if lines else "not measured")
        yield f"| {' | '.join(cells)} |"
    for run in runs:
        yield f"\n## {_title(run)}\n\n`{run['command']}`\n\n| Cover point | Count |\n| --- | --- |"
        for name, count in run["cover_points"].items():
            yield f"| {name} | {f'{count:,}' if count else '**0**'} |"
        for name, reason in run["waived"].items():
            yield f"| {name} | left out: {reason} |"
        if missed := run["lines"] and run["lines"]["missed"]:
            yield "\n| Line that never ran | Which part | Module |\n| --- | --- | --- |"
            for point in missed[:_SHOWN_LINES]:
                yield "| {file}:{line} | {comment} | `{module}` |".format(**point)
            if len(missed) > _SHOWN_LINES:
                yield f"\n`{COVERAGE}` has {len(missed) - _SHOWN_LINES:,} more."


def _title(run: dict[str, Any]) -> str:
    return f"{run['unit']} ({run['case']}, {run['simulator']}{', untimed' * run['untimed']})"


def _share(reached: int, points: int) -> str:
    return f"{reached:,} of {points:,} ({100 * reached // max(points, 1)}%)"
