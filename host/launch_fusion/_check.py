"""Running a program before fusion and after it."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ...spec.errors import CheckError, InputWarning
from ...spec.progress import Progress
from ..cuda import ChecksumError, Observer, replay
from ..cuda.operations import Allocate, Capture, Operation
from ..interpreter import KernelError, Memory, Outcome

_HINT = (
    "A result that depends on a race or on the order of atomics changes so, as does an access "
    "outside the allocation that its pointer is for; such a program must run without fusion"
)


@dataclass(frozen=True, eq=False)
class Observed:
    waiting: frozenset[int]
    """The launches whose blocks wait for one another."""
    host_memory: Mapping[Allocate, NDArray[np.uint8]]
    """The last contents of what the host can read without a copy."""


def observe(
    capture: Capture,
    budget: int | None,
    progress: Progress,
    config: Config | None = None,
    observer: Observer | None = None,
) -> Observed:
    """Replay a capture, which checks its copies to the host."""
    memory, waits, views = Memory(), [], {}

    def note(operation: Operation, outcome: Outcome | None) -> None:
        if outcome:
            waits.append(bool(outcome.waiting))
        elif isinstance(operation, Allocate) and operation.kind in ("managed", "pinned"):
            view = memory.view(operation.address, operation.size)  # it outlives a Free
            assert view is not None
            views[operation] = view
        if observer:
            observer(operation, outcome)

    replay(capture, config=config, observer=note, budget=budget, memory=memory, progress=progress)
    return Observed(frozenset(np.flatnonzero(waits).tolist()), views)


def check_fused(
    fused: Capture,
    original: Observed,
    budget: int | None,
    progress: Progress,
    config: Config,
    observer: Observer | None,
) -> None:
    """Raise `CheckError` unless the host gets the same bytes from the fused program."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)  # the original's run has given them
            found = observe(fused, budget, progress, config if observer else None, observer)
    except ChecksumError as error:
        cause = f"copies other bytes from {error.holder} to the host"
        raise CheckError(f"after fusion, {fused.name} {cause}. {_HINT}") from error
    except KernelError as error:
        raise CheckError(f"after fusion, {fused.name} fails in {error}") from error
    for allocation, expected in original.host_memory.items():
        if not np.array_equal(found.host_memory[allocation], expected):
            raise CheckError(
                f"after fusion, {fused.name} leaves other bytes in {allocation.name}. {_HINT}"
            )
