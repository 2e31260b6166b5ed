"""Running a program that Verilog can make hang, or print without end."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from ...spec.errors import ToolError

_KEPT_BYTES = 1 << 16


def run_watched(
    command: Sequence[str | Path],
    *,
    cwd: Path,
    env: Mapping[str, str],
    patience: float,
    pulse: Callable[[], object] = lambda: None,
    lead: float = 0,
) -> tuple[int | None, str]:
    """Give the exit status and the end of the output.

    The program is killed, and its status is None, once `pulse()` has not changed for `patience`
    seconds. It has `lead` seconds more until the first change.
    """
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,  # compilers start programs of their own
        )
    except OSError as error:
        raise ToolError(f"cannot run {command[0]}: {error.strerror or error}") from error
    tail = bytearray()
    reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
    with process:
        reader.start()
        try:
            status = _wait(process, patience, pulse, lead)
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            reader.join()
    return status, tail.decode(errors="replace")


def _wait(
    process: subprocess.Popen[bytes], patience: float, pulse: Callable[[], object], lead: float
) -> int | None:
    last, since = pulse(), time.monotonic() + lead
    while time.monotonic() - since < patience:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(0.25)
        if (beat := pulse()) != last:
            last, since = beat, time.monotonic()
    return None


def _keep_tail(stream: IO[bytes], tail: bytearray) -> None:
    while chunk := os.read(stream.fileno(), _KEPT_BYTES):
        tail += chunk
        del tail[:-_KEPT_BYTES]
