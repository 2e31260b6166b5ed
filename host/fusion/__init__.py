"""Fusing two independent kernels into one, after GoPTX (Wu et al., DAC 2025)."""

from ...spec.fusion import STRATEGIES
from ._fuse import SPARE_REGISTERS, fuse
from ._kernels import Fused, FusionError, Kernel, read_kernel
from ._latencies import LATENCIES, Latencies
from ._merge import Passes

__all__ = [
    "LATENCIES",
    "STRATEGIES",
    "Fused",
    "FusionError",
    "Kernel",
    "Latencies",
    "Passes",
    "fuse",
    "read_kernel",
]
