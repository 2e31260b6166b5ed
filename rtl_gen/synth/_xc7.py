"""Xilinx 7-series: area only, since no open tool times it."""

import re
from collections.abc import Mapping
from pathlib import Path

from ..yosys import run_yosys
from ._design import WRAPPER, Design
from ._netlist import PORTS_FILE, Cell, Netlist
from ._result import Synthesis

_RAM_LUTS = {
    **dict.fromkeys(("RAM32X1S", "RAM64X1S", "SRL16E", "SRLC32E"), 1),
    **dict.fromkeys(("RAM32X1D", "RAM64X1D", "RAM128X1S"), 2),
    **dict.fromkeys(("RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"), 4),
}
_BLOCK_RAMS = {"RAMB18E1": 1, "RAMB36E1": 2}


def map_xc7(design: Design, work: Path) -> None:
    script = [
        f"read_verilog {design.file} {PORTS_FILE}",
        f"synth_xilinx -family xc7 -top {WRAPPER} -flatten -abc9 -noiopad -noclkbuf -nodsp -nosrl",
        "write_json netlist.json",
    ]
    (work / "yosys.log").write_text(run_yosys("\n".join(script), work))


def run_xc7(design: Design, work: Path) -> Synthesis:
    map_xc7(design, work)
    netlist = Netlist(work / "netlist.json", design, lambda kind: kind.startswith(("FD", "RAM")))

    def is_lut(cell: Cell | None) -> bool:
        return cell is not None and re.fullmatch(r"LUT\d|INV", cell.type) is not None

    def cost(cell: Cell) -> Mapping[str, float]:
        if cell.type == "CARRY4":  # a select input that no LUT drives has to pass through one
            selects = [net for net in cell.inputs["S"] if isinstance(net, int)]
            return {"luts": sum(not is_lut(netlist.driver.get(net)) for net in selects)}
        return {
            "luts": _RAM_LUTS.get(cell.type, is_lut(cell)),
            "flip_flops": cell.type.startswith("FD"),
            "block_rams": _BLOCK_RAMS.get(cell.type, 0),
        }

    units = netlist.tally(cost)
    return Synthesis(
        target="xc7",
        device="Xilinx 7-series",
        totals=units.pop(""),
        units=units,
        leaves_out=[
            "Timing: nothing is placed or routed.",
            "Packing: two small LUTs that could share a site count as two.",
            "Block RAMs are counted in halves of 18 kbit.",
        ],
        versions={},
    )
