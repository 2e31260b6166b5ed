"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..host.config_file import load_config
from ..spec.config import PRESETS, TOPS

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


def config_options(command: Callable[..., None], preset: str | None = None) -> Callable[..., None]:
    """Add `--config` and `--set` to a command, which gets their result as `config: Config`.

    `preset` is for a command that always starts from the same one.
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
        config_source: str | None, config_overrides: tuple[str, ...], **others: Any
    ) -> None:
        on_gpu = others.get("sm") == "rtl" or others.get("top") == "gpu"
        base = preset or ("small" if on_gpu else "default")
        source = base if config_source is None else config_source
        schedulers = [name.lower() for name in others.get("schedulers", ())]
        config = load_config(source, config_overrides, base=base, schedulers=schedulers)
        command(config=config, **others)

    return configured
