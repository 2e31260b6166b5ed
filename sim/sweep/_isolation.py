"""Doing a job in a process of its own, so that a crash takes nothing else with it.

Dask would hand a task that kills its worker to the next worker, and the next.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, Pipe
from typing import Any

from ...spec.errors import InputWarning, ToolError
from ._analysis import explain

_MAIN = (
    f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"
)
# Without a fixed seed, the same generated workload could pickle to other bytes.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_TAIL_BYTES = 1000


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: str = ""
    warnings: Sequence[str] = ()
    tool_failed: bool = False


class Runner:
    """A process that does one job at a time, and is started again when it dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def call(self, job: Callable[[], Any], timeout: float | None = None) -> Outcome:
        """A job that ends its process gets a second one, since the cause may have been another."""
        for _ in range(2):
            if self._closed:
                return Outcome(error="it was cancelled")
            if self._process is None:
                self._start()
            self._log.truncate(0)
            try:
                self._pipe.send(job)
                if not self._pipe.poll(timeout):
                    self._stop()
                    return Outcome(error=f"it took longer than the timeout of {timeout:g} s")
                outcome: Outcome = self._pipe.recv()
            except (EOFError, OSError):
                printed = self._printed()
                status = self._stop()
                continue
            return replace(outcome, error=outcome.error and outcome.error + self._printed())
        fate = (
            f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
        )
        return Outcome(error=f"its process ended with {fate}, twice{printed}")

    def close(self) -> None:
        """Another thread may be in `call`, which then returns."""
        self._closed = True
        if process := self._process:
            _kill(process)
            process.wait()

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-c",
                    _MAIN,
                    str(theirs.fileno()),
                    *map(os.path.abspath, sys.path),
                ],
                env=os.environ | _ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # so that its compilers can be killed with it
            )

    def _stop(self) -> int:
        process, self._process = self._process, None
        assert process
        _kill(process)
        self._pipe.close()
        self._log.close()
        return process.wait()

    def _printed(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _TAIL_BYTES))
        text = self._log.read().decode(errors="replace").strip()
        return text and f"\n{text}"


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if process.returncode is None:  # until it is reaped, nobody else can have its number
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


def serve(descriptor: int) -> None:
    """The runner's process."""
    os.set_inheritable(descriptor, False)
    pipe = Connection(descriptor)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        """The pipe closes however the parent ends, and a job under way must not outlive it."""
        try:
            while True:
                jobs.put(pipe.recv_bytes())
        finally:
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        pipe.send(_attempt(jobs.get()))


def _attempt(job: bytes) -> Outcome:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        try:
            outcome = Outcome(pickle.loads(job)())
        except (Exception, SystemExit) as error:
            outcome = Outcome(error=explain(error), tool_failed=isinstance(error, ToolError))
    return replace(outcome, warnings=[str(w.message) for w in caught if w.category is InputWarning])
