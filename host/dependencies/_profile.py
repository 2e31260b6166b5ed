"""What the interpreter saw of a program: its real dependencies and its blocks' durations."""

import numpy as np
from numpy.typing import NDArray

from ..cuda.operations import Operation
from ..interpreter import Outcome
from ._graph import DependencyGraph
from ._waves import ExactTracker


class Profile:
    """An `observer` for `capture` or `replay`, which must be given a `config` too."""

    def __init__(self, *, keep_synchronize: bool = False) -> None:
        self.keep_synchronize = keep_synchronize
        self._tracker = ExactTracker(keep_synchronize=keep_synchronize)
        self._cycles: list[NDArray[np.uint32]] = [np.zeros(0, np.uint32)]
        self._work = self._cycles.copy()

    def __call__(self, operation: Operation, outcome: Outcome | None) -> None:
        if outcome is None:
            self._tracker.add(operation)
            return
        if outcome.footprint is None or outcome.cycles is None or outcome.work is None:
            raise ValueError("a Profile needs the program to be run with a `config`")
        self._tracker.add(operation, outcome.footprint)
        self._cycles.append(outcome.cycles)
        self._work.append(outcome.work)

    def graph(self) -> DependencyGraph:
        """The exact oracle: the hazards between the accesses that really happened."""
        return self._tracker.graph()

    def durations(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """`Workload.cycles` and `Workload.work`."""
        return np.concatenate(self._cycles), np.concatenate(self._work)
