"""The program that the GPU's testbench runs, sized to fit one configuration.

Launch 0 is a transfer from the host to `a`, which 1 mixes into `b`, and 2 mixes in place.
Transfer 3 copies that to `a`, behind the L1s, and 4 mixes it into `b` again. Launch 5 counts the
result into bins, and transfer 6 takes those to the host. A block needs only its namesake in the
launch before.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...host.driver import Image, ImageBuilder
from ...spec import gpu, image
from ...spec.assembly import assemble
from ...spec.config import WARP_THREADS, Config
from ...spec.image import Opcode
from ...spec.isa import Instruction
from ...spec.isa import Opcode as SmOpcode
from ...spec.resources import capacity
from . import _kernels
from ._arrays import add_code, add_counters_of_one, descriptor_lines, warp_pages
from ._gpu_guess import GpuGuess, add_gpu_guess
from ._gpu_nest import GpuNest, add_gpu_nest
from ._program import scratch_of, sweep_cycles

_ADDRESS, _LOCAL_ADDRESS = 0xC020_0000, 0x4000_0000
_IDLE_LANES = 6
_STRAY_LAUNCH = 7
# More than a warp instruction takes when it has the machine to itself, or an atomic of one thread.
_INSTRUCTION_CYCLES, _ATOMIC_CYCLES = 60, 60

_Launch = dict[str, int]


class Stray(NamedTuple):
    """A launch of its own, which faults."""

    command_address: int
    launch: int
    pc: int


@dataclass(frozen=True, kw_only=True)
class GpuProgram:
    """The image starts with the code. The host's buffers follow the `window`."""

    image: Image
    blocks: int
    window: range
    data_address: int
    host_bytes: int
    expected: NDArray[np.uint32]
    """After a run, from `data_address` to the end of the host's buffers."""
    scratch: range
    counters: range
    job_address: int
    """Of each transfer's source, target, count of words and launch."""
    stray: Stray
    nest: GpuNest | None
    guess: GpuGuess | None
    least_instructions: int
    timeout: int
    local_words: int
    """Room for `local_word` of every thread, and for starting these on a line."""
    local_word: int = _kernels.LOCAL_WORD
    local_address: int = _LOCAL_ADDRESS


def make_gpu_program(config: Config) -> GpuProgram:
    """With DATS, launches 0 to 2 are a graph. With BlockMaestro, 4 and 5 overlap."""
    blocks, shape = max(3, config.sms), _shape(config)
    threads = shape["warps"] * WARP_THREADS - _IDLE_LANES
    mask = (1 << min(threads, config.shared_per_sm // 4).bit_length() - 1) - 1
    shape["shared_pages"] = -(-4 * (mask + 1) // config.shared_page)

    builder, entries = ImageBuilder(_ADDRESS), []
    code: list[Instruction] = []
    for text in (_kernels.MIX, _kernels.COUNT, _kernels.STRAY):
        entries.append(len(code))
        code += assemble(text.format(threads=threads, last=threads - 1, mask=mask), len(code))
    add_code(builder, code)

    # The descriptors come before the arrays that they name, so they are filled in afterwards.
    descriptors = np.zeros((5, 8), "<u4")
    window = builder.add_array(descriptors, gpu.CODE_BLOCK_BYTES)
    before, after = _arrays(blocks, threads, mask)
    at = {name: builder.add_array(array, gpu.WINDOW_BYTES) for name, array in before.items()}
    copies = {0: ("input", "a"), 3: ("b", "a"), 6: ("bins", "output")}
    jobs = [[at[source], at[to], before[to].size, n] for n, (source, to) in copies.items()]
    job = builder.add_array(np.array(jobs, "<u4"))
    calls = [(0, "a b"), (0, "b b"), (0, "a b"), (1, "b bins bytes"), (2, "input")]
    for descriptor, (kernel, arguments) in zip(descriptors, calls, strict=True):
        descriptor[:4] = descriptor_lines(
            lines=1,
            registers=_kernels.REGISTERS,
            entry=entries[kernel],
            threads=1 if arguments == "input" else threads,
            shared_pages=shape["shared_pages"],
        )[0]
        descriptor[4:][: len(arguments.split())] = [at[name] for name in arguments.split()]

    *kernels, stray = (
        {"launch": launch, "parameters": window + n * descriptors[0].nbytes, **shape}
        for n, launch in enumerate([1, 2, 4, 5, _STRAY_LAUNCH])
    )
    transfers = [
        {"launch": launch, "parameters": job + 16 * n | gpu.TRANSFER, **dict.fromkeys(shape, 0)}
        for n, launch in enumerate(copies)
    ]
    stray_command = builder.add_array(image.command(Opcode.GRID, x=2, y=2, z=2, **stray))
    scratch = _add_first(builder, config, [transfers[0], *kernels[:2]], blocks)
    builder.add_grids(transfers[1], 1)
    counters = _add_overlapping(builder, config, kernels[2], kernels[3], blocks)
    builder.add_grids(transfers[2], 1)
    nest = add_gpu_nest(builder, config, _ADDRESS) if config.device_slots else None
    guess = add_gpu_guess(builder, config, _ADDRESS) if "seer" in config.engines else None
    built = builder.build()

    expected = built.words[(at["a"] - _ADDRESS) // 4 : (job - _ADDRESS) // 4].copy()
    for name, array in after.items():
        expected.view(np.uint8)[at[name] - at["a"] :][: array.nbytes] = array.ravel().view(np.uint8)
    # Each warp issues every instruction, but for the joins that it passes whole and the two that
    # its lanes may all branch over.
    mixes, counts = entries[1] - 4, entries[2] - entries[1]
    instructions = blocks * shape["warps"] * (3 * mixes + counts)
    run = 2 * instructions * _INSTRUCTION_CYCLES + blocks * threads * _ATOMIC_CYCLES + 3000
    if guess:
        run += guess.run.patience + config.signature_slots
    load = next(n for n in range(entries[2], len(code)) if code[n].opcode == SmOpcode.LD_GLOBAL)
    return GpuProgram(
        image=built,
        blocks=4 * blocks + len(transfers),
        window=range(window, at["input"]),
        data_address=at["a"],
        host_bytes=job - at["input"],
        expected=expected,
        scratch=scratch,
        counters=counters,
        job_address=job,
        stray=Stray(stray_command, _STRAY_LAUNCH, load),
        nest=nest,
        guess=guess,
        least_instructions=instructions,
        timeout=3 * (sweep_cycles(config) + config.l1_bytes // 16 + run),
        local_words=gpu.local_bytes(config) // config.local_per_thread + 3,
    )


def _shape(config: Config) -> _Launch:
    """Two warps, if they fit."""
    pages = warp_pages(_kernels.REGISTERS, config)
    warps = min(2, capacity(config)[2] // pages, config.threads_per_block // WARP_THREADS)
    return {"warps": warps, "register_pages": warps * pages}


def _arrays(
    blocks: int, threads: int, mask: int
) -> tuple[dict[str, NDArray[np.uint32]], dict[str, NDArray[np.generic]]]:
    """The device's arrays and then the host's, before a run and after it."""

    def noise(words: int, seed: int) -> NDArray[np.uint32]:
        """Floats from 1 to 2. Numpy's generators do not promise the same ones for ever."""
        numbers = (np.arange(words, dtype=np.uint64) + (seed << 20)) * 0x9E3779B1 % (1 << 32)
        return ((numbers * numbers >> 24) % (1 << 23) | 0x3F80_0000).astype("<u4")

    size = blocks * threads
    sizes = {"a": size, "b": size, "bins": _kernels.BINS, "bytes": -(-size // 4)}
    sizes |= {"input": size, "output": _kernels.BINS}
    before = {name: noise(words, seed) for seed, (name, words) in enumerate(sizes.items(), 1)}
    source = before["input"].view("<f4").reshape(blocks, threads)
    a = _kernels.mix(_kernels.mix(source, mask), mask)
    b = _kernels.mix(a, mask)
    gains, low_bytes = _kernels.count(b)
    bins = before["bins"] + gains
    return before, {"a": a, "b": b, "bins": bins, "bytes": low_bytes, "output": bins}


def _add_first(
    builder: ImageBuilder, config: Config, launches: list[_Launch], blocks: int
) -> range:
    """The transfer and two launches. Give the addresses of their graph's scratch."""
    columns: dict[str, ArrayLike] = {name: [one[name] for one in launches] for name in launches[0]}
    sizes = [1, blocks, blocks]
    if "dats" not in config.engines:
        builder.add_grids(columns, sizes)
        return range(_ADDRESS, _ADDRESS)
    level = np.repeat(np.arange(len(sizes)), sizes)
    builder.add_graph(
        columns,
        launch_of=level,
        level=level,
        child_start=np.cumsum([0, blocks] + [1] * blocks + [0] * blocks),
        children=np.arange(1, len(level)),
        x=np.concatenate([np.arange(size) for size in sizes]),
    )
    return scratch_of(builder, len(level))


def _add_overlapping(
    builder: ImageBuilder, config: Config, first: _Launch, second: _Launch, blocks: int
) -> range:
    """Give the addresses of the second's counters."""
    if "maestro" not in config.engines:
        builder.add_grids(first, blocks)
        builder.add_grids(second, blocks)
        return range(0)
    pattern = builder.add_array(image.pack(image.RANGE_ITEM, slot=1, count=1))
    counters = add_counters_of_one(builder, blocks)
    builder.set_up(counters=counters)
    one_to_one = {"listed": 1, "shared": 1, "step": 1, "jump": 1}
    builder.add_commands(image.command(Opcode.LINK, lists=pattern, last_slot=1, **one_to_one))
    builder.add_grids(first, blocks)
    builder.add_commands(image.command(Opcode.LINK, slot=1, gated=1))
    builder.add_grids(second | {"slot": 1, "overlap": 1}, blocks)
    return range(counters, builder.next_address())
