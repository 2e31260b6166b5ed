"""Control dependence: which branches decide whether an instruction runs, across calls too."""

from collections import defaultdict
from collections.abc import Container

from ..ptx import Function, Instruction, Module
from ..ptx.calls import call_parts
from ..ptx.flow import EXIT, Flow


class Control:
    """Instructions are known by their `id`. One with a predicate also stands for that."""

    def __init__(self, module: Module, kernel: Function) -> None:
        self._branches: dict[int, list[Instruction]] = {}
        self._function: dict[int, str] = {}
        self._calls: dict[str, list[Instruction]] = defaultdict(list)
        due = [kernel]
        for function in due:  # which grows meanwhile
            self._add(function)
            for call in (one for one in function.instructions() if one.opcode == "call"):
                for callee in _callees(module, call):
                    due += [callee] * (callee.name not in self._calls)
                    self._calls[callee.name].append(call)

    def nearest(self, instruction: Instruction, wanted: Container[int]) -> set[int]:
        """Of the `wanted` branches and predicates, the first on each way up from an instruction."""
        found, seen, stack = set[int](), set[int](), [instruction]
        while stack:
            below = id(stack.pop())
            for above in (*self._branches.get(below, ()), *self._entries(below)):
                if id(above) in wanted:
                    found.add(id(above))
                elif id(above) not in seen:
                    seen.add(id(above))
                    stack.append(above)
        return found

    def _entries(self, instruction: int) -> list[Instruction]:
        """The calls of its function, if each of them certainly gets to it."""
        return self._calls.get(self._function.get(instruction, ""), [])

    def _add(self, function: Function) -> None:
        flow = Flow(function)
        after = flow.post_dominator
        deciders: dict[int, list[Instruction]] = defaultdict(list)
        for number, successors in flow.successors.items():
            for block in successors if len(successors) > 1 else ():
                while block not in (after[number], EXIT):
                    deciders[block].append(flow.blocks[number].instructions[-1])
                    block = after[block]
        for number in flow.successors:
            self._branches |= dict.fromkeys(
                map(id, flow.blocks[number].instructions), deciders[number]
            )
        block = 0
        while block != EXIT:
            self._function |= dict.fromkeys(map(id, flow.blocks[block].instructions), function.name)
            block = after[block]


def _callees(module: Module, call: Instruction) -> list[Function]:
    """A call through a pointer may reach any device function."""
    named = module.function.get(call_parts(call).callee)
    functions = [named] if named else module.functions
    return [one for one in functions if one.body is not None and not one.kernel]
