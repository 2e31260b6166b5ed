"""Machines that strain the scheduler, and a simulation with every check."""

from typing import Any

import numpy as np

from ...golden.checker import check_schedule
from ...sim.harness import simulate
from ...spec.config import ENGINES, Config
from ...spec.registers import CYCLE_COUNTERS
from ...spec.result import Run
from ...spec.schedulers import SCHEDULERS, obstacle
from ...spec.workload import Workload
from ..sizes import LEAST_DATS, LEAST_MAESTRO

SMALLEST = Config(
    sms=1,
    blocks_per_sm=3,
    read_beats=1,
    command_slots=1,
    **LEAST_DATS,
    queues=2,
    launch_slots=4,
    **LEAST_MAESTRO,
)
"""The least of every buffer, but launch slots for a window of four."""

LEAST = SMALLEST.updated({"sms": 4, "launch_slots": 2, "window": 2})
"""The least of those too, and enough SMs for launches to overlap."""

NESTING = SMALLEST.updated({"sms": 2, "device_slots": 32})
"""With a launcher."""

SPECULATING = SMALLEST.updated({"sms": 4, "engines": ENGINES, "predictor": "always_safe"})
"""With SEER."""

USUAL_SCHEDULERS = tuple(name for name in SCHEDULERS if not obstacle(name, Config()))
"""Those that a preset can run."""


def settings(seed: int) -> dict[str, Any]:
    """Random values of the run-time keys."""
    rng = np.random.default_rng(seed)
    return {
        "launch_cycles": rng.choice([0, 1, 2, 7, 300]),
        "memory_latency": rng.choice([1, 2, 9, 200]),
        "level_bound": rng.choice([0, 0, 1, 2, 5]),
        "placement": rng.choice(["round_robin", "most_room"]),
        "window": rng.choice([1, 2, 3, 4, 4, 4]),
        "priority": rng.choice(["producer", "consumer"]),
        "encoding": rng.choice(["patterns", "lists"]),
        "overflow": rng.choice(["void", "stall"]),
    }


def checked(workload: Workload, config: Config, scheduler: str = "dats", **options: Any) -> Run:
    """`simulate`, with its schedule and its counters checked."""
    run = simulate(workload, config, scheduler, **options)
    check_schedule(workload, config, run)
    counters = run.counters
    assert (
        counters["dispatched"]
        == counters["retired"]
        == workload.flat.blocks + len(workload.transfers)
    )
    assert sum(counters[name] for name in CYCLE_COUNTERS) == counters["busy_cycles"] >= run.cycles
    return run
