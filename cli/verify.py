"""`gridloom verify`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..spec.config import Config
from ..spec.errors import CheckError
from .console import say, say_table, showing_progress
from .options import config_options, verilog_options


@click.command()
@click.argument("units", nargs=-1, metavar="[UNIT]...")
@click.option("--list", "listing", is_flag=True, help="List the units and their cases.")
@verilog_options
@click.option(
    "--untimed",
    is_flag=True,
    help="Check only a top's protocols and schedule, as after an edit that changes its timing.",
)
@click.option(
    "--simulator",
    type=click.Choice(["icarus", "verilator"]),
    help="Icarus finds X and Z; Verilator starts from a random state, and measures line coverage.  "
    "[default: icarus; verilator for a netlist]",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=1,
    metavar="N",
    help="Seeds the stimulus.  [default: 1]",
)
@click.option("--case", metavar="NAME", help="Run only this one of a bench's own configurations.")
@click.option(
    "--length", type=float, default=1, metavar="FACTOR", help="Run this many times as many cycles."
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default="gridloom-out/verify",
    show_default=True,
    metavar="DIR",
    help="The folder for JUnit XML, the coverage report and the waveforms of failures.",
)
@config_options
def verify(units: tuple[str, ...], listing: bool, config: Config, **options: Any) -> None:
    """Compare the Verilog with the golden models on every cycle.

    No UNIT means all. Without --config or --set, each unit runs on its bench's own cases.
    """
    from ..verif import lockstep
    from ..verif.lockstep.reports import COVERAGE_PAGE, JUNIT

    if listing:
        names = units or lockstep.unit_names()
        rows = [(name, ", ".join(lockstep.bench_of(name).cases)) for name in names]
        say_table([("unit", "cases"), *rows], text_columns=2)
        return

    source = click.get_current_context().get_parameter_source
    given = {source("config_source"), source("config_overrides")} != {ParameterSource.DEFAULT}

    # Each run has a display of its own, which is gone before its result is printed.
    def progress(stage: str, done: int | None, total: int | None) -> None:
        display(stage, done, total)

    runs = lockstep.verify(units, config=config if given else None, progress=progress, **options)
    outcomes = []
    while True:
        with showing_progress() as display:
            outcome = next(runs, None)
        if outcome is None:
            break
        say(outcome.report())
        outcomes.append(outcome)
    say(f"Reports: {', '.join(str(options['out'] / name) for name in (JUNIT, COVERAGE_PAGE))}")
    if failed := sum(not outcome.passed for outcome in outcomes):
        raise CheckError(f"{failed} of {len(outcomes)} runs failed")
    verdict = "Protocols and schedule held" if options["untimed"] else "Verilog and model agreed"
    say(f"{verdict} on all {sum(outcome.cycles for outcome in outcomes):,} cycles.")
