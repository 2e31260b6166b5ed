"""`gridloom capture`, and the options of every command that runs a CUDA program."""

import functools
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..host.cuda import ProgramOptions
from ..host.output_file import check_output
from ..host.plural import counted
from ..spec.errors import InputError
from .console import complain, showing_progress

_ARGUMENTS = "gridloom.program_arguments"


class ProgramCommand(click.Command):
    """A command whose words after `--` belong to a program. click would take them for inputs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[_ARGUMENTS] = tuple(args[cut + 1 :])
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PROGRAM ARGS]"]


def program_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add a program's options to a `ProgramCommand`, which gets `program: ProgramOptions`."""

    @click.option(
        "--nvcc-flags",
        "--nvcc-flag",
        multiple=True,
        metavar="FLAGS",
        help="Flags for nvcc, split as a shell would. May be repeated.",
    )
    @click.option("-I", "includes", multiple=True, metavar="DIR", help="A folder of headers.")
    @click.option("-D", "macros", multiple=True, metavar="NAME[=VALUE]", help="Define a macro.")
    @click.option("--launches", type=int, metavar="N", help="Take only the first N launches.")
    @click.option(
        "--budget",
        type=int,
        metavar="N",
        help="Stop a kernel once N warp instructions pass without any of its blocks ending.  "
        "[default: a billion]",
    )
    @click.option("--any-status", is_flag=True, help="Accept any exit status of the program.")
    @functools.wraps(command)
    def with_program(
        nvcc_flags: tuple[str, ...],
        includes: tuple[str, ...],
        macros: tuple[str, ...],
        launches: int | None,
        budget: int | None,
        any_status: bool,
        **others: Any,
    ) -> None:
        flags = [word for text in nvcc_flags for word in _words(text)]
        flags += [f"-I{folder}" for folder in includes] + [f"-D{macro}" for macro in macros]
        arguments = click.get_current_context().meta[_ARGUMENTS]
        program = ProgramOptions(
            arguments, tuple(flags), launches=launches, budget=budget, any_status=any_status
        )
        command(program=program, **others)

    return with_program


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"--nvcc-flags {text}: {str(error).lower()}") from None


def echo(printed: bytes) -> None:
    """Pass on what a program printed, byte for byte. Work goes on if nobody reads it."""
    if sys.stdout is None:
        return
    try:
        sys.stdout.buffer.write(printed)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.command(cls=ProgramCommand)
@click.argument(
    "sources",
    metavar="PROGRAM.cu...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, readable=False),
)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="The capture to write.",
)
@program_options
def capture(sources: tuple[Path, ...], out: Path, program: ProgramOptions) -> None:
    """Build and run a CUDA program without a GPU, and record what it asks of one.

    `run` and `deps` take the file, and then need no nvcc.
    """
    from ..host import cuda

    check_output(out, sources)
    with showing_progress() as progress:
        captured = cuda.capture(sources, program, echo=echo, progress=progress)
        progress(f"Writing {out}", None, None)
        cuda.write_capture(captured, out)
    launches = counted(len(captured.launches), "launch", "launches")
    # On standard error, which leaves standard output to the program alone.
    first = "" if captured.complete else "the first "
    complain(f"Captured {first}{launches} of {captured.name} in {out}")
