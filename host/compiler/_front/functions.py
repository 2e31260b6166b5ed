"""A function's blocks, and the calls that bring in those of others."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ....spec.errors import InputError
from ....spec.isa import PC_BITS, Opcode
from ...interpreter import kernel_name
from ...ptx import Function, Instruction, Name, Operand
from ...ptx.calls import call_parts
from ...ptx.flow import EXIT
from ...ptx.vocabulary import FLOATS
from .._ir import Block, Pseudo, Value, Words
from . import (
    accesses,
    atomics,
    bits,
    collectives,
    comparisons,
    conversions,
    floats,
    integers,
    moves,
)
from .frame import Frame, words_of
from .launches import runtime_function
from .step import DoubleError, RefusalError, Rule, Step
from .unit import Unit

_BRANCHES = ("bra", "brx", "ret", "exit")
_DEEPEST = 64


def translate(unit: Unit) -> None:
    """Fill the unit's builder. Every thread that ends does so in `unit.exit`."""
    _inline(Frame(unit.kernel, unit, None, unit.exit), ())
    unit.code.emit(Opcode.EXIT)
    unit.code.finish()


def _inline(frame: Frame, arguments: Sequence[Words]) -> None:
    code, flow = frame.unit.code, frame.flow
    order = flow.order()
    blocks = {number: code.new_block() for number in order} | {EXIT: frame.end}
    blocks[0].opens = frame
    code.jump(blocks[0])
    code.block = blocks[0]
    for parameter, words in zip(frame.function.parameters, arguments, strict=False):
        frame.receive(parameter.name, words)
    done = set[int]()
    for number in order:
        frame.position, code.block = number, blocks[number]
        code.block.complete = done.issuperset(flow.predecessors[number])
        instructions = flow.blocks[number].instructions
        targets = [blocks[successor] for successor in flow.blocks[number].successors]
        for instruction in instructions:
            _translate(Step(instruction, frame), targets)
        if not code.block.successors:
            code.jump(targets[-1])
        done.add(number)
    code.block = frame.end


def _translate(step: Step, targets: Sequence[Block]) -> None:
    instruction, code = step.instruction, step.code
    code.line = instruction.line
    step.unit.translated += 1
    if step.unit.translated >> PC_BITS:
        raise InputError(f"with its calls inlined, it has over {1 << PC_BITS:,} instructions")
    try:
        guard = step.word(instruction.guard, "pred") if instruction.guard else code.word(1)
        if step.opcode in _BRANCHES:
            return _branch(step, guard, targets)
        with code.when(guard):
            _apply(step)
    except RefusalError as error:
        step.refuse(Pseudo.REFUSED, str(error))


def _apply(step: Step) -> None:
    is_float = any(kind in FLOATS for kind in step.instruction.types)
    rule = (is_float and floats.RULES.get(step.opcode)) or _RULES.get(step.opcode)
    try:
        if not rule:
            raise RefusalError(f"the RTL SM has no {step.opcode}")
        rule(step)
        if step.modifiers:
            raise RefusalError(f"the RTL SM has no {step.opcode} with .{step.modifiers[0]}")
    except RefusalError as error:
        op = Pseudo.UNKNOWN if isinstance(error, DoubleError) else Pseudo.REFUSED
        unknown = step.refuse(op, str(error))
        for name in step.instruction.defines():
            if kind := step.frame.type_of(name):
                step.frame.write(name, (unknown,) * words_of(kind))


def _branch(step: Step, guard: Value, targets: Sequence[Block]) -> None:
    """`targets` are the instruction's own, and then what follows if it has a guard."""
    code = step.code
    cases = [(guard, step.unit.exit if step.opcode == "exit" else targets[0])]
    if step.opcode == "brx":
        index = step.word(step.operands(2)[0])
        own = targets[:-1] if step.instruction.guard else targets
        cases = [(guard & index.equals(at), target) for at, target in enumerate(own)]
    if not step.instruction.guard:
        targets = [cases.pop()[1]]
    for condition, target in cases:
        following = code.new_block()
        code.branch(condition, target, following)
        code.block = following
    code.jump(targets[-1])


def _trap(step: Step) -> None:
    step.code.emit(Opcode.TRAP)


def _call(step: Step) -> None:
    step.take("uni")
    step.operands(1, 2, 3, 4)
    name, results, arguments = call_parts(step.instruction)
    callee = step.unit.module.function.get(name)
    if callee is None:
        pointer = step.word(Name(name), "u64")
        called = step.code.zero
        for candidate in _pointed_to(step, results, arguments):
            chosen = pointer.equals(step.unit.addresses[candidate.name])
            called |= chosen
            with step.code.when(chosen):
                _enter(step, candidate, results, arguments)
        with step.code.when(called ^ 1, rare=True):
            _trap(step)
    elif callee.body is not None or runtime_function(name):
        _enter(step, callee, results, arguments)
    elif name == "__assertfail":
        _trap(step)
    elif name == "vprintf":
        step.unit.prints = True
        for result in results:
            step.frame.receive(_passed(step, result), (step.code.zero,))
    else:
        raise RefusalError(f"the RTL SM cannot call {kernel_name(name)}")


def _pointed_to(
    step: Step, results: Sequence[Operand], arguments: Sequence[Operand]
) -> Iterator[Function]:
    """The functions that fit a call, and whose addresses any part of the module takes."""
    module = step.unit.module
    others: list[Instruction] = [one for f in module.functions for one in f.instructions()]
    named = {name for one in others if one.opcode != "call" for name in one.uses()}
    named |= {x.text for v in module.variables for x in v.initializer or () if isinstance(x, Name)}
    sizes = [step.frame.passed_bytes(getattr(x, "text", "")) for x in (*results, *arguments)]
    for function in module.functions:
        wanted = [variable.size for variable in (*function.results, *function.parameters)]
        if function.name in named and function.body is not None and not function.kernel:
            same = len(sizes) == len(wanted) and len(results) == len(function.results)
            if same and all(size in (None, want) for size, want in zip(sizes, wanted, strict=True)):
                yield function


def _passed(step: Step, operand: Operand) -> str:
    if not isinstance(operand, Name) or step.frame.passed_bytes(operand.text) is None:
        raise RefusalError("an operand should be a parameter or a register")
    return operand.text


def _enter(
    step: Step, callee: Function, results: Sequence[Operand], arguments: Sequence[Operand]
) -> None:
    callers: list[Function] = []
    frame: Frame | None = step.frame
    while frame:
        callers.append(frame.function)
        frame = frame.caller
    if any(caller is callee for caller in callers):
        raise RefusalError(f"{kernel_name(callee.name)} is recursive, and the RTL SM has no stack")
    if len(callers) > _DEEPEST:
        raise RefusalError(f"calls are nested more than {_DEEPEST} deep")
    if len(arguments) != len(callee.parameters) or len(results) > len(callee.results):
        raise RefusalError(f"the call does not fit {kernel_name(callee.name)}")
    given = []
    for argument, parameter in zip(arguments, callee.parameters, strict=True):
        named = isinstance(argument, Name) and step.frame.passed_bytes(argument.text) is not None
        words = step.frame.give(_passed(step, argument)) if named else None
        given.append(_fitted(step, words or step.words(argument, parameter.type), parameter.size))
    if provided := runtime_function(callee.name):
        if [parameter.size for parameter in callee.parameters] != list(provided.parameters):
            raise RefusalError(f"{callee.name} is not declared as CUDA 12 and 13 declare it")
        returned: Iterable[Words] = [provided.lowered(step, given)]
    else:
        inner = Frame(callee, step.unit, step.frame, step.code.new_block())
        _inline(inner, given)
        step.code.line, inner.position = step.instruction.line, 0
        returned = (inner.give(variable.name) for variable in callee.results)
    for result, words in zip(results, returned, strict=False):
        name = _passed(step, result)
        step.frame.receive(name, _fitted(step, words, step.frame.passed_bytes(name) or 0))


def _fitted(step: Step, words: Words, size: int) -> Words:
    return (*words, *[step.code.zero] * (size // 4))


_RULES: Mapping[str, Rule] = {
    "call": _call,
    "trap": _trap,
    "brkpt": _trap,
    **integers.RULES,
    **bits.RULES,
    **comparisons.RULES,
    **conversions.RULES,
    **moves.RULES,
    **accesses.RULES,
    **atomics.RULES,
    **collectives.RULES,
}
