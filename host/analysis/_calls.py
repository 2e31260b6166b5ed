"""Follows a kernel through its calls, and gives the sites that it finds."""

import re
from contextlib import suppress

from ..footprint import READ, WRITE
from ..ptx import Function, Instruction, Integer, Module, Name, Operand, Variable
from ..ptx.calls import call_parts
from . import _slots
from ._body import Body
from ._frame import Frame, Kernel, Mark, Site
from ._values import ARGUMENTS, SHARED, Graph, Node, Occasion
from ._walk import TooComplexError, Walker

_HARMLESS = re.compile(
    r"__assertfail|malloc|free|__cudaCDP2(GetParameterBufferV2|(Get|PeekAt)LastError|"
    r"(Stream|Event)Destroy|EventRecord(WithFlags)?|StreamWaitEvent)(_ptsz)?"
)
"""The runtime's functions that touch nothing which a program can write."""
_CONVERSION = re.compile(rb"%([-+ #0-9.*]*)([hlLzjt]*)(.)", re.DOTALL)


def find_sites(
    module: Module, function: Function, marks: list[Mark] | None = None
) -> tuple[Graph, list[Site]]:
    """`marks` receives those of the walk that gave the sites."""
    with suppress(TooComplexError, RecursionError):
        kernel = _Calls(module, function, marks, leaked=False, inline=True).kernel
        if kernel.leaked:  # perhaps later in a loop than the load that it matters to
            kernel = _Calls(module, function, marks, leaked=True, inline=True).kernel
        return kernel.graph, kernel.sites
    with suppress(TooComplexError, RecursionError):
        kernel = _Calls(module, function, marks, leaked=True, inline=False).kernel
        return kernel.graph, kernel.sites
    if marks:
        marks.clear()
    g = Graph()
    always = Occasion(g.block, g.true)
    return g, [Site(next(function.instructions()), READ | WRITE, g.data(64), None, always)]


class _Calls:
    """One walk of a kernel. A call is inlined, unless it is recursive or indirect."""

    def __init__(
        self,
        module: Module,
        function: Function,
        marks: list[Mark] | None,
        *,
        leaked: bool,
        inline: bool,
    ) -> None:
        if marks:
            marks.clear()
        g = Graph()
        variables = {variable.name: variable for variable in module.variables}
        arguments = g.place(ARGUMENTS)
        self.kernel = Kernel(module, g, variables, arguments, leaked, marks=marks)
        self._inline = inline
        self._walker = Walker(self._call)
        self._bodies: dict[str, Body] = {}
        self._active = [function.name]
        self._blind: list[Function] | None = None
        """While functions are walked without their arguments: all that are due."""
        self._walker.function(Frame(self.kernel, self._body(function), (), g.block), g.true)

    def _body(self, function: Function) -> Body:
        if function.name not in self._bodies:
            self._bodies[function.name] = Body(function)
        return self._bodies[function.name]

    def _call(self, frame: Frame, call: Instruction, guard: Node) -> Node:
        name, results, arguments = call_parts(call)
        functions = self.kernel.module.function
        callee = functions.get(name)
        alive = frame.graph.true
        _slots.forget(frame.slots, *frame.returned)
        frame.returned = self._places(frame, results)

        if (
            callee
            and callee.body is not None
            and self._inline
            and callee.name not in self._active
            and (len(results), len(arguments)) == (len(callee.results), len(callee.parameters))
        ):
            alive = self._enter(frame, call, guard, callee, arguments, results)
        else:
            if callee and callee.name == "vprintf" and len(arguments) == 2:
                _print(frame, call, guard, *(_pointer(frame, operand) for operand in arguments))
            elif not callee or callee.body is not None or not _HARMLESS.fullmatch(callee.name):
                callees = [f for f in functions.values() if len(f.parameters) == len(arguments)]
                callees = [callee] if callee else [f for f in callees if f.body and not f.kernel]
                alive = self._enter_blindly(frame, call, guard, callees)
            _slots.forget(frame.slots, *frame.returned)
            frame.write_data(call, guard, loaded=True)
            if callee and callee.name == "__cudaCDP2GetParameterBufferV2":
                # Like shared memory, no other block sees it. The launch stands for all memory.
                for place in frame.returned:
                    _slots.store(frame.graph, frame.slots, place, frame.graph.place(SHARED), guard)
        _slots.forget(frame.slots, *self._places(frame, arguments))
        return alive

    def _places(self, frame: Frame, operands: tuple[Operand, ...]) -> list[Node]:
        """Those of the operands that are parameter variables."""
        names = (operand.text for operand in operands if isinstance(operand, Name))
        return [frame.named(name) for name in names if name in frame.body.variables]

    def _enter(
        self,
        frame: Frame,
        call: Instruction,
        guard: Node,
        callee: Function,
        arguments: tuple[Operand, ...],
        results: tuple[Operand, ...],
    ) -> Node:
        g = frame.graph
        inner = Frame(self.kernel, self._body(callee), (*frame.path, id(call)), frame.loop)
        inner.slots = frame.slots.copy()
        for formal, actual in zip(callee.parameters, arguments, strict=True):
            _pass(frame, actual, inner, formal)
        for formal, actual in zip(callee.results, results, strict=True):
            if formal.space == "param" and (places := self._places(frame, (actual,))):
                inner.addresses[formal.name] = places[0]
        self._active.append(callee.name)
        returns, (registers, slots) = self._walker.function(inner, g.both(frame.reach, guard))
        self._active.pop()

        frame.write_data(call, guard, loaded=True)
        for formal, actual in zip(callee.results, results, strict=True):
            if registers.get(formal.name, g.undefined) is not g.undefined:
                frame.write(actual, registers[formal.name], guard)
        before, frame.slots = frame.slots, {}
        for slot, node in slots.items():
            old = node if guard is g.true else _slots.recall(g, before, slot, node)
            if old and slot[0].value.frame != inner.path:
                frame.slots[slot] = g.select(guard, node, old)
        return g.select(guard, returns, g.true)

    def _enter_blindly(
        self, frame: Frame, call: Instruction, guard: Node, callees: list[Function]
    ) -> Node:
        """Walks each function that the call can lead to once, with data for its arguments."""
        g = frame.graph
        if not callees or any(callee.body is None for callee in callees):
            frame.touch(call, READ | WRITE, g.data(64), None, guard)
        registers = (frame.registers.get(name, g.true) for name in call.uses())
        self.kernel.leaked |= self.kernel.passed or any(node.local for node in registers)
        if self.kernel.leaked:
            frame.slots.clear()
        outermost = self._blind is None
        due = self._blind = self._blind or []
        due += [f for f in callees if f.body is not None and not any(f is other for other in due)]
        if not outermost:
            return g.true
        reach, ends = g.both(g.both(frame.reach, guard), g.data(1)), False
        for callee in due:  # which grows meanwhile
            path = (*frame.path, id(call), id(callee))
            self._active.append(callee.name)
            inner = Frame(self.kernel, self._body(callee), path, frame.loop)
            ends |= self._walker.function(inner, reach)[0] is not g.true
            self._active.pop()
        self._blind = None
        return g.data(1) if ends else g.true


def _pass(caller: Frame, actual: Operand, callee: Frame, formal: Variable) -> None:
    g = caller.graph
    if isinstance(actual, Name) and actual.text in caller.body.variables:
        if formal.space == "param":
            callee.addresses[formal.name] = caller.named(actual.text)
    elif formal.name in callee.body.widths:
        bits = callee.body.widths[formal.name]
        kind = "pred" if bits == 1 else formal.type if formal.type[1:] == "32" else f"b{bits}"
        callee.registers[formal.name] = caller.read(actual, kind)
    elif formal.space == "param" and formal.size in (1, 2, 4, 8):
        value = caller.read(actual, f"b{8 * formal.size}")
        caller.kernel.passed |= value.local
        _slots.store(g, callee.slots, callee.named(formal.name), value, g.true)


def _pointer(frame: Frame, argument: Operand) -> Node:
    if isinstance(argument, Name) and argument.text in frame.body.variables:
        place = frame.named(argument.text)
        return _slots.load(frame.graph, frame.slots, place, 8) or frame.graph.data(64)
    return frame.read(argument, "u64")


def _print(frame: Frame, call: Instruction, guard: Node, text: Node, values: Node) -> None:
    """`printf` reads the strings that its format names. Only a literal format tells which."""
    g = frame.graph
    literal = text.op == "input" and text.value.startswith("$str")
    variable = frame.kernel.variables.get(text.value) if literal else None
    if not variable or not (values.place or values.op == "constant"):
        return frame.touch(call, READ, g.data(64), None, guard)
    characters = bytes(c.value & 255 for c in variable.initializer or () if isinstance(c, Integer))
    offset = 0
    for flags, length, conversion in _CONVERSION.findall(characters):
        offset += 4 * flags.count(b"*")
        if conversion != b"%":
            size = 8 if conversion in b"spfFeEgGaA" or length.strip(b"h") else 4
            offset += -offset % size + size
        if conversion == b"s":
            string = _slots.load(g, frame.slots, g.offset(values, offset - 8), 8) or g.data(64)
            frame.touch(call, READ, string, None, guard)
