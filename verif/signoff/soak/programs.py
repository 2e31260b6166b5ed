"""Random workloads of many launches: programs, lists of launches, and launches from the device."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ....host.cuda.operations import (
    CreateStream,
    Launch,
    Memset,
    Operation,
    RecordEvent,
    Synchronize,
    WaitEvent,
)
from ....host.dependencies._workload import _with_races_ordered, workload_edges
from ....host.footprint import BOX, READ, WRITE
from ....host.launch_list._entries import Entry
from ....host.launch_list._workload import workload_of
from ....spec.config import WARP_THREADS, Config
from ....spec.nesting import Spawn
from ....spec.resources import capacity
from ....spec.workload import LAUNCH, Workload
from ...cuda.traces import allocate, copy, graph_of
from ...sim.nests import Ask, Grid, nest
from ...sim.programs import address
from .draws import durations, pick, sized

_BUFFERS = 12
_MOST_BLOCKS = 20_000
"""Of a launch. Each writes one cell of 4 bytes."""


def random_program(rng: Generator, config: Config, blocks: int, typical: int = 0) -> Workload:
    """Kernels with every pattern of reads, and the edges that the product finds between them.

    `typical` is the usual size of a launch, which is otherwise drawn.
    """
    steps = [allocate(address(n), address(1) - address(0)) for n in range(_BUFFERS)]
    graph = graph_of(
        steps + list(_steps(rng, blocks, typical)), keep_synchronize=rng.random() < 0.5
    )
    workload = Workload(
        name="program",
        launches=np.array([(*step.grid, WARP_THREADS, 0, 0) for step in graph.launches], LAUNCH),
        cycles=durations(rng, graph.blocks),
        names=["k"] * graph.blocks,
        streams=graph.streams,
        **workload_edges(graph, config),
    )
    return _with_races_ordered(workload)


def _steps(
    rng: Generator, blocks: int, typical: int
) -> Iterator[tuple[Operation, NDArray[np.void] | None]]:
    streams, typical = pick(rng, (1, 1, 2, 3, 10)), typical or _launch_size(rng, blocks)
    for stream in range(1, streams):
        urgent, blocking = rng.random() < 0.4, rng.random() < 0.6
        yield CreateStream(stream=stream, priority=-urgent, waits_for_null=blocking), None
    grid, stream, written = _grid(rng, typical), 0, [0] * streams
    while True:
        cells = prod(grid)
        grid = _grid(rng, typical) if rng.random() < 0.3 else grid
        stream = int(rng.integers(streams)) if rng.random() < 0.4 else stream
        own = [3 * (stream % 4) + n for n in range(3)]
        source = pick(rng, [written[stream]] * 6 + [*own, int(rng.integers(_BUFFERS))])
        to = written[stream] = pick(rng, [buffer for buffer in own if buffer != source])
        launch = Launch(
            module=0, kernel="k", arguments=b"", stream=stream, grid=grid, block=(32, 1, 1)
        )
        yield launch, _footprint(rng, grid, cells, source, to)
        if (blocks := blocks - prod(grid)) <= 0:
            return
        buffer, size = address(pick(rng, own)), 4 * sized(rng, 1, cells)
        others = (
            copy(buffer, None, size, stream=stream, blocking=rng.random() < 0.5)[0],
            copy(None, buffer, size, stream=stream, blocking=rng.random() < 0.5)[0],
            Memset(to=buffer, value=0, width=size, stream=stream),
            Synchronize(stream=pick(rng, (None, int(rng.integers(streams))))),
            RecordEvent(event=1, stream=stream),
            WaitEvent(event=1, stream=int(rng.integers(streams))),
        )
        yield from ((pick(rng, others), None) for _ in range(pick(rng, (0, 0, 0, 0, 1, 3))))


def _launch_size(rng: Generator, blocks: int) -> int:
    return sized(rng, blocks // 80 + 2, min(blocks // 3, _MOST_BLOCKS // 2))


def _grid(rng: Generator, typical: int) -> tuple[int, int, int]:
    size = pick(rng, (typical, sized(rng, 1, 2 * typical), sized(rng, typical / 2, 2 * typical)))
    z = pick(rng, (1, 1, 1, sized(rng, 1, size ** (1 / 3))))
    y = pick(rng, (1, sized(rng, 1, size // z), int((size // z) ** 0.5)))
    return max(size // (y * z), 1), y, z


def _footprint(
    rng: Generator, grid: tuple[int, int, int], cells: int, source: int, to: int
) -> NDArray[np.void]:
    """Block n writes cell n of one buffer, and reads runs of cells of another."""
    own = np.arange(prod(grid))
    block, first, count = np.broadcast_arrays(*_reads(rng, own, grid[0], cells))
    first, last = first.clip(0, cells), (first + count).clip(0, cells)
    block, first, last = (column[last > first] for column in (block, first, last))
    boxes = np.zeros(len(block) + len(own), BOX)
    boxes["rows"], boxes["block"] = 1, np.r_[block, own]
    boxes["address"] = np.r_[address(source) + 4 * first, address(to) + 4 * own]
    boxes["width"] = 4 * np.r_[last - first, np.ones_like(own)]
    boxes["use"] = np.repeat([READ, WRITE], [len(block), len(own)])
    return boxes[np.argsort(boxes["block"], kind="stable")]


def _reads(
    rng: Generator, b: NDArray[np.int64], width: int, cells: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64] | int]:
    """For each run: its block, its first cell and its length."""
    n, hub = pick(rng, (2, 3, 4, width)), int(rng.integers(cells))
    x, some = b % width, np.repeat(b, rng.integers(pick(rng, (2, 3, 6)), size=len(b)))
    return pick(
        rng,
        (
            lambda: (b, b, 0),  # independent
            lambda: (b, 0 * b, cells),  # fully connected
            lambda: (b, b // n * n, n),  # n-group
            lambda: (b, b, 1),  # 1-to-1
            lambda: (b, b // n, 1),  # 1-to-n
            lambda: (b, b * n, n),  # n-to-1
            lambda: (b, b - 1, 3),  # overlapped
            lambda: (b, x * (len(b) // width) + b // width, 1),  # transposed
            lambda: (  # a stencil
                np.tile(b, 3),
                np.r_[b - (x > 0), b - width, b + width],
                np.r_[1 + (x > 0) + (x < width - 1), np.ones(2 * len(b), int)],
            ),
            lambda: (some, rng.integers(cells, size=len(some)), 1),  # scattered
            lambda: (np.r_[b, some], np.r_[b, 0 * some + hub], 1),  # one parent of many
            lambda: (b, b * (b != hub), np.where(b == hub, cells, 1)),  # one child of all
        ),
    )()


def random_list(rng: Generator, blocks: int, *, timed: bool) -> Workload:
    """Whole launches that follow each other through joins, in streams with events and times."""
    streams, typical = sized(rng, 1, 12), _launch_size(rng, blocks)
    urgent, non_blocking = (rng.random((2, streams)) < 0.4) & (np.arange(streams) > 0)
    entries: list[Entry] = []
    time = 0
    while blocks > 0:
        grid, stream, number = _grid(rng, typical), int(rng.integers(streams)), len(entries)
        time += timed * pick(rng, (0, 0, sized(rng, 1, 100 * typical)))
        awaited = rng.integers(number, size=pick(rng, (0, 0, 1, 2))) if number else ()
        entries.append(
            Entry(
                line=None,
                name="k",
                stream=str(stream),
                urgent=urgent[stream],
                non_blocking=non_blocking[stream],
                time=time,
                grid=grid,
                shape=(WARP_THREADS, 0, 0),
                cycles=durations(rng, prod(grid)).tolist(),
                wait=[str(event) for event in awaited],
                record=[str(number)],
            )
        )
        blocks -= prod(grid)
    return workload_of(entries, Path("list"))


def with_spawns(rng: Generator, workload: Workload, config: Config, blocks: int) -> Workload:
    """Blocks of the workload launch about so many more, but never more than the launcher can hold.

    Fewer blocks wait than there are slots, so that their children always find room.
    """
    first = workload.first_block.tolist()
    hosts = np.flatnonzero(rng.random(len(first) - 1) < pick(rng, (0.3, 1))).tolist() or [0]
    live = config.launch_slots if "maestro" in config.engines else 1
    each = min(config.device_slots // min(live, len(hosts)), blocks // len(hosts) + 1, 100)
    widest = 2 * blocks // (each * len(hosts)) + 1
    left = {"launches": 0, "waiters": config.slots - 1}

    def asks_of(cycles: list[int], level: int) -> dict[int, list[Ask]]:
        asks: dict[int, list[Ask]] = {}
        while left["launches"] and (not level or rng.random() < 0.5):
            block = int(rng.integers(len(cycles)))
            kind = Spawn(int(rng.integers(3))) if level < config.nesting_depth else Spawn.TAIL
            own = asks.setdefault(block, [])
            cycle = int(rng.integers(own[-1][0] if own else 0, cycles[block] + 1))
            own.append((cycle, kind, grid(level + 1)))
            if left["waiters"] and rng.random() < 0.2:
                left["waiters"] -= 1
                own.append((cycle, Spawn.WAIT, None))
        return asks

    def grid(level: int) -> Grid:
        left["launches"] -= 1
        rows = pick(rng, (1, 1, 2))
        cycles = durations(rng, rows * sized(rng, 1, widest)).tolist()
        return Grid(cycles, asks_of(cycles, level), rows=rows)

    asks: dict[int, list[Ask]] = {}
    for host in hosts:
        left["launches"] = each
        own = asks_of(workload.cycles[first[host] : first[host + 1]].tolist(), 0)
        asks |= {first[host] + block: wishes for block, wishes in own.items()}
    return nest(workload, asks)


def with_shapes(rng: Generator, workload: Workload, config: Config) -> Workload:
    """Each launch takes one of a few shapes, of which some fill an SM."""
    _, warps, register_pages, shared_pages = capacity(config)
    shapes = []
    for _ in range(sized(rng, 2, 6)):
        taken = sized(rng, 1, min(warps, config.threads_per_block // WARP_THREADS))
        most = register_pages // taken * config.register_page // WARP_THREADS
        room = shared_pages * config.shared_page - config.shared_reserved
        threads = WARP_THREADS * taken - int(rng.integers(WARP_THREADS))
        shapes.append((threads, sized(rng, 1, min(most, 255)), sized(rng, 64, room)))
    launches = workload.launches.copy()
    chosen = np.array(shapes)[rng.integers(len(shapes), size=len(launches))]
    launches["threads"], launches["registers"], launches["shared"] = chosen.T
    return replace(workload, launches=launches)
