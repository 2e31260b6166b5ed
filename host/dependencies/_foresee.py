"""The launch-time analysis of a whole program."""

import time
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...spec.progress import Progress, silent
from ..analysis import Access, KernelAnalysis, Prediction, load_evaluator
from ..cuda.operations import Allocate, Capture, Free, Launch, Load, Operation
from ..deplink.graph import decode
from ..footprint import ALL_MEMORY, BOX, READ
from ._graph import DependencyGraph
from ._waves import DeclaredTracker

_REMEMBERED_BYTES = 1 << 27


@dataclass(eq=False)
class KernelReport:
    """What the analysis made of one kernel."""

    module: int
    kernel: str
    accesses: tuple[Access, ...]
    launches: int = 0
    fallbacks: dict[int, str] = field(default_factory=dict)
    """By PTX line, the widest that any launch fell back to: "allocation" or "anywhere"."""

    def reach(self, access: Access) -> str:
        """An access's `address`, or what a launch widened that to."""
        return self.fallbacks.get(access.instruction.line, access.address)

    def _widen(self, analysis: KernelAnalysis, line: int, reach: str) -> None:
        if line not in self.fallbacks and all(a.instruction.line != line for a in self.accesses):
            accesses = (*self.accesses, *analysis.accesses_at(line))
            self.accesses = tuple(sorted(accesses, key=lambda access: access.instruction.line))
        if self.fallbacks.get(line) != "anywhere":
            self.fallbacks[line] = reach


def why_widened(access: Access) -> str:
    """Why an access stands for more than its own bytes."""
    if lines := sorted({load.line for load in access.loads}):
        return f"depends on data from line {', '.join(map(str, lines))}"
    if access.address == "static":
        return "depends on loops or local arrays that a launch could not follow"
    return "cannot be followed"


@dataclass(frozen=True, eq=False)
class Foresight:
    graph: DependencyGraph
    kernels: tuple[KernelReport, ...]
    """In the order of their first launches."""
    seconds: float


def foresee(
    capture: Capture,
    *,
    keep_synchronize: bool = False,
    together: Container[int] = (),
    progress: Progress = silent,
) -> Foresight:
    """A program's dependencies, from its PTX, launch shapes and arguments. No kernel runs.

    `together` numbers the launches whose blocks must all become ready at once.
    """
    progress("Loading the analysis", None, None)
    load_evaluator()
    tracker, analyst = DeclaredTracker(keep_synchronize=keep_synchronize), Analyst()
    began = time.perf_counter()
    launches = sum(isinstance(operation, Launch) for operation in capture.operations)
    reports: dict[tuple[int, str], KernelReport] = {}
    done = 0
    for operation in analyst.follow(capture):
        if not isinstance(operation, Launch):
            tracker.add(operation)
            continue
        progress("Analysing the launches", done, launches)
        prediction = analyst.predict(operation)
        gated = done in together and operation.links is None
        tracker.add(operation, _gated(prediction.boxes, operation) if gated else prediction.boxes)
        key = operation.module, operation.kernel
        if key not in reports:
            reports[key] = KernelReport(*key, analyst.analysis(operation).accesses)
        reports[key].launches += 1
        for line, reach in prediction.fallbacks.items():
            reports[key]._widen(analyst.analysis(operation), line, reach)
        done += 1
    graph = tracker.graph()
    return Foresight(graph, tuple(reports.values()), time.perf_counter() - began)


def _gated(boxes: NDArray[np.void], launch: Launch) -> NDArray[np.void]:
    """Each block also reads all memory. Were some to start early and wait for the rest, they could
    fill the GPU and keep out the blocks on which the rest depend."""
    reads = np.zeros(prod(launch.grid), BOX)
    reads["width"], reads["rows"], reads["use"] = ALL_MEMORY, 1, READ
    reads["block"] = np.arange(len(reads))
    both = np.concatenate((boxes, reads))
    return both[np.argsort(both["block"], kind="stable")]


class Analyst:
    """Predicts footprints while it follows a program's modules and allocations."""

    def __init__(self) -> None:
        self.allocations: dict[int, Allocate] = {}
        self._sizes: dict[int, int] = {}
        self._loads: list[Load] = []
        self._analyses: dict[tuple[int, str], KernelAnalysis] = {}
        self._predictions: dict[Launch, Prediction] = {}
        self._remembered = 0
        self._widest: Launch | None = None

    def follow(self, capture: Capture) -> Iterator[Operation]:
        """Each operation, once it has taken effect here."""
        for operation in capture.operations:
            if isinstance(operation, Load):
                self._loads.append(operation)
            elif isinstance(operation, Allocate):
                self.allocations[operation.address] = operation
                self._sizes[operation.address] = operation.size
                self._forget()
            elif isinstance(operation, Free):
                del self.allocations[operation.address], self._sizes[operation.address]
                self._forget()
            yield operation

    def analysis(self, launch: Launch) -> KernelAnalysis:
        key = launch.module, launch.kernel
        if key not in self._analyses:
            self._analyses[key] = KernelAnalysis(self._loads[launch.module].module, launch.kernel)
        return self._analyses[key]

    def predict(self, launch: Launch) -> Prediction:
        """Programs repeat their launches, so each answer is remembered.

        A DepLink launch is analysed once, as a wave that is as wide as its widest.
        """
        if launch.links is not None and not launch.wave:
            graph = decode(launch.links)
            self._widest = replace(launch, grid=max(map(graph.wave_grid, range(graph.waves))))
        if launch.links is not None and self._widest:
            launch = self._widest
        if (prediction := self._predictions.get(launch)) is None:
            if self._remembered > _REMEMBERED_BYTES:
                self._forget()
            prediction = self._predictions[launch] = self.footprint(launch)
            self._remembered += prediction.boxes.nbytes
        return prediction

    def footprint(
        self,
        launch: Launch,
        blocks: Sequence[int] | None = None,
        *,
        by_line: bool = False,
        skip: Container[int] = (),
    ) -> Prediction:
        return self.analysis(launch).footprint(
            launch.grid,
            launch.block,
            launch.arguments,
            symbols=self._loads[launch.module].symbols,
            allocations=self._sizes,
            shared=launch.shared,
            blocks=blocks,
            by_line=by_line,
            skip=skip,
        )

    def _forget(self) -> None:
        self._predictions.clear()
        self._remembered = 0
