"""What comparing schedulers needs beyond `runs`, when the SMs are RTL."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..host.native.programs import cores
from ..spec.config import WARP_THREADS, Config
from ..spec.nesting import Nested
from ..spec.progress import Progress
from ..spec.result import Run
from ..spec.speculation import ATTEMPT
from ..spec.workload import MAX_BLOCK_CYCLES, Workload
from .ideal import ideal_cycles, lower_bound_cycles

_Result = TypeVar("_Result")
_TICK_SECONDS = 0.1


def side_by_side(
    jobs: Mapping[str, Callable[[Progress], _Result]], progress: Progress
) -> dict[str, _Result]:
    """Do jobs of like size on threads. Only the caller's thread calls `progress`."""
    cancelled = threading.Event()
    shares = dict.fromkeys(jobs, 0.0)

    def note(label: str, _stage: str, done: int | None, total: int | None) -> None:
        if cancelled.is_set():
            raise CancelledError
        shares[label] = (done or 0) / (total or 1)

    with ThreadPoolExecutor(cores()) as pool:
        try:
            futures = {label: pool.submit(job, partial(note, label)) for label, job in jobs.items()}
            while True:
                ended, pending = wait(futures.values(), _TICK_SECONDS, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                if not pending:
                    return {label: future.result() for label, future in futures.items()}
                progress("Simulating the GPU", int(100 * sum(shares.values())), 100 * len(jobs))
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def as_measured(workload: Workload, run: Run) -> Workload:
    """The workload whose blocks take what they took in a run. A block that never ran takes 1.

    It has the launches from the device that the run made, and their blocks' waits do not count.
    """
    if run.nested:
        return _with_own_times(replace(workload, nested=run.nested), run)
    return _lasting(workload, _durations(workload, run))


def _durations(workload: Workload, run: Run) -> NDArray[np.uint32]:
    log = run.log[run.log["launch"] < len(workload.launches)]
    log = log[log["block"] < np.diff(workload.first_block)[log["launch"]]]
    cycles = np.ones(workload.blocks, np.uint32)
    blocks = workload.first_block[log["launch"]] + log["block"]
    cycles[blocks] = (log["end"] - log["start"]).clip(1, MAX_BLOCK_CYCLES)
    return cycles


def _with_own_times(workload: Workload, run: Run) -> Workload:
    assert workload.nested and run.spawns is not None
    flat, spawns = workload.flat, workload.nested.spawns.copy()
    cycles, starts = _durations(flat, run).astype(np.int64), np.zeros(flat.blocks, np.int64)
    log = run.log[run.log["launch"] < len(flat.launches)]
    np.put(starts, flat.first_block[log["launch"]] + log["block"], log["start"], mode="clip")
    last, waited, since = -1, 0, 0
    for at, (block, (asked, _, resumed)) in enumerate(
        zip(spawns["block"].tolist(), run.spawns.tolist(), strict=True)
    ):
        if block != last:
            last, waited, since = block, 0, starts[block]
        asked = max(asked, since)  # what was under way as a wait began comes as that ends
        since = max(asked, resumed)
        spawns["cycle"][at] = asked - starts[block] - waited
        waited += since - asked
        cycles[block] = max(cycles[block] - (since - asked), spawns["cycle"][at], 1)
    hosts, rest = np.split(cycles.astype(np.uint32), [workload.blocks])
    nested = replace(workload.nested, cycles=rest, work=None, spawns=spawns)
    return _lasting(workload, hosts, nested)


def references(workload: Workload, config: Config, runs: Sequence[Run]) -> tuple[int, int]:
    """The ideal cycles and the lower bound. The interpreter's estimates would make neither true.

    A block's duration depends on its neighbours, so no measured one bounds another schedule. The
    instructions that had to be issued do, and so do the transfers. A run in which blocks started
    early counts only if there is no other.
    """
    bound = lower_bound_cycles(_lasting(workload, np.ones(workload.blocks, np.uint32)), config)
    if not runs:
        return bound, bound
    runs = [run for run in runs if not run.counters.get("speculated")] or runs
    issuing = min(_useful_issue(run, config) for run in runs)
    bound = max(bound, -(-issuing // config.sms))

    if any(run.nested for run in runs):  # each may have launched something else
        return max(
            min(ideal_cycles(as_measured(workload, run), config) for run in runs), bound
        ), bound
    cycles = np.min([_own_cycles(workload, run) for run in runs], axis=0)
    return max(ideal_cycles(_lasting(workload, cycles), config), bound), bound


def _useful_issue(run: Run, config: Config) -> int:
    """At most the SMs' cycles of issue that were not squashed.

    No counter tells those apart, so each cycle in which an SM ran a squashed attempt is taken off.
    """
    issuing = run.counters["instructions"] * WARP_THREADS // config.lanes
    attempts = run.speculation.attempts if run.speculation else np.zeros(0, ATTEMPT)
    covered = [0] * config.sms
    for sm, start, squash in attempts[["sm", "start", "squash"]].tolist():
        if sm < config.sms and squash > (since := max(start, covered[sm])):
            issuing, covered[sm] = issuing - (squash - since), squash
    return max(issuing, 0)


def _own_cycles(workload: Workload, run: Run) -> NDArray[np.uint32]:
    """Measured, but an early block has at most the interpreter's time before its commit."""
    cycles = _durations(workload, run)
    if run.speculation:
        rows = run.speculation.attempts
        rows = rows[(rows["squash"] < 0) & (rows["launch"] < len(workload.launches))]
        blocks = (workload.first_block[rows["launch"]] + rows["block"]).clip(max=len(cycles) - 1)
        stood = (rows["commit"] - rows["start"] - workload.heads()[blocks]).clip(0)
        cycles[blocks] = (cycles[blocks] - stood).clip(1)
    return cycles


def _lasting(
    workload: Workload, cycles: NDArray[np.uint32], nested: Nested | None = None
) -> Workload:
    """Without `work`, since a measured duration already has the slowing by other blocks in it."""
    exact = workload.exact and replace(workload.exact, cycles=cycles, work=None, nested=nested)
    return replace(workload, cycles=cycles, work=None, nested=nested, exact=exact)
