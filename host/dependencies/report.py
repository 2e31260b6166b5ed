"""What `gridloom deps` does: list an input's edges, and say what the analysis found."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...spec.config import PRESETS
from ...spec.errors import InputError
from ...spec.progress import Progress, silent
from ...spec.workload import Workload
from ..cuda import ProgramOptions
from ..cuda.operations import Capture, Load
from ..footprint import READ, WRITE
from ..inputs import Input, is_program, read_input, read_program
from ..interpreter import kernel_name
from ..ptx import instruction_text
from ._foresee import KernelReport, foresee, why_widened
from ._graph import DependencyGraph
from ._listing import LaunchEdges, list_edges, write_edges
from ._patterns import pattern_of
from ._profile import Profile

_USES = {READ: "read", WRITE: "write", READ | WRITE: "atomic"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Dependencies:
    """What `find_dependencies` found. A task graph has only `graph` and `rows`."""

    graph: DependencyGraph | Workload
    rows: int
    """In the list of edges."""
    capture: Capture | None = None
    kernels: tuple[KernelReport, ...] = ()
    patterns: tuple[str, ...] = ()
    """Between each launch and the next."""
    seconds: float | None = None
    """The time of the analysis."""

    def pattern_table(self) -> list[list[str]]:
        """A header, and a row for each pattern between two kernels that follow each other."""
        launches = self.graph.launches if isinstance(self.graph, DependencyGraph) else ()
        kernels = [launch.kernel for launch in launches]
        counts = Counter(zip(kernels, kernels[1:], self.patterns, strict=False))
        return [["launch of", "then of", "pattern", "times"]] + [
            [kernel_name(parent), kernel_name(child), pattern, f"{count:,}"]
            for (parent, child, pattern), count in counts.items()
        ]

    def write_ptx(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write each module that was launched: to `path`, or if there are several to NAME.N.ptx."""
        operations = self.capture.operations if self.capture else ()
        loads = [operation for operation in operations if isinstance(operation, Load)]
        used, path = sorted({kernel.module for kernel in self.kernels}), Path(path)
        files = [path.with_suffix(f".{n}{path.suffix}") if len(used) > 1 else path for n in used]
        for module, file in zip(used, files, strict=True):
            file.write_text(loads[module].text, encoding="utf-8")
        return files


def find_dependencies(
    source: Input,
    *,
    out: str | os.PathLike[str] | None = None,
    exact: bool = False,
    format: str | None = None,
    program: ProgramOptions | None = None,
    progress: Progress = silent,
) -> Dependencies:
    """The edges of a program, its capture or a task graph, written to the CSV file `out` if given.

    They are the analysis's, or with `exact` those of the accesses that really happen.
    """
    if format is not None or not is_program(source):
        given = read_input(source, PRESETS["default"], format=format, program=program)
        return Dependencies(graph=given, rows=_listed(list_edges(given), out))

    profile = Profile()
    profiling = (PRESETS["default"], profile) if exact else None
    capture = read_program(source, program, profiling, progress=progress)
    foresight = foresee(capture, progress=progress)
    graph = profile.graph() if exact else foresight.graph
    if not graph.launches:
        raise InputError(f"{capture.name} launched no kernel, so it has no dependencies")
    patterns = []

    def classified() -> Iterator[LaunchEdges]:
        for edges in list_edges(graph):
            progress("Listing the edges", edges.launch, len(graph.launches))
            if edges.launch:
                patterns.append(pattern_of(edges, edges.launch - 1, graph.first_block))
            yield edges

    rows = _listed(classified(), out)
    return Dependencies(
        graph=graph,
        rows=rows,
        capture=capture,
        kernels=foresight.kernels,
        patterns=tuple(patterns),
        seconds=foresight.seconds,
    )


def access_table(kernel: KernelReport) -> list[list[str]]:
    """A header, and a row for each of a kernel's accesses to global or constant memory."""
    table = [["PTX line", "source", "use", "address", "instruction"]]
    for access in kernel.accesses:
        instruction = access.instruction
        reach = kernel.reach(access)
        verdict = {"allocation": "whole allocation", "anywhere": "all memory"}.get(reach, reach)
        use = _USES[access.use]
        if access.is_launch:
            use, verdict = "launch", f"{verdict}: the grid is not followed"
        elif reach != "static":
            verdict += f": {why_widened(access)}"
        elif access.conditional:
            verdict += ", if data allows"
        place = [str(instruction.line), str(instruction.source or "")]
        table.append([*place, use, verdict, instruction_text(instruction)])
    return table


def _listed(edges: Iterator[LaunchEdges], out: str | os.PathLike[str] | None) -> int:
    return sum(len(into.rows) for into in edges) if out is None else write_edges(edges, out)
