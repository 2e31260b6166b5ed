"""The rule by which the blocks on one SM slow each other, applied to a finished log."""

import numpy as np
from numpy.typing import NDArray

from ..spec.workload import WHOLE_SM


def ended_on_time(
    start: NDArray[np.int64],
    end: NDArray[np.int64],
    cycles: NDArray[np.integer],
    shares: NDArray[np.uint32],
) -> NDArray[np.bool_]:
    """Whether each block of an SM ended in the first cycle by which it had had its `cycles`.

    In each cycle, every block gains one, divided by the running blocks' shares if those exceed the
    SM, and rounded down to a part in `WHOLE_SM`.
    """
    times, place = np.unique(np.append(start, end), return_inverse=True)
    began, ended = place[: len(start)], place[len(start) :]
    change = np.bincount(began, shares, len(times)) - np.bincount(ended, shares, len(times))
    pace = WHOLE_SM * WHOLE_SM // np.maximum(np.cumsum(change.astype(np.int64)), WHOLE_SM)
    progress = np.append(0, np.cumsum(pace[:-1] * np.diff(times)))
    surplus = progress[ended] - progress[began] - cycles.astype(np.int64) * WHOLE_SM
    return (surplus >= 0) & (surplus < pace[ended - 1])
