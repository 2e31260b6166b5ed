"""Compiling a unit and its wrapper for cocotb, once, with Icarus or Verilator."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from cocotb_tools import config as cocotb_config

from ...host.native.cache import cached_build
from ...host.native.programs import Tool, require_compiler, run_tool
from ...sim.given import Sources
from ...sim.tools import require_icarus, require_verilator
from ...spec.errors import InputError
from .process import run_watched
from .wrapper import WRAPPER

_COMPILE_SECONDS = 3600
COVERAGE_FILE = "coverage.dat"
_RUNTIME = ("verilated", "verilated_dpi", "verilated_threads", "verilated_vcd_c", "verilated_vpi")
# Python takes most of a cycle's time, so optimizing the C++ would only slow its build.
_FLAGS = ("-std=c++17", "-O0", "-w", "-pthread", "-DVM_TRACE=1", "-DVM_TRACE_VCD=1")


@dataclass(frozen=True)
class Simulation:
    """`command(seed, waves)` runs it. With `waves`, it leaves `waveform` in its working folder."""

    command: Callable[[int, bool], list[str]]
    waveform: str


def compile_simulation(
    simulator: str, sources: Sources, wrapper: str, *, line_coverage: bool = False
) -> Simulation:
    """Raises `InputError` if the Verilog does not compile or lacks a port.

    With `line_coverage`, a run of Verilator leaves `COVERAGE_FILE` in its working folder.
    """
    if simulator == "icarus":
        return _icarus(sources, wrapper)
    return _verilator(sources, wrapper, line_coverage)


def _icarus(sources: Sources, wrapper: str) -> Simulation:
    icarus = require_icarus()
    options = ["-g2012", "-s", WRAPPER, "-o", "design.vvp"]

    def build(products: Path) -> None:
        _translate(icarus, options, sources, wrapper, products)

    key: list[str | bytes] = [str(icarus.path), icarus.version, *options, wrapper]
    program = cached_build("icarus", [*key, *sources.key()], build) / "design.vvp"
    library = cocotb_config.lib_entry("vpi", "icarus")
    start = [str(icarus.path.with_name("vvp")), "-n", "-m", library, str(program)]
    return Simulation(
        lambda seed, waves: start + (["+waves", "-fst"] if waves else ["-none"]), "dump.fst"
    )


def _verilator(sources: Sources, wrapper: str, line_coverage: bool) -> Simulation:
    verilator, compiler = require_verilator(), require_compiler()
    libraries = cocotb_config.libs_dir
    options = ["--cc", "--vpi", "--trace", "--prefix", "Vtop", "--top-module", WRAPPER]
    options += ["--Mdir", ".", "--output-split", "0", "--x-initial", "unique", "--x-assign"]
    options += ["unique", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style", "ports.vlt"]
    options += ["--coverage-line"] * line_coverage
    if sources.is_netlist:  # tracing its nets would take longer to compile than all the rest
        options += ["--trace-depth", "1", "--output-split-cfuncs", "2000"]
    tools = [verilator.version, compiler.version, *_FLAGS]

    def compile_together(units: list[str], folder: Path, *more: str | Path) -> None:
        root = run_tool([*verilator.command, "--getenv", "VERILATOR_ROOT"], env=verilator.env)
        include = Path(root.splitlines()[-1], "include")
        (folder / "all.cpp").write_text("".join(f'#include "{name}"\n' for name in units))
        paths = ["-I.", f"-I{include}", f"-I{include / 'vltstd'}"]
        run_tool([*compiler.command, *_FLAGS, *paths, "all.cpp", *more], cwd=folder)

    def runtime(kind: str, *names: str) -> Path:
        def build(products: Path) -> None:
            compile_together([f"{name}.cpp" for name in names], products, "-c", "-o", "runtime.o")

        return cached_build(kind, tools, build) / "runtime.o"

    def build(products: Path) -> None:
        work = products / "work"
        work.mkdir()
        public = f'`verilator_config\npublic_flat_rw -module "{WRAPPER}" -var "*"\n'
        (work / "ports.vlt").write_text(public)
        _translate(verilator, options, sources, wrapper, work)
        more: list[str | Path] = [runtime("verilator-runtime", *_RUNTIME)]
        if line_coverage:
            more += ["-DVM_COVERAGE=1", runtime("verilator-coverage", "verilated_cov")]
        units = sorted(path.name for path in work.glob("Vtop*.cpp"))
        units.append(str(cocotb_config.share_dir / "lib" / "verilator" / "verilator.cpp"))
        linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lcocotbvpi_verilator"]
        compile_together(units, work, *more, *linking, "-o", products / "design")
        shutil.rmtree(work)

    key: list[str | bytes] = [*tools, version("cocotb"), str(libraries), *options, wrapper]
    program = cached_build("verilator", [*key, *sources.key()], build) / "design"

    def command(seed: int, waves: bool) -> list[str]:
        power_up = ["+verilator+rand+reset+2", f"+verilator+seed+{seed % (2**31 - 1) + 1}"]
        return [str(program), *power_up, *["--trace"] * waves]

    return Simulation(command, "dump.vcd")


def _translate(
    tool: Tool, options: list[str], sources: Sources, wrapper: str, folder: Path
) -> None:
    sources.write(folder)
    (folder / "wrapper.v").write_text(wrapper)
    command = [*tool.command, *options, "-DGRIDLOOM_STRICT_RAM", "wrapper.v", *sources.arguments]
    env = {**os.environ, **tool.env}
    status, output = run_watched(command, cwd=folder, env=env, patience=_COMPILE_SECONDS)
    for name in sources.texts:
        (folder / name).unlink()
    if status is None:
        raise InputError(f"{tool.name} did not compile it in {_COMPILE_SECONDS} s", sources.path)
    if status:
        raise sources.refusal(tool.name, output)
