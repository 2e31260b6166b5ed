"""`verify`: from what a user asks for to jobs, and their outcomes."""

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...sim.given import GivenVerilog, read_verilog
from ...spec.config import TOPS, Config
from ...spec.errors import GridloomError, InputError, InputWarning
from ...spec.progress import Progress, silent
from .bench import Bench
from .job import SIMULATORS, Job, Outcome
from .reports import write_reports
from .runner import run_job
from .units import bench_of, unit_name, unit_names

_INTERRUPTED = "the run was interrupted, or is still under way"


def verify(
    units: Iterable[str] = (),
    *,
    config: Config | None = None,
    case: str | None = None,
    verilog: str | Path | None = None,
    libraries: Iterable[str | Path] = (),
    untimed: bool = False,
    simulator: str | None = None,
    seed: int = 1,
    length: float = 1,
    out: str | Path = "gridloom-out/verify",
    progress: Progress = silent,
) -> Iterator[Outcome]:
    """Compare units' Verilog with their models on every cycle, and yield each run's `Outcome`.

    No `units` means all. Each runs on its bench's own cases, or only on the one named `case`;
    those that are built from a configuration run on `config` instead, if it is given. Without
    `units`, those that it does not suit are left out, with an `InputWarning`. `length` multiplies
    the cycles of each run.

    `verilog` is an edit or a netlist to check as the top, with the configuration in its manifest.
    `libraries` are Verilog or Liberty files with the modules that it uses. `untimed` checks only a
    top's protocols and schedule. The `simulator` is "icarus" or, by default for a netlist,
    "verilator".

    `out` gets a failure's waveform, and `junit.xml`, `coverage.json` and `coverage.md`. Those are
    true at any moment, so they also tell of an error or an interruption.

    Raises `InputError` for a request or Verilog that cannot be run, and `ToolError` for a missing
    simulator or compiler. A failed check raises nothing: look at `Outcome.passed`.
    """
    out = Path(out)
    try:
        _check(simulator, length)
        given = None if verilog is None else read_verilog(verilog, libraries)
        if libraries and not given:
            raise InputError("libraries belong to a Verilog file; give one")
        names = list(dict.fromkeys(map(unit_name, units)))
        if untimed and not given:
            if parts := [name for name in names if name not in TOPS]:
                raise InputError(f"only a top can be checked untimed, and '{parts[0]}' is none")
            names = names or _suitable_units(TOPS, config)
        if given:
            jobs = [_given_job(given, names, config or case)]
        else:
            jobs = _own_jobs(names or _suitable_units(unit_names(), config), config, case)
    except GridloomError as error:
        with suppress(InputError):  # the first error is the one to tell
            write_reports(out, [], [], str(error))
        raise
    simulator = simulator or ("verilator" if given and given.sources.is_netlist else "icarus")
    jobs = [replace(job, simulator=simulator, seed=seed, length=length) for job in jobs]
    jobs = [replace(job, untimed=untimed, line_coverage=True) for job in jobs]
    write_reports(out, jobs, [], _INTERRUPTED, given)
    return _run_jobs(jobs, given, out, progress)


def _run_jobs(
    jobs: list[Job], given: GivenVerilog | None, out: Path, progress: Progress
) -> Iterator[Outcome]:
    outcomes: list[Outcome] = []
    for job in jobs:
        try:
            outcomes.append(run_job(job, out, progress=progress))
        except GridloomError as error:
            write_reports(out, jobs, outcomes, str(error), given)
            raise
        write_reports(out, jobs, outcomes, _INTERRUPTED, given)
        yield outcomes[-1]


def _check(simulator: str | None, length: float) -> None:
    if simulator not in (None, *SIMULATORS):
        raise InputError(f"unknown simulator '{simulator}'; choose from {', '.join(SIMULATORS)}")
    if not 0 < length < math.inf:
        raise InputError(f"length = {length} must be a number above 0")


def _given_job(given: GivenVerilog, units: list[str], machine: object) -> Job:
    if machine:
        raise InputError("a Verilog file takes its configuration from its manifest; give no other")
    if units not in ([], [given.top]):
        raise InputError(f"a Verilog file is checked as its top, '{given.top}'; name no other unit")
    bench_of(given.top).check(given.config)
    return Job(given.top, config=given.config, verilog=given.path, libraries=given.libraries)


def _suitable_units(candidates: Iterable[str], config: Config | None) -> list[str]:
    """All but those that cannot be built from the configuration, or would take too long."""
    units, left_out = [], dict[str, list[str]]()
    for unit in candidates:
        if reason := config and _objection(bench_of(unit), config):
            left_out.setdefault(reason, []).append(unit)
        else:
            units.append(unit)
    for reason, names in left_out.items():
        warnings.warn(f"{', '.join(names)}: left out, as {reason}", InputWarning, stacklevel=3)
    return units


def _objection(bench: type[Bench], config: Config) -> str | None:
    try:
        bench.check(config)
    except InputError as error:
        return error.cause
    return bench.too_slow(config)


def _own_jobs(units: list[str], config: Config | None, case: str | None) -> list[Job]:
    if config and case:
        raise InputError("a case has its own configuration; give one or the other")
    jobs = []
    for unit in units:
        bench = bench_of(unit)
        if config and all(isinstance(own, Config) for own in bench.cases.values()):
            bench.check(config)
            jobs.append(Job(unit, config=config))
        else:
            jobs += [Job(unit, name) for name in bench.cases if case in (None, name)]
    if not jobs:
        cases = dict.fromkeys(name for unit in units for name in bench_of(unit).cases)
        raise InputError(f"unknown case '{case}'; choose from {', '.join(cases)}")
    return jobs
