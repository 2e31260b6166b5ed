"""The words for a block's fault."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...spec.gpu import GPU_REGISTERS, Fault
from ...spec.image import unpack
from ..compiler import DEVICE_LAUNCH, Kernel, Trap
from ..interpreter import kernel_name
from ..ptx import Module

if TYPE_CHECKING:
    from ._program import GpuProgram

_CAUSES: Mapping[int, str] = {
    Fault.ILLEGAL_INSTRUCTION: "an illegal instruction",
    Fault.WILD_ADDRESS: "a wild address",
    Fault.MISALIGNED_ADDRESS: "a misaligned address",
    Fault.BARRIER_DEADLOCK: "a barrier that can never complete",
    Fault.TRAP: "a trap",
    Fault.BAD_DESCRIPTOR: "a bad descriptor",
}
_TRAPS: Mapping[int, tuple[str, str]] = {
    Trap.POOL_EXHAUSTED: (
        "a launch for which the pool has no room",
        "Its {size:,} bytes are never reused. Do the threads launch far more than they did in the "
        "interpreter, as through a race? `load_program` takes a larger `pool_bytes`",
    ),
    Trap.NO_KERNEL: ("a launch of what is no kernel", ""),
    Trap.NOT_COMPILED: (
        "a launch of a kernel that the RTL SM cannot run",
        "The interpreter made no such launch; look for a race",
    ),
    Trap.NO_LAUNCHER: (
        "a launch from the device",
        "The interpreter made none, so look for a race; and device_slots is 0, so set that",
    ),
}


def describe_fault(registers: Mapping[str, int], program: "GpuProgram") -> str:
    """Such as `a trap in kernel k, launch 2, block (1,0,0), on SM 0, at app.cu:7 (PTX line 40)`."""
    fault, rest = (unpack(GPU_REGISTERS[n].fields, registers[n]) for n in ("fault", "fault_yz"))
    cause = _CAUSES.get(fault["status"], f"fault {fault['status']}")
    number, pc = registers["fault_launch"], registers["fault_pc"]
    launch = "launched from the device" if number & DEVICE_LAUNCH else f"launch {number}"
    block = f"{launch}, block ({registers['fault_x']},{rest['y']},{rest['z']}), on SM {fault['sm']}"
    has_pc = fault["status"] != Fault.BAD_DESCRIPTOR
    if not (found := _kernel_of(program, number, pc if has_pc else -1)):
        return f"{cause} in {'a grid ' * bool(number & DEVICE_LAUNCH)}{block}"
    module, kernel, entry = found
    where = f"in kernel {kernel_name(kernel.name)}, {block}"
    if not has_pc:
        return f"{cause} {where}"
    if not 0 <= pc - entry < len(kernel.instructions):
        return f"{cause} {where}, at instruction {pc}, which is not that kernel's"
    advice = ""
    if fault["status"] == Fault.TRAP and program.pool:
        cause, advice = _TRAPS.get(kernel.traps.get(pc - entry, Trap.PROGRAM), (cause, ""))
        advice = advice and f". {advice.format(size=program.pool.size)}"
    return f"{cause} {where}, at {_place(module, kernel.ptx_lines[pc - entry])}{advice}"


def _kernel_of(program: "GpuProgram", launch: int, pc: int) -> tuple[Module, Kernel, int] | None:
    """With its module and entry. For a launch from the device, it is the code that tells."""
    if launch < len(program.kernels):
        module = program.capture.loads[program.capture.launches[launch].module].module
        return module, program.kernels[launch], program.layout.entries[launch]
    if launch & DEVICE_LAUNCH and program.pool:
        children = program.pool.children, program.children, program.layout.child_entries
        for child, kernel, entry in zip(*children, strict=True):
            if kernel and 0 <= pc - entry < len(kernel.instructions):
                return child.module, kernel, entry
    return None


def _place(module: Module, line: int) -> str:
    instructions = (one for function in module.functions for one in function.instructions())
    return next((one.place for one in instructions if one.line == line), f"PTX line {line}")
