"""Building a CUDA program and running it without a GPU."""

import os
import signal
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.progress import Progress, silent
from ._build import build
from ._executor import Observer
from ._options import ProgramOptions
from ._recorder import Recorder
from ._server.program import Program
from ._server.server import Server
from .operations import Capture

_DEFAULTS = ProgramOptions()


def capture(
    sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    program: ProgramOptions = _DEFAULTS,
    *,
    echo: Callable[[bytes], None] | None = None,
    config: Config | None = None,
    observer: Observer | None = None,
    progress: Progress = silent,
) -> Capture:
    """Builds a program, runs it with its kernels in the interpreter, and returns what it did.

    The program has this process's working folder, environment, standard input and standard error.
    `echo` gets its standard output as it comes, on another thread. With a `config`, each `Outcome`
    that `observer` gets has the launch's footprint and its blocks' cycles.

    Raises `InputError` if the program does not build, crashes or fails, or if a kernel faults.
    """
    paths = list(map(Path, [sources] if isinstance(sources, str | os.PathLike) else sources))
    if not paths:
        raise InputError("a program needs at least one source file")
    name = next((path for path in paths if path.suffix == ".cu"), paths[0]).stem
    recorder = Recorder(config=config, observer=observer, budget=program.budget)
    with tempfile.TemporaryDirectory(prefix="gridloom-") as folder:
        progress(f"Building {name}", None, None)
        built = build(paths, program.flags, Path(folder))
        with Program(built.executable, [f"./{name}", *program.arguments], echo) as process:
            server = Server(recorder, process, built, program.launches)
            complete = server.serve(f"Running {name}, launches", progress)
            status = process.wait() if complete else 0
    _check_status(name, status, program.any_status)
    operations = tuple(recorder.operations)
    return Capture(
        name=name, operations=operations, stdout=bytes(process.stdout), complete=complete
    )


def _check_status(name: str, status: int, any_status: bool) -> None:
    if status < 0:
        known = -status in list(signal.Signals)
        killer = signal.Signals(-status).name if known else f"signal {-status}"
        raise InputError(f"{name} crashed with {killer} ({signal.strsignal(-status)})")
    if status and not any_status:
        raise InputError(f"{name} exited with status {status}; --any-status accepts that")
