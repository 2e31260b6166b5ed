"""`make signoff`: run parts of the sign-off, and keep what each found."""

import importlib
import sys
from pathlib import Path

import click

from ...spec.errors import GridloomError
from .page import updated_page
from .report import Report, forget_report, load_report

PARTS = ("benches", "plan", "lines", "mutation", "proofs", "netlists", "faults", "soak", "fuzzing")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS), metavar="[PART]...")
@click.option("--out", type=Path, default="out/signoff", metavar="DIR", show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=1, show_default=True)
@click.option("--jobs", type=click.IntRange(min=1), default=2, show_default=True)
@click.option("--page", type=Path, help="Run nothing, and put the results in DIR into this page.")
def main(parts: tuple[str, ...], out: Path, seed: int, jobs: int, page: Path | None) -> None:
    """Run these parts of the sign-off, or all."""
    parts = parts or PARTS
    try:
        if page:
            kept = {part: report for part in parts if (report := load_report(out / part))}
            page.write_text(updated_page(page.read_text(encoding="utf-8"), kept), encoding="utf-8")
            click.echo(f"{page} has the results of: {', '.join(kept) or 'no part'}")
            return
        reports = {part: _run(part, out / part, seed, jobs) for part in parts}
    except GridloomError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(error.exit_status)
    for part, report in reports.items():
        verdict = "FAIL" if report.failures else "ok  "
        click.echo("\n  ".join([f"{verdict} {part}: {report.summary}", *report.failures]))
    sys.exit(any(report.failures for report in reports.values()))


def _run(part: str, folder: Path, seed: int, jobs: int) -> Report:
    click.echo(f"== {part}")
    folder.mkdir(parents=True, exist_ok=True)
    forget_report(folder)
    module = importlib.import_module(f".{part}.part", __package__)
    report: Report = module.run(folder.resolve(), seed=seed, jobs=jobs)
    report.save(folder)
    return report


if __name__ == "__main__":
    main()
