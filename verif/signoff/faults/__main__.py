"""Replaying one series of faults."""

import sys

import click

from ....spec.schedulers import SCHEDULERS, obstacle
from .part import run_series
from .pool import MACHINES
from .trials import FAULTS


@click.command()
@click.argument("seed", type=click.IntRange(min=0))
@click.argument("machine", type=click.Choice([*MACHINES]))
@click.argument("scheduler", type=click.Choice(SCHEDULERS))
@click.argument("fault", type=click.Choice([*FAULTS]), metavar="FAULT")
def main(seed: int, machine: str, scheduler: str, fault: str) -> None:
    """Inject FAULT at the moments that the sign-off with this SEED does."""
    if cause := obstacle(scheduler, MACHINES[machine][1]):
        raise click.UsageError(cause)
    series = run_series(seed, machine, scheduler, fault)
    click.echo(f"outcomes: {dict(series['outcomes'])}\nerrors: {dict(series['errors'])}")
    for failure in series["failures"]:
        click.echo(f"error: {failure}", err=True)
    sys.exit(bool(series["failures"]))


if __name__ == "__main__":
    main()
