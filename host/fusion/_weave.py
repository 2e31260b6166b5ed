"""Two slices as one."""

from collections.abc import Sequence

from ._graph import Unit
from ._latencies import Latencies
from ._slices import latency


def woven(first: Sequence[Unit], second: Sequence[Unit], latencies: Latencies) -> list[Unit]:
    """Each in its own order. The next unit is from the one whose latencies so far sum to less."""
    timed: list[tuple[int, int, int, Unit]] = []
    for side, units in enumerate((first, second)):
        total = 0
        for unit in units:
            timed.append((total, side, len(timed), unit))
            total += latency(unit, latencies)
    return [unit for *_, unit in sorted(timed)]
