"""What the launch-time analysis says of each launch and the next."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ...spec.progress import Progress
from ...spec.workload import Waypoint
from ..cuda.operations import Capture, CreateStream, HostWrite, Launch, Memset, Operation
from ..dependencies import KINDS, DependencyGraph, foresee


@dataclass
class Gap:
    """All from one launch to the next. A write of the host counts as a transfer."""

    kinds: int = 0
    """The hazards between the two launches themselves, as `KINDS`."""
    through_transfer: bool = False
    """The second needs a transfer that needs the first."""
    host_waits: bool = False
    needs_first: list[bool] = field(default_factory=list)
    """For each transfer between them, whether it must follow the first launch."""

    def obstacle(self) -> str | None:
        if self.kinds:
            names = ", ".join(name for name, bit in KINDS.items() if self.kinds & bit)
            return f"the second may depend on the first ({names})"
        if self.host_waits:
            return "the host waits between them"
        if self.through_transfer:
            return "a copy or a write must come between them"
        return None


def gaps(capture: Capture, keep_synchronize: bool, progress: Progress) -> list[Gap]:
    """One after each launch but the last."""
    shown = replace(capture, operations=tuple(_with_writes_as_memsets(capture)))
    return _gaps(foresee(shown, keep_synchronize=keep_synchronize, progress=progress).graph)


def _with_writes_as_memsets(capture: Capture) -> Iterator[Operation]:
    """The analysis leaves the host's own writes out, since they never move."""
    created = (one.stream for one in capture.operations if isinstance(one, CreateStream))
    stream, in_waves = max(created, default=0) + 1, False
    for operation in capture.operations:
        if isinstance(operation, Launch):
            in_waves = operation.links is not None
        if isinstance(operation, HostWrite) and not in_waves:
            yield Memset(to=operation.address, value=0, width=len(operation.data), stream=stream)
        else:
            yield operation


def _gaps(graph: DependencyGraph) -> list[Gap]:
    """The graph has edges only from a byte's last writers and readers, so a hazard may be a path.

    Between adjacent launches, a path has nothing but joins and the transfers between them.
    """
    launches, waypoints = len(graph.launches), graph.waypoints
    found = [Gap() for _ in graph.launches[1:]]
    # A unit is a whole launch, or a waypoint.
    unit = np.append(
        np.repeat(np.arange(launches), np.diff(graph.first_block)),
        launches + np.arange(len(waypoints)),
    )
    is_transfer = [False] * launches + (waypoints["kind"] == Waypoint.TRANSFER).tolist()
    edges = (unit[graph.parents] * len(is_transfer) + unit[graph.children]) << 8 | graph.kinds
    edges = edges[np.diff(edges, prepend=-1) != 0]
    edges = edges[np.sort(np.unique(edges, return_index=True)[1])]

    # For each unit, the latest launch that leads to it, and the hazards that do so without a
    # transfer. Every edge into a waypoint stands before those that leave it.
    latest, direct = [-1] * len(is_transfer), [0] * len(is_transfer)
    for edge in edges.tolist():
        (parent, child), kinds = divmod(edge >> 8, len(is_transfer)), edge & 0xFF
        origin = parent if parent < launches else latest[parent]
        if parent >= launches:
            kinds &= 0 if is_transfer[parent] else direct[parent]
        if origin > latest[child]:
            latest[child], direct[child] = origin, 0
        if origin == latest[child]:
            direct[child] |= kinds

    for first, gap in enumerate(found):
        if latest[first + 1] == first:
            gap.kinds, gap.through_transfer = direct[first + 1], not direct[first + 1]
    for node, (kind, before) in enumerate(waypoints[["kind", "launch"]].tolist(), launches):
        if kind == Waypoint.WAIT:
            found[before - 1].host_waits = True
        elif kind == Waypoint.TRANSFER:
            found[before - 1].needs_first.append(latest[node] == before - 1)
    return found
