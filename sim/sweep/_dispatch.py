"""Handing tasks to a cluster's workers, one for each thread at a time.

So a worker that dies has held no task but its own, and only the inputs in use take memory.
"""

import queue
import time
import uuid
from asyncio import CancelledError
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from distributed import Client, Future, KilledWorker

from ...spec.errors import GridloomError, ToolError
from ._analysis import explain
from ._cluster import work
from ._isolation import Outcome
from ._keys import code_digest

_TICK_SECONDS = 0.5


@dataclass(eq=False)
class Task:
    make: Callable[[], Callable[..., Any]]
    """Gives the job, when its turn comes."""
    done: Callable[[Outcome], None] | None = None
    users: "list[Task]" = field(default_factory=list)
    """Tasks whose jobs take this one's value, which then stays in the cluster."""
    timeout: float | None = None
    analysis: str = ""
    """The digest of the study's own code, if the job runs any."""
    needs: Future | None = None
    suspect: bool = False
    """Whether workers have died while it ran."""

    def fail(self, error: str) -> None:
        for task in (self, *self.users):
            if task.done:
                task.done(Outcome(error=error))


class Dispatcher:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._waiting: deque[Task] = deque()
        self._running: dict[Future, tuple[Task, str | None]] = {}
        self._suspects: deque[tuple[Task, Future]] = deque()
        self._ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._threads: dict[str, int] = {}

    def add(self, tasks: Iterable[Task]) -> None:
        """They go before those that are waiting."""
        self._waiting.extendleft(reversed(list(tasks)))

    def run(self, tick: Callable[[int], None]) -> None:
        """Until no task is left. `tick` gets the number of workers, at least twice a second."""
        counted = -_TICK_SECONDS
        while self._waiting or self._running or self._suspects:
            if time.monotonic() - counted >= _TICK_SECONDS:
                self._count_threads()
                counted = time.monotonic()
            self._fill()
            tick(len(self._threads))
            if not self._running:  # its tasks failed before they were submitted
                continue
            try:
                future = self._ended.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                continue
            self._finish(future)

    def _count_threads(self) -> None:
        self._threads = self._ask(self._client.nthreads)

    def _ask(self, question: Callable[[], Any]) -> Any:
        try:
            if self._client.status == "running":
                return question()
        except Exception:  # Dask has many ways to say so
            pass
        raise _lost()

    def _fill(self) -> None:
        # Without workers one task is submitted all the same, for a cluster that grows on demand.
        room = max(1, sum(self._threads.values())) - len(self._running)
        tasks = [self._waiting.popleft() for _ in range(min(room, len(self._waiting)))]
        if users := [task for task in tasks if task.needs]:
            free = self._free_threads()
            for task in users:  # or Dask would queue them all where their input is
                worker = max(self._threads, key=free.__getitem__, default=None)
                free[worker or ""] -= 1
                self._submit(task, worker)
        # Dask places the rest. One that preferred a worker would never run again if the cluster
        # lost all of its workers, even once others had joined.
        for task in tasks:
            if task not in users:
                self._submit(task, None)
        if self._suspects and not self._waiting and not self._running:
            task, future = self._suspects.popleft()
            future.retry()
            self._watch(future, task, None)

    def _free_threads(self) -> Counter[str]:
        free = Counter(self._threads)
        free.subtract(worker for _, worker in self._running.values() if worker)
        if unplaced := {future.key for future, (_, worker) in self._running.items() if not worker}:
            for worker, keys in self._ask(self._client.processing).items():
                free[worker] -= len(unplaced.intersection(keys))
        return free

    def _submit(self, task: Task, worker: str | None) -> None:
        try:
            job = task.make()
        except (GridloomError, OSError) as error:
            return task.fail(explain(error))
        inputs = [] if task.needs is None else [task.needs]
        placed = {"workers": [worker], "allow_other_workers": True} if worker else {}
        key = f"gridloom-{uuid.uuid4().hex}"
        future = self._client.submit(
            work, code_digest(), task.analysis, task.timeout, job, *inputs, key=key, **placed
        )
        task.needs = None
        self._watch(future, task, worker)

    def _watch(self, future: Future, task: Task, worker: str | None) -> None:
        self._running[future] = (task, worker)
        future.add_done_callback(self._ended.put)

    def _finish(self, future: Future) -> None:
        task, _ = self._running.pop(future)
        try:
            if task.done or future.status != "finished":
                outcome = future.result()
        except KilledWorker:
            if task.suspect:
                return task.fail("its worker died each time that it ran, also when it ran alone")
            task.suspect = True
            return self._suspects.append((task, future))
        except (Exception, CancelledError) as error:
            self._count_threads()
            return task.fail(explain(error))
        if task.done:
            task.done(outcome)
        users, task.users = task.users, []
        for user in users:
            user.needs = future
        self.add(users)


def _lost() -> ToolError:
    return ToolError("lost the cluster's scheduler; the same command resumes the sweep")
