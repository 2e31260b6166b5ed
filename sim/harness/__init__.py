"""The RTL, compiled, with a timed memory: the scheduler among timed SMs, or the whole GPU."""

from ._build import (
    SIMULATORS,
    build_simulator,
    choose_simulator,
)
from ._design import design_key
from ._simulate import simulate
from ._simulate_gpu import simulate_gpu

__all__ = ["simulate", "simulate_gpu"]
