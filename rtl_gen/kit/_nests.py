"""The scheduler's testbench's launches from the device."""

from typing import NamedTuple

import numpy as np

from ...host.driver import ImageBuilder
from ...spec import image
from ...spec.config import Config
from ...spec.nesting import Spawn

_BLOCKS = 3
_STEPS = 3
"""The most spawns of a block."""

_Script = list[tuple[Spawn, int]]


class _Nest(NamedTuple):
    """A launch of the host, number 0, and its descendants, in the one order that they can start in.

    `scripts` has what the last block of a launch asks for. A wait names the launch that comes next.
    """

    live: int
    """The most that are at once."""
    scripts: dict[int, _Script]


_NESTS = (
    _Nest(1, {0: [(Spawn.DETACHED, 1)]}),
    _Nest(1, {0: [(Spawn.TAIL, 1)]}),
    _Nest(1, {0: [(Spawn.ORDERED, 1), (Spawn.WAIT, 2), (Spawn.DETACHED, 2)]}),
    _Nest(2, {0: [(Spawn.ORDERED, 1), (Spawn.ORDERED, 2)]}),
    _Nest(2, {0: [(Spawn.DETACHED, 1)], **{n: [(Spawn.TAIL, n + 1)] for n in (1, 2, 3)}}),
    _Nest(
        5,
        {
            0: [(Spawn.ORDERED, 1), (Spawn.ORDERED, 6)],
            1: [(Spawn.TAIL, 3), (Spawn.TAIL, 5), (Spawn.DETACHED, 2)],
            3: [(Spawn.TAIL, 4)],
        },
    ),
)


class Nests(NamedTuple):
    """Launch n has the n-th of `commands`, and the host's are at `host_commands` too."""

    commands: int
    host_commands: int
    host_launches: int
    launches: int
    peak: int
    table: list[int]
    """For each launch, a bit for each that must have ended before it starts, and then `steps`
    words: a launch times 4 plus a kind, or 0."""
    blocks: int = _BLOCKS
    steps: int = _STEPS


def add_nests(builder: ImageBuilder, config: Config) -> Nests:
    """Those that this machine has room for. Their commands are arrays, and so in no queue."""
    nests = [
        nest
        for nest in _NESTS
        if nest.live <= config.device_slots
        and (config.slots > 1 or all(kind != Spawn.WAIT for kind, _ in nest.scripts[0]))
    ]
    roots, rows = [], list[list[int]]()
    for nest in nests:
        roots.append(len(rows))
        rows += _rows(nest, len(rows))
    commands = image.command(image.Opcode.GRID, launch=np.arange(len(rows)), x=_BLOCKS, y=1, z=1)
    return Nests(
        commands=builder.add_array(commands),
        host_commands=builder.add_array(commands[roots]),
        host_launches=len(roots),
        launches=len(rows),
        peak=max(nest.live for nest in nests),
        table=[word for row in rows for word in row],
    )


def _rows(nest: _Nest, first: int) -> list[list[int]]:
    """A launch follows all earlier ones but the parents that may still run beside it."""
    beside, rows = {0: 0}, list[list[int]]()
    while (number := len(rows)) in beside:
        script = nest.scripts.get(number, [])
        for kind, child in script:
            beside[child] = beside[number] | (kind != Spawn.TAIL) << first + number
        steps = [4 * (first + child) + kind for kind, child in script]
        after = (1 << first + number) - 1 & ~beside[number]
        rows.append([after, *steps, *[0] * (_STEPS - len(steps))])
    return rows
