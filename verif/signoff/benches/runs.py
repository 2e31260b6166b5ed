"""Running a bench once, and keeping its outcome and recording under all that decides them."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from ....host.native.cache import cached_build
from ....host.native.sources import ROOT, sources_of
from ....sim.tools import require_icarus, require_verilator
from ....spec.errors import CheckError
from ...lockstep import Job, run_job
from ...lockstep.runner import generated_verilog
from ...lockstep.units import bench_for

WHOLE_TOPS = (("scheduler", "seer_launcher"), ("gpu", "launcher_seer"), ("scheduler", "launcher"))
"""Cases that have every unit between them: each top with all engines and a launcher, and a
scheduler without engines, which has a command processor in place of the queues."""

_UNTIMED = ROOT / "verif/untimed"
"""The driver can import these benches, and so both tops', but never does for a recorded run."""
_FORMAT = "1"
_PATIENCE = 600
# Icarus also finds X and Z, but above this Verilator saves more time than its build takes.
_MOST_BYTES_FOR_ICARUS = 120_000


@dataclass(frozen=True)
class Run:
    """A job that passed."""

    job: Job
    verilog: Path
    recording: Path
    cycles: int
    hits: Mapping[str, int]
    waived: Mapping[str, str]


def recorded(job: Job, out: Path) -> Run:
    """Run a job under the simulator that suits its size, unless the cache has it.

    Raises `CheckError` if it fails, and leaves its waveform in `out`. No failure is kept.
    """
    bench = bench_for(job)
    verilog = generated_verilog(bench, f"gridloom_{job.unit}")
    small = verilog.stat().st_size <= _MOST_BYTES_FOR_ICARUS
    job = replace(job, simulator="icarus" if small else "verilator")
    simulator = require_icarus() if small else require_verilator()

    key: list[str | bytes] = [_FORMAT, job.command(), simulator.version, verilog.read_bytes()]
    key += map(version, ("cocotb", "cocotbext-axi", "numpy"))
    makers = Path(inspect.getfile(type(bench))), ROOT / "verif/lockstep/driver.py"
    key += [path.read_bytes() for path in sources_of(*makers, without=_UNTIMED)]

    def build(products: Path) -> None:
        outcome = run_job(job, out, patience=_PATIENCE, recording=products / "pins.gz")
        if not outcome.passed:
            raise CheckError(outcome.report())
        kept = {"cycles": outcome.cycles, "hits": outcome.hits, "waived": outcome.waived}
        (products / "outcome.json").write_text(json.dumps(kept))

    folder = cached_build("recording", key, build)
    return Run(
        job, verilog, folder / "pins.gz", **json.loads((folder / "outcome.json").read_text())
    )
