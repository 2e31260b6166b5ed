"""What timed blocks need in order to speculate, and what either top's harness saw of SEER."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...spec.speculation import PREDICTION, Guess
from ...spec.workload import Workload

TRACED_PREDICTION = np.dtype([("counter", "<i8"), ("cycle", "<i8")])  # attempts.h


def early_arrays(
    workload: Workload, guesses: Mapping[int, Guess], tasks: int
) -> tuple[NDArray[np.integer] | None, ...]:
    """`first_store`, `first_real` and `real` of work.h. The host's blocks lead its `tasks`."""
    if not guesses:
        return None, None, None
    first = workload.first_block
    rows = [guess.real + first[[guess.parent, launch]] for launch, guess in guesses.items()]
    parents, children = np.concatenate(rows).T
    return (
        np.pad(workload.heads(), (0, tasks - workload.blocks)),
        np.append(0, np.bincount(children, minlength=tasks).cumsum()),
        parents[np.argsort(children, kind="stable")].astype(np.uint32),
    )


def predicted_blocks(traced: NDArray[np.void], counters: Mapping[int, int]) -> NDArray[np.void]:
    """`PREDICTION` rows. `counters` has each guess's first; the checker reports any other."""
    launches = sorted(counters, key=counters.__getitem__)
    starts = np.array([0, *(counters[launch] for launch in launches)])
    which = np.searchsorted(starts, traced["counter"], "right") - 1
    rows = np.zeros(len(traced), PREDICTION)
    rows["launch"] = np.array([0, *launches])[which]  # launch 0 is never a guess
    rows["block"], rows["cycle"] = traced["counter"] - starts[which], traced["cycle"]
    return rows
