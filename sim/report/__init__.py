"""The files that a run writes."""

from collections.abc import Sequence
from pathlib import Path

from ...spec.config import Config
from ...spec.progress import Progress, silent
from ...spec.workload import Workload
from ..comparison import Comparison
from .blocks import write_blocks, write_launches, write_spawns
from .page import write_page
from .speculation import write_attempts
from .summary import write_summary
from .timeline import timeline_of
from .trace import write_trace

__all__ = ["WAVES", "output_names", "write_outputs"]

WAVES = "waves.vcd"
_READBACK = "readback/{}.bin"


def output_names(
    workload: Workload, config: Config, schedulers: Sequence[str], waves: bool, readbacks: int = 0
) -> list[str]:
    """The files of a run, relative to its folder, with result.json first."""
    each = ["blocks.csv", "trace.json", *([WAVES] if waves else [])]
    each += ["spawns.csv"] * (workload.nested is not None)
    each += map(_READBACK.format, range(readbacks))
    once = ["result.json", "report.html", *["stdout.txt"] * (workload.stdout is not None)]
    stamped = [s for s in schedulers if s != "dats" and "maestro" in config.engines]
    return [
        *once,
        *(f"{s}/{name}" for s in schedulers for name in each),
        *(f"{s}/launches.csv" for s in stamped),
        *["seer/attempts.csv"] * ("seer" in schedulers),
    ]


def write_outputs(comparison: Comparison, folder: Path, progress: Progress = silent) -> None:
    """Write every output but the waves in `folder`. The logs need not have passed their checks."""
    workload = comparison.workload
    if workload.stdout is not None:
        (folder / "stdout.txt").write_bytes(workload.stdout)
    timelines = {}
    for name, run in comparison.runs.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        launched = run.as_launched(workload)
        write_blocks(launched.flat, run, folder / name / "blocks.csv", progress)
        if run.spawns is not None:
            write_spawns(launched, run.spawns, folder / name / "spawns.csv")
        if run.speculation:
            write_attempts(run.speculation.attempts, folder / name / "attempts.csv")
        if run.launches is not None:
            write_launches(workload, run.launches, folder / name / "launches.csv")
        for number, data in enumerate(run.contents.readbacks if run.contents else ()):
            path = folder / name / _READBACK.format(number)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data.tobytes())
        timelines[name] = timeline_of(launched, comparison.config, run)
        write_trace(workload, timelines[name], folder / name / "trace.json")
    progress("Writing the report", None, None)
    write_page(comparison, timelines, folder / "report.html")
    write_summary(comparison, folder / "result.json")
