"""From a configuration to `result.json`."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.progress import Progress, silent
from ..files import write_verilog
from ._asic import map_asic, run_asic
from ._design import Design
from ._ecp5 import estimate_ecp5, find_nextpnr, map_ecp5, run_ecp5
from ._export import export_netlist
from ._liberty import Liberty
from ._netlist import PORTS_FILE
from ._result import RESULT_FORMAT, Synthesis
from ._xc7 import map_xc7, run_xc7

TARGETS = ("ecp5", "xc7", "asic")


def synthesize(
    config: Config,
    target: str,
    out: str | Path,
    *,
    top: str = "scheduler",
    liberty: str | Path | None = None,
    seeds: Sequence[int] | None = None,
    route: bool = True,
    netlist: bool = False,
    progress: Progress = silent,
) -> Synthesis:
    """Synthesize what `generate` writes. `out` gets `result.json`, and the tools' files in `work`.

    The target `asic` needs `liberty`. `ecp5` is placed and routed once for each of `seeds`, by
    default only 1. Without `route` it is only mapped, and its clock is an estimate.

    With `netlist` it is mapped once more, without registers on its ports, and `out/netlist` gets
    that as `gridloom_TOP.v`, with a manifest for `verify`.
    """
    _check(target, liberty, seeds, route)
    cells = None if liberty is None else Liberty(Path(liberty))
    if target == "ecp5" and route:
        find_nextpnr()

    def announce(stage: str) -> None:
        progress(stage, None, None)

    announce("Synthesizing")
    work = Path(out, "work")
    design = Design(write_verilog(config, work, top=top), f"gridloom_{top}")
    (work / PORTS_FILE).write_text(design.wrapper())
    if cells:
        result = run_asic(design, work, cells, announce)
    elif not route:
        result = estimate_ecp5(design, work)
    elif target == "ecp5":
        result = run_ecp5(design, work, list(dict.fromkeys(seeds or [1])), announce)
    else:
        result = run_xc7(design, work)
    if netlist:
        announce("Synthesizing without registers on the ports")
        flow = map_ecp5 if target == "ecp5" else map_xc7
        mapper = partial(map_asic, design, liberty=cells) if cells else partial(flow, design)
        export_netlist(design, work, Path(out, "netlist"), mapper, cells)
    versions = {name: version(name) for name in ("gridloom", "amaranth", "pyosys")}
    result = replace(result, versions=versions | dict(result.versions))

    fields = asdict(result)
    head = {"format": RESULT_FORMAT, "top": top, **fields.pop("totals")}
    draft = work / "result.json"
    draft.write_text(json.dumps(head | fields | {"config": config.as_dict()}, indent=2) + "\n")
    os.replace(draft, Path(out, "result.json"))
    return result


def _check(target: str, liberty: object, seeds: Sequence[int] | None, route: bool) -> None:
    if target not in TARGETS:
        raise InputError(f"unknown target '{target}'; choose from {', '.join(TARGETS)}")
    if target == "asic" and liberty is None:
        raise InputError("the target 'asic' needs a library of standard cells: give --liberty FILE")
    if target != "asic" and liberty is not None:
        raise InputError(f"a Liberty file is only for the target 'asic', not '{target}'")
    if seeds and target != "ecp5":
        raise InputError(f"seeds are only for the target 'ecp5': '{target}' is not placed")
    if not route and (seeds or target != "ecp5"):
        raise InputError("only the target 'ecp5' can go without routing, and then takes no seeds")
    if bad := [seed for seed in seeds or () if not 0 <= seed < 1 << 31]:
        raise InputError(f"seed {bad[0]} must be from 0 to {(1 << 31) - 1}")
