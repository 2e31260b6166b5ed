"""The launch-time analysis of a whole program."""

import time
from collections.abc import Container
from dataclasses import dataclass, field
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...spec.progress import Progress, silent
from ..analysis import Access, KernelAnalysis, load_evaluator
from ..cuda.operations import Capture, Launch
from ..footprint import ALL_MEMORY, BOX, READ
from ._analyst import Analyst
from ._graph import DependencyGraph
from ._waits import may_wait
from ._waves import DeclaredTracker


@dataclass(eq=False)
class KernelReport:
    """What the analysis made of one kernel."""

    module: int
    kernel: str
    analysis: KernelAnalysis = field(repr=False)
    accesses: tuple[Access, ...]
    may_wait: bool
    """Its blocks may wait for one another, as far as its PTX tells."""
    launches: int = 0
    fallbacks: dict[int, str] = field(default_factory=dict)
    """By PTX line, the widest that any launch fell back to: "allocation" or "anywhere"."""

    def reach(self, access: Access) -> str:
        """An access's `address`, or what a launch widened that to."""
        return self.fallbacks.get(access.instruction.line, access.address)

    def _widen(self, line: int, reach: str) -> None:
        if line not in self.fallbacks and all(a.instruction.line != line for a in self.accesses):
            accesses = (*self.accesses, *self.analysis.accesses_at(line))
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
    together: tuple[int, ...]
    """The launches whose blocks must all become ready at once."""
    seconds: float


def foresee(
    capture: Capture,
    *,
    keep_synchronize: bool = False,
    waiting: Container[int] | None = None,
    progress: Progress = silent,
) -> Foresight:
    """A program's dependencies, from its PTX, launch shapes and arguments. No kernel runs.

    `waiting` numbers the launches whose blocks were seen to wait for one another. The graph then
    keeps the blocks of each `together`, as of each launch that `may_wait`. Without it, the graph
    has the hazards alone.
    """
    progress("Loading the analysis", None, None)
    load_evaluator()
    tracker, analyst = DeclaredTracker(keep_synchronize=keep_synchronize), Analyst()
    began = time.perf_counter()
    reports: dict[tuple[int, str], KernelReport] = {}
    together, done = [], 0
    for operation in analyst.follow(capture):
        if not isinstance(operation, Launch):
            tracker.add(operation)
            continue
        progress("Analysing the launches", done, len(capture.launches))
        prediction, key = analyst.predict(operation), (operation.module, operation.kernel)
        if key not in reports:
            analysis = analyst.analysis(operation)
            waits = may_wait(capture.loads[operation.module].module, operation.kernel, analysis)
            reports[key] = KernelReport(*key, analysis, analysis.accesses, waits)
        report, boxes = reports[key], prediction.boxes
        report.launches += 1
        for line, reach in prediction.fallbacks.items():
            report._widen(line, reach)
        if waiting is not None and (done in waiting or report.may_wait):
            together.append(done)
            boxes = _gated(boxes, operation) if operation.links is None else boxes
        tracker.add(operation, boxes)
        done += 1
    graph = tracker.graph()
    return Foresight(graph, tuple(reports.values()), tuple(together), time.perf_counter() - began)


def _gated(boxes: NDArray[np.void], launch: Launch) -> NDArray[np.void]:
    """Each block also reads all memory. Were some to start early and wait for the rest, they could
    fill the GPU and keep out the blocks on which the rest depend."""
    reads = np.zeros(prod(launch.grid), BOX)
    reads["width"], reads["rows"], reads["use"] = ALL_MEMORY, 1, READ
    reads["block"] = np.arange(len(reads))
    both = np.concatenate((boxes, reads))
    return both[np.argsort(both["block"], kind="stable")]
