"""What CUDA allows a launch on an H100. cuda/runtime/properties.cpp tells programs the same."""

from ..spec.errors import InputError

MAX_GRID = (2**31 - 1, 65_535, 65_535)
MAX_BLOCK = (1024, 1024, 64)
MAX_THREADS = 1024
"""Of a block."""
MAX_REGISTERS = 255
"""Of a thread."""
DEFAULT_SHARED = 49_152
"""A block's bytes of shared memory unless its kernel asks for more, and the most that is static."""
MAX_SHARED = 232_448

_LOWEST_CAP = 16


def check_register_cap(cap: int) -> None:
    """Refuse a cap on a thread's registers that ptxas would not take."""
    if not _LOWEST_CAP <= cap <= MAX_REGISTERS:
        raise InputError(
            f"a cap on registers must be from {_LOWEST_CAP} to {MAX_REGISTERS}, not {cap}"
        )
