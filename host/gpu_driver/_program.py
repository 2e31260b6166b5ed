"""A captured program, compiled and placed for one GPU."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...spec import gpu
from ...spec.config import Config
from ...spec.errors import InputWarning
from ...spec.isa import Opcode
from ...spec.progress import Progress, silent
from ...spec.resources import demands
from ...spec.result import Contents
from ...spec.workload import Workload
from ..compiler import Kernel, lower
from ..cuda.operations import Allocate, Capture, Dim3, Launch, Load
from ..dependencies import Profile, program_workload
from ..driver import Image, build_image, register_values
from ..interpreter import kernel_name
from ..residency import check_residency
from ._faults import describe_fault
from ._layout import Layout, lay_out
from ._reference import interpret

_SLOWDOWN = 64
"""The most by which the RTL is slower than the interpreter's estimate, which counts a division or
a scattered access as one instruction."""
_ATOMIC_LATENCY = 25
"""Atomics take turns across the SMs, so they slow by a step for each so many cycles of latency."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GpuProgram:
    """What `load_program` gives."""

    capture: Capture
    config: Config
    workload: Workload
    """With the registers and shared memory of `kernels`. Its blocks' cycles are estimates."""
    kernels: tuple[Kernel, ...]
    """One for each launch."""
    allocations: tuple[Allocate, ...]
    layout: Layout
    expected: Contents
    """What the interpreter computes."""
    inexact: Contents | None
    """1 for each byte of `expected` that approximate instructions or the order of float atomics
    can have influenced. None if the program has neither."""
    host_changes: Mapping[int, NDArray[np.bool_]]
    """The bytes that each `HostWrite` changes, by its place among the operations. It may also span
    others, which a stream that is still running owns."""

    def image(self, scheduler: str, *, stamps: bool = False) -> Image:
        """The scheduler's commands, which belong at `layout.image_address`."""
        parameters = [*self.layout.parameters, *[gpu.TRANSFER] * len(self.workload.transfers)]
        return build_image(
            self.workload,
            self.config,
            scheduler,
            address=self.layout.image_address,
            parameters=parameters,
            stamps=stamps,
        )

    def register_values(self) -> dict[str, int]:
        """The settings to write before the doorbell: the scheduler's, and the GPU's own."""
        values = register_values(self.workload, self.config)
        longest = self._longest_block() + self._longest_migration()
        patience = values["stall_limit"] and values["stall_limit"] + longest
        return values | {
            "stall_limit": patience if patience >> 32 == 0 else 0,
            "code_address": self.layout.code_address,
            "local_address": self.layout.local_address,
            "data_first": self.layout.window[0],
            "data_last": self.layout.window[-1],
            "warp_scheduler": int(self.config.warp_scheduler == "round_robin"),
        }

    def describe_fault(self, registers: Mapping[str, int]) -> str:
        """A block fault in words, from the values of `fault` and the four registers after it."""
        return describe_fault(registers, self.capture, self.kernels, self.layout.entries)

    def _longest_migration(self) -> int:
        """What a block would wait if it sent for all managed pages, one after another."""
        config, page = self.config, self.config.managed_page
        sizes = [one.size for one in self.allocations if page and one.kind == "managed"]
        each = config.link_latency + -(-page // config.link_bandwidth)
        return each * sum(-(-size // page) for size in sizes)

    def _longest_block(self) -> int:
        """The most cycles that a block can take on a full SM, if it ends at all."""
        workload, config = self.workload, self.config
        work = workload.cycles if workload.work is None else workload.work
        by_warps = config.warps_per_sm // int(demands(workload, config)[:, 1].min())
        resident = min(config.blocks_per_sm, by_warps, workload.blocks)
        estimates = workload.cycles + work.astype(np.int64) * resident
        longest = np.maximum.reduceat(estimates, workload.first_block[:-1]).tolist()
        turns = config.sms * -(-config.memory_latency // _ATOMIC_LATENCY)
        factor = {
            key: turns if any(i.opcode == Opcode.ATOM_GLOBAL for i in kernel.instructions) else 1
            for key, kernel in {id(kernel): kernel for kernel in self.kernels}.items()
        }
        pairs = zip(longest, self.kernels, strict=True)
        return _SLOWDOWN * max(cycles * factor[id(kernel)] for cycles, kernel in pairs)


def load_program(
    capture: Capture,
    config: Config,
    profile: Profile | None = None,
    *,
    budget: int | None = None,
    progress: Progress = silent,
) -> GpuProgram:
    """Compile a program for a GPU, place it in memory, and find what it should compute.

    `profile` is as for `program_workload`, and `budget` as for `replay`. Raises `InputError` for
    whatever this GPU cannot run, and warns if kernels print.
    """
    gpu.check_gpu(config)
    operations = capture.operations
    launches = [operation for operation in operations if isinstance(operation, Launch)]
    allocations = tuple(operation for operation in operations if isinstance(operation, Allocate))
    workload = program_workload(capture, config, profile, progress=progress)
    demands(_with_needs(workload, 0, 0), config)  # too many threads are no fault of a kernel's
    kernels = _lowered(capture, launches, config, progress)
    shared = [
        kernel.shared_bytes + one.shared for kernel, one in zip(kernels, launches, strict=True)
    ]
    workload = _with_needs(workload, [kernel.registers for kernel in kernels], shared)
    demands(workload, config)
    check_residency(workload, config, capture, budget)
    layout = lay_out(allocations, launches, kernels, config)

    if printing := sorted({kernel_name(kernel.name) for kernel in kernels if kernel.prints}):
        warnings.warn(
            f"the RTL GPU drops the printf of {', '.join(printing)}; what the program printed is "
            "the interpreter's",
            InputWarning,
            stacklevel=2,
        )
    reference = interpret(capture, kernels, config, budget, progress)
    return GpuProgram(
        capture=capture,
        config=config,
        workload=workload,
        kernels=kernels,
        allocations=allocations,
        layout=layout,
        expected=reference.expected,
        inexact=reference.inexact,
        host_changes=reference.host_changes,
    )


def _lowered(
    capture: Capture, launches: Sequence[Launch], config: Config, progress: Progress
) -> tuple[Kernel, ...]:
    loads = [operation for operation in capture.operations if isinstance(operation, Load)]

    @cache
    def once(module: int, kernel: str, block: Dim3) -> Kernel:
        progress(f"Compiling {kernel_name(kernel)}", None, None)
        return lower(loads[module].module, kernel, block, config, loads[module].symbols)

    return tuple(once(launch.module, launch.kernel, launch.block) for launch in launches)


def _with_needs(
    workload: Workload, registers: int | Sequence[int], shared: int | Sequence[int]
) -> Workload:
    launches = workload.launches.copy()
    launches["registers"], launches["shared"] = registers, shared
    exact = workload.exact and replace(workload.exact, launches=launches)
    return replace(workload, launches=launches, exact=exact)
