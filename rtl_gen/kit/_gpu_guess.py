"""The GPU's testbench's speculation: two blocks start early, and one reads too soon."""

from typing import NamedTuple

import numpy as np

from ...host.driver import ImageBuilder
from ...spec import gpu
from ...spec.assembly import assemble
from ...spec.config import Config
from ...spec.isa import INSTRUCTION_BYTES
from ...spec.resources import capacity
from ._arrays import add_code, descriptor_lines, warp_pages
from ._guess import GuessRun, add_guessed_pair

_REGISTERS = 2
_OLD, _NEW, _GAIN = (0x1100, 0x2200), 0x3300, 5

# Each kernel has one thread. The parent waits for the flag at c5, and then overwrites the word at
# c4. Each child adds to the word of its own row from c4, and stores that from c5.
_PARENT = f"""
poll:   fence
        ld_global r0, [rz + c5]
        bz r0, poll
        or r0, rz, {_NEW}
        st_global [rz + c4], r0
        exit
"""
_CHILD = f"""
        or r1, rz, c0
        shl r1, r1, {{row_bits}}
        ld_global r0, [r1 + c4]
        add r0, r0, {_GAIN}
        st_global [r1 + c5], r0
        exit
"""


class GpuGuess(NamedTuple):
    """Its data is the `sources`, the `targets` and the `flag`, each in a window's grain."""

    run: GuessRun
    sources: int
    targets: int
    flag: int
    expected: dict[int, int]
    """The targets' words, by address."""


def add_gpu_guess(builder: ImageBuilder, config: Config, code_address: int) -> GpuGuess:
    """The sources are in neighbouring rows, which no signature confuses."""
    row = 4 * config.lanes
    start = (builder.next_address(gpu.CODE_BLOCK_BYTES) - code_address) // INSTRUCTION_BYTES
    parent = assemble(_PARENT, start)
    code = parent + assemble(_CHILD.format(row_bits=row.bit_length() - 1))
    add_code(builder, code)
    old = np.repeat(np.array(_OLD, "<u4"), config.lanes)
    sources, targets, flag = (
        builder.add_array(array, gpu.WINDOW_BYTES) for array in (old, old * 0, old[:1] * 0)
    )

    descriptors = np.zeros((2, 8), "<u4")
    descriptors[:, :4] = descriptor_lines(
        lines=1,
        registers=_REGISTERS,
        entry=[start, start + len(parent)],
        threads=1,
    )
    descriptors[:, 4:6] = (sources, flag), (sources, targets)
    at = builder.add_array(descriptors, gpu.CODE_BLOCK_BYTES)

    pages = warp_pages(_REGISTERS, config)
    blocks, warps, register_pages, _ = capacity(config)
    first, second = (
        {"launch": n, "parameters": at + n * descriptors[0].nbytes, "x": x}
        | {"warps": 1, "register_pages": pages}
        for n, x in enumerate((1, len(_OLD)))
    )
    room = config.sms * min(blocks, warps, register_pages // pages)
    run = add_guessed_pair(builder, config, first, second, 0, room=room)
    expected = {targets: _NEW + _GAIN, targets + row: _OLD[1] + _GAIN}
    return GpuGuess(run, sources, targets, flag, expected)
