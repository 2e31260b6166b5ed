"""One run of either top, driven through the registers as software would."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...host.driver import Image
from ...spec.errors import CheckError, InputError
from ...spec.family import family_of
from ...spec.image import STAMPS
from ...spec.registers import counters_of, errors_of
from ...spec.result import TIMES, Run
from ...spec.speculation import ATTEMPT, Speculation
from ...spec.workload import Workload
from ._machine import Machine
from ._speculation import TRACED_PREDICTION, predicted_blocks

_RESET_POLLS = 10_000
_WRAP = 1 << 32
_CLOCK_LAG = 2
"""The scheduler's clock reads 0 in this cycle after the doorbell's write."""


def claim_waves(waves: Path | None) -> None:
    """Fail before a build, not after it, if the waveform cannot be written."""
    if waves is not None:
        try:
            Path(waves).write_bytes(b"")
        except OSError as error:
            raise InputError(f"cannot write the waveform: {error.strerror}", waves) from error


def ring(machine: Machine, settings: Mapping[str, int], image: Image) -> None:
    """Wait for the reset to end, and start the commands of an image that is in memory."""
    if not any(machine.read("status") & 1 for _ in range(_RESET_POLLS)):
        raise CheckError("the scheduler did not become ready after its reset")
    for register, value in settings.items():
        machine.write(register, value)
    machine.write("irq_enable", 0b11)
    machine.write("command_address", image.command_address)
    machine.write("doorbell", image.commands)


def read_errors(machine: Machine) -> list[str]:
    faults = machine.read("error")
    return [name for bit, name in enumerate(errors_of(machine.config)) if faults >> bit & 1]


def stoppage(machine: Machine, workload: Workload, errors: Sequence[str], unlogged: int = 0) -> str:
    """`unlogged` blocks were dispatched beyond those that the machine counts."""
    running = machine.dispatched + unlogged - machine.retired
    causes = " and ".join(f"{name} ({errors_of(machine.config)[name]})" for name in errors)
    tasks = workload.flat.blocks + len(workload.transfers)
    text = f"the scheduler stopped with {causes} after {machine.retired} of {tasks} blocks"
    return ". ".join(
        [text, *filter(None, (_remedy(machine, workload, name, running) for name in errors))]
    )


def _remedy(machine: Machine, workload: Workload, error: str, running: int) -> str:
    """Which key to change, for an error that a larger machine would not have."""
    if error == "too_deep":
        deepest, limit = int(family_of(workload).depth.max()), machine.read("nesting_depth")
        need = f", and the workload nests {deepest} deep" * (deepest > limit)
        return f"nesting_depth is {limit}{need}: raise it, or use tail launches, which add no depth"
    if error == "launch_queue_full":
        launches = len(workload.flat.launches) - len(workload.launches)
        return (
            f"device_slots is {machine.read('launcher')}, and the workload has {launches:,} "
            "launches from the device: raise it to a higher power of two, lower "
            "device_launch_cycles, or launch fewer grids"
        )
    if error == "parents_fill_gpu":
        return (
            f"The {running} waiting blocks keep their room: raise sms or blocks_per_sm, or the "
            "limit of an SM that they exhaust; or let fewer blocks wait, as with tail launches"
        )
    return ""


def read_counters(machine: Machine, names: Iterable[str]) -> dict[str, int]:
    return {n: machine.read(f"{n}_high") << 32 | machine.read(f"{n}_low") for n in names}


def finished_run(
    machine: Machine, workload: Workload, scheduler: str, image: Image, words: NDArray[np.uint32]
) -> Run:
    """`words` is all memory, from address 0."""
    log, transfers = machine.logs()
    times = None
    if image.stamp_address is not None:
        stamps = words[image.stamp_address // 4 :][: len(workload.launches) * len(STAMPS)]
        times = _times(stamps.reshape(len(workload.launches), -1), log)
    counters = read_counters(machine, counters_of(machine.config))
    if machine.config.device_slots:
        counters["device_peak"] = machine.read("device_peak")
    return Run(
        scheduler=scheduler,
        cycles=machine.last_retirement,
        log=log,
        transfers=transfers,
        counters=counters,
        launches=times,
        speculation=_speculation(machine, image) if scheduler == "seer" else None,
        graph_bytes=image.graph_bytes,
    )


def _speculation(machine: Machine, image: Image) -> Speculation:
    predicted = machine.traced("predictions", TRACED_PREDICTION)
    return Speculation(
        attempts=machine.traced("attempts", ATTEMPT),
        predictions=predicted_blocks(predicted, image.guess_counters),
        guesses=image.guesses,
    )


def _times(words: NDArray[np.uint32], log: NDArray[np.void]) -> NDArray[np.void]:
    """The stamps that the run left in the image. They wrap, and the log tells how often."""
    stamps, launches = words.astype(np.int64) + _CLOCK_LAG, len(words)
    dispatched = np.zeros(launches + 1, np.int64)
    dispatched[np.minimum(log["launch"][::-1], launches)] = log["start"][::-1]
    first_placed = dispatched[:-1] - (dispatched[:-1] - stamps[:, 1]) % _WRAP
    since_admission = np.cumsum(np.diff(stamps, prepend=stamps[:, :1]) % _WRAP, axis=1)
    return (since_admission + first_placed[:, None] - since_admission[:, 1:2]).view(TIMES).ravel()
