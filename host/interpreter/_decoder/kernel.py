"""A whole kernel, as the arrays that the engine runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....spec.errors import InputError
from ...ptx import Function, Instruction, Module, layout
from ...ptx.calls import call_parts
from ...ptx.reach import reachable_functions
from .. import _engine
from .assembly import Assembly, Step
from .control import BEGIN_LAUNCH
from .function import assemble


@dataclass(frozen=True)
class Kernel:
    name: str
    program: _engine.Program
    arrays: Sequence[NDArray[Any]]
    """What `program` points into."""
    argument_bytes: int
    uses_heap: bool
    launches: bool
    origins: Sequence[Instruction]
    """By step."""
    refusals: Mapping[int, str]
    """Why a thread that reaches one of these steps cannot go on."""
    functions: Sequence[Function]
    steps: Sequence[Step]


def decode(module: Module, name: str, symbols: Mapping[str, int]) -> Kernel:
    kernel = module.function.get(name)
    if kernel is None or not kernel.kernel or kernel.body is None:
        raise InputError(f"there is no kernel '{name}'", module.name)
    if module.address_size != 64:
        raise InputError("only PTX with .address_size 64 can run", module.name)
    functions = _functions(module, kernel)
    assembly = Assembly(module, functions, symbols)
    table = np.array([assemble(function, assembly) for function in functions], _engine.FUNCTION)
    steps = np.array([_record(step) for step in assembly.steps], _engine.STEP)
    constants = _aligned_rows(assembly.constants)
    parameters = np.array(assembly.parameter_rows, np.uint32)
    arrays = (steps, constants, table, parameters)
    program = _engine.Program(
        *(array.ctypes.data for array in arrays),
        len(steps),
        len(table),
        len(parameters),
        assembly.static_shared,
    )
    return Kernel(
        name,
        program,
        arrays,
        argument_bytes=layout(kernel.parameters)[1],
        uses_heap=any(step.name in ("malloc", "free") for step in assembly.steps),
        launches=any(step.name == BEGIN_LAUNCH for step in assembly.steps),
        origins=[step.origin for step in assembly.steps],
        refusals={at: step.refusal for at, step in enumerate(assembly.steps) if step.refusal},
        functions=functions,
        steps=assembly.steps,
    )


def _functions(module: Module, kernel: Function) -> list[Function]:
    """The kernel, and then what it may call in the order of their addresses."""
    functions = reachable_functions(module, kernel.name)
    calls = (one for f in functions for one in f.instructions() if one.opcode == "call")
    if any(call_parts(call).callee not in module.function for call in calls):
        # Another kernel may have made the pointer.
        functions[1:] = (function for function in module.functions if not function.kernel)
    return [function for function in functions if function.body is not None]


def _record(step: Step) -> tuple[Any, ...]:
    def padded(field: str, items: Sequence[int], filler: int) -> list[int]:
        return [*items, *[filler] * (_engine.STEP[field].shape[0] - len(items))]

    operation = _engine.operation(step.name)
    assert operation
    return (
        operation.run,
        (step.offset + (1 << 63)) % (1 << 64) - (1 << 63),
        step.guard,
        0xFFFFFFFF * step.inverted,
        step.unit,
        len(step.waits),
        len(step.results),
        False,
        padded("operands", step.operands, 0),
        padded("waits", step.waits, 0),
        padded("results", step.results, 1),
    )


def _aligned_rows(words: Sequence[int]) -> NDArray[np.uint32]:
    room = np.empty((len(words) + 1) * _engine.ROW_BYTES, np.uint8)
    start = -room.ctypes.data % _engine.ROW_BYTES
    rows = room[start : start - _engine.ROW_BYTES].view(np.uint32).reshape(len(words), 32)
    rows[:] = np.array(words, np.uint32)[:, None]
    return rows
