"""Where a program's data, descriptors, code and local memory lie on the bus."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...spec import gpu
from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.image import LINE_BYTES, pack
from ...spec.isa import CONSTANTS, INSTRUCTION_BYTES, PC_BITS
from ..compiler import Kernel, LaunchPool, record_room
from ..cuda.operations import Allocate, Launch
from ..rounding import round_up
from ._bus import BUS_BYTES, bus_address

_MARGIN = 1 << 16
"""Zeros before the first allocation and after the last, as a capture has between any two."""
_LINE_WORDS = LINE_BYTES // 4
_MOST_LINES = CONSTANTS // _LINE_WORDS - 1
_PAGE = 4096
_NO_DATA = range(2 * _MARGIN, 2 * _MARGIN)


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """Bus addresses, in ascending order. An allocation is at the `bus_address` of its pointer."""

    window: range
    """What kernels may use: the allocations with a margin on each side, any pool, descriptors."""
    descriptor_address: int
    descriptors: NDArray[np.uint32]
    code_address: int
    code: NDArray[np.uint64]
    local_address: int
    image_address: int
    parameters: tuple[int, ...]
    """The address of each launch's descriptor."""
    entries: tuple[int, ...]
    """The number of each launch's first instruction."""
    child_entries: tuple[int, ...] = ()
    """The same for each of the pool's `children`."""


def place_pool(allocations: Sequence[Allocate], size: int, config: Config) -> LaunchPool:
    """It follows the allocations, so its place is known before any code is."""
    cache = config.code_cache_bytes
    start = round_up(_data_addresses(allocations).stop + _MARGIN, cache)
    return LaunchPool(start, round_up(size, record_room(cache)))


def lay_out(
    allocations: Sequence[Allocate],
    launches: Sequence[Launch],
    kernels: Sequence[Kernel],
    config: Config,
    pool: LaunchPool | None = None,
    children: Sequence[Kernel | None] = (),
) -> Layout:
    """`kernels` has one for each launch. Those that are the same object share their code."""
    data = _data_addresses(allocations)
    cache = config.code_cache_bytes
    clear = record_room(cache) if pool else 0
    code, entry_of = _link([*kernels, *filter(None, children)], cache, clear)
    entries = tuple(entry_of[id(kernel)] for kernel in kernels)
    # The code cache holds descriptors too, so these begin in the entry after the code's last.
    first = round_up(pool.end if pool else data.stop + _MARGIN, cache) + code.nbytes % cache
    addresses, descriptors = [first], []
    for launch, kernel, entry in zip(launches, kernels, entries, strict=True):
        descriptors.append(_descriptor(launch, kernel, entry, bus_address(addresses[-1]), config))
        addresses.append(addresses[-1] + descriptors[-1].nbytes)

    window = range(max(data.start - _MARGIN, 0), round_up(addresses.pop(), gpu.CODE_BLOCK_BYTES))
    code_address = round_up(window.stop, gpu.CODE_ALIGNMENT)
    local_address = round_up(code_address + code.nbytes, gpu.local_bytes(config))
    image_address = round_up(local_address + gpu.local_bytes(config), _PAGE)
    if image_address >= BUS_BYTES:
        pooled = f", a pool of {pool.size:,} bytes for launches from the device" if pool else ""
        raise _no_room(
            f"the allocations end at {data.stop:#x}, which leaves no room for code{pooled} and "
            f"{gpu.local_bytes(config):,} bytes of local memory"
        )
    return Layout(
        window=window,
        descriptor_address=first,
        descriptors=np.concatenate(descriptors),
        code_address=code_address,
        code=code,
        local_address=local_address,
        image_address=image_address,
        parameters=tuple(addresses),
        entries=entries,
        child_entries=tuple(entry_of[id(kernel)] if kernel else 0 for kernel in children),
    )


def _data_addresses(allocations: Sequence[Allocate]) -> range:
    spans = sorted((bus_address(one.address), one.size, one.name) for one in allocations)
    for start, size, name in spans:
        if start + size > BUS_BYTES:
            raise _no_room(f"{name}, of {size:,} bytes, would pass the last address")
    for (start, size, name), (following, _, other) in pairwise(spans):
        if following < start + size:
            raise _no_room(f"{name} and {other} would both be at {following:#x}")
    return range(spans[0][0], spans[-1][0] + spans[-1][1]) if spans else _NO_DATA


def _no_room(cause: str) -> InputError:
    return InputError(
        f"the program does not fit the RTL GPU's 4 GiB of addresses, which are never reused: "
        f"{cause}; make it smaller, or use --sm timed"
    )


def _link(
    kernels: Sequence[Kernel], cache: int, clear: int
) -> tuple[NDArray[np.uint64], dict[int, int]]:
    """All code, with each kernel from the start of a block, and the entries by kernel's `id`.

    A kernel that is short enough stays out of the last `clear` bytes of the cache.
    """
    distinct = {id(kernel): kernel for kernel in kernels}
    block = gpu.CODE_BLOCK_BYTES // INSTRUCTION_BYTES
    period, usable = cache // INSTRUCTION_BYTES, (cache - clear) // INSTRUCTION_BYTES
    starts, end = [], 0
    for kernel in distinct.values():
        size = round_up(len(kernel.instructions), block)
        if clear and size <= usable < end % period + size:
            end = round_up(end, period)
        starts.append(end)
        end += size
    if end > 1 << PC_BITS:
        raise InputError(
            f"the program's kernels have {end:,} instructions, and the RTL GPU has room for "
            f"{1 << PC_BITS:,}; use --sm timed"
        )
    code = np.zeros(end, "<u8")
    for kernel, start in zip(distinct.values(), starts, strict=True):
        code[start : start + len(kernel.instructions)] = kernel.code(start)
    return code, dict(zip(distinct, starts, strict=True))


def _descriptor(
    launch: Launch, kernel: Kernel, entry: int, address: int, config: Config
) -> NDArray[np.uint32]:
    constants = kernel.constants(launch.grid, launch.arguments, launch.shared, address)
    constants = np.pad(constants, (0, -len(constants) % _LINE_WORDS))
    header = pack(
        gpu.DESCRIPTOR,
        version=gpu.DESCRIPTOR_VERSION,
        lines=min(len(constants) // _LINE_WORDS, _MOST_LINES),
        registers=kernel.registers,
        entry=entry,
        threads=prod(launch.block),
        shared_pages=-(-(kernel.shared_bytes + launch.shared) // config.shared_page),
    )
    return np.append(header, constants).astype("<u4")
