"""From a captured program to a workload."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.nesting import Nested
from ...spec.progress import Progress, silent
from ...spec.workload import LAUNCH, MAX_BLOCK_CYCLES, Waypoint, Workload
from ..cuda import replay
from ..cuda.operations import Capture, Copy, Launch, Memset
from ..interpreter import kernel_name
from ..ptx.reach import static_shared_bytes
from ..step_graph import latest_parents
from ._foresee import foresee
from ._graph import DependencyGraph
from ._guesses import find_guesses, with_real_edges
from ._profile import Profile
from ._published import adjacent_raw


def program_workload(
    capture: Capture, config: Config, profile: Profile | None = None, *, progress: Progress = silent
) -> Workload:
    """A program's blocks, with the edges of the analysis, and those of the oracle as `exact`.

    The durations hold for `config`'s latencies, `lanes` and bandwidths. `profile` is one that
    observed the program under `config`; without it the capture is replayed.
    """
    if not capture.launches:
        raise InputError(f"{capture.name} launched no kernel, so there is nothing to schedule")
    if profile is None:
        profile = Profile()
        replay(capture, config=config, observer=profile, progress=progress)
    waiting = profile.waiting()
    foresight = foresee(
        capture, keep_synchronize=profile.keep_synchronize, waiting=waiting, progress=progress
    )
    if (together := foresight.together) and config.hazards == "oracle":
        raise InputError(
            f"hazards = 'oracle' cannot run {capture.name}: the blocks of launch {min(together)} "
            "may wait for one another, and its exact edges could start some without the rest"
        )
    progress("Building the graph", None, None)
    graph, oracle = foresight.graph, profile.graph()
    if config.hazards == "adjacent_raw":
        graph = adjacent_raw(graph)
    elif config.hazards == "oracle":
        graph = oracle
    cycles, work = profile.durations()
    exact = Workload(
        name=capture.name,
        launches=_launches(capture, graph.launches),
        cycles=cycles,
        work=work,
        first_store=profile.first_stores(),
        names=_KernelNames(graph),
        streams=graph.streams,
        waiting=waiting,
        nested=_nested(capture, profile),
        **workload_edges(oracle, config),
    )
    exact = _with_races_ordered(exact)
    guesses = {}
    if "seer" in config.engines and config.hazards == "all":
        guesses = find_guesses(capture, foresight, config, waiting=waiting, progress=progress)
    return replace(
        exact,
        exact=exact,
        guesses=guesses and with_real_edges(guesses, oracle),
        stdout=capture.stdout,
        analysis_seconds=foresight.seconds,
        accessed_bytes=profile.accessed_bytes,
        **workload_edges(graph, config),
    )


def _with_races_ordered(exact: Workload) -> Workload:
    """Steps of two streams that really conflict, as atomics may, keep the interpreter's order.

    CUDA allows either order, and this one gives the output that was printed.
    """
    if not exact.streams:
        return exact
    stream = exact.streams.steps["stream"]
    races = [
        (parent, step)
        for step, latest in enumerate(latest_parents(exact, stream))
        for other, parent in latest.items()
        if other != stream[step]
    ]
    waits = np.concatenate([exact.streams.waits, np.array(races, np.int64).reshape(-1, 2)])
    return replace(exact, streams=replace(exact.streams, waits=np.unique(waits, axis=0)))


def _nested(capture: Capture, profile: Profile) -> Nested | None:
    if not (device := profile.device_work()):
        return None
    return Nested(
        launches=_launches(capture, device.launches),
        names=[kernel_name(launch.kernel) for launch in device.launches],
        cycles=device.cycles,
        work=device.work,
        spawns=device.spawns,
    )


def _launches(capture: Capture, launches: Sequence[Launch]) -> NDArray[np.void]:
    loads = capture.loads
    static = cache(lambda module, kernel: static_shared_bytes(loads[module].module, kernel))
    rows = [
        (
            *launch.grid,
            prod(launch.block),
            loads[launch.module].registers[launch.kernel],
            static(launch.module, launch.kernel) + launch.shared,
        )
        for launch in launches
    ]
    return np.array(rows, LAUNCH)


def workload_edges(graph: DependencyGraph, config: Config) -> dict[str, Any]:
    """The fields of a `Workload` that hold its graph."""
    waypoints = graph.waypoints.copy()
    durations = [_transfer_cycles(transfer, config) for transfer in graph.transfers]
    waypoints["cycles"][waypoints["kind"] == Waypoint.TRANSFER] = durations
    pairs = graph.parents.astype(np.uint64) << np.uint64(32)
    pairs |= graph.children
    pairs.sort()
    return {
        "waypoints": waypoints,
        "level": graph.level,
        "child_start": np.append(
            0, np.bincount(graph.parents, minlength=len(graph.level)).cumsum()
        ),
        "children": pairs.astype(np.uint32),
    }


def _transfer_cycles(transfer: Copy | Memset, config: Config) -> int:
    if isinstance(transfer, Copy) and transfer.direction != "in_device":
        latency, bandwidth = config.link_latency, config.link_bandwidth
    else:
        latency, bandwidth = config.memory_latency, config.copy_bandwidth
    return min(latency - (-transfer.width * transfer.rows // bandwidth), MAX_BLOCK_CYCLES)


class _KernelNames(Sequence[str]):
    """Each block's kernel, without a string for each."""

    def __init__(self, graph: DependencyGraph) -> None:
        name = cache(kernel_name)
        self._names = np.array([name(launch.kernel) for launch in graph.launches], object)
        self._first = graph.first_block

    def __len__(self) -> int:
        return int(self._first[-1])

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            blocks = np.arange(*index.indices(len(self)))
            return self._names[np.searchsorted(self._first, blocks, "right") - 1].tolist()
        return self._names[np.searchsorted(self._first, range(len(self))[index], "right") - 1]
