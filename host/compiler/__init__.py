"""Compiles a PTX kernel for the RTL SM. docs/compiler.md says what it takes, and how."""

from ._kernel import Kernel, Trap
from ._lower import lower
from ._pool import (
    DEVICE_LAUNCH,
    Child,
    LaunchPool,
    Record,
    record_bytes,
    record_room,
)

__all__ = ["Kernel", "lower"]
