"""The checker's rules for when a launch may start."""

import numpy as np
from numpy.typing import NDArray

from ..spec.config import Config
from ..spec.node_order import graph_phases
from ..spec.workload import Waypoint
from ._schedule import Schedule, first


def check_launches(schedule: Schedule, config: Config) -> None:
    """Launch latencies, the host's waits, events, and each stream's order and window were kept."""
    workload, scheduler, latency = schedule.workload, schedule.run.scheduler, config.launch_cycles
    takes = f"its launch takes {latency} cycles from when"
    nodes = schedule.nodes_in(workload)
    if scheduler == "dats":
        if len(workload.nodes_of(Waypoint.WAIT)):
            _check_waits(schedule, workload.phase_of_nodes()[nodes], latency, takes)
        if workload.nested and (
            pair := schedule.overtaking(graph_phases(workload)[nodes], 1, latency)
        ):
            raise schedule.error(
                f"{schedule.started(pair[0])}, but a launch that spawns runs by itself, and "
                f"{takes} {schedule.ended(pair[1])}"
            )
        return

    steps = _Steps(schedule, workload.step_of_nodes()[nodes])
    issue, everything = workload.issue, np.arange(len(workload.issue.steps))
    if (step := first(steps.start < issue.steps["time"].astype(np.int64) + latency)) is not None:
        raise schedule.error(
            f"{schedule.started(steps.first_task(step))}, but {takes} the host issued it, "
            f"in cycle {issue.steps['time'][step]}"
        )
    if scheduler == "barrier":
        steps.check_streams(everything, 1, latency, takes)
    else:  # transfers may move ahead
        launches = workload.steps()[0]
        cause = f"the window is {config.window}, and {takes}"
        steps.check_streams(launches, config.window, latency, cause)
        if scheduler == "prelaunch":
            steps.check_streams(launches, 1, 0, "its stream holds it until")
    if (fence := workload.fence_of_steps()).any():
        _check_waits(schedule, fence[steps.of_task], latency, takes)
    earlier, later = issue.waits.T
    steps.check(steps.last_to_end(everything)[earlier], later, latency, f"it waits, and {takes}")


def _check_waits(schedule: Schedule, phase: NDArray[np.integer], latency: int, takes: str) -> None:
    if pair := schedule.overtaking(phase, 1, latency):
        started, ended = schedule.started(pair[0]), schedule.ended(pair[1])
        raise schedule.error(f"{started}, but the host waits, and {takes} {ended}")


class _Steps:
    """When each launch or transfer first started and last ended."""

    def __init__(self, schedule: Schedule, of_task: NDArray[np.int64]) -> None:
        self._schedule, self.of_task = schedule, of_task
        self._stream = schedule.workload.issue.steps["stream"]
        bounds = np.flatnonzero(np.diff(of_task, prepend=-1))
        self.start, self._end = np.zeros((2, len(self._stream)), np.int64)
        self.start[of_task[bounds]] = np.minimum.reduceat(schedule.start, bounds)
        self._end[of_task[bounds]] = np.maximum.reduceat(schedule.end, bounds)

    def first_task(self, step: int) -> int:
        return int(np.argmax((self.of_task == step) & (self._schedule.start == self.start[step])))

    def last_to_end(self, steps: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each of some steps, the last to end of it and those before it in its stream."""
        order = np.argsort(self._stream[steps], kind="stable")
        ranked = np.lexsort((self._end[steps], self._stream[steps]))
        last = np.empty_like(steps)
        last[order] = steps[ranked[np.maximum.accumulate(np.argsort(ranked)[order])]]
        return last

    def check_streams(self, steps: NDArray[np.int64], distance: int, delay: int, why: str) -> None:
        """Each of some steps waited for all that are `distance` or more before it in its stream."""
        steps = steps[np.argsort(self._stream[steps], kind="stable")]
        earlier, later = self.last_to_end(steps)[:-distance], steps[distance:]
        same = self._stream[earlier] == self._stream[later]
        self.check(earlier[same], later[same], delay, why)

    def check(
        self, earlier: NDArray[np.int64], later: NDArray[np.int64], delay: int, why: str
    ) -> None:
        schedule = self._schedule
        if (at := first(self.start[later] < self._end[earlier] + delay)) is not None:
            awaited = int(np.argmax(np.where(self.of_task == earlier[at], schedule.end, -1)))
            started = schedule.started(self.first_task(later[at]))
            raise schedule.error(f"{started}, but {why} {schedule.ended(awaited)}")
