"""The grids that the RTL GPU's threads launched, from its trace and the records in its pool."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import CheckError
from ...spec.nesting import SPAWN, Nested, Spawn
from ...spec.result import LOG, SPAWN_TIMES
from ...spec.workload import LAUNCH, MAX_BLOCK_CYCLES
from ._machine import NO_BLOCK, Machine

if TYPE_CHECKING:
    from ...host.gpu_driver import GpuProgram

_BLOCK = [(name, "<u4") for name in ("launch", "x", "y", "z")]  # host_link.h has these three
_DEVICE_BLOCK = np.dtype([*_BLOCK, ("sm", "<u4"), ("start", "<i8"), ("end", "<i8")], align=True)
_TRACED_SPAWN = np.dtype(
    [*_BLOCK, ("kind", "<u4"), ("command", "<u4"), ("taken", "<i8"), ("resumed", "<i8")], align=True
)


class Launched(NamedTuple):
    """As in `Run`. The spawns' own cycles are 0, and the blocks' include their waits."""

    log: NDArray[np.void]
    nested: Nested | None
    spawns: NDArray[np.void] | None


def launched(machine: Machine, program: "GpuProgram", memory: NDArray[np.uint8]) -> Launched:
    """All blocks so far. The launches from the device are numbered breadth first."""
    from ...host.interpreter import kernel_name

    host_log, spawns = machine.logs()[0], machine.traced("spawns", _TRACED_SPAWN)
    blocks = machine.traced("device_blocks", _DEVICE_BLOCK)
    if not (program.pool and (len(spawns) or len(blocks) or program.workload.nested)):
        return Launched(host_log, None, None)
    by_asker: dict[int, list[tuple[int, ...]]] = defaultdict(list)
    for launch, x, y, z, *rest in spawns.tolist():
        by_asker[launch].append((z, y, x, *rest))

    hosts = len(program.workload.launches)
    traced, launches, names = list(range(hosts)), program.workload.launches.tolist(), []
    rows, times, first_block = [], [], 0
    for launch, (width, height, depth, *_) in zip(traced, launches, strict=True):  # both grow
        asks = sorted(by_asker.pop(launch, ()), key=lambda ask: ask[:3])
        for z, y, x, kind, command, taken, resumed in asks:
            block = first_block + (z * height + y) * width + x
            rows.append((block, 0, kind, len(traced) * (kind != Spawn.WAIT)))
            times.append((taken, taken, resumed))
            if kind != Spawn.WAIT:
                kernel, record = program.launched(memory, command)
                shared = kernel.shared_bytes + record.dynamic_shared
                traced.append(program.pool.launch_number(command))
                launches.append((*record.grid, record.threads, kernel.registers, shared))
                names.append(kernel_name(kernel.name))
        first_block += math.prod((width, height, depth))
    if by_asker or len(set(traced)) < len(traced):
        raise CheckError("the GPU traced a spawn of no launch, or two of one parameter buffer")

    grids = np.array(launches[hosts:], LAUNCH)
    cycles = np.ones(first_block - program.workload.blocks, np.uint32)
    nested = Nested(launches=grids, names=names, cycles=cycles, spawns=np.array(rows, SPAWN))
    log = _numbered(blocks, traced[hosts:], grids)
    known = log[log["block"] != NO_BLOCK]
    places = nested.first_block[known["launch"]] + known["block"]
    cycles[places] = (known["end"] - known["start"]).clip(1, MAX_BLOCK_CYCLES)
    log["launch"] += hosts
    log = np.concatenate((host_log, log), dtype=LOG)
    log = log[np.argsort(log["start"], kind="stable")]
    return Launched(log, nested, np.array(times, SPAWN_TIMES))


def _numbered(
    blocks: NDArray[np.void], traced: Sequence[int], grids: NDArray[np.void]
) -> NDArray[np.void]:
    """`LOG` rows, with launches counted from 0. The checker reports a block that no grid has."""
    log = np.zeros(len(blocks), LOG)
    for name in ("sm", "start", "end"):
        log[name] = blocks[name]
    numbers = {launch: number for number, launch in enumerate(traced)}
    log["launch"] = [numbers.get(launch, len(traced)) for launch in blocks["launch"].tolist()]
    grid = np.append(grids, np.zeros(1, LAUNCH))[log["launch"]]
    inside = np.all([blocks[axis] < grid[axis] for axis in "xyz"], axis=0)
    index = (blocks["z"] * grid["y"] + blocks["y"]) * grid["x"] + blocks["x"]
    log["block"] = np.where(inside, index, NO_BLOCK)
    return log
