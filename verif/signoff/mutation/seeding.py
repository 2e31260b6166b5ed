"""Verilog with one fault, or with many of which a run chooses one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, islice

from ....rtl_gen._cells import Bits, Cell, Module
from .design import Design
from .faults import Fault

_BITS = 16
_CHOOSER = "gridloom_fault"
_CHOOSER_TEXT = f"""
module {_CHOOSER} (output reg [{_BITS - 1}:0] number);
  initial if (!$value$plusargs("fault=%d", number)) number = {_BITS}'h{(1 << _BITS) - 1:x};
endmodule
"""


def with_fault(fault: Fault, root: str | None = None) -> str:
    """The design's Verilog with this one change."""
    module = fault.design.modules[fault.module]
    cells = [fault.edit.applied(cell) if cell is fault.cell else cell for cell in module.cells]
    return fault.design.verilog({fault.module: replace(module, cells=cells)}, root)


def with_faults(design: Design, faults: Mapping[int, Fault]) -> str:
    """Verilog that has fault N if it is run with `+fault=N`, and otherwise none."""
    changed = {
        name: _seeded(module, inside)
        for name, module in design.modules.items()
        if (inside := {number: fault for number, fault in faults.items() if fault.module == name})
    }
    return design.verilog(changed) + _CHOOSER_TEXT


def _seeded(module: Module, faults: Mapping[int, Fault]) -> Module:
    """Each faulty cell stands beside the sound one, and a multiplexer takes one's result."""
    fresh = count(1 + max(_all_nets(module)))

    def nets(width: int) -> Bits:
        return tuple(islice(fresh, width))

    chosen = nets(_BITS)
    cells = [Cell("fault", _CHOOSER, {}, {}, {"number": chosen})]
    for cell in module.cells:
        for number, fault in faults.items():
            if fault.cell.name != cell.name:
                continue
            ((pin, result),) = cell.outputs.items()
            sound, faulty, is_chosen = nets(len(result)), nets(len(result)), nets(1)
            its = tuple(str(number >> n & 1) for n in range(_BITS))
            choices = {"A": sound, "B": faulty, "S": is_chosen}
            cells += [
                replace(fault.edit.applied(cell), name=f"fault_{number}", outputs={pin: faulty}),
                Cell(f"$is{number}", "$eq", {}, {"A": chosen, "B": its}, {"Y": is_chosen}),
                Cell(f"$choose{number}", "$mux", {}, choices, {"Y": result}),
            ]
            cell = replace(cell, outputs={pin: sound})
        cells.append(cell)
    return replace(module, cells=cells)


def _all_nets(module: Module) -> Iterator[int]:
    groups = [module.inputs, module.outputs, module.signals]
    groups += [pins for cell in module.cells for pins in (cell.inputs, cell.outputs)]
    return (net for pins in groups for bits in pins.values() for net in bits if type(net) is int)
