"""What two kernels must agree on, and what they must leave room for."""

from collections.abc import Sequence
from math import prod

from ...spec.config import WARP_THREADS
from ..cuda.operations import Dim3
from ..launch_limits import DEFAULT_SHARED, MAX_BLOCK, MAX_THREADS
from ..ptx import Directive, Function, layout
from ._kernels import DynamicShared, FusionError, Kernel, doubled
from ._syncs import Sync, sync_of

_DEEPEST_BLOCK = MAX_BLOCK[2]
_PARAMETER_BYTES, _MORE_PARAMETER_BYTES = 4096, 32_764
_CLUSTERS = ("reqnctapercluster", "explicitcluster", "maxclusterrank", "blocksareclusters")
_SUMS = ("%total_smem_size", "%aggr_smem_size")
_RESERVED = tuple(f"%reserved_smem_offset_{part}" for part in ("begin", "end", "cap", "0", "1"))
_WORKSPACE = ("%envreg1", "%envreg2")
_LANES = ("%laneid", *(f"%lanemask_{relation}" for relation in ("eq", "le", "lt", "ge", "gt")))


def watched(horizontal: bool) -> set[str]:
    """The special registers whose readers these checks must see."""
    return {*_SUMS, *_RESERVED, *((*_WORKSPACE, *_LANES) if horizontal else ())}


def counts_lanes(kernel: Function) -> bool:
    return _reads(kernel, _LANES)


def _reads(kernel: Function, specials: Sequence[str]) -> bool:
    return any(name in specials for step in kernel.instructions() for name in step.uses())


def check_pair(kernels: Sequence[Function], horizontal: bool) -> None:
    for kernel in kernels:
        _check_instructions(kernel)
    if all(_reads(kernel, _RESERVED) for kernel in kernels):
        raise FusionError("both use the shared memory that CUDA reserves for cooperative groups")
    if horizontal and all(_reads(kernel, _WORKSPACE) for kernel in kernels):
        raise FusionError("side by side, they would use the grid's one barrier at the same time")


def _check_instructions(kernel: Function) -> None:
    for step in kernel.instructions():
        if step.opcode == "setmaxnreg":
            cause = "sets its own number of registers"
        elif step.opcode in ("alloca", "stackrestore"):
            cause = "moves the stack pointer, which both would share"
        elif sync_of(step) == Sync.MASKED and "sync" not in step.modifiers:
            cause = f"has a {step.opcode} without a mask, which today's GPUs lack"
        elif sync_of(step) == Sync.MASKED and not step.operands:
            cause = f"has a {step.opcode} without operands"
        elif any(name in _SUMS for name in step.uses()):
            cause = "reads the size of all its block's shared memory"
        else:
            continue
        raise FusionError(f"{step.place}: {kernel.name} {cause}")


def common_block(kernels: Sequence[Kernel]) -> Dim3 | None:
    """The block that both have, if their launches or directives tell."""
    functions = [kernel.module.function[kernel.name] for kernel in kernels]
    required = [
        _dim3(one.words) for f in functions for one in f.directives if one.name == "reqntid"
    ]
    blocks = [*(kernel.block for kernel in kernels), *required]
    for what, shapes in (("grids", [kernel.grid for kernel in kernels]), ("blocks", blocks)):
        if len(known := list(dict.fromkeys(_dim3(one) for one in shapes if one))) > 1:
            raise FusionError(f"their {what} clash: {' and '.join(map(_text, known))}")
    block = next((_dim3(one) for one in blocks if one), None)
    if block and block[2] > _DEEPEST_BLOCK:
        raise FusionError(f"a block of {_text(block)} is more than {_DEEPEST_BLOCK} deep")
    for function in functions:
        if block and not 0 < prod(block) <= function.most_threads:
            raise FusionError(
                f"a block of {_text(block)} clashes with {function.name}, which takes from 1 to "
                f"{function.most_threads} threads"
            )
    return block


def halved_block(block: Dim3, whole_warps: bool) -> Dim3:
    """The block of a horizontal fusion."""
    both = doubled(block)
    if prod(both) > MAX_THREADS or both[2] > _DEEPEST_BLOCK:
        raise FusionError(f"side by side they need a block of {_text(both)}, which is too large")
    if whole_warps and prod(block) % WARP_THREADS:
        raise FusionError(
            f"side by side, blocks of {prod(block)} threads would share a warp, and they "
            "synchronize or count lanes"
        )
    return both


def directives(
    kernels: Sequence[Function], block: Dim3 | None, horizontal: bool, max_registers: int | None
) -> tuple[Directive, ...]:
    """The fused kernel's. Hints about registers were meant for one kernel, and are dropped."""
    first, second = ([one for one in f.directives if one.name in _CLUSTERS] for f in kernels)
    if set(first) != set(second):
        raise FusionError("their clusters clash")
    names = {one.name for kernel in kernels for one in kernel.directives}
    if block and (horizontal or "reqntid" in names):
        first.append(Directive("reqntid", block))
    elif "maxntid" in names:
        most = min(kernel.most_threads for kernel in kernels) << horizontal
        first.append(Directive("maxntid", (min(most, MAX_THREADS), 1, 1)))
    return (*first, *[Directive("maxnreg", (max_registers or 0,))] * bool(max_registers))


def check_room(fused: Function, version: str, dynamic: DynamicShared, max_shared: int) -> None:
    static = layout(one for one in fused.variables if one.space == "shared")[1]
    if static > DEFAULT_SHARED:
        raise FusionError(
            f"they need {static:,} bytes of static shared memory, over {DEFAULT_SHARED:,}"
        )
    total = static + dynamic.total(dynamic.sizes[0] or 0, dynamic.sizes[1] or 0)
    if total > max_shared:
        raise FusionError(f"they need {total:,} bytes of shared memory, over {max_shared:,}")
    recent = [int(part) for part in version.split(".")] >= [8, 1]
    most = _MORE_PARAMETER_BYTES if recent else _PARAMETER_BYTES
    if (size := layout(fused.parameters)[1]) > most:
        raise FusionError(f"their parameters take {size:,} bytes, over {most:,}")


def _dim3(sides: Sequence[int | str]) -> Dim3:
    x, y, z, *_ = *map(int, sides), 1, 1, 1
    return x, y, z


def _text(shape: Dim3) -> str:
    return " x ".join(map(str, shape))
