"""Options that several commands share."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from ..host.config_file import load_config
from ..spec.config import PRESETS, TOPS, Config, usual_preset

top_option = click.option(
    "--top",
    type=click.Choice(TOPS),
    default="scheduler",
    show_default=True,
    help="The top module.",
)


inputs_argument = click.argument(
    "sources",
    metavar="INPUT...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, readable=False),
)


def verilog_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--verilog` and `--library` to a command."""
    file = click.Path(path_type=Path, readable=False)
    command = click.option(
        "--library",
        "libraries",
        type=file,
        multiple=True,
        metavar="FILE",
        help="Verilog or Liberty with modules that --verilog uses. May be repeated.",
    )(command)
    return click.option(
        "--verilog",
        type=file,
        metavar="FILE",
        help="An edit or a netlist of a top, with the manifest of `gridloom gen` beside it.",
    )(command)


def config_options(command: Callable[..., None], preset: str | None = None) -> Callable[..., None]:
    """Add `--config` and `--set` to a command, which gets their result as `config: Config`.

    `preset` is for a command that always starts from the same one. An argument `machine` takes the
    place of the default preset.
    """

    @click.option(
        "--config",
        "config_source",
        metavar="PRESET|FILE.toml",
        help=f"The machine: {', '.join(PRESETS)}, or a file.  "
        f"[default: {preset or 'default, or small for the RTL GPU'}]",
    )
    @click.option(
        "--set",
        "config_overrides",
        multiple=True,
        metavar="KEY=VALUE",
        help="Change one key of the machine. May be repeated.",
    )
    @functools.wraps(command)
    def configured(
        config_source: str | None,
        config_overrides: tuple[str, ...],
        machine: Config | None = None,
        **others: Any,
    ) -> None:
        on_gpu = others.get("sm") == "rtl" or others.get("top") == "gpu"
        base = preset or usual_preset("rtl" if on_gpu else "timed")
        source = base if config_source is None else config_source
        schedulers = [name.lower() for name in others.get("schedulers", ())]
        if machine and config_source is None:
            config_overrides = (*_assignments(machine), *config_overrides)
        config = load_config(source, config_overrides, base=base, schedulers=schedulers)
        command(config=config, **others)

    return configured


def _assignments(config: Config) -> Iterator[str]:
    for key, value in config.as_dict().items():
        yield f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}"
