"""Making a case's Verilog file."""

import shutil
from importlib.metadata import version
from pathlib import Path

from ....host.native.cache import cached_build
from ....rtl_gen import synth
from ....rtl_gen.files import write_verilog
from ....rtl_gen.yosys import run_yosys
from ....sim.harness import design_key
from .cases import MACHINES, Case, Machine
from .liberty import liberty

_SYNTH = "synth -flatten -top {top}\nwrite_verilog {options} {top}.v"
_WITHOUT_RAMS = "blackbox gridloom_ram\n"
_SCRIPTS = {
    "flat": ("", ""),
    "gates": (_WITHOUT_RAMS, ""),
    "cells": (_WITHOUT_RAMS, "-noexpr"),
}
"""What a user gives Yosys: any commands before `synth`, and the options of `write_verilog`."""


def write_case(case: Case, folder: Path) -> Path:
    """Put its Verilog, the manifest and any library into a folder, and give the first's path."""
    machine = MACHINES[case.machine]
    source = _netlist(machine, case.flow) if case.flow else _generated(machine)
    shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    path = folder / f"gridloom_{machine.top}.v"
    path.write_text(case.edit(path.read_text()))
    return path


def _key(machine: Machine) -> list[str | bytes]:
    return [repr(machine.config), version("gridloom"), *design_key(machine.config, machine.top)]


def _generated(machine: Machine) -> Path:
    def build(products: Path) -> None:
        write_verilog(machine.config, products, top=machine.top)

    return cached_build("top", _key(machine), build)


def _netlist(machine: Machine, flow: str) -> Path:
    top, generated = f"gridloom_{machine.top}", _generated(machine)
    verilog = (generated / f"{top}.v").read_bytes()
    manifest = (generated / f"{top}.json").read_bytes()
    if flow not in _SCRIPTS:
        flows = [path.read_bytes() for path in sorted(Path(synth.__file__).parent.glob("*.py"))]
        key: list[str | bytes] = [flow, verilog, manifest, version("pyosys"), liberty(), *flows]
        return cached_build("netlist", key, lambda products: _synthesize(machine, flow, products))
    before, options = _SCRIPTS[flow]
    script = f"read_verilog {top}.v\n{before}" + _SYNTH.format(top=top, options=options)

    def build(products: Path) -> None:
        (products / f"{top}.v").write_bytes(verilog)
        (products / f"{top}.json").write_bytes(manifest)
        run_yosys(script, products)

    return cached_build("netlist", [script, verilog, manifest, version("pyosys")], build)


def _synthesize(machine: Machine, target: str, products: Path) -> None:
    out = products / "synth"
    out.mkdir()
    (out / "toy.lib").write_text(liberty())
    cells = out / "toy.lib" if target == "asic" else None
    options = {"top": machine.top, "liberty": cells, "route": target != "ecp5", "netlist": True}
    synth.synthesize(machine.config, target, out, **options)  # type: ignore[arg-type]
    shutil.copytree(out / "netlist", products, dirs_exist_ok=True)
    shutil.rmtree(out)
