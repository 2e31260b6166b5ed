"""Checking a run of the driver's launches with the schedule checker, and checking its stamps."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...golden.checker import check_schedule
from ...golden.model import Record
from ...spec import result
from ...spec.errors import CheckError
from ...spec.image import STAMPS
from ...spec.workload import Waypoint
from .programs import Node
from .schedule import Schedule
from .workloads import Launches

_UNNAMED = Node((), 0, Record())


class LaunchLog:
    """Stands for a `Schedule`. Blocks of any graph beside the launches go to a real one."""

    def __init__(self, launches: Launches, launch_latency: int, level_bound: int) -> None:
        self.launches, self.dispatched = launches, 0
        self.cycle = 0
        """Since the doorbell. The bench keeps it."""
        self.sees_placer = True
        """No stage of unknown length lies between the bench and the scheduler."""
        self._config = replace(launches.config, launch_cycles=launch_latency)
        self._graph = launches.beside and Schedule(launches.config, launches.beside, level_bound)
        self._steps = len(launches.workload.issue.steps)
        self._running: dict[int, tuple[int, int, int, int]] = {}
        self._rows: list[tuple[int, ...]] = []

    def dispatch(self, block: Record) -> None:
        self.dispatched += 1
        if block.tag in self._running or (self._graph and block.tag in self._graph.running):
            raise CheckError(
                f"a block of launch {block.launch} has tag {block.tag}, which is in use"
            )
        if self._graph and block.launch >= self._steps:
            self._graph.dispatch(block)
            return
        grids = self.launches.workload.launches
        x, y = grids[["x", "y"]][block.launch].tolist() if block.launch < len(grids) else (1, 1)
        if block.x >= x or block.y >= y:
            raise CheckError(f"launch {block.launch} has no block at {block.x}, {block.y}")
        number = block.x + x * (block.y + y * block.z)
        self._running[block.tag] = block.launch, number, block.sm, self.cycle

    def retire(self, tag: int) -> Node:
        if self._graph and tag not in self._running:
            return self._graph.retire(tag)
        self._rows.append((*self._running.pop(tag), self.cycle))
        return _UNNAMED

    def end(self) -> None:
        """The scheduler says that it is done. Each block is held to have run as long as it did."""
        if self._running:
            raise CheckError(f"the run is done, but {len(self._running)} blocks have not retired")
        if self._graph:
            self._graph.end()
        workload, log = self.launches.workload, np.array(sorted(self._rows), result.LOG)
        lasted = log["end"] - log["start"]
        waypoints = workload.waypoints.copy()
        if len(log) == workload.blocks + len(workload.transfers):  # or else the checker says so
            waypoints["cycles"][waypoints["kind"] == Waypoint.TRANSFER] = lasted[workload.blocks :]
            workload = replace(workload, cycles=lasted[: workload.blocks], waypoints=waypoints)
        is_block = log["launch"] < len(workload.launches)
        transfers = log[~is_block]
        transfers["launch"] -= len(workload.launches)
        run = result.Run(
            scheduler=self.launches.wish.scheduler,
            cycles=self.cycle,
            log=log[is_block],
            transfers=transfers,
            counters={},
        )
        check_schedule(workload, self._config, run)

    def check_stamps(self, words: dict[int, int], idle: Mapping[int, int] = {}) -> None:
        """They fit the cycles that the SMs saw. A stamp of 0 is the cycle after the doorbell.

        `idle` has the cycles since the last descendant of each launch retired.
        """
        if (address := self.launches.image.stamp_address) is None:
            return
        for launch in range(self._steps):
            first = address // 4 + len(STAMPS) * launch
            stamps = [words[first + word] + 1 for word in range(len(STAMPS))]
            admitted, first_placed, last_placed, completed = stamps
            *_, starts, ends = zip(*(row for row in self._rows if row[0] == launch), strict=True)
            ends = (*ends, self.cycle - idle.get(launch, self.cycle))
            # A block is placed once the one before it has been dispatched.
            before_last = sorted([0, *starts])[-2]
            if not (
                1 < admitted < first_placed - self._config.launch_cycles
                and first_placed <= min(starts)
                and first_placed <= last_placed <= max(starts)
                and last_placed < completed < self.cycle
                and (not self.sees_placer or (before_last < last_placed and max(ends) < completed))
            ):
                raise CheckError(
                    f"launch {launch} has the stamps {stamps}, but its blocks started in cycles "
                    f"{min(starts)} to {max(starts)} and had ended in {max(ends)}"
                )
