"""The compiler's passes, in their order."""

from collections.abc import Mapping

from ...spec.config import WARP_THREADS, Config
from ...spec.errors import InputError
from ...spec.isa import ZERO, Instruction, Opcode
from ...spec.resources import capacity
from ..interpreter import kernel_name
from ..ptx import Module, instruction_text
from ._back import FEWEST_REGISTERS, generate
from ._front import Unit, translate
from ._graph import reachable
from ._ir import Pseudo, values
from ._kernel import Kernel, Trap
from ._middle import optimise, place_constants, place_record_constants
from ._pool import LaunchPool, Shape


def lower(
    module: Module,
    kernel: str,
    block: Shape,
    config: Config,
    symbols: Mapping[str, int],
    *,
    pool: LaunchPool | None = None,
    from_device: bool = False,
) -> Kernel:
    """Compile a kernel for blocks of one shape. `symbols` has the module's variables' addresses.

    A kernel that launches needs a `pool`, and adds to its `children`. Each of those must be
    compiled `from_device`, and only then may sides of `block` be None.
    Raises `InputError` for what the SM cannot run.
    """
    if kernel not in (function.name for function in module.kernels):
        raise InputError(f"there is no kernel '{kernel}'", module.name)
    try:
        if module.address_size != 64:
            raise InputError("its PTX must have .address_size 64")
        if None in block and not from_device:
            raise InputError("only a launch from the device can leave its block's shape open")
        x, y, z = (None if side is None else int(side) for side in block)
        return _lower(Unit(module, kernel, (x, y, z), config, symbols, pool), from_device)
    except InputError as error:
        raise InputError(f"kernel {kernel_name(kernel)}: {error.cause}", module.name) from None


def _lower(unit: Unit, from_device: bool) -> Kernel:
    code, config = unit.code, unit.config
    budgets = _register_budgets(unit)
    translate(unit)
    optimise(code, unit.windows, has_shared=unit.shared_bytes > 0, from_device=from_device)
    remaining = list(values(reachable(code.entry)))
    if refused := [v.mode for v in remaining if v.op in (Pseudo.UNKNOWN, Pseudo.REFUSED)]:
        instruction, cause = unit.refusals[min(refused)]
        text = instruction_text(instruction)
        raise InputError(f"{instruction.place}: `{text}`: {cause}; use `--sm timed`")

    local = any(value.op in (Opcode.LD_LOCAL, Opcode.ST_LOCAL) for value in remaining)
    local_bytes = unit.local_bytes if local else 0
    table = None
    if from_device:
        place_record_constants(code, unit.argument_bytes)
    else:
        table = place_constants(code, unit.argument_bytes)
    lines, allocation = generate(code, budgets, max(1, WARP_THREADS // config.lanes), local_bytes)
    local_bytes += allocation.spilled_bytes
    if local_bytes > config.local_per_thread:
        raise InputError(
            f"a thread needs {local_bytes} bytes of local memory, and local_per_thread is "
            f"{config.local_per_thread}; raise that, or use `--sm timed`"
        )
    instructions = [line.instruction for line in lines]
    traps = {at: Trap(i.value) for at, i in enumerate(instructions) if i.opcode == Opcode.TRAP}
    for at in traps:
        instructions[at] = Instruction(Opcode.TRAP)
    return Kernel(
        name=unit.kernel.name,
        registers=allocation.registers,
        shared_bytes=unit.shared_bytes,
        local_bytes=local_bytes,
        instructions=tuple(instructions),
        traps=traps,
        ptx_lines=tuple(line.ptx_line for line in lines),
        approximate=unit.approximate,
        atomics=unit.atomics,
        float_atomics=unit.float_atomics,
        prints=unit.prints,
        children=frozenset(unit.children),
        _table=table,
    )


def _register_budgets(unit: Unit) -> list[int]:
    """The most registers that a thread can have, from a full SM down to one block on it."""
    config = unit.config
    most = min(config.threads_per_block, config.warps_per_sm * WARP_THREADS)
    threads = min(unit.most_threads, most) if None in unit.block else unit.most_threads
    if any(side is not None and side < 1 for side in unit.block) or threads > most:
        raise InputError(f"a block of {unit.block} threads does not fit; it can have 1 to {most}")
    warps = -(-threads // WARP_THREADS)
    blocks, warp_slots, pages, shared_pages = capacity(config)
    shared = max(1, -(-(unit.shared_bytes + config.shared_reserved) // config.shared_page))
    resident = max(
        1, min(blocks, warp_slots // warps, shared_pages // shared if unit.shared else blocks)
    )
    budgets = {
        min(ZERO, pages // (count * warps) * config.register_page // WARP_THREADS)
        for count in range(1, resident + 1)
    }
    if max(budgets) < FEWEST_REGISTERS:
        raise InputError(
            f"registers_per_sm = {config.registers_per_sm} leaves each of {threads} threads fewer "
            f"than the {FEWEST_REGISTERS} registers that it needs"
        )
    return sorted(budget for budget in budgets if budget >= FEWEST_REGISTERS)
