"""What `gridloom deps` does: list an input's edges, and say what the analysis found."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...spec.config import PRESETS
from ...spec.errors import InputError
from ...spec.progress import Progress, silent
from ...spec.speculation import Guess
from ...spec.workload import Workload
from ..analysis import AddressTree
from ..cuda import ProgramOptions
from ..cuda.operations import Capture
from ..footprint import USES
from ..inputs import Input, input_files, is_program, read_input, read_program
from ..interpreter import kernel_name, symbols_named
from ..output_file import is_among
from ..ptx import instruction_text
from ._foresee import KernelReport, foresee, why_widened
from ._graph import DependencyGraph
from ._guesses import find_guesses
from ._listing import LaunchEdges, list_edges, write_edges
from ._pairs import GATHERS, SCATTERS
from ._patterns import pattern_of
from ._profile import Profile

_HIDDEN = {
    0: "only WAR or WAW",
    GATHERS: "a gather",
    SCATTERS: "a scatter",
    GATHERS | SCATTERS: "a scatter and a gather",
}
_LISTED_LAUNCHES = 6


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
    guesses: Mapping[int, Guess] = field(default_factory=dict)
    """The launches on which SEER would guess, with nothing in `real`."""

    def pattern_table(self) -> list[list[str]]:
        """A header, and a row for each pattern between two kernels that follow each other."""
        launches = self.graph.launches if isinstance(self.graph, DependencyGraph) else ()
        kernels = [launch.kernel for launch in launches]
        counts = Counter(zip(kernels, kernels[1:], self.patterns, strict=False))
        return [["launch of", "then of", "pattern", "times"]] + [
            [kernel_name(parent), kernel_name(child), pattern, f"{count:,}"]
            for (parent, child, pattern), count in counts.items()
        ]

    def guess_table(self) -> list[list[str]]:
        """A header, and a row for the guesses about each two kernels."""
        launches = self.graph.launches if isinstance(self.graph, DependencyGraph) else ()
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for number, guess in self.guesses.items():
            names = (kernel_name(launches[n].kernel) for n in (number, guess.parent))
            groups[*names, _HIDDEN[guess.tree & (GATHERS | SCATTERS)]].append(str(number))
        table = [["SEER guesses on", "after", "data hides", "launches", "times"]]
        for key, numbers in groups.items():
            listed = numbers[:_LISTED_LAUNCHES] + ["..."] * (len(numbers) > _LISTED_LAUNCHES)
            table.append([*key, ", ".join(listed), f"{len(numbers):,}"])
        return table

    def address_tree(self, kernel: str) -> AddressTree:
        """That of a launched kernel, by its symbol or its name, with or without `<...>`."""
        symbols = sorted(symbols_named(kernel, [report.kernel for report in self.kernels]))
        if not symbols:
            names = dict.fromkeys(kernel_name(report.kernel) for report in self.kernels)
            known = ", ".join(names) or "none"
            raise InputError(f"no kernel '{kernel}' was launched; the kernels are {known}")
        if len(symbols) > 1:
            raise InputError(f"'{kernel}' names several kernels; give one of {', '.join(symbols)}")
        return next(one for one in self.kernels if one.kernel == symbols[0]).analysis.address_tree

    def write_ptx(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write each module that was launched: to `path`, or if there are several to NAME.N.ptx."""
        loads = self.capture.loads if self.capture else ()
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
    guesses: bool = True,
    format: str | None = None,
    program: ProgramOptions | None = None,
    progress: Progress = silent,
) -> Dependencies:
    """The edges of a program, its capture or a task graph, written to the CSV file `out` if given.

    They are the analysis's, or with `exact` those of the accesses that really happen.
    `guesses=False` saves the time to find SEER's guesses.
    """
    config = PRESETS["default"]
    if out is not None and is_among(out, input_files(source)):
        raise InputError("the edges would replace an input", out)
    if format is not None or not is_program(source):
        given = read_input(source, config, format=format, program=program)
        return Dependencies(graph=given, rows=_listed(list_edges(given), out))

    profile = Profile()
    profiling = (config, profile) if exact else None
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

    rows, guessed = _listed(classified(), out), {}
    if guesses:
        waiting = profile.waiting()
        guessed = find_guesses(capture, foresight, config, waiting=waiting, progress=progress)
    return Dependencies(
        graph=graph,
        rows=rows,
        capture=capture,
        kernels=foresight.kernels,
        patterns=tuple(patterns),
        seconds=foresight.seconds,
        guesses=guessed,
    )


def access_table(kernel: KernelReport) -> list[list[str]]:
    """A header, and a row for each of a kernel's accesses to global or constant memory."""
    table = [["PTX line", "source", "use", "address", "instruction"]]
    for access in kernel.accesses:
        instruction = access.instruction
        reach = kernel.reach(access)
        verdict = {"allocation": "whole allocation", "anywhere": "all memory"}.get(reach, reach)
        use = USES[access.use]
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
