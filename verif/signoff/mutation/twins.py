"""Finding a top's fault again in the Verilog of a unit that is built alone."""

import re
from collections import Counter, defaultdict

from ....rtl_gen._cells import Cell, Module
from .design import Design
from .faults import Fault


def twin_of(fault: Fault, instance: str, unit: Design) -> Fault | None:
    """The same fault in `unit`, of which the module `instance` of the fault's design is a copy.

    The twin is the cell of the same module that has the same operator and widths, and that
    reads the same constants and named signals through the same logic. A register or a RAM is
    known by its name. Where a loop of the source makes several such cells, their order tells them
    apart. There is none if the top ties an operand off, or if the sizes differ.
    """
    name = unit.top + fault.module.removeprefix(instance)
    if name not in unit.modules:
        return None
    module = fault.design.modules[fault.module]
    ours, theirs = _Nets(module), _Nets(unit.modules[name])
    twins = [cell for cell in unit.modules[name].cells if _same(fault.cell, ours, cell, theirs)]
    alike = [cell for cell in module.cells if _same(fault.cell, ours, cell, ours)]
    if len(twins) != len(alike) or fault.cell not in alike:
        return None
    return Fault(unit, name, twins[alike.index(fault.cell)], fault.edit)


class _Nets:
    """The names of each net of a module, and the operator that drives it."""

    def __init__(self, module: Module) -> None:
        self.names: dict[int | str, set[tuple[str, int]]] = defaultdict(set)
        stems = {name: re.sub(r"\$\d+", "", name).replace("__", "_") for name in module.signals}
        uses = Counter(stem for stem, _ in {(stems[n], bits) for n, bits in module.signals.items()})
        # A name that several signals share, as those of the lanes do, is only a last resort.
        shared: dict[int | str, set[tuple[str, int]]] = defaultdict(set)
        for name, bits in module.signals.items():
            for index, net in enumerate(bits if stems[name] != "port" else ()):
                (self.names if uses[stems[name]] == 1 else shared)[net].add((stems[name], index))
        self.names |= {net: names for net, names in shared.items() if net not in self.names}
        self.drivers = {
            net: (cell, index)
            for cell in module.cells
            for index, net in enumerate(cell.outputs.get("Y", ()))
        }


def _same(a: Cell, ours: _Nets, b: Cell, theirs: _Nets) -> bool:
    if "Y" in a.outputs:
        widths = [[len(bits) for bits in (*c.inputs.values(), *c.outputs.values())] for c in (a, b)]
        return widths[0] == widths[1] and _same_logic(a, ours, b, theirs)
    shapes = [(c.type, c.parameters, [len(bits) for bits in c.outputs.values()]) for c in (a, b)]
    if shapes[0] != shapes[1] or a.is_instance:
        return shapes[0] == shapes[1] and a.name == b.name
    pairs = zip(a.outputs["Q"], b.outputs["Q"], strict=True)
    return all(ours.names[x] & theirs.names[y] for x, y in pairs)


def _same_logic(a: Cell, ours: _Nets, b: Cell, theirs: _Nets) -> bool:
    if a.type != b.type or a.inputs.keys() != b.inputs.keys():
        return False
    deeper = set()
    for pin, bits in a.inputs.items():
        if len(bits) != len(b.inputs[pin]):
            return False
        for x, y in zip(bits, b.inputs[pin], strict=True):
            if isinstance(x, str) or isinstance(y, str):
                if x != y:
                    return False
            elif not ours.names[x] & theirs.names[y]:
                first, second = ours.drivers.get(x), theirs.drivers.get(y)
                if not first or not second or first[1] != second[1]:
                    return False
                deeper.add((first[0], second[0]))
    return all(_same_logic(first, ours, second, theirs) for first, second in deeper)
