"""The C++ engine, and the structures that it shares with Python."""

import ctypes
import platform
from ctypes import Structure, c_char, c_char_p, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np

from ...native.library import load_library

ROW_BYTES = 128
RESERVED_ROWS = 2
SHARED_START = 1024
MOST_SHARED = 1 << 24
"""The most bytes of shared memory that a block may have here, far more than on any GPU."""


class Window(IntEnum):
    """The upper half of a generic address that is not in global memory."""

    SHARED = 1 << 13
    LOCAL = 2 << 13
    PARAMETER = 3 << 13
    WORKSPACE = 4 << 13
    FUNCTION = 5 << 13
    BUFFER = 6 << 13


class Unit(IntEnum):
    NONE = 0
    ALU = 1
    SLOW = 2
    SHARED = 3


class Kind(IntEnum):
    """Of a `COST`."""

    INTEGER, FLOATING, ROUTINE, SLOW, SHUFFLE, FENCE = range(6)
    LOAD, STORE, COPY, ATOMIC, FLOAT_ATOMIC = range(6, 11)


COST = np.dtype(
    [
        ("position", "u4"),
        ("instructions", "u2"),
        *((name, "u1") for name in ("kind", "control", "space", "bytes")),
    ],
    align=True,
)
MACHINE = (
    *("sms", "blocks_per_sm", "warps_per_sm", "shared_per_sm", "shared_page"),
    *("lanes", "l1_bytes", "code_cache_bytes", "alu_latency", "float_latency", "slow_latency"),
    *("shared_latency", "cache_latency", "branch_latency", "memory_latency", "bus_latency"),
    *("atomic_cycles", "block_cycles", "warp_cycles"),
)
"""The keys of `Config` that make a `Machine`."""
STEP = np.dtype(
    [
        ("run", "u8"),
        ("offset", "i8"),
        ("guard", "u4"),
        ("inverted", "u4"),
        *((name, "u1") for name in ("unit", "wait_count", "result_count", "warned")),
        ("operands", "u4", 7),
        ("waits", "u2", 8),
        ("results", "u2", 6),
    ],
    align=True,
)
FUNCTION = np.dtype(
    [
        ("address", "u8"),
        *((name, "u4") for name in ("entry", "registers", "cleared", "local", "parameters")),
    ],
    align=True,
)
GRID = np.dtype(
    [
        *(("kernel", "u4"), ("grid", "u4", 3), ("block", "u4", 3), ("shared", "u4")),
        *((name, "u4") for name in ("depth", "needed", "enough")),
    ]
)


class Operation(Structure):
    _fields_ = (("run", c_void_p), ("result_rows", c_uint32))


class Program(Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("steps", "constants", "functions", "parameters")),
        *((name, c_uint32) for name in ("step_count", "function_count", "parameter_count")),
        ("static_shared", c_uint32),
    )


class Launchable(Structure):
    _fields_ = (
        ("address", c_uint64),
        ("program", Program),
        ("costs", c_void_p),
        ("argument_bytes", c_uint32),
        ("most_threads", c_uint32),
    )


class Request(Structure):
    _fields_ = (
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("dynamic_shared", c_uint32),
        ("argument_bytes", c_uint32),
        ("budget", c_uint64),
        ("room", c_uint32),
        ("device_rooms", c_uint32 * 32),
        ("latencies", c_uint32 * 5),
        ("region_count", c_uint32),
        ("regions", c_void_p),
        ("arguments", c_char_p),
        ("heap_address", c_uint64),
        ("heap_granules", c_uint64),
        ("heap_lengths", c_void_p),
        ("machine", ctypes.POINTER(c_uint32)),
        ("costs", c_void_p),
        ("launchable", ctypes.POINTER(Launchable)),
        ("launchable_count", c_uint32),
    )


class Report(Structure):
    OTHER, REFUSED, MISALIGNED, STRAY_READ, STRAY_WRITE, WARNING, NO_ROOM, PERHAPS_NO_ROOM = range(
        8
    )
    _fields_ = (
        ("kind", c_uint32),
        ("step", c_uint32),
        ("block", c_uint64),
        ("thread", c_uint32),
        ("size", c_uint32),
        ("address", c_uint64),
        ("grid", c_uint32),
        ("text", c_char * 1024),
    )


class Status(Structure):
    RUNNING, DONE, FAILED, OUT_OF_MEMORY = range(4)
    _fields_ = (
        ("state", c_uint32),
        ("report_count", c_uint32),
        ("reports", ctypes.POINTER(Report)),
        ("finished", c_uint64),
        ("instructions", c_uint64),
        ("printed", c_void_p),
        ("printed_bytes", c_uint64),
        ("boxes", c_void_p),
        ("box_count", c_uint64),
        ("cycles", c_void_p),
        ("work", c_void_p),
        ("first_store", c_void_p),
        ("blocks", c_uint64),
        ("grids", c_void_p),
        ("grid_count", c_uint64),
        ("spawns", c_void_p),
        ("spawn_count", c_uint64),
    )


_FLAGS = (
    "-O3",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fvisibility=hidden",
)
_X86_FLAGS = ("-march=native", "-mprefer-vector-width=512")


@cache
def library() -> ctypes.CDLL:
    """The engine, compiled on first use."""
    folder = Path(__file__).parent
    sources = sorted(folder.glob("*.cpp"), key=lambda path: (path.stem != "engine", path))
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    engine = load_library(*sources, flags=_FLAGS + _X86_FLAGS * x86)
    engine.find_operation.restype = ctypes.POINTER(Operation)
    engine.create_engine.restype = c_void_p
    engine.destroy_engine.argtypes = [c_void_p]
    engine.advance.argtypes = [c_void_p, *map(ctypes.POINTER, (Program, Request, Status))]
    engine.destroy_engine.restype = engine.advance.restype = None
    return engine


@cache
def operation(name: str) -> Operation | None:
    """What does a step, if the engine has one of that name."""
    found = library().find_operation(name.encode())
    return found.contents if found else None
