"""One kernel with names of its own, and with each call inlined that fusion must see into."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..ptx import (
    Address,
    Function,
    Instruction,
    Label,
    Module,
    Name,
    Operand,
    Statement,
    Variable,
)
from ..ptx.calls import call_parts
from ..ptx.reach import mentions, reachable_functions
from ..ptx.renaming import with_names
from ._code import CALL_EDGE
from ._graph import negated
from ._kernels import FusionError
from ._syncs import may_poll, sync_of

_MOST_STATEMENTS = 1_000_000


def standalone(module: Module, kernel: str, letter: str, specials: set[str]) -> Function:
    """The kernel, with all that it declares and all its shared variables under `letter`.

    The calls that remain neither synchronize, nor exit, nor touch shared memory or `specials`. So
    both kernels can make them as they are.
    """
    return _Inliner(module, kernel, letter, specials).function


def is_dynamic(variable: Variable) -> bool:
    return variable.space == "shared" and None in variable.shape


class _Inliner:
    def __init__(self, module: Module, kernel: str, letter: str, specials: set[str]) -> None:
        self._module, self._letter, self._calls = module, letter, 0
        shared = [variable for variable in module.variables if variable.space == "shared"]
        self._outer = {one.name: f"${letter}m_{one.name}" for one in shared}
        self._inlined = _to_inline(reachable_functions(module, kernel), {*self._outer, *specials})
        self._variables = {
            new: replace(one, name=new, linkage=None)
            for one, new in zip(shared, self._outer.values(), strict=True)
        }
        self._passed: set[str] = set()
        self._size = 0

        function = module.function[kernel]
        rename = self._declare(function, letter)
        body = list(self._expand(function, rename, (kernel,), None))
        parameters = tuple(self._variables.pop(rename(one.name)) for one in function.parameters)
        used = {name for step in body if isinstance(step, Instruction) for name in mentions(step)}
        for step in body:
            kept = isinstance(step, Instruction) and step.opcode == "call" and step
            if kept and not self._passed.isdisjoint(mentions(kept)):
                raise FusionError(
                    f"{kept.place}: the call shares a .param with one that is inlined"
                )
        self.function = replace(
            function,
            parameters=parameters,
            variables=tuple(
                replace(one, space="local") if one.name in self._passed else one
                for one in self._variables.values()
                if one.name in used
            ),
            body=tuple(map(self._with_local_arguments, body)),
        )

    def _declare(self, function: Function, prefix: str) -> Callable[[str], str]:
        def prefixed(name: str) -> str:
            return f"%{prefix}_{name[1:]}" if name[0] == "%" else f"${prefix}_{name}"

        names = dict(self._outer)
        for variable in (*function.results, *function.parameters, *function.variables):
            for name in variable.names():
                # Every call of a function finds the same shared variables.
                shared = variable.space == "shared" and not function.kernel
                new = f"${self._letter}s_{function.name}${name.lstrip('%')}"
                names[name] = new = new if shared else prefixed(name)
                self._variables[new] = replace(variable, name=new, count=None)
        for statement in function.body or ():
            if not isinstance(statement, Instruction):
                label = statement.name if isinstance(statement, Label) else statement.label
                names.update({label: prefixed(label)} if label else {})
        return lambda name: names.get(name, name)

    def _expand(
        self,
        function: Function,
        rename: Callable[[str], str],
        stack: tuple[str, ...],
        end: str | None,
    ) -> Iterator[Statement]:
        self._size += len(function.body or ())
        if self._size > _MOST_STATEMENTS:
            raise FusionError(
                f"{stack[0]} passes {_MOST_STATEMENTS:,} lines with its calls inlined"
            )
        for old in function.body or ():
            step = with_names(old, rename)
            if not isinstance(step, Instruction):
                yield step
            elif step.opcode == "ret" and end:
                yield replace(step, opcode="bra", modifiers=(), operands=(Name(end),))
            elif step.opcode == "call" and call_parts(step).callee in self._inlined:
                yield from self._call(step, stack)
            else:
                for name in self._inlined.intersection(step.uses()):
                    raise FusionError(_not_inlined(name, "its address is taken"))
                yield step

    def _call(self, call: Instruction, stack: tuple[str, ...]) -> Iterator[Statement]:
        name, results, arguments = call_parts(call)
        callee = self._module.function[name]
        if callee.name in stack:
            raise FusionError(_not_inlined(callee.name, "it is recursive"))
        self._calls += 1
        prefix = f"{self._letter}{self._calls}"
        declared, back, past = self._declare(callee, prefix), f"${prefix}back", f"${prefix}past"
        if (len(results), len(arguments)) != (len(callee.results), len(callee.parameters)):
            raise FusionError(f"{call.place}: the call does not match {callee.name}'s parameters")

        bound: dict[str, str] = {}

        def copies(
            formals: tuple[Variable, ...], actuals: tuple[Operand, ...], into: bool
        ) -> list[Instruction]:
            steps = []
            for formal, actual in zip(formals, actuals, strict=True):
                own = self._variables[declared(formal.name)]
                given = self._variables.get(actual.text) if isinstance(actual, Name) else None
                if own.space == "param" and given and given.space == "param":
                    bound[formal.name] = given.name
                    self._passed.add(given.name)
                else:
                    self._passed.update([own.name] * (own.space == "param"))
                    steps.append(_copy(own, actual, into))
            return steps

        before, after = (
            copies(callee.parameters, arguments, True),
            copies(callee.results, results, False),
        )
        if call.guard:
            yield Instruction("bra", (), (Name(past),), negated(call.guard))
        yield from before
        yield from (Label(f"${prefix}entry"), CALL_EDGE)
        yield from self._expand(
            callee, lambda name: bound.get(name) or declared(name), (*stack, callee.name), back
        )
        yield from (Label(back), CALL_EDGE)
        yield from after
        yield Label(past)

    def _with_local_arguments(self, step: Statement) -> Statement:
        """Without a call, arguments and results are passed in local memory."""
        if not isinstance(step, Instruction) or self._passed.isdisjoint(mentions(step)):
            return step
        words = ("local" if word.startswith("param") else word for word in step.modifiers)
        return replace(step, modifiers=tuple(words))


def _copy(own: Variable, actual: Operand, into: bool) -> Instruction:
    """Between a callee's parameter or result and the caller's register."""
    if own.space == "reg":
        pair = (Name(own.name), actual)
        return Instruction("mov", (own.type,), pair if into else pair[::-1])
    place = Address(own.name)
    if into:
        return Instruction("st", ("param", own.type), (place, actual))
    return Instruction("ld", ("param", own.type), (actual, place))


def _to_inline(functions: list[Function], private: set[str]) -> set[str]:
    def matters(function: Function) -> bool:
        return any(variable.space == "shared" for variable in function.variables) or any(
            step.opcode == "exit"
            or sync_of(step)
            or may_poll(step)
            or not private.isdisjoint(mentions(step))
            for step in function.instructions()
        )

    called = {
        f.name: {name for step in f.instructions() for name in step.uses()} for f in functions[1:]
    }
    inlined = {function.name for function in functions[1:] if matters(function)}
    while callers := {name for name, used in called.items() if used & inlined} - inlined:
        inlined |= callers
    direct = {
        call_parts(step).callee
        for f in functions
        for step in f.instructions()
        if step.opcode == "call"
    }
    for name in sorted(inlined - direct):
        raise FusionError(_not_inlined(name, "its address is taken"))
    return inlined


def _not_inlined(name: str, cause: str) -> str:
    return (
        f"the function {name} must be inlined, since it synchronizes, exits, or uses atomics, "
        f"shared memory or its place in the block; but {cause}"
    )
