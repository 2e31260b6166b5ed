"""The testbenches' launch on which SEER speculates."""

from typing import NamedTuple

import numpy as np

from ...host.driver import ImageBuilder
from ...spec import image, seer
from ...spec.config import Config
from ...spec.image import Opcode
from ._arrays import add_counters_of_one

_BLOCKS = 8
_NEAREST_SAFE = 2
"""In blocks from the nearest parent that runs."""
_BIASES = (100, -90, 70, -128, 47)
"""Every weight of each table but the first, which brings the sum to 1 or to 0."""


class GuessRun(NamedTuple):
    """A run of its own: launch 0, and then launch 1, which has counters from 0."""

    command_address: int
    commands: int
    counters: range
    """Their addresses."""
    blocks: int
    safe: int
    """So many blocks, from the first, are predicted while the last of launch 0 runs."""
    early: int
    """So many of those find room meanwhile."""
    patience: int
    """More cycles than SEER takes to clear its history, and to see which parents have ended."""


def add_guess(builder: ImageBuilder, config: Config) -> GuessRun:
    """Two grids of one size. A block is safe once its namesake and their neighbours have ended."""
    parent, child = ({"launch": launch, "x": _BLOCKS} for launch in range(2))
    nearest = seer.distance_class(0, [_NEAREST_SAFE])
    run = add_guessed_pair(builder, config, parent, child, nearest, room=config.slots)
    safe = _BLOCKS - _NEAREST_SAFE
    return run._replace(safe=safe, early=min(safe, run.early))


def add_guessed_pair(
    builder: ImageBuilder,
    config: Config,
    parent: dict[str, int],
    child: dict[str, int],
    nearest: int,
    *,
    room: int,
) -> GuessRun:
    """Commands in no queue, with weights that call every distance class from `nearest` safe.

    Each block has a bin to itself, and the machine has `room` for so many blocks.
    """
    blocks = child["x"]
    counters = add_counters_of_one(builder, blocks)
    end = builder.next_address()
    tables = np.zeros((len(seer.FEATURES), seer.CLASSES, seer.CLASSES), np.int8)
    tables.T[:] = (-sum(_BIASES), *_BIASES)
    tables[0, :, nearest:] += 1
    lines = tables.reshape(-1, seer.LINE_WEIGHTS).view("<u4")
    words = {f"word{n}": column for n, column in enumerate(lines.T)}
    bins = {"bin_blocks": 1, "last_bin": blocks - 1, "last_blocks": 1}
    commands = np.concatenate(
        [
            image.command(Opcode.SETUP, counters=counters),
            image.command(Opcode.WEIGHTS, line=np.arange(len(lines)), **words),
            image.command(Opcode.GRID, y=1, z=1, **parent),
            image.command(Opcode.SPECULATE, slot=1, step=1 << seer.CENTRE_FRACTION, **bins),
            image.command(Opcode.LINK, slot=1, gated=1),
            image.command(Opcode.GRID, slot=1, overlap=1, y=1, z=1, **child),
        ]
    )
    address, early = builder.add_array(commands), min(blocks, room - 1)
    patience = seer.CONTEXTS * seer.BINS + 4 * config.slots + config.list_slots + 4000
    return GuessRun(address, len(commands), range(counters, end), blocks, blocks, early, patience)
