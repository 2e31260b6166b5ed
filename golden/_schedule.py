"""A log in program order, and the words in which the checker speaks of it."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..spec.errors import CheckError
from ..spec.family import spawning
from ..spec.result import Run
from ..spec.workload import Waypoint, Workload


class Schedule:
    """`sm`, `start` and `end` by task: the blocks, and then the transfers.

    Raises `CheckError` unless every task ran exactly once.
    """

    def __init__(self, workload: Workload, run: Run) -> None:
        self.workload, self.run = workload, run
        self._stand_ins: tuple[Schedule, NDArray[np.int64]] | None = None
        log = np.append(run.log, run.transfers) if len(run.transfers) else run.log
        rows = self._row_of_tasks()
        self.sm, self.start, self.end = (log[name][rows] for name in ("sm", "start", "end"))

    def of_host(self, workload: Workload, last_blocks: NDArray[np.int64]) -> "Schedule":
        """This schedule of `workload.flat` without the device's blocks.

        The blocks of a launch that spawns end with the block that `last_blocks` gives for it.
        """
        host = copy(self)
        tasks = np.r_[: workload.blocks, self.workload.blocks : len(self.end)]
        launch = workload.launch_of_blocks()
        (held,) = np.nonzero(spawning(workload)[launch])
        host.workload, host.sm, host.start = workload, self.sm[tasks], self.start[tasks]
        tasks[held] = last_blocks[launch[held]]
        host.end, host._stand_ins = self.end[tasks], (self, tasks)
        return host

    def _row_of_tasks(self) -> NDArray[np.int64]:
        workload, log, transfers = self.workload, self.run.log, self.run.transfers["launch"]
        launch = np.minimum(log["launch"], len(workload.launches))
        sizes = np.append(np.diff(workload.first_block), 0)
        if (row := first(log["block"] >= sizes[launch])) is not None:
            raise self.error(
                f"block {log['block'][row]} of launch {log['launch'][row]} ran, "
                "and the workload has no such block"
            )
        if (row := first(transfers >= len(workload.transfers))) is not None:
            raise self.error(
                f"transfer {transfers[row]} ran, and the workload has no such transfer"
            )
        tasks = np.append(workload.first_block[launch] + log["block"], workload.blocks + transfers)
        times = np.bincount(tasks, minlength=workload.blocks + len(workload.transfers))
        if (task := first(times > 1)) is not None:
            raise self.error(f"{self.name(task)} ran {times[task]} times")
        if (task := first(times == 0)) is not None:
            others = np.count_nonzero(times == 0) - 1
            more = f", nor did {others} more" if others else ""
            raise self.error(f"{self.name(task)} never ran{more}")
        rows = np.empty_like(tasks)
        rows[tasks] = np.arange(len(tasks))
        return rows

    def nodes_in(self, graph: Workload) -> NDArray[np.int64]:
        """Each task's node."""
        return np.append(np.arange(graph.blocks), graph.nodes_of(Waypoint.TRANSFER))

    def overtaking(self, group: NDArray[Any], distance: int, delay: int) -> tuple[int, int] | None:
        """A task that started too early, and the one that it had to wait `delay` cycles for.

        The leading tasks have a group, and wait for each whose group is at least `distance` lower.
        """
        start, end = self.start[: len(group)], self.end[: len(group)]
        opens = np.zeros(int(group.max(initial=0)) + 1 + distance, np.int64)
        np.maximum.at(opens[distance:], group, end + delay)
        early = first(start < np.maximum.accumulate(opens)[group])
        if early is None:
            return None
        return early, int(np.argmax(np.where(group <= group[early] - distance, end, -1)))

    def name(self, task: int) -> str:
        workload = self.workload
        if (transfer := task - workload.blocks) >= 0:
            return f"transfer {transfer} (before launch {workload.transfers['launch'][transfer]})"
        launch = np.searchsorted(workload.first_block, task, side="right") - 1
        block = task - workload.first_block[launch]
        return f"{workload.names[int(task)]!r} (launch {launch}, block {block})"

    def started(self, task: int) -> str:
        return f"{self.name(task)} started in cycle {self.start[task]}"

    def ended(self, task: int) -> str:
        if self._stand_ins and task < self.workload.blocks:
            whole, tasks = self._stand_ins
            if tasks[task] != task:
                return f"{self.name(task)} and its grid were complete: {whole.ended(tasks[task])}"
        return f"{self.name(task)} ended in cycle {self.end[task]}"

    def error(self, cause: str) -> CheckError:
        return CheckError(f"{self.run.scheduler}: {cause}")


def first(flags: NDArray[np.bool_]) -> int | None:
    return int(flags.argmax()) if flags.any() else None
