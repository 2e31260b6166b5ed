"""The launches on which SEER may speculate."""

from collections.abc import Container, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from math import prod

import numpy as np

from ...spec.config import WARP_THREADS, Config
from ...spec.errors import InputError
from ...spec.progress import Progress, silent
from ...spec.seer import CONTEXTS
from ...spec.speculation import Guess
from ...spec.workload import MAX_EDGES, Waypoint
from ..cuda.operations import Capture, Copy, HostWrite, Launch, Memset
from ._analyst import Analyst
from ._contraction import bundles
from ._foresee import Foresight, KernelReport
from ._graph import KINDS, DependencyGraph
from ._pairs import Pair, count_rows, examine, likeness, may_conflict, rows_of

_WAVES = (0.5, 1, 4)
"""The most of the parent's blocks, for each that the machine holds, in each class but the last."""


def find_guesses(
    capture: Capture,
    foresight: Foresight,
    config: Config,
    *,
    waiting: Container[int] = (),
    progress: Progress = silent,
) -> dict[int, Guess]:
    """`Workload.guesses`, with nothing in `real`. No kernel runs.

    `waiting` numbers the launches whose blocks were seen to wait for one another.
    """
    launches = foresight.graph.launches
    reports = {(report.module, report.kernel): report for report in foresight.kernels}
    analyst = Analyst({key: report.analysis for key, report in reports.items()})
    pairs: dict[Hashable, Pair | None] = {}
    like = cache(partial(likeness, analyst))
    contexts: dict[tuple[object, ...], int] = {}
    guesses = {}
    for above, number in _neighbours(capture, foresight.graph, reports, analyst, waiting):
        progress("Finding what to guess", number, len(launches))
        parent, child = launches[above], launches[number]
        if reports[child.module, child.kernel].may_wait:
            continue
        if (key := (like(parent), like(child))) not in pairs:
            pairs[key] = examine(analyst, parent, child)
        if pair := pairs[key]:
            kernels = parent.module, parent.kernel, child.module, child.kernel
            guesses[number] = Guess(
                parent=above,
                context=contexts.setdefault(kernels, len(contexts) % CONTEXTS),
                tree=pair.tree,
                size=_size_class(parent, child, config),
                known=pair.known,
                real=pair.known[:0],
            )
    return guesses


def _neighbours(
    capture: Capture,
    graph: DependencyGraph,
    reports: Mapping[tuple[int, str], KernelReport],
    analyst: Analyst,
    waiting: Container[int],
) -> Iterator[tuple[int, int]]:
    """Plain launches that can be issued back to back, of which either has a widened access."""
    waits = graph.waypoints["launch"][graph.waypoints["kind"] == Waypoint.WAIT]
    phase = np.searchsorted(waits, np.arange(len(graph.launches)), "right")
    widened: list[bool] = []
    last: dict[int, int] = {}  # by stream, the launch that the next could follow
    between: dict[int, list[Copy | Memset]] = {}
    for operation in analyst.follow(capture):
        if isinstance(operation, HostWrite):  # SEER would not see it land
            last.clear()
        elif isinstance(operation, Copy | Memset):
            between.setdefault(operation.stream, []).append(operation)
        elif isinstance(operation, Launch):
            number, report = len(widened), reports[operation.module, operation.kernel]
            widened.append(bool(report.fallbacks))
            above, transfers = last.pop(operation.stream, None), between.pop(operation.stream, [])
            spawns = any(access.is_launch for access in report.accesses)
            if spawns or number in waiting or operation.links is not None:
                continue
            last[operation.stream] = number
            if above is None or phase[above] != phase[number]:
                continue
            if not (widened[above] or widened[number]):
                continue
            # The driver moves a transfer ahead of a launch with which it has no conflict.
            if not any(may_conflict(analyst, graph.launches[above], one) for one in transfers):
                yield above, number


def _size_class(parent: Launch, child: Launch, config: Config) -> int:
    """Registers and shared memory do not count, so that both kinds of SM see the same class."""
    warps, blocks = -(-prod(parent.block) // WARP_THREADS), prod(parent.grid)
    held = config.sms * min(config.blocks_per_sm, config.warps_per_sm // warps)
    return sum(blocks > most * held for most in _WAVES) + 4 * (parent.grid != child.grid)


def with_real_edges(guesses: Mapping[int, Guess], oracle: DependencyGraph) -> dict[int, Guess]:
    """The same guesses, with their `real` from the oracle's graph."""
    filled, total, first = dict(guesses), 0, oracle.first_block
    for number, found in zip(range(max(guesses, default=-1) + 1), bundles(oracle), strict=False):
        if guess := guesses.get(number):
            reads, parents = found.get(KINDS["RAW"], []), range(*first[guess.parent :][:2])
            if (total := total + count_rows(reads, parents)) > MAX_EDGES:
                raise InputError(
                    f"launch {number} takes the real edges of SEER's guesses past {MAX_EDGES:,}; "
                    f"take the launches before it with --launches {number}"
                )
            filled[number] = replace(guess, real=rows_of(reads, parents))
    return filled
