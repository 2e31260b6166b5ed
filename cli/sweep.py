"""`gridloom sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..host.plural import counted
from ..spec.errors import CheckError
from .console import say, say_table, showing_progress

if TYPE_CHECKING:
    from ..sim.sweep import Results, Study

_SHOWN_CAUSES = 5
_SHOWN_ROWS = 30
_FIGURES = {"cycles": ",", "speedup": ".2f", "luts": ",.0f", "area_um2": ",.0f", "fmax_mhz": ".1f"}


@click.command()
@click.argument("study", metavar="STUDY.toml|NAME", required=False)
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False),
    metavar="DIR",
    help="The folder for the outputs. The points that it holds already are not run again.",
)
@click.option("--quick", is_flag=True, help="Run the study's quick size.")
@click.option(
    "--inputs",
    type=click.Path(path_type=Path, readable=False),
    metavar="DIR",
    help="The folder of files that the study calls {inputs}. Without it, their cases are left out.",
)
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler.  [default: local processes]")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Local processes at once.  [default: one for each core]",
)
@click.option("--dry-run", is_flag=True, help="Check the study and list its points.")
@click.option("--redraw", is_flag=True, help="Only draw the page again, from the results in DIR.")
@click.option("--copy", is_flag=True, help="Copy a shipped study and its inputs to DIR, to edit.")
@click.option("--list", "listing", is_flag=True, help="List the shipped studies.")
def sweep(
    study: str | None,
    out: Path | None,
    quick: bool,
    inputs: Path | None,
    cluster: str | None,
    jobs: int | None,
    dry_run: bool,
    redraw: bool,
    copy: bool,
    listing: bool,
) -> None:
    """Cross workloads, schedulers and configuration values, and plot the results.

    STUDY.toml names them; NAME is a study that ships with Gridloom.
    """
    from ..sim import sweep as sweeps

    if dry_run + redraw + copy + listing > 1:
        raise click.UsageError("Give only one of --dry-run, --redraw, --copy and --list.")
    if listing or (study is None and out is None):
        return say_table(list(sweeps.shipped_studies().items()), text_columns=2)
    if study is None:
        raise click.UsageError("Missing argument 'STUDY.toml|NAME'.")
    if dry_run:
        return _say_points(sweeps.read_study(study, quick=quick, inputs=inputs))
    if out is None:
        raise click.UsageError("Missing option '--out'.")
    if copy:
        return say(f"Copied. Edit and run {sweeps.copy_study(study, out)}")
    with showing_progress(counts=True) as progress:
        if redraw:
            results = sweeps.redraw(study, out, inputs=inputs, progress=progress)
        else:
            results = sweeps.sweep(
                study,
                out,
                quick=quick,
                inputs=inputs,
                cluster=cluster,
                jobs=jobs,
                progress=progress,
            )
    _say_results(results, out)


def _say_points(study: "Study") -> None:
    columns = list(dict.fromkeys(name for point in study.points for name in point.labels))
    rows = [
        [*(str(point.labels.get(name, "")) for name in columns), point.error]
        for point in study.points
    ]
    say_table([[*columns, ""], *rows], text_columns=len(columns) + 1)
    tops = {"timed": "scheduler", "rtl": "gpu"}
    designs = {
        str(point.config.hardware(tops[point.reading.sm])) for point in study.points if point.config
    }
    inputs = {point.source for point in study.points}
    say(f"\nPoints: {len(rows):,}. Inputs: {len(inputs):,}. Designs to build: {len(designs):,}.")
    if study.notice:
        say(f"{study.notice}.")


def _say_rows(results: "Results") -> None:
    labels = [name for name in results.labels if len(results.values(name)) > 1] or ["workload"]
    formats = dict.fromkeys(labels, "") | {k: v for k, v in _FIGURES.items() if results.values(k)}
    rows = [
        ["" if row.get(name) is None else format(row[name], spec) for name, spec in formats.items()]
        for row in results
    ]
    say_table([list(formats), *rows], text_columns=len(labels))
    say()


def _say_results(results: "Results", out: Path) -> None:
    if 0 < len(results) <= _SHOWN_ROWS:
        _say_rows(results)
    for finding in results.findings:
        say(finding.replace("`", ""))
    total = len(results) + len(results.failed)
    reused = f", {results.reused:,} from an earlier sweep" if results.reused else ""
    say(f"{len(results):,} of {counted(total, 'point')} passed{reused}.")
    say(f"Table: {out / 'points.csv'}\nReport: {out / 'report.html'}")
    if results.failed:
        causes = results.causes()
        lines = [f"{points}: {error}" for error, points in causes.items()][:_SHOWN_CAUSES]
        lines += ["The table has the other causes."] * (len(causes) > _SHOWN_CAUSES)
        raise CheckError("\n".join([f"{len(results.failed):,} of the points failed:", *lines]))
