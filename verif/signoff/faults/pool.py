"""The machines, and for each a pool of launches whose healthy runs are known."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ....host.cuda import ProgramOptions, capture
from ....host.cuda.operations import Capture
from ....host.gpu_driver import load_program
from ....sim.harness._session import read_errors
from ....spec.config import ENGINES, PRESETS, Config
from ....spec.errors import CheckError
from ....spec.result import Run
from ....spec.schedulers import SCHEDULERS, obstacle
from ...sim.machines import NESTING, SMALLEST, SPECULATING
from ..soak.cases import draw_workload
from ..soak.draws import pick, sized
from ..soak.machines import with_settings
from .chip import FOR_EVER, Tally, build_chip
from .launches import GpuLaunch, Launch, TimedLaunch

_EVERYTHING = {"engines": ENGINES, "device_slots": 2048}
MACHINES = {
    "smallest": ("scheduler", SMALLEST),
    "least_launcher": ("scheduler", NESTING),
    "least_seer": ("scheduler", SPECULATING),
    "wireframe": ("scheduler", PRESETS["wireframe"]),
    "default_all": ("scheduler", Config().updated(_EVERYTHING)),
    "small": ("gpu", PRESETS["small"]),
    "small_all": ("gpu", PRESETS["small"].updated(_EVERYTHING)),
}
"""Each one's top and hardware."""

_CUDA = Path(__file__).parents[2] / "sim/gpu"
_PROGRAMS = [("speculation.cu", case, "0") for case in ("copies", "streams", "atomics", "local")]
_NESTED_PROGRAMS = [("launches.cu", "tails", "0"), ("launches.cu", "tree", "2")]
_LONGEST_BLOCK = 2000
"""A stall takes longer than the longest block to show, and a stuck channel skips no cycle."""


@dataclass(frozen=True)
class Known:
    """A launch, and what it does without a fault."""

    launch: Launch
    run: Run
    tally: Tally


@cache
def pool_of(machine: str, seed: int, size: int) -> dict[str, list[Known]]:
    """By scheduler, so many random workloads; or on the GPU so many of the programs."""
    top, config = MACHINES[machine]
    library, rng = build_chip(config, top), np.random.default_rng([seed, *machine.encode()])
    schedulers = [name for name in SCHEDULERS if not obstacle(name, config)]
    draw = _gpu_launches if top == "gpu" else _timed_launches
    return {s: list(map(_known, draw(rng, library, config, s, size))) for s in schedulers}


def _timed_launches(
    rng: Generator, library: Path, machine: Config, scheduler: str, size: int
) -> Iterator[Launch]:
    while size:
        config = with_settings(machine, rng)
        _, workload = draw_workload(rng, config, sized(rng, 40, 600))
        fits = workload.flat.cycles.max() <= _LONGEST_BLOCK and not obstacle(
            scheduler, config, workload
        )
        if fits and (workload.guesses or scheduler != "seer"):
            size -= 1
            yield TimedLaunch(library, workload, config, scheduler)


def _gpu_launches(
    rng: Generator, library: Path, machine: Config, scheduler: str, size: int
) -> Iterator[Launch]:
    for source, *arguments in (_PROGRAMS + _NESTED_PROGRAMS * (machine.device_slots > 0))[:size]:
        keys = {"launch_cycles": 100, "device_launch_cycles": 100, "link_latency": 300}
        config = machine.updated(keys | {"memory_latency": pick(rng, (3, 12, 40))})
        config = config.updated({"predictor": "always_safe", "throttle": "off"})
        yield GpuLaunch(library, load_program(_captured(source, *arguments), config), scheduler)


@cache
def _captured(source: str, *arguments: str) -> Capture:
    return capture([_CUDA / source], ProgramOptions(arguments))


def _known(launch: Launch) -> Known:
    """This also shortens the launch's `stall_limit`."""
    with closing(launch.load(launch.image)) as chip:
        launch.ring()
        before = chip.tally().edges
        launch.run(FOR_EVER)
        tally = chip.tally()
        tally.edges -= before
        if errors := read_errors(chip):
            raise CheckError(f"without any fault, {launch.message(errors)}")
        run = launch.checked()
    log, config, workload = np.append(run.log, run.transfers), launch.config, launch.workload
    rest = 4 * (config.memory_latency + workload.nodes + workload.edges) + config.list_slots
    launch.settings["stall_limit"] = 2 * int((log["end"] - log["start"]).max()) + rest + 1000
    return Known(launch, run, tally)
