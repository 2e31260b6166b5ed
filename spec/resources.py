"""What a block takes of an SM. The placer, the checker and the SMs all count in these units."""

import numpy as np
from numpy.typing import NDArray

from .config import WARP_THREADS, Config
from .errors import InputError
from .workload import Workload

RESOURCES = ("block slots", "warps", "register pages", "shared memory pages")


def capacity(config: Config) -> tuple[int, int, int, int]:
    """An empty SM, in the order of `RESOURCES`."""
    return (
        config.blocks_per_sm,
        config.warps_per_sm,
        config.registers_per_sm // config.register_page,
        config.shared_per_sm // config.shared_page,
    )


def block_demands(launches: NDArray[np.void], config: Config) -> NDArray[np.int64]:
    """One row per `LAUNCH`: what each of its blocks takes, in the order of `RESOURCES`.

    Registers are allocated per warp and shared memory per block, both in whole pages.
    """
    threads, registers, shared = (
        launches[name].astype(np.int64) for name in ("threads", "registers", "shared")
    )
    warps = -(-threads // WARP_THREADS)
    return np.stack(
        [
            np.ones_like(warps),
            warps,
            warps * -(-registers * WARP_THREADS // config.register_page),
            -(-(shared + config.shared_reserved) // config.shared_page),
        ],
        axis=1,
    )


def room_per_sm(needs: NDArray[np.int64], config: Config) -> tuple[int, str]:
    """How many blocks with this row of `block_demands` an empty SM holds, and what runs out."""
    amounts = zip(RESOURCES, capacity(config), needs.tolist(), strict=True)
    fitting = {name: has // takes for name, has, takes in amounts if takes}
    scarcest = min(fitting, key=fitting.__getitem__)
    return fitting[scarcest], scarcest


def shortage(launches: NDArray[np.void], config: Config) -> tuple[int, str, int] | None:
    """A launch whose blocks can never fit, what one needs, such as "80 warps", and the limit."""
    columns = (launches["threads"], *block_demands(launches, config).T)
    limits = (config.threads_per_block, *capacity(config))
    for name, needs, limit in zip(("threads", *RESOURCES), columns, limits, strict=True):
        if (needs > limit).any():
            launch = int(np.argmax(needs > limit))
            return launch, f"{needs[launch]} {name}", limit
    return None


def demands(workload: Workload, config: Config) -> NDArray[np.int64]:
    """A workload's `block_demands`. Raises `InputError`, naming the resource, if a block can never
    fit."""
    if found := shortage(workload.launches, config):
        launch, need, limit = found
        raise InputError(
            f"a block of launch {launch} ({workload.names[int(workload.first_block[launch])]}) "
            f"can never fit on an SM: it needs {need}, and the limit is {limit}"
        )
    return block_demands(workload.launches, config)
