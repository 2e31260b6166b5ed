"""One case of the soak: drawn from a seed and its number, run, and judged."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ....golden.checker import check_schedule
from ....sim.harness import simulate
from ....spec.config import Config
from ....spec.errors import CheckError
from ....spec.progress import Progress
from ....spec.registers import CYCLE_COUNTERS
from ....spec.result import Run
from ....spec.schedulers import SCHEDULERS, obstacle
from ....spec.workload import Workload
from ...sim.guesses import with_guesses
from .draws import pick, sized
from .graphs import GRAPHS, random_graph
from .machines import machines, with_settings
from .programs import random_list, random_program, with_shapes, with_spawns

MOST_BLOCKS = 150_000
_IDLE_REPORTS = 1000
"""The harness reports every 100,000 clock edges. So many without a retirement are a livelock."""


@dataclass(frozen=True, kw_only=True)
class Case:
    """A workload, and the schedulers under which a machine runs it."""

    machine: str
    family: str
    config: Config
    workload: Workload
    schedulers: tuple[str, ...]


def draw_case(
    seed: int, number: int, *, machine: str | None = None, most_blocks: int = MOST_BLOCKS
) -> Case:
    """The machines take turns, unless one is named."""
    rng, built = np.random.default_rng([seed, number, 0x50AC]), machines(seed)
    machine = machine or list(built)[number % len(built)]
    config = with_settings(built[machine], rng)
    # The least buffers overflow at any size, and take several times as long over a block.
    most_blocks //= 3 if config.read_beats == 1 else 1
    blocks = max(sized(rng, 8, most_blocks), sized(rng, 8, most_blocks))
    family, workload = draw_workload(rng, config, blocks)
    # The two plain schedulers read no edges, and without a guess SEER is BlockMaestro.
    odds = {
        "barrier": 0.5,
        "prelaunch": 0.5,
        "maestro": 1,
        "dats": 1,
        "seer": workload.guesses != {},
    }
    if family == "guesses" and workload.guesses:
        odds = {"seer": 1}
    able = [name for name in SCHEDULERS if not obstacle(name, config, workload)]
    chosen = tuple(name for name in able if rng.random() < odds.get(name, 0)) or ("barrier",)
    return Case(machine=machine, family=family, config=config, workload=workload, schedulers=chosen)


def draw_workload(rng: Generator, config: Config, blocks: int) -> tuple[str, Workload]:
    """A family that the machine can run, and one of that with about so many blocks."""
    families = [*GRAPHS, *["program"] * 4, "launch_list"]
    families += ["guesses"] * 20 * ("seer" in config.engines)
    families += ["spawns"] * 10 * (config.device_slots > 0)
    family = pick(rng, families)
    if family in GRAPHS:
        workload = random_graph(rng, family, blocks)
    elif family == "launch_list":
        workload = random_list(
            rng, blocks, timed="maestro" in config.engines and rng.random() < 0.5
        )
    elif family == "guesses" and rng.random() < 0.8:
        # Blocks start early only while a launch drains, so most launches barely fill the machine.
        typical = min(sized(rng, config.slots / 2, 3 * config.slots), blocks // 3)
        workload = random_program(rng, config, min(blocks, 300 * typical), typical)
    else:
        workload = random_program(rng, config, blocks // (1 + (family == "spawns")))

    if family == "spawns":
        workload = with_spawns(rng, workload, config, blocks)
    elif rng.random() < 0.4:
        workload = with_shapes(rng, workload, config)
    if family == "guesses" or (family == "spawns" and "seer" in config.engines):
        workload = with_guesses(workload, int(rng.integers(1 << 32)))
    elif rng.random() < 0.2:
        workload = replace(workload, work=rng.integers(workload.cycles + 1, dtype=np.uint32))
    return family, workload


def run_case(case: Case, scheduler: str, **options: Any) -> dict[str, int]:
    """What a run counted. Raises `CheckError` if it is wrong. `options` are those of `simulate`."""
    run = simulate(case.workload, case.config, scheduler, progress=_livelock_guard(), **options)
    check_run(case.workload, case.config, run)
    sizes = {"runs": 1, "blocks": len(run.log), "edges": case.workload.edges, "cycles": run.cycles}
    return {**sizes, "launches": len(case.workload.launches), **run.counters}


def check_run(workload: Workload, config: Config, run: Run) -> None:
    """Raise `CheckError` unless the schedule is legal, and the counters agree with it."""
    check_schedule(workload, config, run)
    tasks, counters = workload.flat.blocks + len(workload.transfers), run.counters
    expected = {"dispatched": tasks, "retired": tasks}
    expected["busy_cycles"] = sum(counters[name] for name in CYCLE_COUNTERS)
    if counters["busy_cycles"] < run.cycles:
        raise CheckError(f"{run.scheduler}: a block retired after the last busy cycle")
    if config.device_slots:
        expected["device_launches"] = len(workload.flat.launches) - len(workload.launches)
        expected["device_blocks"] = workload.flat.blocks - workload.blocks
    for name, value in expected.items():
        if counters[name] != value:
            raise CheckError(
                f"{run.scheduler}: the counter {name} is {counters[name]}, not {value}"
            )


def _livelock_guard() -> Progress:
    """The watchdog takes a memory response for progress, so it would miss a loop of reads."""
    reports: Counter[int | None] = Counter()

    def note(_: str, retired: int | None, __: int | None) -> None:
        reports[retired] += 1
        if reports[retired] > _IDLE_REPORTS:
            raise CheckError(f"the scheduler is busy, and retires nothing after {retired} blocks")

    return note
