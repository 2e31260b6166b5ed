"""A workload as grids in command queues: for `barrier`, `prelaunch`, `maestro` and `seer`."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...spec import image
from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.image import Opcode
from ...spec.workload import Workload
from ..seer import load_weights
from ._builder import ImageBuilder
from ._links import add_links
from ._queues import plan_queues
from ._speculation import guessed_rows, speculate_commands, weights_commands

_MOST_AWAITED = (1 << image.WAIT_COMMAND["count"]) - 1


def add_as_launches(
    builder: ImageBuilder,
    grids: Mapping[str, NDArray[np.integer]],
    workload: Workload,
    config: Config,
    scheduler: str,
    *,
    stamped: bool,
) -> None:
    """`grids` has the fields of a `GRID` for each launch, and then for each transfer."""
    plan = plan_queues(workload, config, scheduler)
    issue = workload.issue.steps[plan.step]
    number = np.argsort(np.append(*workload.steps()))[plan.step]
    columns = {name: column[number] for name, column in grids.items()} | {"slot": plan.slot}
    if "maestro" in config.engines:
        columns["urgent"] = issue["urgent"] | (number >= len(workload.launches))
    if plan.waits[:, 2].max(initial=0) > _MOST_AWAITED:
        raise InputError(f"a wait can follow at most {_MOST_AWAITED:,} launches of a stream")

    # Each kind of command with its rows of the plan, in the order in which they precede a grid.
    timed = np.flatnonzero(issue["time"])
    waiting, awaited, count = plan.waits.T
    parts = [
        (timed, image.command(Opcode.UNTIL, cycle=issue["time"][timed])),
        (waiting, image.command(Opcode.WAIT, queue=awaited, count=count)),
    ]
    setup = {}
    guessed = guessed_rows(workload, plan) if scheduler == "seer" else {}
    if scheduler in ("maestro", "seer"):
        links = add_links(builder, workload, config, plan, columns, guessed)
        parts.append((links.rows, links.commands))
        if guessed:
            parts.append(speculate_commands(workload, config, plan, guessed, links.first_counter))
        for row, launch in guessed.items():
            builder.note_guess(launch, workload.guesses[launch], int(links.first_counter[row]))
        columns["overlap"] = links.overlap
        setup = {
            "counters": links.counters,
            "consumer_first": int(config.priority == "consumer"),
            "stall": int(config.overflow == "stall"),
        }
    parts.append((np.arange(len(number)), image.command(Opcode.GRID, **columns)))
    if scheduler == "seer":
        parts.append(weights_commands(load_weights(config.predictor), config, plan, guessed))
    builder.set_up(stamps=len(number) * stamped, **setup)

    rows, commands = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    for queue in range(plan.queue[-1] + 1):
        builder.add_commands(commands[order[plan.queue[rows[order]] == queue]], queue)
