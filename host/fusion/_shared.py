"""Two kernels' dynamic shared memory, one after the other."""

from collections.abc import Iterator
from dataclasses import replace

from ..ptx import Address, Function, Instruction, Name, Statement, Variable
from ..ptx.reach import mentions
from ..ptx.renaming import with_names
from ._code import code
from ._inline import is_dynamic
from ._kernels import DynamicShared

SIZE = "%dynamic_smem_size"
_ARRAY = "$dynamic_shared"


def divide(
    kernels: tuple[Function, Function], sizes: tuple[int | None, int | None]
) -> DynamicShared:
    def uses(kernel: Function) -> bool:
        steps = kernel.instructions()
        return any(map(is_dynamic, kernel.variables)) or any(SIZE in one.uses() for one in steps)

    arrays = [one for kernel in kernels for one in kernel.variables if is_dynamic(one)]
    alignment = max([16, *(one.alignment for one in arrays)])
    return DynamicShared((uses(kernels[0]), uses(kernels[1])), sizes, alignment)


def declaration(dynamic: DynamicShared) -> tuple[Variable, ...]:
    array = Variable(
        _ARRAY, "shared", "b8", shape=(None,), align=dynamic.alignment, linkage="extern"
    )
    return (array,) * any(dynamic.used)


def prologue(dynamic: DynamicShared) -> tuple[Statement, ...]:
    """Works out each kernel's size, and where the second's part begins."""
    if not all(dynamic.used):
        return ()
    if dynamic.halved:
        sizes = f"""
            mov.u32 %f_t, {SIZE};
            shr.u32 %f_t, %f_t, 1;
            and.b32 %f_t, %f_t, {-dynamic.alignment};
            mov.u32 %f_size_a, %f_t;
            mov.u32 %f_size_b, %f_t;"""
    else:
        sizes = f"""
            mov.u32 %f_size_a, {dynamic.sizes[0]};
            mov.u32 %f_t, {dynamic.aligned(dynamic.sizes[0] or 0)};
            mov.u32 %f_size_b, {SIZE};
            sub.u32 %f_size_b, %f_size_b, %f_t;"""
    return code(f"""{sizes}
        mov.u32 %f_base, {_ARRAY};
        add.u32 %f_base, %f_base, %f_t;
        cvt.u64.u32 %f_base64, %f_base;""")


def relocated(kernel: Function, dynamic: DynamicShared, second: bool) -> Function:
    """The kernel with its own part in place of its dynamic arrays."""
    arrays = {variable.name for variable in kernel.variables if is_dynamic(variable)}
    size = f"%f_size_{'ab'[second]}" if all(dynamic.used) else SIZE
    names = dict.fromkeys(arrays, _ARRAY) | {SIZE: size}

    def rewrite(old: Statement) -> Iterator[Statement]:
        step = with_names(old, lambda name: names.get(name, name))
        moved = second and all(dynamic.used)
        if moved and isinstance(step, Instruction) and _ARRAY in mentions(step):
            yield from _from_base(step)
        else:
            yield step

    return replace(
        kernel,
        variables=tuple(one for one in kernel.variables if one.name not in arrays),
        body=tuple(new for old in kernel.body or () for new in rewrite(old)),
    )


def _from_base(step: Instruction) -> Iterator[Statement]:
    operands = []
    for operand in step.operands:
        if isinstance(operand, Address) and operand.base == _ARRAY:
            if any(word.startswith("shared") for word in step.modifiers):
                operand = replace(operand, base="%f_base")
            else:
                yield from code("cvta.shared.u64 %f_address, %f_base64;")
                operand = replace(operand, base="%f_address")
        elif isinstance(operand, Name) and operand.text == _ARRAY:
            if step.types and step.types[-1].endswith("64"):
                yield from code(f"add.s64 %f_address, %f_base64, {operand.offset};")
                operand = Name("%f_address")
            else:
                yield from code(f"add.s32 %f_offset, %f_base, {operand.offset};")
                operand = Name("%f_offset")
        operands.append(operand)
    yield replace(step, operands=tuple(operands))
