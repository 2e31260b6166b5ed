"""What a run needs of the driver."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...spec import image
from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.family import family_of
from ...spec.resources import capacity, demands
from ...spec.schedulers import check_scheduler
from ...spec.workload import Workload
from ._builder import Image, ImageBuilder
from ._graphs import add_as_graphs
from ._launches import add_as_launches

_NEEDS = ("warps", "register_pages", "shared_pages")


def build_image(
    workload: Workload,
    config: Config,
    scheduler: str,
    *,
    address: int = 0,
    parameters: ArrayLike | None = None,
    stamps: bool = False,
    device_commands: bool = True,
) -> Image:
    """The image that runs a workload under a scheduler.

    Transfer t is launch `len(workload.launches) + t`: one block that takes a slot and no more.
    `parameters` gives that field for each launch, and then for each transfer.
    `stamps` asks for each launch's times, which grids have with the maestro engine.
    The commands of the launches from the device, whose numbers go on from the transfers', stand at
    `Image.spawn_address`. Without `device_commands`, the blocks must write them.
    """
    check_scheduler(scheduler, config, workload)
    transfers = len(workload.transfers)
    needs = np.append(demands(workload, config), np.tile([1, 0, 0, 0], (transfers, 1)), axis=0)
    # Launches from the device declare what they take, so beside them the host's must too.
    needs = (needs if workload.nested else _alike(needs, config))[:, 1:]
    launch = {"launch": np.arange(len(needs)), **dict(zip(_NEEDS, needs.T, strict=True))}
    if parameters is not None:
        launch["parameters"] = np.asarray(parameters, np.int64)
    grid = [np.pad(workload.launches[axis], (0, transfers), constant_values=1) for axis in "xyz"]
    builder = ImageBuilder(address)
    if workload.nested and not config.device_slots:
        raise InputError(f"{workload.name} launches from the device, and device_slots is 0")
    if workload.nested and device_commands:
        builder.add_spawnable(_device_commands(workload, config))
    if scheduler == "dats":
        add_as_graphs(builder, launch, grid, workload)
    else:
        columns = launch | dict(zip("xyz", grid, strict=True))
        stamped = stamps and "maestro" in config.engines
        add_as_launches(builder, columns, workload, config, scheduler, stamped=stamped)
    return builder.build()


def _device_commands(workload: Workload, config: Config) -> NDArray[np.uint32]:
    family_of(workload)  # refuses spawns that would lead the SMs outside these
    hosts = len(workload.launches)
    grids, needs = workload.flat.launches[hosts:], demands(workload.flat, config)[hosts:, 1:]
    return image.command(
        image.Opcode.GRID,
        launch=hosts + len(workload.transfers) + np.arange(len(grids)),
        **{axis: grids[axis] for axis in "xyz"},
        **dict(zip(_NEEDS, needs.T, strict=True)),
    )


def _alike(needs: NDArray[np.int64], config: Config) -> NDArray[np.int64]:
    """What to declare for launches with these needs.

    A change of shape makes the placer recount. So a resource of which every launch takes no greater
    share than of some other, and which therefore never decides a room, is given one value for all.
    """
    needs, limits = needs.copy(), capacity(config)
    for resource in (3, 2, 1):
        for other in set(range(4)) - {resource}:
            share, others = needs[:, resource] * limits[other], needs[:, other] * limits[resource]
            if limits[other] and (share <= others).all():
                needs[:, resource] = needs[:, resource].min()
    return needs


def register_values(workload: Workload, config: Config) -> dict[str, int]:
    """The settings to write before the doorbell, by register."""
    # No honest wait outlasts the longest block, at its slowest, and a few trips to memory.
    flat = workload.flat
    longest = int(flat.cycles.max()) * (1 if flat.work is None else config.blocks_per_sm + 1)
    longest = max(longest, int(workload.transfers["cycles"].max(initial=0)))
    patience = longest + 4 * config.memory_latency + (1 << 20)
    values = {
        "launch_latency": config.launch_cycles,
        "placement": int(config.placement == "most_room"),
        "level_bound": config.level_bound,
        "stall_limit": patience if patience >> 32 == 0 else 0,
    }
    if config.device_slots:
        values["device_launch_latency"] = config.device_launch_cycles
        values["nesting_depth"] = config.nesting_depth
    return values
