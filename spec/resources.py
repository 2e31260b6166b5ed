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


def demands(workload: Workload, config: Config) -> NDArray[np.int64]:
    """A workload's `block_demands`. Raises `InputError`, naming the resource, if a block can never
    fit."""
    threads, table = workload.launches["threads"], block_demands(workload.launches, config)
    limits = (config.threads_per_block, *capacity(config))
    for name, needs, limit in zip(
        ("threads", *RESOURCES), (threads, *table.T), limits, strict=True
    ):
        if (needs > limit).any():
            launch = int(np.argmax(needs > limit))
            raise InputError(
                f"a block of launch {launch} ({workload.names[int(workload.first_block[launch])]}) "
                "can never fit on an SM: "
                f"it needs {needs[launch]} {name}, and the limit is {limit}"
            )
    return table
