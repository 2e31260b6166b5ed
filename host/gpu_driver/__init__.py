"""The driver of `gridloom_gpu`: from a captured program to memory, registers and the host link.

docs/gpu_driver.md shows a whole run.
"""

from ._bus import bus_address, bus_memory
from ._layout import Layout
from ._link import HostLink
from ._program import GpuProgram, load_program

__all__ = ["GpuProgram", "HostLink", "bus_memory", "load_program"]
