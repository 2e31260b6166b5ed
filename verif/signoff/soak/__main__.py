"""Replaying one case of the soak."""

import sys

import click

from ....spec.config import Config
from ....spec.errors import CheckError
from .cases import draw_case, run_case


@click.command()
@click.argument("seed", type=click.IntRange(min=0))
@click.argument("number", type=click.IntRange(min=0))
def main(seed: int, number: int) -> None:
    """Run case NUMBER of the soak with this SEED."""
    case, default = draw_case(seed, number), Config().as_dict()
    keys = [f"{k}={v}" for k, v in case.config.as_dict().items() if v != default[k]]
    click.echo(f"{case.family} on {case.machine}: {' '.join(keys)}")
    for scheduler in case.schedulers:
        try:
            counts = run_case(case, scheduler)
        except CheckError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(error.exit_status)
        click.echo(f"{scheduler}: {' '.join(f'{k}={v}' for k, v in counts.items() if v)}")


if __name__ == "__main__":
    main()
