"""What `maestro` or `prelaunch` would take with unlimited buffers and no wake-up latency."""

import ctypes
from pathlib import Path

import numpy as np

from ..host.driver import plan_queues
from ..host.native.library import load_library
from ..spec.config import Config
from ..spec.errors import InputError
from ..spec.resources import capacity, demands
from ..spec.schedulers import check_scheduler
from ..spec.workload import Waypoint, Workload

__all__ = ["unlimited_cycles"]


def unlimited_cycles(workload: Workload, config: Config, scheduler: str = "maestro") -> int:
    """An estimate, from an event model of the policy of `maestro`, `prelaunch` or `barrier`.

    It has the same queues, window, launch latency, priority and placement, dispatches one block a
    cycle, and waits for the first command. Nothing else takes time: a block is ready in the cycle
    in which the last of its real parents ends, however many they are.
    """
    check_scheduler(scheduler, config, workload)
    if scheduler == "dats":
        raise InputError("the reference for 'dats' is ideal_cycles")
    if scheduler == "seer":
        raise InputError("the reference for 'seer' is that of 'maestro', which knows real parents")
    if workload.nested:
        raise InputError("the reference for launches from the device is ideal_cycles")
    plan, graph = plan_queues(workload, config, scheduler), workload.exact or workload
    launches, transfers = workload.steps()
    number = np.argsort(np.append(launches, transfers))[plan.step]
    issue, rows = workload.issue.steps[plan.step], np.arange(len(number))
    waits = plan.waits[np.argsort(plan.waits[:, 0], kind="stable")]
    columns = (
        np.append(np.diff(workload.first_block), np.ones_like(transfers))[number],
        number >= len(launches),
        *(plan.queue, plan.slot, issue["urgent"] | (number >= len(launches)), issue["time"]),
        *(np.searchsorted(waits[:, 0], rows, side) for side in ("left", "right")),
        np.append(demands(workload, config), [[1, 0, 0, 0]], axis=0)[
            number.clip(max=len(launches))
        ],
    )
    row_of = np.append(np.argsort(plan.step), -1)[graph.step_of_nodes()]
    is_transfer = graph.waypoints["kind"] == Waypoint.TRANSFER
    numbers = (np.column_stack(columns), waits[:, 1:], capacity(config), config.ties, row_of)
    words = (
        graph.children,
        np.append(graph.cycles, graph.waypoints["cycles"] * is_transfer),
        np.pad(graph.shares(), (0, len(graph.waypoints))),
    )
    arrays = [np.ascontiguousarray(array, np.int64) for array in (*numbers, graph.child_start)]
    arrays += [np.ascontiguousarray(array, np.uint32) for array in words]
    sizes = len(rows), graph.nodes, config.sms, config.launch_cycles, config.memory_latency
    policies = (
        config.priority == "consumer",
        config.placement == "most_room",
        scheduler == "maestro",
    )
    problem = np.array([*sizes, *policies, *(array.ctypes.data for array in arrays)], np.uint64)

    model = load_library(Path(__file__).with_suffix(".cpp")).unlimited_maestro
    model.restype = ctypes.c_int64
    if (cycles := model(problem.ctypes)) < 0:
        raise MemoryError
    return int(cycles)
