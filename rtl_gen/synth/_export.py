"""A netlist with the top's own ports, and the manifest with which `gridloom verify` takes it."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from ...host.output_file import replacing
from ..yosys import run_yosys
from ._design import WRAPPER, Design
from ._liberty import Liberty
from ._netlist import PORTS_FILE

_LIBERTY_FILE = "cells.lib"


def export_netlist(
    design: Design, work: Path, out: Path, flow: Callable[[Path], object], liberty: Liberty | None
) -> None:
    """Map the design again, since the netlist that was measured has a register on each port.

    `flow` leaves `netlist.json` in the folder that it is given.
    """
    again = work / "unregistered"
    again.mkdir(exist_ok=True)
    shutil.copyfile(work / design.file, again / design.file)
    (again / PORTS_FILE).write_text(design.wrapper(registered=False))
    flow(again)
    script = ["read_json netlist.json", f"rename {WRAPPER} {design.top}", "splitnets"]
    script += ["opt_clean -purge", "write_verilog -noattr netlist.v"]
    run_yosys("\n".join(script), again)

    manifest = json.loads((work / f"{design.top}.json").read_text())
    files = {design.file: (again / "netlist.v").read_bytes()}
    if liberty:
        manifest["libraries"], files[_LIBERTY_FILE] = [_LIBERTY_FILE], liberty.bytes
    files[f"{design.top}.json"] = (json.dumps(manifest, indent=2) + "\n").encode()
    for name, content in files.items():
        with replacing(out / name) as draft:
            draft.write_bytes(content)
