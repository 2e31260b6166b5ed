"""A batch of random kernels as the driver's image, with a transfer after the first launch."""

from dataclasses import replace
from random import Random

import numpy as np

from ...host.driver import Image, build_image
from ...spec.config import THROTTLES, WARP_THREADS, Config
from ...spec.gpu import TRANSFER
from ...spec.seer import CLASSES, CONTEXTS
from ...spec.speculation import Guess
from ...spec.workload import LAUNCH
from ..cuda.traces import copy
from ..sim.programs import address, kernel, workload_of
from ..sm.batches import Batch
from ..sm.launches import Launch


def schedulers_of(config: Config) -> list[str]:
    return [*config.engines, "barrier"]


def parent_block(launch: Launch, block: int) -> int:
    """The block of the launch before, whose results it reads."""
    return min(block, launch.parent.blocks - 1) if launch.parent else 0


def _guess(rng: Random, batch: Batch, number: int) -> Guess:
    """The analysis knows only some of the launch's real parents."""
    launch = batch.launches[number]
    real = np.array([(parent_block(launch, b), b) for b in range(launch.blocks)], np.uint32)
    return Guess(
        parent=number - 1,
        context=rng.randrange(CONTEXTS),
        tree=rng.randrange(CLASSES),
        size=rng.randrange(CLASSES),
        known=real[[rng.random() < 0.4 for _ in real]],
        real=real,
    )


def image_of(batch: Batch, scheduler: str, at: int, rng: Random) -> Image:
    """Under `seer`, each launch that follows another is a guess."""
    config = batch.config.updated(
        {"threads_per_block": min(2048, WARP_THREADS * batch.config.warps_per_sm)}
        | {"shared_reserved": 0, "hazards": "all"}
    )
    steps = [
        kernel((launch.blocks, 1), lambda b, own=launch: [parent_block(own, b)], n, n + 1)  # type: ignore[misc]
        for n, launch in enumerate(batch.launches)
    ]
    first = address(1), address(1), 4 * batch.launches[0].blocks
    steps[1:1] = [copy(*first, blocking=False)] * batch.transfers
    workload = workload_of(steps, config)
    rows = [
        (
            *np.add(launch.index(launch.blocks - 1), 1),
            launch.threads,
            launch.registers,
            launch.shared_pages * config.shared_page,
        )
        for launch in batch.launches
    ]
    workload = replace(workload, launches=np.array(rows, LAUNCH))
    if scheduler == "seer":
        guessed = range(1 + batch.transfers, len(batch.launches))
        workload = replace(workload, guesses={n: _guess(rng, batch, n) for n in guessed})
        predictor = rng.choice([*["always_safe"] * 4, f"random:{rng.randrange(100)}"])
        config = config.updated({"predictor": predictor, "throttle": rng.choice(THROTTLES)})
    parameters = [launch.parameters for launch in batch.launches]
    parameters += [TRANSFER] * batch.transfers
    return build_image(workload, config, scheduler, address=at, parameters=parameters)
