"""Branches, calls and returns."""

from collections.abc import Mapping, Sequence

from ...ptx import Name, Operand, Variable
from ...ptx.calls import WAIT_FOR_CHILDREN, call_parts
from ...rounding import round_up
from .._names import kernel_name
from .frame import SLOT_BYTES, rows_of
from .translation import RefusalError, Rule, Translation, upper

BEGIN_LAUNCH = "__cudaCDP2GetParameterBufferV2"
# What CUDA provides: the bytes of the result and of each argument.
_LIBRARY = {
    "vprintf": (4, (8, 8)),
    "__assertfail": (0, (8, 8, 4, 8, 8)),
    "malloc": (8, (8,)),
    "free": (0, (8,)),
    BEGIN_LAUNCH: (8, (8, 16, 16, 4)),  # a dim3 fills its slot
    "__cudaCDP2LaunchDeviceV2": (4, (8, 8)),
    "__cudaCDP2GetLastError": (4, ()),
    "__cudaCDP2PeekAtLastError": (4, ()),
    "__cudaCDP2StreamCreateWithFlags": (4, (8, 4)),
    "__cudaCDP2StreamDestroy": (4, (8,)),
    "__cudaCDP2StreamWaitEvent": (4, (8, 8, 4)),
    "__cudaCDP2EventCreateWithFlags": (4, (8, 4)),
    "__cudaCDP2EventRecord": (4, (8, 8)),
    "__cudaCDP2EventRecordWithFlags": (4, (8, 8, 4)),
    "__cudaCDP2EventDestroy": (4, (8,)),
}


def receive(t: Translation) -> None:
    """On entry: fetch the parameters that are registers."""
    for variable in t.frame.function.parameters:
        _move_passed_register(t, "load", variable)


def _move_passed_register(t: Translation, action: str, variable: Variable) -> None:
    if (register := t.frame.registers.get(variable.name)) and variable.name in t.frame.local:
        offset = t.frame.local[variable.name][1]
        _move_local(t, action, offset, register.operand, rows_of(register.type))


def _move_local(t: Translation, action: str, offset: int, value: int, rows: int) -> None:
    words = (upper(value, row) for row in range(rows))
    t.emit(f"{action}.local.{4 * rows}", t.compute("local_address"), *words, offset=offset)


def _return(t: Translation) -> None:
    t.take("uni")
    t.operands(0)
    if t.opcode == "exit" or t.frame.function.kernel:
        t.emit("exit")
        return
    for variable in t.frame.function.results:
        _move_passed_register(t, "store", variable)
    t.emit("return")


def _call(t: Translation) -> None:
    t.take("uni")
    t.whole_path = True
    t.operands(1, 2, 3, 4)
    name, results, arguments = call_parts(t.instruction)
    if not name:
        raise RefusalError("the call names no function")
    callee = t.assembly.module.function.get(name)
    if name == WAIT_FOR_CHILDREN:
        t.emit("wait_for_children")
        t.emit("nothing")
        return
    if callee and callee.body is None:
        name = name.removesuffix("_ptsz")  # a block has one stream, whichever is its default
        if name not in _LIBRARY:
            raise RefusalError(_lacking(name))

    offsets, end = [], t.frame.outgoing
    for operand in (*results, *arguments):
        offsets.append(end)
        variable = _variable(t, operand)
        end += round_up(variable.size, SLOT_BYTES) if variable else SLOT_BYTES
    t.frame.local_bytes = max(t.frame.local_bytes, end)
    for operand, offset in zip(arguments, offsets[len(results) :], strict=True):
        _pass(t, operand, offset, out=True)
    if callee and callee.body is None:
        _call_library(t, name, offsets[: len(results)], offsets[len(results) :])
    else:
        address, rows = t.source(Name(name), "u64"), t.constant((end - t.frame.outgoing) // 4)
        t.timed = t.emit("call", address, rows, offset=t.frame.outgoing // 4)
    for operand, offset in zip(results, offsets, strict=False):
        _pass(t, operand, offset, out=False)


def _lacking(name: str) -> str:
    if name.startswith("__cudaCDP2"):
        return f"cuda{name.removeprefix('__cudaCDP2')} is not supported in device code"
    return f"unsupported call of {kernel_name(name)}, which is not in the PTX"


def _variable(t: Translation, operand: Operand) -> Variable | None:
    name = operand.text if isinstance(operand, Name) else None
    known = name in t.frame.local and name not in t.frame.registers
    return t.frame.local[name][0] if name and known else None


def _pass(t: Translation, operand: Operand, offset: int, *, out: bool) -> None:
    """Copy an argument to its place among the callee's parameters, or a result back."""
    if variable := _variable(t, operand):
        own, piece = t.frame.local[variable.name][1], t.temporary(4)
        source, target = (own, offset) if out else (offset, own)
        base = t.compute("local_address")
        for done in range(0, variable.size, SLOT_BYTES):
            rows = 1 if variable.size <= 4 else 2 if variable.size <= 8 else 4
            words = [upper(piece, row) for row in range(rows)]
            t.emit(f"load.local.{4 * rows}", base, *words, offset=source + done)
            t.emit(f"store.local.{4 * rows}", base, *words, offset=target + done)
        return
    register = t.frame.registers.get(operand.text) if isinstance(operand, Name) else None
    kind = register.type if register else "b64"
    value = t.source(operand, kind) if out else t.target(operand, kind)
    _move_local(t, "store" if out else "load", offset, value, rows_of(kind))


def _call_library(
    t: Translation, name: str, results: Sequence[int], arguments: Sequence[int]
) -> None:
    result_bytes, sizes = _LIBRARY[name]
    if len(arguments) != len(sizes) or len(results) > bool(result_bytes):
        raise RefusalError(f"the call's arguments do not fit {name}")
    values = [t.temporary(max(2, size // 4)) for size in sizes]
    for value, offset, size in zip(values, arguments, sizes, strict=True):
        _move_local(t, "load", offset, value, size // 4)
    result = t.compute(name, *values)
    for offset in results:
        _move_local(t, "store", offset, result, result_bytes // 4)


def _branch(t: Translation) -> None:
    """The targets are filled in once the whole function has its steps."""
    t.take("uni")
    if t.opcode == "bra":
        t.operands(1)
        t.emit("branch")
    else:
        t.need("idx")
        t.emit("branch_indexed", t.source(t.operands(2)[0], "u32"))


def _sleep(t: Translation) -> None:
    t.emit("sleep", t.source(t.operands(1)[0], t.need("u32")))


def _trap(t: Translation) -> None:
    t.emit("trap")


RULES: Mapping[str, Rule] = {
    **dict.fromkeys(("ret", "exit"), _return),
    **dict.fromkeys(("bra", "brx"), _branch),
    **dict.fromkeys(("trap", "brkpt"), _trap),
    "call": _call,
    "nanosleep": _sleep,
}
