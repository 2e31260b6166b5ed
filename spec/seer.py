"""What SEER's predictor sees and computes, and how its history changes.

A launch is cut into at most `BINS` *bins* of consecutive blocks. The predictor says whether a bin
is safe to start while some bins of the launch before it are still *busy*.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum

BINS = 64
CONTEXTS = 8
"""Histories that are kept apart, such as one for each pair of kernels."""
CLASSES = 8
"""Values of each feature."""

FEATURES = ("tree", "size", "running", "tally", "record", "credit")
"""The predictor has a table for each, of a weight for each of its values and each distance."""
TABLE_WEIGHTS = CLASSES * CLASSES
WEIGHTS = len(FEATURES) * TABLE_WEIGHTS
"""Signed bytes: number `TABLE_WEIGHTS` * feature + `CLASSES` * its value + the distance."""
LINE_WEIGHTS = 16

REACHES = (0, 1, 2, 4, 8, 16, BINS)
"""The most bins to the nearest busy one, for each distance but the last, at which none is busy."""
CENTRE_FRACTION = 8
"""Bits of a `SPECULATE` command's `origin` and `step` that are below the point."""

TALLIES = range(-4, 4)
CREDITS = range(-16, 16)
LEAST_CREDIT = -3
"""Below this, the throttle lets a launch go by."""

SQUASHED = 15
"""The status with which an SM ends a block that it has undone."""
CHUNK_ROWS = 16
"""Rows of the L1 that share an entry of the conflict detector's coarse signature."""


class Standing(IntEnum):
    """What became of the blocks of a bin that started early."""

    UNSEEN = 0
    PASSED = 1
    PASSED_AGAIN = 2
    FAILED = 3
    RECOVERED = 4
    """One failed, and a later one passed."""


def distance_class(centre: int, busy: Iterable[int]) -> int:
    """How far a bin of the earlier launch is from its nearest busy one."""
    gaps = [abs(other - centre) for other in busy]
    return sum(min(gaps) > reach for reach in REACHES) if gaps else CLASSES - 1


def running_class(blocks: int) -> int:
    """The feature `running`, of the earlier launch's blocks that have not retired."""
    return min(blocks.bit_length(), CLASSES - 1)


def record_class(standing: Standing, failed_at: int, distance: int) -> int:
    """The feature `record`. `failed_at` is the distance of the bin's last failure."""
    if standing == Standing.FAILED:
        return 3 + (distance > failed_at) + (distance > failed_at + 1)
    if standing == Standing.RECOVERED:
        return 6 + (distance > failed_at)
    return int(standing)


def tally_class(tally: int) -> int:
    """The feature `tally`, of the passes less the squashes at the bin's distance."""
    return tally % CLASSES


def credit_class(credit: int) -> int:
    """The feature `credit`, of the passes less the squashes in the whole context."""
    return (credit >> 2) % CLASSES


def after_pass(standing: Standing) -> Standing:
    if standing in (Standing.FAILED, Standing.RECOVERED):
        return Standing.RECOVERED
    return Standing.PASSED if standing == Standing.UNSEEN else Standing.PASSED_AGAIN


def saturated(value: int, limits: range) -> int:
    return min(max(value, limits[0]), limits[-1])


def weight_numbers(distance: int, features: Sequence[int]) -> list[int]:
    """The weights whose sum is a bin's score. It is safe if that is above zero."""
    return [TABLE_WEIGHTS * n + CLASSES * value + distance for n, value in enumerate(features)]
