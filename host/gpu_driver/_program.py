"""A captured program, compiled and placed for one GPU."""

import operator
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...spec import gpu
from ...spec.config import Config
from ...spec.errors import CheckError, InputError, InputWarning
from ...spec.family import spawning
from ...spec.isa import Opcode
from ...spec.nesting import SPAWN, Nested, Spawn
from ...spec.progress import Progress, silent
from ...spec.resources import demands
from ...spec.result import Contents
from ...spec.schedulers import with_launcher
from ...spec.workload import MAX_BLOCKS, Workload
from ..compiler import Kernel, LaunchPool, Record
from ..cuda import replay
from ..cuda.operations import Allocate, Capture, Launch
from ..dependencies import Profile, program_workload
from ..driver import Image, build_image, register_values
from ..interpreter import kernel_name
from ..residency import check_residency
from ._bus import BUS_BYTES, Bytes
from ._compiled import compile_program, usual_pool_bytes
from ._faults import describe_fault
from ._layout import Layout, lay_out, place_pool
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
    """One for each of the host's launches."""
    pool: LaunchPool | None = None
    """Where threads describe their launches. None if no kernel can launch."""
    children: tuple[Kernel | None, ...] = ()
    """One for each of the pool's. None is one that the SM cannot run, and that was not launched."""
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
        can_launch = self.pool and self.config.device_slots
        return build_image(
            _expecting_spawns(self.workload, self.kernels) if can_launch else self.workload,
            self.config,
            scheduler,
            address=self.layout.image_address,
            parameters=parameters,
            stamps=stamps,
            device_commands=False,
        )

    def register_values(self) -> dict[str, int]:
        """The settings to write before the doorbell: the scheduler's, and the GPU's own."""
        values = register_values(self.workload, self.config)
        longest = self._longest_block() + self._longest_migration()
        patience = values["stall_limit"] and values["stall_limit"] + longest
        if self.pool and self.config.device_slots:
            values["mailbox_address"] = self.pool.address | gpu.MAILBOX_OPEN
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
        return describe_fault(registers, self)

    def launched(self, memory: Bytes, command: int) -> tuple[Kernel, Record]:
        """What a thread has launched, from the address that `trace_spawn_command` showed.

        Raises `CheckError` if there is no such record, as after a stray store into the pool.
        """
        pool = self.pool
        if pool and pool.records <= command < pool.table:
            record = pool.read(memory, command)
            if (kernel := self._child_at.get(record.entry)) and 0 < prod(record.grid) <= MAX_BLOCKS:
                return kernel, record
        raise CheckError(
            f"a block launched a grid whose record at {command:#x} makes no sense; does a kernel "
            "store far outside its allocations?"
        )

    @cached_property
    def _child_at(self) -> dict[int, Kernel]:
        pairs = zip(self.layout.child_entries, self.children, strict=True)
        return {entry: kernel for entry, kernel in pairs if kernel}

    def _longest_migration(self) -> int:
        """What a block would wait if it sent for all managed pages, one after another."""
        config, page = self.config, self.config.managed_page
        sizes = [one.size for one in self.allocations if page and one.kind == "managed"]
        each = config.link_latency + -(-page // config.link_bandwidth)
        return each * sum(-(-size // page) for size in sizes)

    def _longest_block(self) -> int:
        """The most cycles that a block can take on a full SM, if it ends at all."""
        workload, config = self.workload.flat, self.config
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
        factors = [factor[id(kernel)] for kernel in self.kernels]
        factors += [turns] * (len(longest) - len(factors))
        return _SLOWDOWN * max(map(operator.mul, longest, factors))


def load_program(
    capture: Capture,
    config: Config,
    *,
    profile: Profile | None = None,
    budget: int | None = None,
    pool_bytes: int | None = None,
    progress: Progress = silent,
) -> GpuProgram:
    """Compile a program for a GPU, place it in memory, and find what it should compute.

    `profile` is as for `program_workload`, and `budget` as for `replay`. `pool_bytes` is the
    room for launches from the device. Raises `InputError` for whatever this GPU cannot run. Warns
    if kernels print, or if the program needs a launcher, which the result's `config` then has.
    """
    gpu.check_gpu(config)
    if pool_bytes is not None and not 0 < pool_bytes < BUS_BYTES:
        raise InputError(f"pool_bytes = {pool_bytes} must be from 1 to {BUS_BYTES - 1}")
    loads, launches = capture.loads, capture.launches
    allocations = tuple(one for one in capture.operations if isinstance(one, Allocate))
    if profile is None:
        profile = Profile()
        replay(capture, config=config, observer=profile, budget=budget, progress=progress)
    workload = program_workload(capture, config, profile, progress=progress)
    config, descendants = with_launcher(config, workload), profile.device_launches()
    demands(_with_needs(workload, (), None).flat, config)  # too many threads are no kernel's fault
    if pool_bytes is None:
        pool_bytes = usual_pool_bytes(loads, descendants)
    room = place_pool(allocations, pool_bytes, config)
    compiled = compile_program(loads, launches, descendants, config, room, progress)
    kernels, pool = compiled.kernels, room if room.children else None
    workload = _with_needs(workload, [*launches, *descendants], kernels + compiled.descendants)
    demands(workload.flat, config)
    check_residency(workload, config, capture, budget)
    layout = lay_out(allocations, launches, kernels, config, pool, compiled.children)

    launched = kernels + compiled.descendants
    if printing := sorted({kernel_name(kernel.name) for kernel in launched if kernel.prints}):
        warnings.warn(
            f"the RTL GPU drops the printf of {', '.join(printing)}; what the program printed is "
            "the interpreter's",
            InputWarning,
            stacklevel=2,
        )
    inexact = [
        any(k.approximate or k.float_atomics for k in compiled.family(one)) for one in kernels
    ]
    reference = interpret(capture, inexact, config, budget, progress)
    return GpuProgram(
        capture=capture,
        config=config,
        workload=workload,
        kernels=kernels,
        pool=pool,
        children=compiled.children,
        allocations=allocations,
        layout=layout,
        expected=reference.expected,
        inexact=reference.inexact,
        host_changes=reference.host_changes,
    )


def _with_needs(
    workload: Workload, launches: Sequence[Launch], kernels: Sequence[Kernel] | None
) -> Workload:
    """`launches` are the host's and then the device's. Without `kernels`, they need nothing."""
    table = workload.flat.launches.copy()
    table["registers"] = table["shared"] = 0
    if kernels:
        table["registers"] = [kernel.registers for kernel in kernels]
        table["shared"] = [
            k.shared_bytes + one.shared for k, one in zip(kernels, launches, strict=True)
        ]
    hosts, rest = np.split(table, [len(workload.launches)])
    nested = workload.nested and replace(workload.nested, launches=rest)
    exact = workload.exact and replace(workload.exact, launches=hosts, nested=nested)
    return replace(workload, launches=hosts, nested=nested, exact=exact)


def _expecting_spawns(workload: Workload, kernels: Sequence[Kernel]) -> Workload:
    """With a wait in each launch that can spawn, even if it did not in the interpreter.

    It may still wait, or win a race and launch. The scheduler's commands must allow for that.
    """
    can_spawn = np.array([bool(kernel.children) for kernel in kernels])
    added = np.zeros(np.count_nonzero(quiet := can_spawn & ~spawning(workload)), SPAWN)
    if not len(added):
        return workload
    added["block"], added["kind"] = workload.first_block[:-1][quiet], Spawn.WAIT
    none = np.zeros(0, np.uint32)
    nested = workload.nested or Nested(
        launches=workload.launches[:0], names=(), cycles=none, spawns=added[:0]
    )
    spawns = np.append(nested.spawns, added)
    spawns = spawns[np.argsort(spawns["block"], kind="stable")]
    return replace(workload, nested=replace(nested, spawns=spawns))
