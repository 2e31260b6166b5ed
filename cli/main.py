"""The `gridloom` command: its subcommands, and how errors become messages and exit statuses."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from ..spec.errors import GridloomError, InputWarning
from .capture import capture
from .console import complain
from .deps import deps
from .fuse import fuse
from .gen import gen
from .place import place
from .run import run
from .sweep import sweep
from .synth import synth
from .tools import tools
from .train import train
from .tune import tune
from .verify import verify


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="gridloom", message="gridloom %(version)s")
def cli() -> None:
    """A GPU thread-block scheduler that understands dependencies.

    Exit status: 0 done, 1 a check failed, 2 bad input or a missing tool.
    """


# Each command imports what it needs when it is called, so that none pays for another's start-up.
cli.add_command(run)
cli.add_command(capture)
cli.add_command(deps)
cli.add_command(place)
cli.add_command(fuse)
cli.add_command(tune)
cli.add_command(train)
cli.add_command(gen)
cli.add_command(synth)
cli.add_command(sweep)
cli.add_command(verify)
cli.add_command(tools)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command line, by default this process's, and exit with its status."""
    # Nothing here multiplies matrices, and numpy would start a thread per core for it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        sys.exit(_status(list(sys.argv[1:] if arguments is None else arguments)))


def _status(arguments: list[str]) -> int:
    # Not `cli.main`, which turns Ctrl-C and a closed pipe into status 1: a failed check.
    try:
        with cli.make_context("gridloom", arguments) as context:
            cli.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return 2
    except GridloomError as error:
        complain(f"error: {error}")
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return 128 + signal.SIGPIPE
    except MemoryError:
        complain("error: out of memory")
        return 2
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        complain(f"error: {place}{error.strerror or error}")
        return 2
    return 0
