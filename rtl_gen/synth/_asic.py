"""Standard cells from a Liberty file, before layout."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from ..yosys import run_yosys
from ._asic_timing import RAM_OUTPUT_NS, RAM_SETUP_NS, is_ram, time_with_abc, time_with_opensta
from ._design import WRAPPER, Design
from ._liberty import SPECIAL_CELLS, Liberty
from ._netlist import PORTS_FILE, Cell, Netlist
from ._result import Synthesis

# Balance for depth, then map for a realistic load, which keeps ABC away from weak, wide gates.
_ABC = (
    "+strash;&get,-n;&st;&sopb,-R,10,-C,16;&st;&dch;&put;"
    "map,-G,300,-S,100;topo;buffer,-p,-N,8;topo;upsize;dnsize"
)


def map_asic(design: Design, work: Path, liberty: Liberty) -> None:
    (work / "cells.lib").write_bytes(liberty.bytes)
    (work / "abc.constr").write_text(f"set_driving_cell {liberty.buffer}\nset_load 2\n")
    unused = " ".join(f"-dont_use {pattern}" for pattern in SPECIAL_CELLS)
    script = [
        "read_liberty -lib -ignore_miss_func cells.lib",
        f"read_verilog {design.file} {PORTS_FILE}",
        f"hierarchy -top {WRAPPER}",
        "blackbox *gridloom_ram*",
        f"synth -top {WRAPPER} -flatten -noabc -extra-map +/choices/sklansky.v",
        "dfflegalize -cell $_DFF_P_ x",
        "dfflibmap -liberty cells.lib",
        f"abc -liberty cells.lib -constr abc.constr -script {_ABC} {unused}",
        "opt_clean",
        "write_json netlist.json",
        "write_verilog -noattr netlist.v",
    ]
    (work / "yosys.log").write_text(run_yosys("\n".join(script), work))


def run_asic(
    design: Design, work: Path, liberty: Liberty, announce: Callable[[str], None]
) -> Synthesis:
    map_asic(design, work, liberty)
    netlist = Netlist(
        work / "netlist.json", design, lambda kind: kind in liberty.flip_flops or is_ram(kind)
    )

    def cost(cell: Cell) -> Mapping[str, float]:
        return {"area_um2": liberty.area(cell.type), "flip_flops": cell.type in liberty.flip_flops}

    announce("Timing")
    leaves_out = [
        "Wires and the clock tree, in both area and delay: nothing is placed or routed.",
        f"RAM macros: their area is not counted, and each is charged {RAM_OUTPUT_NS} ns to its "
        f"output and {RAM_SETUP_NS} ns of setup.",
        "Pads: every port has a register, which is timed but not counted.",
    ]
    if sta := shutil.which("sta") or shutil.which("opensta"):
        steps, versions = time_with_opensta(Path(sta).absolute(), netlist, liberty, work)
    else:
        steps, versions = time_with_abc(netlist, liberty, work)
        leaves_out.append(
            "The flip-flops' real loads: ABC timed this, with typical values for them. OpenSTA is "
            "used instead if `sta` is on the PATH; install it with `apt install opensta`."
        )
    units = netlist.tally(cost)
    return Synthesis(
        target="asic",
        device=liberty.name,
        totals=units.pop(""),
        units=units,
        fmax_mhz=round(1000 / steps[-1].ns, 1),
        critical_path=steps,
        leaves_out=leaves_out,
        versions=versions,
    )
