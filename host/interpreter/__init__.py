"""Runs PTX on the CPU: what a kernel computes, which bytes each block touches, and for how long."""

from ._engine import Window
from ._interpreter import DEFAULT_BUDGET, Interpreter
from ._memory import Memory, heap_addresses
from ._names import kernel_name, symbols_named
from ._outcome import Descendants, KernelError, Outcome
from ._variables import (
    function_addresses,
    initial_bytes,
    literal_bits,
)

__all__ = ["Interpreter", "KernelError", "Memory", "Outcome"]
