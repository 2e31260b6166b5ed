"""Kernels with their launches and inputs, and timing their fusions on a real GPU."""

from ._case import Buffer, Case, Scalar
from ._read import read_cases

__all__ = ["Buffer", "Case", "Scalar", "read_cases"]
