"""The work that the kit's testbench runs, sized to strain one configuration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...host.driver import Image, ImageBuilder
from ...spec import image
from ...spec.config import Config
from ...spec.resources import capacity
from ._guess import GuessRun, add_guess
from ._launch import LONGEST, Launch, parameters
from ._nests import Nests, add_nests
from ._overlap import Overlap, add_overlap

# High, and 64 bytes short of a 4 KB boundary.
_ADDRESS = 0xC000_0FC0
# Beyond these, overflowing a buffer would take a simulator too long.
_MOST_NODES, _MOST_EDGES = 2500, 5000
_ROOTS, _NARROW_LEVELS = 3, (48, 17, 30, 1)


@dataclass(frozen=True, kw_only=True)
class Program:
    """Blocks are numbered launch by launch, and the graph's `levels` are the first launches."""

    image: Image
    launches: list[Launch]
    levels: int
    child_start: NDArray[np.int64]
    children: NDArray[np.int64]
    scratch: range
    """Its addresses."""
    overlap: Overlap
    nests: Nests | None
    guess: GuessRun | None
    spills: int
    """Any correct run must spill at least this often."""
    streams: int
    """Any correct run must stream at least this many lists."""
    timeout: int
    """Cycles that no correct scheduler needs for its sweep and two runs."""

    @property
    def blocks(self) -> int:
        return len(self.child_start) - 1

    @property
    def counters(self) -> range:
        return self.overlap.counters


def make_program(config: Config) -> Program:
    """A graph if there is DATS, four grids that each lack another resource, and BlockMaestro's."""
    has_dats, has_maestro = "dats" in config.engines, "maestro" in config.engines
    overflow = config.node_slots + config.pending_slots + 64
    spills = has_dats and overflow <= _MOST_NODES
    streams = has_dats and config.edge_slots < _MOST_EDGES
    widths = [_ROOTS, overflow if spills else 200, *_NARROW_LEVELS] if has_dats else []
    launches, builder = _launches(config, widths), ImageBuilder(_ADDRESS)
    parents = children = np.zeros(0, np.int64)
    scratch = range(_ADDRESS, _ADDRESS)
    if has_dats:
        parents, children = _edges(widths, 1 + config.edge_slots // widths[1] if streams else 1)
        scratch = _add_graph(builder, launches[: len(widths)], parents, children)
    for number in range(len(widths), len(launches)):
        builder.add_commands(image.command(image.Opcode.GRID, **launches[number].grid(number)))

    overlap = Overlap([], [], range(0), None)
    if has_maestro:
        commands = has_dats + len(launches) - len(widths)
        overlap = add_overlap(builder, config, launches, commands)
        launches += overlap.launches
        parents, children = np.hstack([[parents, children], np.array(sorted(overlap.edges)).T])
    nests = add_nests(builder, config) if config.device_slots else None
    guess = add_guess(builder, config) if "seer" in config.engines else None
    timeout = _timeout(config, launches, len(children)) + _nesting_cycles(config, nests)
    if guess:
        timeout += 3 * guess.patience + sweep_cycles(config)
    return Program(
        image=builder.build(),
        launches=launches,
        levels=len(widths),
        child_start=np.searchsorted(parents, np.arange(sum(n.blocks for n in launches) + 1)),
        children=children,
        scratch=scratch,
        overlap=overlap,
        nests=nests,
        guess=guess,
        spills=spills + (overlap.written_back is not None),
        streams=streams + (overlap.written_back is not None),
        timeout=timeout,
    )


def _add_graph(
    builder: ImageBuilder,
    levels: list[Launch],
    parents: NDArray[np.int64],
    children: NDArray[np.int64],
) -> range:
    """Give the addresses of its scratch."""
    rows = [launch.settings(number) for number, launch in enumerate(levels)]
    level = np.repeat(np.arange(len(levels)), [launch.x for launch in levels])
    builder.add_graph(
        {name: [row[name] for row in rows] for name in rows[0]},
        launch_of=level,
        level=level,
        child_start=np.searchsorted(parents, np.arange(len(level) + 1)),
        children=children,
        x=np.concatenate([np.arange(launch.x) for launch in levels]),
    )
    return scratch_of(builder, len(level))


def scratch_of(builder: ImageBuilder, nodes: int) -> range:
    """The addresses of the scratch of a graph that was just added, which is its last array."""
    size = 4 * nodes
    start = builder.next_address() - size - -size % image.ALIGNMENT
    return range(start, start + size)


def sweep_cycles(config: Config) -> int:
    """The most that the scheduler can take to clear its tables."""
    sweep = max(2 * config.slots, config.node_slots, config.pending_slots, 8 * config.spill_slots)
    sweep = max(sweep, config.device_slots)
    if "maestro" in config.engines:
        return max(sweep, config.launch_slots * config.scan_slots, config.list_slots)
    return sweep


def _timeout(config: Config, launches: list[Launch], edges: int) -> int:
    """As if blocks ran one by one, with a trip to memory for each block and edge."""
    run = sum(n.not_before + n.blocks * (n.parameters % LONGEST + 50) for n in launches)
    if "maestro" in config.engines:
        run += config.list_slots + 8 * config.counter_line
    return sweep_cycles(config) + 2 * (run + 50 * edges + 1000)


def _nesting_cycles(config: Config, nests: Nests | None) -> int:
    """For those runs, and the sweep of their restart."""
    if not nests:
        return 0
    return sweep_cycles(config) + 2 * config.list_slots + nests.launches * (1000 + 2 * config.sms)


def _launches(config: Config, widths: list[int]) -> list[Launch]:
    _, warps, registers, shared = capacity(config)
    shapes = [(1, 0, 0), (-(-warps // 3), 0, 0), (1, -(-registers // 2), 0), (1, 1, shared)]
    # The narrowest levels last long, so that a child that did not wait would overtake its parent.
    levels = [((n, 1, 1), 200 if n < 20 else min(4 * config.slots, 40)) for n in widths]
    # A grid has more blocks than fit, which last long enough to fill all but a large machine.
    fitting = (config.slots, 3 * config.sms, 2 * config.sms, config.sms)
    grids = [((min(n, 256) // 4 + 2, 3, 2), min(8 * n, 1000)) for n in fitting]
    launches = []
    for number, (size, longest) in enumerate(levels + grids):
        in_graph = number < len(levels)
        shape = shapes[(number + 3 if in_graph else number - len(levels)) % len(shapes)]
        after = 0 if in_graph else (1 << number) - 1
        launches.append(Launch(*size, parameters(number, longest), *shape, after=after))
    return launches


def _edges(widths: list[int], repeats: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Parents, ascending, and their children."""
    first = np.cumsum([0, *widths])
    # Node 0 precedes all of level 1, farthest first: the window cannot move until its list ends.
    children = [np.repeat(np.arange(first[1], first[2])[::-1], repeats)]
    parents = [np.zeros_like(children[0])]
    for level in range(2, len(widths)):
        index = np.arange(widths[level])
        # With a stride of -1, a level's first nodes wait for the very last of the level before.
        for back, stride in ((1, -1), (1, 37), (2, 5)):
            parents.append(first[level - back] + (index + 1) * stride % widths[level - back])
            children.append(first[level] + index)
    order = np.argsort(np.concatenate(parents), kind="stable")
    return np.concatenate(parents)[order], np.concatenate(children)[order]
