"""Running a module's kernels."""

import ctypes
import math
import warnings
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.config import PRESETS, WARP_THREADS, Config
from ...spec.errors import InputError, InputWarning
from ...spec.gpu import CODE_BLOCK_BYTES
from ...spec.isa import INSTRUCTION_BYTES
from ...spec.nesting import SPAWN
from ...spec.progress import Progress, silent
from ...spec.residency import Room, Waiting
from ..footprint import BOX
from ..launch_limits import MAX_THREADS
from ..ptx import Module
from ..ptx.reach import launchable_kernels
from ..rounding import round_up
from ._decoder import Kernel, decode, estimate_costs
from ._engine import GRID, MACHINE, MOST_SHARED, Launchable, Report, Request, Status, library
from ._memory import Memory
from ._names import kernel_name
from ._outcome import Descendants, KernelError, Outcome
from ._reports import describe
from ._variables import function_addresses

DEFAULT_BUDGET = 1_000_000_000
"""The warp instructions that may pass without any block ending."""

_PIECE = CODE_BLOCK_BYTES // INSTRUCTION_BYTES
_COUNT = np.dtype(np.uint32)
_ALIGNED_SPAWN = np.dtype(SPAWN.descr, align=True)


class Interpreter:
    """Runs a module's kernels on a memory. `symbols` has its variables' addresses."""

    def __init__(self, module: Module, memory: Memory, symbols: Mapping[str, int]) -> None:
        self._module, self._memory, self._symbols = module, memory, symbols
        self._kernels: dict[str, Kernel] = {}
        self._costs: dict[str, NDArray[np.void]] = {}
        self._code_size = 0
        self._warned: set[int] = set()
        self._engine = library().create_engine()
        weakref.finalize(self, library().destroy_engine, self._engine)

    def run(
        self,
        kernel: str,
        grid: Sequence[int],
        block: Sequence[int],
        arguments: bytes,
        *,
        shared: int = 0,
        budget: int = DEFAULT_BUDGET,
        config: Config | None = None,
        room: Room | None = None,
        progress: Progress = silent,
    ) -> Outcome:
        """One launch, with its descendants. `arguments` are laid out as by `ptx.layout`.

        `room` bounds its blocks under way; by default it is an H100's for their threads.
        A fault raises `KernelError`.
        An out-of-bounds read gives 0, and an `InputWarning` the first time for each instruction.
        """
        decoded = self._decoded(kernel)
        request = self._request(decoded, (*grid, 1, 1)[:3], (*block, 1, 1)[:3], arguments, shared)
        request.budget = max(0, min(budget, 1 << 63))
        room = room or _room_by_threads(math.prod(block))
        request.room = room.blocks
        if config:
            request.latencies = (
                config.lanes,
                config.alu_latency,
                config.slow_latency,
                config.shared_latency,
                config.memory_latency,
            )
            if config.timing == "pipeline":
                values = (getattr(config, key) for key in MACHINE)
                request.machine = (ctypes.c_uint32 * len(MACHINE))(*values)
                request.costs = self._costs_of(decoded).ctypes.data
        if decoded.launches:
            request.launchable = table = self._launch_table(timed=bool(request.costs))
            request.launchable_count = len(table)
            request.device_rooms = _DEVICE_ROOMS
        status, advance = Status(), library().advance
        advance(self._engine, decoded.program, request, status)
        while self._goes_on(decoded, request, status, room):
            progress(f"running {kernel_name(kernel)}", status.finished, math.prod(grid))
            advance(self._engine, None, None, status)
        descendants = self._descendants(status, timed=bool(config))
        *_, needed, enough = _array(status.grids, 1, GRID).item()
        waiting = Waiting(needed, enough) if enough else None
        if not config:
            return Outcome(
                _printed(status), status.instructions, descendants=descendants, waiting=waiting
            )
        return Outcome(
            _printed(status),
            status.instructions,
            _array(status.boxes, status.box_count, BOX),
            _array(status.cycles, status.finished, _COUNT),
            _array(status.work, status.finished, _COUNT),
            _array(status.first_store, status.finished, _COUNT),
            descendants=descendants,
            waiting=waiting,
        )

    def _decoded(self, kernel: str) -> Kernel:
        if kernel not in self._kernels:
            self._kernels[kernel] = decode(self._module, kernel, self._symbols)
        return self._kernels[kernel]

    @cached_property
    def _launchable(self) -> list[Kernel]:
        return [self._decoded(name) for name in launchable_kernels(self._module)]

    def _launch_table(self, *, timed: bool) -> "ctypes.Array[Launchable]":
        addresses = function_addresses(self._module)
        rows = [
            Launchable(
                addresses[kernel.name],
                kernel.program,
                self._costs_of(kernel).ctypes.data if timed else None,
                kernel.argument_bytes,
                kernel.functions[0].most_threads,
            )
            for kernel in self._launchable
        ]
        return (Launchable * len(rows))(*rows)

    def _descendants(self, status: Status, *, timed: bool) -> Descendants | None:
        if status.grid_count == 1:
            return None
        spawns = _array(status.spawns, status.spawn_count, _ALIGNED_SPAWN).astype(SPAWN)
        cycles, work = (
            _array(times, status.blocks * timed, _COUNT)[status.finished :]
            for times in (status.cycles, status.work)
        )
        return Descendants(
            tuple(kernel.name for kernel in self._launchable),
            _array(status.grids, status.grid_count, GRID)[1:],
            spawns[np.argsort(spawns["block"], kind="stable")],
            cycles,
            work,
        )

    def _costs_of(self, kernel: Kernel) -> NDArray[np.void]:
        """Kernels lie in the code in the order of their first launches."""
        if kernel.name not in self._costs:
            costs = self._costs[kernel.name] = estimate_costs(kernel, self._code_size)
            self._code_size += round_up(int(costs["instructions"].sum()), _PIECE)
        return self._costs[kernel.name]

    def _request(
        self,
        kernel: Kernel,
        grid: tuple[int, ...],
        block: tuple[int, ...],
        arguments: bytes,
        shared: int,
    ) -> Request:
        cause = None
        if min(grid) < 1 or math.prod(grid) >> 32:
            cause = f"cannot run a grid of {grid} blocks; it takes 1 to {(1 << 32) - 1} in all"
        elif min(block) < 1 or math.prod(block) > MAX_THREADS:
            cause = f"cannot run blocks of {block} threads; it takes 1 to {MAX_THREADS} in all"
        elif not 0 <= shared <= MOST_SHARED - kernel.program.static_shared:
            cause = f"cannot have {kernel.program.static_shared + shared} bytes of shared memory"
        elif len(arguments) < kernel.argument_bytes:
            cause = f"takes {kernel.argument_bytes} bytes of arguments, not {len(arguments)}"
        if cause:
            raise InputError(f"kernel {kernel_name(kernel.name)} {cause}")
        request = Request(grid, block, shared, len(arguments))
        request.arguments = bytes(arguments)
        if kernel.uses_heap or (kernel.launches and any(k.uses_heap for k in self._launchable)):
            heap = self._memory.heap
            request.heap_address, request.heap_granules = heap.address, len(heap.lengths) - 1
            request.heap_lengths = heap.lengths.ctypes.data
        request.region_count, request.regions = self._memory.table()
        return request

    def _goes_on(self, kernel: Kernel, request: Request, status: Status, room: Room) -> bool:
        """Whether the launch has more to do. Passes on what the engine has reported."""
        for at in range(status.report_count):
            report = status.reports[at]
            culprit, shape = self._grid_of(report, status) if report.grid else (kernel, request)
            its_room = _room_by_threads(math.prod(shape.block)) if report.grid else room
            message = describe(report, culprit, shape, self._memory, its_room)
            if report.kind not in (Report.STRAY_READ, Report.WARNING):
                raise KernelError(message, _printed(status))
            # Kernels that share a function each have their own steps for it.
            if (instruction := id(culprit.origins[report.step])) not in self._warned:
                self._warned.add(instruction)
                warnings.warn(message, InputWarning, stacklevel=3)
        if status.state == Status.OUT_OF_MEMORY:
            raise InputError(f"kernel {kernel_name(kernel.name)} needs more memory than there is")
        return bool(status.state == Status.RUNNING)

    def _grid_of(self, report: Report, status: Status) -> tuple[Kernel, Request]:
        (row,) = _array(status.grids + report.grid * GRID.itemsize, 1, GRID)
        kernel = self._launchable[row["kernel"]]
        shapes = (tuple(row[name].tolist()) for name in ("grid", "block"))
        return kernel, Request(*shapes, row["shared"], kernel.argument_bytes)


def _room_by_threads(threads: int) -> Room:
    h100 = PRESETS["h100"]
    by_warps = h100.warps_per_sm // -(-threads // WARP_THREADS)
    return Room("an H100", h100.sms, min(h100.blocks_per_sm, by_warps))


_DEVICE_ROOMS = tuple(_room_by_threads(WARP_THREADS * warps).blocks for warps in range(1, 33))


def _printed(status: Status) -> bytes:
    return ctypes.string_at(status.printed, status.printed_bytes) if status.printed_bytes else b""


def _array(address: int, count: int, kind: np.dtype[Any]) -> NDArray[Any]:
    data = bytearray(count * kind.itemsize)
    if count:
        ctypes.memmove(ctypes.byref(ctypes.c_char.from_buffer(data)), address, len(data))
    return np.frombuffer(data, kind)
