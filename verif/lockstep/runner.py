"""Running one job: generate, compile, simulate, and simulate again for a failure's waveform."""

import inspect
import re
import shutil
import tempfile
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from ...host.native.cache import cached_build
from ...rtl_gen.verilog import to_verilog
from ...sim.given import Sources, gather_sources
from ...spec.progress import Progress, silent
from .bench import Bench
from .job import MISMATCH, Job, Outcome
from .lines import LinePoint, read_line_coverage
from .ports import describe
from .simulators import COVERAGE_FILE, compile_simulation
from .units import bench_for
from .workplace import Workplace
from .wrapper import wrapper_text

PATIENCE = 30.0

_ROOT = Path(__file__).parents[2]


def run_job(
    job: Job,
    out: str | Path,
    *,
    patience: float = PATIENCE,
    progress: Progress = silent,
    recording: Path | None = None,
) -> Outcome:
    """Run a job. If it fails, its waveform goes into the folder `out`.

    `recording` names a file for its pins at each clock edge, which `Recording.read` reads.
    A simulation in which no cycle ends for `patience` seconds has failed. Raises `InputError` for
    Verilog that cannot be run, and `ToolError` for a missing simulator or compiler.
    """
    began, bench, title = time.monotonic(), bench_for(job), f"{job.unit} ({job.case})"
    progress(f"Building {title}", None, None)
    bench.prepare()
    module = f"gridloom_{job.unit}"
    wrapper = wrapper_text(module, describe(bench.make_design)[0])
    sources = gather_sources(job.verilog or generated_verilog(bench, module), job.libraries)
    measures = job.line_coverage and job.simulator == "verilator" and not sources.is_netlist
    simulation = compile_simulation(job.simulator, sources, wrapper, line_coverage=measures)

    with tempfile.TemporaryDirectory(prefix="gridloom-") as name:
        folder = Workplace(Path(name), job, simulation, patience, recording)
        outcome = folder.simulate(lambda cycles: progress(f"Checking {title}, cycle", cycles, None))
        if measures and (counts := folder.path / COVERAGE_FILE).exists():
            outcome = replace(outcome, lines=_own_lines(counts, sources))
        if outcome.failure and job.verilog:
            outcome = replace(outcome, failure=_explained(outcome.failure, job, sources))
        if not outcome.passed and not folder.hung:
            folder.simulate(lambda n: progress(f"Recording {title}", n, outcome.cycles), waves=True)
            outcome = _with_waveform(outcome, folder.path / simulation.waveform, Path(out))
    return replace(outcome, seconds=time.monotonic() - began)


def generated_verilog(bench: Bench, module: str) -> Path:
    """The cached Verilog of a bench's unit."""
    files = [path for name in ("spec", "hw") for path in (_ROOT / name).rglob("*")]
    files += (_ROOT / "rtl_gen").glob("*.py")
    key: list[str | bytes] = [module, repr(bench.case), version("amaranth"), version("pyosys")]
    key += [path.read_bytes() for path in sorted(files) if path.suffix in (".py", ".v")]
    key.append(Path(inspect.getfile(type(bench))).read_bytes())

    def build(products: Path) -> None:
        (products / f"{module}.v").write_text(to_verilog(bench.make_design(), module))

    return cached_build("verilog", key, build) / f"{module}.v"


def _own_lines(counts: Path, sources: Sources) -> list[LinePoint]:
    """Without those of the wrapper and of the cells that were found for it."""
    points = [point for point in read_line_coverage(counts) if point.file in sources.origins]
    return [replace(point, file=str(sources.origins[point.file])) for point in points]


def _explained(failure: str, job: Job, sources: Sources) -> str:
    """The failure of a user's Verilog, with the user's names of files and what to try next."""
    failure = sources.located(failure)
    if re.search(r"'b[01]*[xz]", failure):
        if sources.is_netlist:
            failure += (
                "\nhint: gates spread X further than RTL does; --simulator verilator has none"
            )
    elif MISMATCH in failure and job.config:
        failure += "\nhint: if the timing was meant to change, check it with --untimed"
    return failure


def _with_waveform(outcome: Outcome, dump: Path, out: Path) -> Outcome:
    job = outcome.job
    path = out / f"{job.unit}-{job.case}-{job.seed}{dump.suffix}"
    try:
        out.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(dump, path)
    except OSError as error:
        return replace(
            outcome, failure=f"{outcome.failure}\nno waveform in {out}: {error.strerror}"
        )
    return replace(outcome, waveform=path)
