"""A fault in words that lead a reader to its place in the source."""

import re
from itertools import groupby

from ....rtl_gen._cells import Bits, Cell, Module
from ....rtl_gen._names import Names
from ....rtl_gen._operators import expression
from .faults import Fault

_DEPTH = 2
_MOST_PIECES = 4


def place_of(fault: Fault) -> str:
    """Its module, without the prefix that all have."""
    return fault.module.removeprefix("gridloom_")


def text_of(fault: Fault) -> str:
    """Such as `looking: reset dropped`, or `read: a | b becomes a & b`."""
    cell, edit, words = fault.cell, fault.edit, _Words(fault.design.modules[fault.module])
    if edit.stuck:
        pin, index, value = edit.stuck
        bit = words.of(cell.inputs[pin][index : index + 1], _DEPTH)
        within = words.operation(cell, _DEPTH) if "Y" in cell.outputs else "its input"
        change = f"{bit} is {value} in {within}"
    elif "Y" in cell.outputs:
        before, after = (words.operation(each, _DEPTH) for each in (cell, edit.applied(cell)))
        change = f"{before} becomes {after}"
    else:
        details = [*edit.constants, *(f"{k.lower()} {v}" for k, v in edit.parameters.items())]
        change = ", ".join([edit.kind, *details])
    return f"{words.destination(cell)}: {change}"


class _Words:
    def __init__(self, module: Module) -> None:
        self._module, self._names = module, Names(module, is_top=False)
        self._drivers = {net: cell for cell in module.cells for net in cell.outputs.get("Y", ())}

    def destination(self, cell: Cell) -> str:
        """The first signal with a name that the cell's result goes into."""
        while not cell.is_instance:
            (bits,) = cell.outputs.values()
            readers = (c for c in self._module.cells for b in c.inputs.values() if {*b} & {*bits})
            if self._name(bits) or not (reader := next(readers, None)):
                return self._name(bits) or "an output"
            if cell.is_register:
                return "a register"
            cell = reader
        return cell.name

    def operation(self, cell: Cell, depth: int) -> str:
        form, operands, _ = expression(cell)
        return form.format(*(self.of(bits, depth - 1) for bits in operands))

    def of(self, bits: Bits, depth: int) -> str:
        if all(isinstance(bit, str) for bit in bits):
            return str(sum(1 << index for index, bit in enumerate(bits) if bit == "1"))
        if name := self._name(bits):
            return name
        runs = [tuple(run) for _, run in groupby(bits, self._home)]
        if len(runs) > 1:
            pieces = [self.of(run, depth) for run in reversed(runs[:_MOST_PIECES])]
            return "{" + ", ".join(["..."] * (len(runs) > _MOST_PIECES) + pieces) + "}"
        if depth < 0 or not (cell := self._drivers.get(bits[0])):
            return "..."
        whole = bits == cell.outputs["Y"]
        index = "" if whole else f"[{cell.outputs['Y'].index(bits[0])}]"
        return f"({self.operation(cell, depth)}){index}"

    def _name(self, bits: Bits) -> str | None:
        name = self._names.whole(bits) or self._names.part(bits)
        return name and re.sub(r"\$\d+", "", name)

    def _home(self, net: int | str) -> object:
        if isinstance(net, str):
            return None
        holders = sorted(self._names.holders(net), key=lambda holder: len(holder[1]))
        return holders[0][0] if holders else self._drivers.get(net, net)
