"""The folder in which a simulator runs, and through which the driver gets its job and reports."""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cocotb_tools import config as cocotb_config
from find_libpython import find_libpython

from ...spec.errors import InputError, ToolError
from .job import Job, Outcome
from .process import run_watched
from .simulators import Simulation
from .wrapper import REFUSAL, WRAPPER

JOB_FILE, PROGRESS_FILE, OUTCOME_FILE = "job.pickle", "progress.txt", "outcome.pickle"

_LOG_LINES = 12
_LOADING = 10
"""Times the patience, for a simulator to load a large netlist."""


class Workplace:
    """Runs a job in the folder `path`. `hung` says that the simulator had to be killed."""

    def __init__(
        self,
        path: Path,
        job: Job,
        simulation: Simulation,
        patience: float,
        recording: Path | None = None,
    ) -> None:
        self.path, self.hung = path, False
        self._job, self._simulation, self._patience = job, simulation, patience
        self._cycles = 0
        (path / JOB_FILE).write_bytes(pickle.dumps((job, recording and recording.absolute())))

    def simulate(self, show: Callable[[int], None], *, waves: bool = False) -> Outcome:
        """Run it once, calling `show` with the cycle from time to time."""
        progress, self._cycles = self.path / PROGRESS_FILE, 0
        progress.unlink(missing_ok=True)

        def pulse() -> tuple[int, bool]:
            with suppress(OSError, ValueError):  # not yet written, or just being written
                self._cycles = int(progress.read_text())
            show(self._cycles)
            return self._cycles, progress.exists()

        command = self._simulation.command(self._job.seed, waves)
        status, log = run_watched(
            command,
            cwd=self.path,
            env=_environment(),
            patience=self._patience,
            pulse=pulse,
            lead=_LOADING * self._patience,
        )
        self.hung, lines = status is None, log.strip().splitlines()
        if wrong := [line.partition(" ")[2] for line in lines if line.startswith(REFUSAL)]:
            raise InputError("; ".join(wrong[:_LOG_LINES]), self._job.verilog)
        if (self.path / OUTCOME_FILE).exists():
            return pickle.loads((self.path / OUTCOME_FILE).read_bytes())
        if self.hung:
            cause = [
                f"no cycle ended for {self._patience:g} s; the Verilog may hold an endless loop"
            ]
        else:
            cause = ["the simulator stopped before the bench had ended", *lines[-_LOG_LINES:]]
        failure = f"cycle {pulse()[0]} or later: " + "\n".join(cause)
        return Outcome(job=self._job, cycles=self._cycles, failure=failure)


def _environment() -> dict[str, str]:
    """What cocotb needs to start Python in a simulator. The user's own cocotb settings stay out."""
    if (library := os.environ.get("LIBPYTHON_LOC") or find_libpython()) is None:
        raise ToolError("cocotb needs Python's shared library (libpython), which was not found")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("COCOTB_", "GPI_", "PYGPI_"))}
    return kept | {
        "GPI_USERS": f"{library};{cocotb_config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "PYTHONHASHSEED": "0",
        "PYTHONWARNINGS": "ignore",
        "OPENBLAS_NUM_THREADS": "1",
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": WRAPPER,
        "COCOTB_TEST_MODULES": f"{__package__}.driver",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        "COCOTB_LOG_LEVEL": "WARNING",
        "GPI_LOG_LEVEL": "ERROR",
    }
