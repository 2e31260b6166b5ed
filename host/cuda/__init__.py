"""CUDA programs: what they ask of a GPU, and running them without one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._arguments import DeviceArray
    from ._build import source_files
    from ._capture import capture
    from ._device import Device
    from ._executor import ChecksumError, Observer, replay
    from ._file import read_capture, write_capture
    from ._kernels import h100_room
    from ._nvcc import (
        assembled_registers,
        find_nvcc,
        include_folder,
        require_nvcc,
    )
    from ._options import ProgramOptions
    from ._signature import SOURCE_SUFFIXES, is_capture
    from .operations import Capture

__all__ = [
    "Capture",
    "Device",
    "DeviceArray",
    "ProgramOptions",
    "capture",
    "include_folder",
    "read_capture",
    "replay",
    "source_files",
    "write_capture",
]

# Imported on first use, so that a reader of `operations` does not pay for the interpreter.
_MODULES = {
    "._arguments": ("DeviceArray",),
    "._build": ("source_files",),
    "._capture": ("capture",),
    "._device": ("Device",),
    "._executor": ("ChecksumError", "Observer", "replay"),
    "._file": ("read_capture", "write_capture"),
    "._kernels": ("h100_room",),
    "._nvcc": ("assembled_registers", "find_nvcc", "include_folder", "require_nvcc"),
    "._options": ("ProgramOptions",),
    "._signature": ("SOURCE_SUFFIXES", "is_capture"),
    ".operations": ("Capture",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
