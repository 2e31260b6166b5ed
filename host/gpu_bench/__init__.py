"""Kernels with their launches and inputs, and timing their fusions on a real GPU.

docs/fusion_benchmark.md has the file's format and the method.
"""

from ._case import Buffer, Case, Scalar
from ._read import read_cases
from ._results import Pair, Trial, Tuning
from ._tune import CAPS, tune
from ._variants import ABLATION, VARIANTS

__all__ = ["ABLATION", "CAPS", "VARIANTS", "Case", "Pair", "Tuning", "read_cases", "tune"]
