"""A control without any CUDA: the same graph, with blocks that take unequal times."""

from gridloom.host.graphs import wavefront
from gridloom.spec.workload import Workload

MEAN = 10_000


def uneven(side: int, spread: int) -> Workload:
    """Each block's cycles are drawn evenly from within `spread` percent of the mean."""
    margin = MEAN * spread // 100
    return wavefront(side, side, cycles=(MEAN - margin, MEAN + margin))
