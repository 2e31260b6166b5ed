"""Arrays and sizes that several of the testbenches' runs need."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...host.driver import ImageBuilder
from ...spec import gpu, image
from ...spec.config import WARP_THREADS, Config
from ...spec.isa import Instruction


def add_code(builder: ImageBuilder, code: Sequence[Instruction]) -> int:
    """Give its address."""
    words = np.array([instruction.encode() for instruction in code], "<u8").view("<u4")
    return builder.add_array(words, gpu.CODE_BLOCK_BYTES)


def add_counters_of_one(builder: ImageBuilder, blocks: int) -> int:
    """Give their address."""
    counts = np.pad(np.ones(blocks, np.uint8), (0, -blocks % 4))
    return builder.add_array(counts.view("<u4"), image.COUNTER_ALIGNMENT)


def descriptor_lines(**fields: ArrayLike) -> NDArray[np.uint32]:
    """The first line of each descriptor."""
    return image.pack(gpu.DESCRIPTOR, version=gpu.DESCRIPTOR_VERSION, **fields)


def warp_pages(registers: int, config: Config) -> int:
    """The register pages of a warp whose threads have so many."""
    return -(-registers * WARP_THREADS // config.register_page)
