"""`gridloom train`."""

from functools import partial
from pathlib import Path

import click

from ..host.cuda import ProgramOptions
from ..spec.config import Config
from .capture import ProgramCommand, program_options
from .console import say, showing_progress
from .options import config_options


@click.command(cls=ProgramCommand)
@click.argument(
    "sources", metavar="[INPUT]...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="WEIGHTS.json",
    help="The file to write, for --set predictor=WEIGHTS.json.",
)
@click.option(
    "--seed", type=int, default=0, show_default=True, metavar="N", help="Of the model's noise."
)
@partial(config_options, preset="small")
@program_options
def train(
    sources: tuple[Path, ...], out: Path, seed: int, config: Config, program: ProgramOptions
) -> None:
    """Learn weights for SEER's predictor.

    Each INPUT is a capture, a CUDA program of one source, or a study's TOML file, which stands for
    all of its programs. With no INPUT, this reproduces the weights that ship.
    """
    from ..sim import seer

    with showing_progress() as progress:
        done = seer.train(sources, config, out=out, seed=seed, program=program, progress=progress)
    say(f"Programs: {done.programs:,}. Guesses: {done.guesses:,}. Examples: {done.examples:,}.")
    say(f"Weights: {out}")
