"""Which bench, if any, catches each fault."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from ....spec.config import Config
from ....spec.errors import CheckError
from ...lockstep import Job, bench_of, unit_names
from ...lockstep.units import bench_for
from ..benches.four_states import FourStateReplay
from ..benches.replay import NOISE, Replay
from ..benches.runs import recorded
from .design import Design, Origin, design_of, origin_of
from .faults import Fault
from .seeding import with_faults
from .twins import twin_of

_LEAST_WORK_TO_OPTIMIZE = 10**9
_LENGTH, _LARGE_UNITS = 3, ("core", "sm")
_MOST_WORK_FOR_ICARUS = 5 * 10**8
"""In edges times bytes of Verilog. A large design gets only the start of its run."""


@dataclass(frozen=True)
class Catch:
    """The run that catches a fault, the fault as that run's Verilog has it, and the clock edge."""

    job: Job
    fault: Fault
    edge: int


def try_faults(faults: Sequence[Fault], out: Path, jobs: int) -> dict[Fault, Catch]:
    """Replay the bench of each fault's design, and then those of the units around the fault.

    These run as `gridloom verify --config` has them: on the design's configuration, or on their
    own cases if they are not built from one. All but the largest run as long as in `make verify`.
    """
    caught: dict[Fault, Catch] = {}
    for job, copies in _runs(faults).items():
        if all(faults[number] in caught for number in copies):
            continue
        design = design_of(job)
        twins = {
            number: twin
            for number, instance in copies.items()
            if (twin := _in_design(faults[number], instance, design))
        }
        if alive := [number for number in twins if faults[number] not in caught]:
            found = _replay(design, twins, alive, out, jobs)
            caught |= {faults[number]: catch for number, catch in found.items()}
            print(f"{job.unit} ({job.case}) catches {len(found)} of {len(alive)}", flush=True)
    return caught


def _in_design(fault: Fault, instance: str, design: Design) -> Fault | None:
    return fault if design.job == fault.design.job else twin_of(fault, instance, design)


def _runs(faults: Sequence[Fault]) -> dict[Job, dict[int, str]]:
    """For each run: the number of each fault that it may see, and that one's copy of the unit."""
    runs: dict[Job, dict[int, str]] = {fault.design.job: {} for fault in faults}
    sizes = dict.fromkeys(runs, 0)
    for number, fault in enumerate(faults):
        design = fault.design
        runs[design.job][number] = design.top
        for instance in list(design.lineage(fault.module))[:-1]:
            for job in _unit_jobs(design, instance):
                runs.setdefault(job, {})[number] = instance
                sizes[job] = sum(name.startswith(instance) for name in design.modules)
    return dict(sorted(runs.items(), key=lambda item: sizes[item[0]]))


def _unit_jobs(design: Design, instance: str) -> list[Job]:
    if not (unit := _units().get(replace(design.origins[instance], parent=None))):
        return []
    job = Job(unit, seed=design.job.seed, length=1 if unit in _LARGE_UNITS else _LENGTH)
    cases, config = bench_of(unit).cases, bench_for(design.job).case
    if not all(isinstance(case, Config) for case in cases.values()):
        return [replace(job, case=name) for name in cases]
    return [replace(job, config=config)]


@cache
def _units() -> dict[Origin, str]:
    """The unit of each component that has a bench."""
    kinds = {unit: bench_of(unit).make_design.__annotations__["return"] for unit in unit_names()}
    return {origin_of(kind): unit for unit, kind in kinds.items()}


def _replay(
    design: Design, faults: Mapping[int, Fault], alive: Sequence[int], out: Path, jobs: int
) -> dict[int, Catch]:
    """The build has all the faults, so that it is kept whichever of them other benches catch."""
    run, verilog = recorded(design.job, out), with_faults(design, faults)
    optimized = run.cycles * len(verilog) > _LEAST_WORK_TO_OPTIMIZE
    with tempfile.TemporaryDirectory(prefix="gridloom-") as name:
        given = run.recording, verilog, design.top, Path(name)
        replay = Replay(*given, optimized=optimized)
        found = {"verilator": _edges(run.job, partial(replay.first_difference, NOISE), alive, jobs)}
        if rest := [number for number in alive if number not in found["verilator"]]:
            strict = FourStateReplay(*given, _MOST_WORK_FOR_ICARUS // len(verilog))
            found["icarus"] = _edges(run.job, strict.first_difference, rest, jobs)
    return {
        number: Catch(replace(run.job, simulator=simulator), faults[number], edge)
        for simulator, edges in found.items()
        for number, edge in edges.items()
    }


def _edges(
    job: Job, first_difference: Callable[..., int | None], numbers: Sequence[int], jobs: int
) -> dict[int, int]:
    """Where each of these faults shows, if it does."""
    with ThreadPoolExecutor(jobs) as pool:
        edges = pool.map(first_difference, (f"+fault={number}" for number in numbers))
        found = {n: edge for n, edge in zip(numbers, edges, strict=True) if edge is not None}
    if found and (edge := first_difference()) is not None:
        raise CheckError(f"with no fault, {job.command()} differs at edge {edge}")
    return found
