"""What the interpreter saw of a program: its real dependencies and its blocks' durations."""

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import InputError
from ...spec.residency import Waiting
from ...spec.workload import MAX_BLOCKS
from ..cuda.operations import Launch, Operation
from ..interpreter import Descendants, Outcome
from ._graph import DependencyGraph
from ._nesting import DeviceWork, device_work
from ._waves import ExactTracker


class Profile:
    """An `observer` for `capture` or `replay`, which must be given a `config` too."""

    def __init__(self, *, keep_synchronize: bool = False) -> None:
        self.keep_synchronize = keep_synchronize
        self.accessed_bytes = 0
        self._tracker = ExactTracker(keep_synchronize=keep_synchronize)
        self._cycles: list[NDArray[np.uint32]] = [np.zeros(0, np.uint32)]
        self._work, self._first_store = self._cycles.copy(), self._cycles.copy()
        self._families: dict[int, tuple[Launch, Descendants]] = {}
        self._blocks = 0
        self._waiting: dict[int, Waiting] = {}

    def __call__(self, operation: Operation, outcome: Outcome | None) -> None:
        if outcome is None:
            self._tracker.add(operation)
            return
        if not len(outcome.cycles):
            raise ValueError("a Profile needs the program to be run with a `config`")
        self._tracker.add(operation, outcome.footprint)
        self.accessed_bytes += int(np.dot(outcome.footprint["width"], outcome.footprint["rows"]))
        self._blocks += len(outcome.cycles)
        if outcome.descendants and isinstance(operation, Launch):
            self._add_family(len(self._cycles) - 1, operation, outcome.descendants)
        if outcome.waiting:
            self._waiting[len(self._cycles) - 1] = outcome.waiting
        self._cycles.append(outcome.cycles)
        self._work.append(outcome.work)
        self._first_store.append(outcome.first_store)

    def _add_family(self, number: int, launch: Launch, descendants: Descendants) -> None:
        self._families[number] = launch, descendants
        self._blocks += len(descendants.cycles)
        if self._blocks > MAX_BLOCKS:
            raise InputError(
                f"launch {number} and its descendants take the program past {MAX_BLOCKS:,} "
                f"blocks; take those before it with --launches {number}"
            )

    def graph(self) -> DependencyGraph:
        """The exact oracle: the hazards between the accesses that really happened."""
        return self._tracker.graph()

    def durations(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """`Workload.cycles` and `Workload.work`."""
        return np.concatenate(self._cycles), np.concatenate(self._work)

    def first_stores(self) -> NDArray[np.uint32]:
        """`Workload.first_store`."""
        return np.concatenate(self._first_store)

    def waiting(self) -> dict[int, Waiting]:
        """`Workload.waiting`."""
        some = any(family.grids["enough"].any() for _, family in self._families.values())
        found = self.device_work() if some else None
        return self._waiting | (found.waiting if found else {})

    def device_work(self) -> DeviceWork | None:
        """What the blocks launched, if anything."""
        sizes = [len(cycles) for cycles in self._cycles[1:]]
        return device_work(sizes, self._families) if self._families else None

    def device_launches(self) -> list[Launch]:
        """One for each of `Nested.launches`, without its arguments."""
        found = self.device_work()
        return found.launches if found else []
