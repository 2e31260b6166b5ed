"""Compiling a top and the harness into a shared library, once per design."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from ...host.native.cache import cached_build
from ...host.native.programs import Tool, cores, require_compiler, run_tool
from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.progress import Progress
from ..given import GivenVerilog
from ..tools import find_verilator, require_verilator
from ._design import design_key, design_netlist, design_verilog
from ._given import verilate_given

SIMULATORS = ("native", "verilator", "cxxrtl")

_HERE = Path(__file__).parent
_SOURCES = ("../sharing.h", "*.h", "*.cpp", "_build.py")
_NATIVE_SOURCES = ("../../rtl_gen/cpp/*.py", "../../rtl_gen/cpp/*.h")
_FLAGS = ("-std=c++17", "-fPIC", "-fvisibility=hidden", "-w", "-DNDEBUG")
# The scheduler runs as fast at -O1 as at -O2, and compiles in half the time. The GPU's code for a
# cycle is far larger than a processor's instruction cache, so there the smallest is the fastest.
_LEVELS = {"scheduler": "-O1", "gpu": "-Os"}
# CXXRTL gives the whole design one function, and the GPU's is too large for GCC to optimize.
_CXXRTL_LEVELS = {"scheduler": "-O2", "gpu": "-O0"}
# The compiler's time grows faster than a function does.
_SPLITS = {
    "scheduler": ["--output-split", "0"],
    "gpu": ["--output-split", "10000", "--output-split-cfuncs", "2000"],
}
_MOST_UNITS = 6


def choose_simulator(
    name: str | None, *, waves: bool = False, verilog: GivenVerilog | None = None
) -> str:
    """The named simulator, or else the native one. That writes no `waves`, for which the default is
    Verilator if a recent one is found, or else CXXRTL. A user's `verilog` takes Verilator.
    """
    if verilog and name in (None, "verilator"):
        return "verilator"
    if verilog and name in SIMULATORS:
        raise InputError(f"a Verilog file is simulated by verilator, not by {name}")
    if name is None:
        return "native" if not waves else "verilator" if find_verilator() else "cxxrtl"
    if name == "native" and waves:
        raise InputError("the native simulator writes no waves; choose verilator or cxxrtl")
    if name not in SIMULATORS:
        raise InputError(f"unknown simulator '{name}'; choose from {', '.join(SIMULATORS)}")
    return name


def build_simulator(
    config: Config,
    top: str,
    simulator: str,
    *,
    waves: bool,
    verilog: GivenVerilog | None = None,
    progress: Progress,
) -> Path:
    """A top's library in the cache, built if need be. Finding it imports no Amaranth or Yosys."""
    if verilog:
        verilog.check_config(config, "rtl" if top == "gpu" else "timed")
    compiler = require_compiler()
    verilator = require_verilator() if simulator == "verilator" else None
    defines = [f"-DGRIDLOOM_SMS={config.sms}"] * (top == "gpu")
    defines += ["-DGRIDLOOM_LAUNCHER"] * (config.device_slots > 0)
    defines += ["-DGRIDLOOM_SEER"] * ("seer" in config.engines)
    defines += ["-DGRIDLOOM_GIVEN"] * (verilog is not None)
    sources = _SOURCES + _NATIVE_SOURCES * (simulator == "native") + ("_given.py",) * bool(verilog)
    key = [
        json.dumps([simulator, waves, compiler.version, verilator and verilator.version]),
        *design_key(config, top),
        *(verilog.sources.key() if verilog else ()),
        *(path.read_bytes() for pattern in sources for path in sorted(_HERE.glob(pattern))),
    ]

    def build(products: Path) -> None:
        work = products / "work"
        work.mkdir()
        if not verilog:
            text = design_verilog(config, top, progress)
            if verilator and not waves:  # see Design::clock
                text = text.replace("@(posedge clk)", "@(edge clk)")
            (work / "design.v").write_text(text)
        progress(f"Compiling the RTL for the {simulator} simulator, once", None, None)
        jobs = []
        if simulator == "native":
            units, flags = _native(design_netlist(config, top, progress), work)
        elif verilator:
            units, flags = _verilate(verilator, top, work, waves, verilog)
            jobs.append(partial(_verilator_runtime, compiler, verilator, flags, waves))
        else:
            units = {_HERE / "harness.cpp": _CXXRTL_LEVELS[top]}
            flags = _cxxrtl(f"gridloom_{top}", work, waves)
        for unit, level in units.items():
            jobs.append(partial(_compile, compiler, unit, [*flags, *defines, level], work))
        with ThreadPoolExecutor(cores()) as pool:
            objects = list(pool.map(lambda job: job(), jobs))
        run_tool(
            [*compiler.command, "-shared", "-pthread", *objects, "-o", products / "harness.so"]
        )
        if simulator == "native":  # kept for other surroundings to link, as the tests of faults do
            for path in (work / "netlist.h", *objects[:-1]):
                path.rename(products / path.name)
        shutil.rmtree(work)

    return cached_build("harness", key, build) / "harness.so"


def _native(netlist: Any, work: Path) -> tuple[dict[Path, str], list[str]]:
    """As `_verilate`."""
    from ...rtl_gen.cpp import to_cpp

    for name, text in to_cpp(netlist, parts=min(cores(), _MOST_UNITS)).items():
        (work / name).write_text(text)
    units = dict.fromkeys(sorted(work.glob("*.cpp")), "-O1")
    return units | {_HERE / "harness.cpp": "-O2"}, ["-DGRIDLOOM_NATIVE"]


def _verilate(
    verilator: Tool, top: str, work: Path, waves: bool, verilog: GivenVerilog | None
) -> tuple[dict[Path, str], list[str]]:
    """The translation units, each with its level of optimization, and the flags for all."""
    options = ["--cc", "-O3", "--prefix", "Vdesign", "--top-module", f"gridloom_{top}"]
    options += ["--x-assign", "fast", "--no-assert", "-Wno-fatal", "-Wno-lint", "-Wno-style"]
    options += ["--Mdir", ".", "--timescale", "1ns/1ns", *["--trace"] * waves]
    is_large = top == "gpu" or bool(verilog and verilog.sources.is_netlist)
    options += _SPLITS["gpu" if is_large else top]
    if verilog:
        verilate_given(verilator, options, verilog, work)
    else:
        run_tool([*verilator.command, *options, "design.v"], cwd=work, env=verilator.env)
    root = run_tool([*verilator.command, "--getenv", "VERILATOR_ROOT"], env=verilator.env)
    include = Path(root.splitlines()[-1], "include")

    # Each translation unit parses Verilator's headers again, so there are few.
    generated = sorted(path.name for path in work.glob("Vdesign*.cpp"))
    slow = [name for name in generated if "Slow" in name]
    fast, halts = [name for name in generated if name not in slow], ["halts.h"] * bool(verilog)
    count = min(cores(), _MOST_UNITS) if is_large else 1
    parts = [[*halts, *fast[part::count]] for part in range(count)]
    parts[-1].insert(0, "harness.cpp")
    units = {_write_unit(work / f"fast{n}.cpp", part): _LEVELS[top] for n, part in enumerate(parts)}
    units[_write_unit(work / "slow.cpp", [*halts, *slow])] = "-O0"
    flags = [f"-I{include}", f"-I{include / 'vltstd'}", "-pthread", "-DGRIDLOOM_VERILATOR"]
    return units, [*flags, f"-DVM_TRACE={int(waves)}"]


def _verilator_runtime(compiler: Tool, verilator: Tool, flags: list[str], waves: bool) -> Path:
    """The object file of Verilator's own library, which all designs share."""

    def build(products: Path) -> None:
        names = ["verilated.cpp", "verilated_threads.cpp", *["verilated_vcd_c.cpp"] * waves]
        _compile(compiler, _write_unit(products / "runtime.cpp", names), [*flags, "-O1"], products)

    key = [compiler.version, verilator.version, *_FLAGS, *flags]
    return cached_build("verilator-runtime", key, build) / "runtime.o"


def _write_unit(path: Path, names: list[str]) -> Path:
    path.write_text("".join(f'#include "{name}"\n' for name in names))
    return path


def _cxxrtl(module: str, work: Path, waves: bool) -> list[str]:
    from ...rtl_gen.yosys import cxxrtl_include, run_yosys

    script = ["read_verilog design.v", f"hierarchy -top {module}", "proc -norom", "flatten"]
    script += ["opt -fast" if waves else "opt -purge"]
    script += [f"write_cxxrtl -O6 -g{2 if waves else 0} design.cc"]
    run_yosys("\n".join(script), work)
    ports = set(re.findall(r"(?:GET|SET|WORDS|BYTES)\((\w+)", _harness_text()))
    names = {"TOP_CLASS": module} | {f"PIN_{port}": port for port in sorted(ports)}
    lines = [f"#define {macro} p_{name.replace('_', '__')}\n" for macro, name in names.items()]
    (work / "pins.h").write_text("".join([f'#define TOP_NAME "{module}"\n', *lines]))
    return [f"-I{cxxrtl_include()}", *["-DGRIDLOOM_WAVES"] * waves]


def _harness_text() -> str:
    return "".join(path.read_text() for path in _HERE.iterdir() if path.suffix in (".h", ".cpp"))


def _compile(compiler: Tool, unit: Path, flags: list[str], work: Path) -> Path:
    out = work / f"{unit.stem}.o"
    options = [*_FLAGS, *flags, f"-I{work}", f"-I{_HERE}"]
    run_tool([*compiler.command, *options, "-c", unit, "-o", out])
    return out
