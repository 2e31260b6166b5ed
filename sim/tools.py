"""Finding and installing the simulators."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from ..host.native.programs import Tool, banner, find_compiler, which
from ..spec.errors import ToolError
from ..spec.progress import Progress, silent
from .conda import install_packages, installed_prefix

__all__ = ["find_icarus", "find_verilator", "install"]

MIN_VERILATOR = "5.036"


def find_verilator() -> Tool | None:
    """The installed Verilator, else the one on the PATH; either only if it is recent enough."""
    for folder, env in _places("verilator"):
        if version := _recent_verilator(folder):
            return Tool("Verilator", folder / "verilator", version, env | _make_variables())
    return None


def find_icarus() -> Tool | None:
    """The installed Icarus Verilog, else the one on the PATH. `vvp` is beside it."""
    for folder, env in _places("iverilog"):
        if version := _icarus(folder):
            return Tool("Icarus Verilog", folder / "iverilog", version, env)
    return None


def require_verilator() -> Tool:
    """`find_verilator`, or a `ToolError` that says how to get it."""
    if tool := find_verilator():
        return tool
    raise ToolError(
        f"no Verilator {MIN_VERILATOR} or newer was found; run `gridloom tools install`"
    )


def require_icarus() -> Tool:
    """`find_icarus`, or a `ToolError` that says how to get it."""
    if tool := find_icarus():
        return tool
    raise ToolError("Icarus Verilog was not found; run `gridloom tools install`")


def install(*, progress: Progress = silent) -> tuple[Tool, Tool]:
    """Put Verilator and Icarus from conda-forge in the tools folder, unless they work there now."""
    install_packages([f"verilator>={MIN_VERILATOR}", "iverilog"], _holds_simulators, progress)
    return require_verilator(), require_icarus()


def _places(program: str) -> Iterator[tuple[Path, dict[str, str]]]:
    """The folders that hold a program, best first, each with the variables that it needs."""
    if (prefix := installed_prefix()) and (prefix / "bin" / program).exists():
        env = {"PATH": os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()])}
        if program == "verilator" and "VERILATOR_ROOT" in os.environ:  # meant for another copy
            env["VERILATOR_ROOT"] = str(prefix / "share" / "verilator")
        yield prefix / "bin", env
    if path := which(program):
        yield path.parent, {}


def _holds_simulators(prefix: Path) -> bool:
    return _recent_verilator(prefix / "bin") is not None and _icarus(prefix / "bin") is not None


def _recent_verilator(folder: Path) -> str | None:
    # `verilator` is a Perl script that takes a tenth of a second to start the real program.
    program = "verilator_bin" if (folder / "verilator_bin").exists() else "verilator"
    version = re.match(r"Verilator (\d+\.\d+)", banner(folder / program, "--version"))
    recent = version and float(version[1]) >= float(MIN_VERILATOR)
    return version[1] if version and recent and (folder / "verilator").exists() else None


def _icarus(folder: Path) -> str | None:
    version = re.search(r"version (\d+\.\d+)", banner(folder / "vvp", "-V"))
    return version[1] if version and (folder / "iverilog").exists() else None


def _make_variables() -> dict[str, str]:
    """Override the programs named in verilated.mk, which are those of Verilator's own build."""
    variables = {"AR": os.environ.get("AR", "ar"), "PYTHON3": shlex.quote(sys.executable)}
    if compiler := find_compiler():
        variables["CXX"] = variables["LINK"] = shlex.join(compiler.command)
    words = (f"{name}={value}".replace(" ", "\\ ") for name, value in variables.items())
    return {"MAKEFLAGS": " ".join(words)}
