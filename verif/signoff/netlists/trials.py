"""Giving a case's file to `verify` or `run` as its user would, and judging what comes of it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ....host.cuda import Device
from ....host.gpu_driver import GpuProgram, load_program
from ....host.graphs import wavefront
from ....sim.runs import run
from ....spec.errors import CheckError, GridloomError
from ....spec.workload import Workload
from ...lockstep import verify
from .cases import MACHINES, PASSES, SAME, Case, Machine

_KERNELS = Path(__file__).parents[2] / "sim/gpu/kernels.ptx"
_QUICK = {"launch_cycles": 50, "memory_latency": 20, "link_latency": 100}
_OTHER = "another schedule"


@dataclass(frozen=True)
class Trial:
    """`found` is `passes`, `same schedule` or the cause of a failure."""

    found: str
    failed: bool = False
    cycles: int = 0

    def meets(self, verdict: str) -> bool:
        if verdict in (PASSES, SAME):
            return self.found == verdict
        return (
            self.failed and "Traceback" not in self.found and bool(re.search(verdict, self.found))
        )


def try_case(case: Case, mode: str, path: Path, seed: int) -> Trial:
    """The outputs go beside the file, into a folder named after the mode."""
    machine, out = MACHINES[case.machine], path.with_name(mode)
    try:
        if mode == "run":
            return _run(machine, path, out, compare=case.verdicts[mode] == SAME)
        (outcome,) = verify(
            verilog=path,
            untimed=mode == "untimed",
            simulator=case.simulator,
            seed=seed,
            length=machine.length,
            out=out,
        )
    except CheckError as error:
        return Trial(str(error), failed=True)
    except GridloomError as error:
        return Trial(f"refused: {error}")
    return Trial(outcome.failure or PASSES, not outcome.passed, outcome.cycles)


def _run(machine: Machine, path: Path, out: Path, *, compare: bool) -> Trial:
    config = machine.config.updated(_QUICK)
    source: Workload | GpuProgram = wavefront(6, 6)
    if machine.top == "gpu":
        source = load_program(_two_launches().capture(), config)
    result = run(source, config, verilog=path, out=out)
    cycles = sum(one.cycles for one in result.runs.values())
    if not compare:
        return Trial(PASSES, cycles=cycles)
    own = run(source, config, sm=result.sm, out=out.with_name("own"))
    same = own.runs.keys() == result.runs.keys() and all(
        own.runs[name].cycles == result.runs[name].cycles
        and (out / name / "blocks.csv").read_bytes()
        == (out.with_name("own") / name / "blocks.csv").read_bytes()
        for name in own.runs
    )
    return Trial(SAME if same else _OTHER, cycles=cycles)


def _two_launches() -> Device:
    device = Device()
    device.load(_KERNELS, registers=16)
    first, second = device.array(np.arange(96, dtype=np.int32)), device.zeros(96, np.int32)
    device.launch("step", 3, 32, second, first, 3)
    device.copy(first, second)
    device.launch("step", 3, 32, second, first, 0)
    device.read(second)
    return device
