"""The words for what the engine reports."""

import math
from collections.abc import Sequence

from ...spec.residency import Room
from ..plural import counted
from ._decoder import Kernel
from ._engine import SHARED_START, Report, Request, Window
from ._memory import Memory
from ._names import kernel_name

_NEAR = 1 << 32


def describe(report: Report, kernel: Kernel, request: Request, memory: Memory, room: Room) -> str:
    """Such as `app.cu:7 (PTX line 40): kernel k, block (2,0,0), thread (5,0,0): what happened`."""
    instruction = kernel.origins[report.step]
    block, thread = _index(report.block, request.grid), _index(report.thread, request.block)
    if report.kind in (Report.OTHER, Report.WARNING):
        cause = report.text.decode(errors="replace")
    elif report.kind == Report.NO_ROOM:
        cause = room.too_small(math.prod(request.grid))
    elif report.kind == Report.PERHAPS_NO_ROOM:
        cause = f"{report.text.decode()}. Perhaps {room.too_small(math.prod(request.grid))}"
    elif report.kind == Report.REFUSED:
        cause = kernel.refusals[report.step]
    else:
        what = {
            Report.MISALIGNED: "misaligned access",
            Report.STRAY_READ: "out-of-bounds read",
            Report.STRAY_WRITE: "out-of-bounds write",
        }[report.kind]
        size = counted(report.size, "byte")
        cause = f"{what} of {size} at {_whereabouts(report.address, kernel, request, memory)}"
        cause += "; it gives 0" * (report.kind == Report.STRAY_READ)
    name = kernel_name(kernel.name) + " (launched from the device)" * (report.grid > 0)
    return f"{instruction.place}: kernel {name}, block {block}, thread {thread}: {cause}"


def _index(linear: int, shape: Sequence[int]) -> str:
    rest, x = divmod(linear, shape[0])
    z, y = divmod(rest, shape[1])
    return f"({x},{y},{z})"


def _whereabouts(address: int, kernel: Kernel, request: Request, memory: Memory) -> str:
    window, offset = divmod(address + (1 << 31), 1 << 32)
    offset -= 1 << 31
    if window == Window.SHARED:
        size = kernel.program.static_shared + request.dynamic_shared
        return f"offset {offset - SHARED_START} of the block's {size} bytes of shared memory"
    if window == Window.LOCAL:
        return f"offset {offset} of the thread's local memory"
    if window == Window.PARAMETER:
        return f"offset {offset} of the kernel's {request.argument_bytes} bytes of parameters"
    if window == Window.BUFFER:
        return f"{address:#x}, outside the arguments of a launch"
    region = memory.nearest(address)
    if region is None or abs(address - region.address) > len(region.data) + _NEAR:
        return f"{address:#x}, far from every allocation"
    where = f"offset {address - region.address} of {region.name}"
    return f"{address:#x}, {where}, which has {len(region.data)} bytes"
