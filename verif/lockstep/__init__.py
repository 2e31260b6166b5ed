"""Running Verilog and a golden model side by side. See docs/verification.md."""

from .bench import Bench
from .job import Job, Outcome
from .runner import run_job
from .stimulus import Delay
from .suite import verify
from .units import bench_of, unit_names

__all__ = ["Outcome", "unit_names", "verify"]
