"""Launches from the device, as the page and the trace show them."""

import numpy as np
from numpy.typing import NDArray

from ...spec.family import family_of
from ...spec.nesting import Spawn
from ...spec.result import Run
from ...spec.workload import Workload
from ..comparison import Comparison
from .blocks import places_in

WAIT = np.dtype([(name, "<i8") for name in ("waiter", "start", "end")])
ORIGIN = np.dtype([(n, "<i8") for n in ("launch", "kind", "depth", "asker", "taken", "first")])


def waits_of(workload: Workload, run: Run, log: NDArray[np.void]) -> NDArray[np.void]:
    """The times for which the blocks in `log` stood waiting for their children, without overlap."""
    if workload.nested is None or run.spawns is None:
        return np.zeros(0, WAIT)
    spawns, times = workload.nested.spawns, run.spawns
    waiter = places_in(workload.flat, log)[spawns["block"]]
    kept = (spawns["kind"] == Spawn.WAIT) & (waiter >= 0) & (times["asked"] >= 0)
    waits = np.zeros(np.count_nonzero(kept), WAIT)
    waits["waiter"], waits["start"] = waiter[kept], times["asked"][kept]
    waits["end"] = np.minimum(times["resumed"][kept], log["end"][waiter[kept]])
    again = np.flatnonzero(np.diff(waits["waiter"]) == 0)  # an RTL block's warps wait side by side
    waits["start"][again + 1] = np.maximum(waits["start"][again + 1], waits["end"][again])
    return waits[waits["start"] < waits["end"]]


def origins_of(workload: Workload, run: Run, log: NDArray[np.void]) -> NDArray[np.void]:
    """For each launch from the device, the block that asked for it and its own first to start."""
    if workload.nested is None or run.spawns is None:
        return np.zeros(0, ORIGIN)
    family = family_of(workload)
    launch, first = np.unique(log["launch"], return_index=True)
    known = (launch >= len(workload.launches)) & (launch < len(family.row))
    launch, first = launch[known], first[known]
    spawns = workload.nested.spawns[family.row[launch]]
    origins = np.zeros(len(launch), ORIGIN)
    origins["launch"], origins["kind"], origins["first"] = launch, spawns["kind"], first
    origins["depth"], origins["taken"] = (
        family.depth[launch],
        run.spawns["taken"][family.row[launch]],
    )
    origins["asker"] = places_in(workload.flat, log)[spawns["block"]]
    return origins[origins["asker"] >= 0]


def nesting_table(comparison: Comparison) -> list[list[str]]:
    """A header and a row for each run with spawns, as text; or nothing."""
    rows = []
    for name, run in comparison.runs.items():
        workload = run.as_launched(comparison.workload)
        if workload.nested is None or run.spawns is None:
            continue
        origins, waits = origins_of(workload, run, run.log), waits_of(workload, run, run.log)
        delays = run.log["start"][origins["first"]] - origins["taken"]
        held = max(int((run.log["end"] - run.log["start"]).sum()), 1)
        counts = np.bincount(workload.nested.spawns["kind"], minlength=len(Spawn)).tolist()
        figures = (
            *counts,
            origins["depth"].max(initial=0),
            run.counters["device_peak"],
            int(np.median(delays)) if len(delays) else 0,
        )
        waited = (waits["end"] - waits["start"]).sum() / held
        rows.append([name, *(f"{figure:,}" for figure in figures), f"{waited:.1%}"])
    kinds = ["ordered", "detached", "tails", "waits"]
    header = ["scheduler", *kinds, "depth", "most slots", "median delay", "spent waiting"]
    return [header, *rows] if rows else []
