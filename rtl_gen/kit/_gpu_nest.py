"""The GPU's testbench's launches from the device."""

from typing import NamedTuple

import numpy as np

from ...host.driver import ImageBuilder
from ...spec import gpu, image
from ...spec.assembly import assemble
from ...spec.config import Config
from ...spec.isa import INSTRUCTION_BYTES
from ...spec.nesting import Spawn
from ...spec.resources import capacity
from ._arrays import add_code, descriptor_lines, warp_pages

_REGISTERS = 2
_GRIDS = 3
_DESCRIPTOR_BYTES = 3 * image.LINE_BYTES

# Each kernel has one thread, and appends the hexadecimal digit c5 to the word at c4.
_APPEND = "ld_global r0, [rz + c4]; shl r0, r0, 4; or r0, r0, c5; st_global [rz + c4], r0"
_SPAWN = "fence; or r1, rz, {}; st_global [rz + c6], r1"
_CHILD = f"{_APPEND}; exit"
_PARENT = f"{_APPEND}; {_SPAWN.format('c7')}"
_AFTER_WAIT = f"{_SPAWN.format(Spawn.WAIT.value)}; fence; fence; {_APPEND}; {_SPAWN.format('c8')}"


class GpuNest(NamedTuple):
    """A launch of its own, whose data is the mailbox and then the `word`."""

    command_address: int
    mailbox: int
    word: int
    digits: int
    """What the word must end as."""
    spawns: int
    launches: int


def add_gpu_nest(builder: ImageBuilder, config: Config, code_address: int) -> GpuNest:
    """A parent launches a child. If both fit at once, it waits, and then launches a tail."""
    pages = warp_pages(_REGISTERS, config)
    blocks, _, register_pages, _ = capacity(config)
    waits = config.sms * min(blocks, register_pages // pages) > 1
    child = assemble(_CHILD)
    parent = assemble("; ".join([_PARENT, *[_AFTER_WAIT] * waits, "exit"]))
    entry = (add_code(builder, child + parent) - code_address) // INSTRUCTION_BYTES
    mailbox = builder.add_array(np.zeros(gpu.MAILBOX_BYTES // 4, "<u4"), gpu.MAILBOX_BYTES)
    word = builder.add_array(np.zeros(1, "<u4"), gpu.WINDOW_BYTES)

    # The descriptors and the commands name each other, so the former are filled in afterwards.
    descriptors, numbers = np.zeros((_GRIDS, _DESCRIPTOR_BYTES // 4), "<u4"), np.arange(_GRIDS)
    parameters = builder.add_array(descriptors, gpu.CODE_BLOCK_BYTES) + _DESCRIPTOR_BYTES * numbers
    shape = {"warps": 1, "register_pages": pages, "x": 1, "y": 1, "z": 1}
    grids = image.command(image.Opcode.GRID, launch=numbers, parameters=parameters, **shape)
    command, ordered, tail = (builder.add_array(grid) for grid in grids)
    descriptors[:, :4] = descriptor_lines(
        lines=2,
        registers=_REGISTERS,
        entry=entry + len(child) * (numbers == 0),
        threads=1,
    )
    descriptors[:, 4:9] = word, 0, mailbox, ordered + Spawn.ORDERED, tail + Spawn.TAIL
    descriptors[:, 5] = numbers + 1
    return GpuNest(command, mailbox, word, *((0x1213, 3, 2) if waits else (0x12, 1, 1)))
