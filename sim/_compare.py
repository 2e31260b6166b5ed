"""Simulating each scheduler, checking each run, and gathering a `Comparison`."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..golden.checker import check_schedule
from ..host.native.programs import require_compiler
from ..spec.config import Config
from ..spec.errors import CheckError
from ..spec.progress import Progress
from ..spec.result import Run
from ..spec.workload import Workload
from ._on_gpu import as_measured, references, side_by_side
from .comparison import FREE_LAUNCHES, Comparison
from .harness import build_simulator, simulate, simulate_gpu
from .ideal import ideal_cycles, lower_bound_cycles
from .memory_check import Agreement, check_memory, likely_cause
from .report import WAVES
from .tools import require_verilator

if TYPE_CHECKING:
    from ..host.gpu_driver import GpuProgram


@dataclass
class _Trial:
    run: Run | None = None
    agreement: Agreement | None = None
    failures: list[str] = field(default_factory=list)
    hint: str = ""
    """What to look for, if its memory is wrong although its schedule is right."""

    def fail(self, label: str, scheduler: str, error: CheckError) -> None:
        cause = str(error).removeprefix(f"{scheduler}: ").removeprefix(f"under {scheduler}, ")
        self.failures.append(f"{label}: {cause}")


def compare(
    workload: Workload,
    program: "GpuProgram | None",
    config: Config,
    schedulers: list[str],
    options: Mapping[str, Any],
    free_launches: bool,
    waves_in: Path | None,
    progress: Progress,
) -> Comparison:
    """With a `program`, the SMs are RTL. `options` are `simulator`, `idle_skip` and `verilog`."""
    simulator, verilog = options["simulator"], options["verilog"]
    plans = {name: (name, config, waves_in and waves_in / name / WAVES) for name in schedulers}
    if "barrier" in plans and config.launch_cycles and free_launches:
        plans[FREE_LAUNCHES] = ("barrier", config.updated({"launch_cycles": 0}), None)
    attempt = partial(_on_gpu, program) if program else partial(_among_timed_sms, workload)
    jobs = {
        label: partial(attempt, label, scheduler, machine, {**options, "waves": waves})
        for label, (scheduler, machine, waves) in plans.items()
    }
    if program:
        for traced in {waves is not None for *_, waves in plans.values()}:
            build_simulator(
                config, "gpu", simulator, waves=traced, verilog=verilog, progress=progress
            )
        trials = side_by_side(jobs, progress)
    else:
        trials = {}
        for label, job in jobs.items():
            if label != FREE_LAUNCHES or trials["barrier"].run:
                trials[label] = job(progress)

    progress("Computing the ideal schedule", None, None)
    runs = {label: trial.run for label, trial in trials.items() if trial.run}
    if program:
        ideal, bound = references(workload, config, list(runs.values()))
    else:
        ideal, bound = ideal_cycles(workload, config), lower_bound_cycles(workload, config)
    free = runs.pop(FREE_LAUNCHES, None) if config.launch_cycles else runs.get("barrier")
    if "barrier" not in runs:  # the baseline's baseline would only repeat its failure
        free = None
        trials.pop(FREE_LAUNCHES, None)
    if unexplained := [one for one in trials.values() if one.hint]:
        unexplained[-1].failures[-1] += f". {unexplained[-1].hint}"
    return Comparison(
        workload=workload,
        config=config,
        sm="rtl" if program else "timed",
        runs=runs,
        memory={label: trial.agreement for label, trial in trials.items() if trial.agreement},
        free_launch_cycles=free.cycles if free else None,
        ideal_cycles=ideal,
        lower_bound_cycles=bound,
        failures={label: "\n".join(one.failures) for label, one in trials.items() if one.failures},
        simulator=simulator,
        verilog=verilog,
        versions=_versions(simulator),
    )


def _among_timed_sms(
    workload: Workload,
    label: str,
    scheduler: str,
    config: Config,
    options: Mapping[str, Any],
    progress: Progress,
) -> _Trial:
    trial = _Trial()
    try:
        trial.run = simulate(workload, config, scheduler, progress=progress, **options)
        progress(f"Checking {label}", None, None)
        check_schedule(workload, config, trial.run)
    except CheckError as error:
        trial.fail(label, scheduler, error)
    return trial


def _on_gpu(
    program: "GpuProgram",
    label: str,
    scheduler: str,
    config: Config,
    options: Mapping[str, Any],
    progress: Progress,
) -> _Trial:
    trial, program = _Trial(), replace(program, config=config)
    try:
        trial.run = simulate_gpu(program, scheduler, progress=progress, **options)
        check_schedule(as_measured(program.workload, trial.run), config, trial.run)
    except CheckError as error:
        trial.fail(label, scheduler, error)
    try:
        if trial.run:
            trial.agreement = check_memory(program, trial.run)
    except CheckError as error:
        if trial.run and not trial.failures:
            trial.hint = likely_cause(program, trial.run)
        trial.fail(label, scheduler, error)
    return trial


def _versions(simulator: str) -> dict[str, str]:
    packages = ("gridloom", "amaranth", "pyosys", "numpy")
    versions = {name: metadata.version(name) for name in packages}
    versions |= {"python": platform.python_version(), "compiler": require_compiler().version}
    if simulator == "verilator":
        versions["verilator"] = require_verilator().version
    return versions
