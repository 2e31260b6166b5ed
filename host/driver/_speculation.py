"""SEER's commands: which guesses a plan leaves safe, and where the weights go."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...spec import image
from ...spec.config import Config
from ...spec.family import spawning
from ...spec.seer import LINE_WEIGHTS, WEIGHTS
from ...spec.speculation import Binning, Guess
from ...spec.workload import Workload
from ._queues import Plan

_LINES = WEIGHTS // LINE_WEIGHTS
_COMMAND_CYCLES = 6
"""The sequencer's time for each command."""

Commands = tuple[NDArray[np.int64], NDArray[np.uint32]]
"""Rows of a plan, and a command for each."""


def guessed_rows(workload: Workload, plan: Plan) -> dict[int, int]:
    """By row, the launches on which to speculate.

    With an overlap of 1, only the row before can be live ahead of one. That must be its parent,
    because SEER sees a kernel's writes and no transfer's. `reach` allows for waits and the window.
    """
    rows = np.argsort(plan.step)[workload.steps()[0]].tolist()
    plain = ~spawning(workload)
    plain[[number for number in workload.waiting if number < len(plain)]] = False
    return {
        row: number
        for number, guess in workload.guesses.items()
        if (row := rows[number]) == rows[guess.parent] + 1
        and plan.reach[row]
        and plain[[guess.parent, number]].all()
    }


def speculate_commands(
    workload: Workload,
    config: Config,
    plan: Plan,
    guessed: Mapping[int, int],
    counters: NDArray[np.int64],
) -> Commands:
    """`counters` has each row's first."""
    rows = np.array([*guessed], np.int64)
    fields = [_fields(workload, number, workload.guesses[number]) for number in guessed.values()]
    return rows, image.command(
        image.Opcode.SPECULATE,
        slot=plan.slot[rows],
        turn=plan.turn[rows] % 4,
        counter=counters[rows],
        throttled=int(config.throttle == "on"),
        **{name: [each[name] for each in fields] for name in fields[0]},
    )


def _fields(workload: Workload, number: int, guess: Guess) -> dict[str, int]:
    own, parent = (Binning.of(*workload.launches[n].item()[:3]) for n in (number, guess.parent))
    origin, step = own.centres(parent)
    return {
        "context": guess.context,
        "tree": guess.tree,
        "size": guess.size,
        "bin_blocks": own.bin_blocks,
        "last_bin": own.bins - 1,
        "last_blocks": own.blocks - (own.bins - 1) * own.bin_blocks,
        "axis": own.axis,
        "shift": own.shift,
        "parent_axis": parent.axis,
        "parent_shift": parent.shift,
        "origin": origin,
        "step": step,
    }


def weights_commands(
    weights: NDArray[np.int8], config: Config, plan: Plan, guessed: Mapping[int, int]
) -> Commands:
    """All the weights, for each queue that guesses. They follow the `GRID` of their row.

    They go where the queue would stand still anyway, if it does so before its first guess.
    Otherwise they load during that launch's latency, or if that is too short, just before it.
    """
    trips = -(-_LINES // config.command_slots)
    hidden = config.launch_cycles >= trips * config.memory_latency + _LINES * _COMMAND_CYCLES
    stalls = plan.turn > 0
    stalls[plan.waits[:, 0]] = True
    places = []
    rows = np.array(sorted(guessed), np.int64)
    for row in rows[np.diff(plan.queue[rows], prepend=-1) != 0].tolist():
        first = int(np.searchsorted(plan.queue, plan.queue[row]))
        idle = np.flatnonzero(stalls[first + 1 : row + 1])
        places.append(first + int(idle[0]) if len(idle) else row - (not hidden))
    words = weights.view("<u4").reshape(_LINES, -1).T
    commands = image.command(
        image.Opcode.WEIGHTS,
        line=np.arange(_LINES),
        **{f"word{n}": column for n, column in enumerate(words)},
    )
    return np.repeat(np.array(places, np.int64), _LINES), np.tile(commands, (len(places), 1))
