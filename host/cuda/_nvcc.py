"""Finding nvcc, and learning a kernel's registers from ptxas."""

import os
import re
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from ...spec.errors import ToolError
from ..native.programs import Tool, run_tool, which
from ..ptx import Module

_OLDEST = 12
OLDEST_ARCHITECTURE = 75
H100_ARCHITECTURE = 90

_KERNEL_REPORT = re.compile(
    r"(?:Compiling entry function|nvlink info\s*: Function properties for) '([^']+)'"
    r".*?[Uu]sed (\d+) registers",
    re.DOTALL,
)


def find_nvcc() -> Tool | None:
    """`$GRIDLOOM_NVCC` if it is set, else the first nvcc of version 12 or later that runs.

    The search goes through the PATH, `$CUDA_HOME`, `$CUDA_PATH`, /usr/local/cuda and then NVIDIA's
    wheels.
    """
    for path in _candidates():
        try:
            found = re.search(r"release \S+ V(\d+)(\S*)", run_tool([path, "--version"]))
        except ToolError:
            continue
        if found and int(found[1]) >= _OLDEST:
            return Tool("nvcc", path, found[1] + found[2])
    return None


def require_nvcc() -> Tool:
    """`find_nvcc`, or a `ToolError` that says how to get one."""
    if tool := find_nvcc():
        return tool
    if chosen := os.environ.get("GRIDLOOM_NVCC"):
        raise ToolError(f"GRIDLOOM_NVCC is '{chosen}', which is no nvcc {_OLDEST} or later")
    raise ToolError(
        f"no nvcc {_OLDEST} or later was found; install the `cuda` extra "
        "(`pip install 'gridloom[cuda]'`), or name one in GRIDLOOM_NVCC"
    )


def include_folder() -> Path:
    """What nvcc needs after `-I` to find `<gridloom/NAME.cuh>`."""
    return Path(__file__).with_name("include")


def _candidates() -> Iterator[Path]:
    if chosen := os.environ.get("GRIDLOOM_NVCC"):
        yield which(chosen) or Path(chosen)
        return
    if path := which("nvcc"):
        yield path
    for home in (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"):
        if home:
            yield Path(home, "bin", "nvcc").absolute()
    wheels = find_spec("nvidia")
    for folder in (wheels and wheels.submodule_search_locations) or ():
        yield from sorted(Path(folder).glob("cu*/bin/nvcc"), reverse=True)


def reported_registers(output: str) -> dict[str, int]:
    """The registers per thread of each kernel, in what a verbose ptxas or nvlink printed."""
    return {name: max(int(count), 1) for name, count in _KERNEL_REPORT.findall(output)}


def architecture_of(module: Module) -> int:
    """75 for `.target sm_75`."""
    found = re.search(r"(?:sm|compute)_(\d+)", " ".join(module.target))
    return int(found[1]) if found else OLDEST_ARCHITECTURE


def assembled_registers(text: str, module: Module) -> dict[str, int]:
    """What ptxas reports for some PTX; nothing if it is missing or does not take that PTX."""
    if not (nvcc := find_nvcc()):
        return {}
    old = architecture_of(module) < OLDEST_ARCHITECTURE
    target = f"sm_{OLDEST_ARCHITECTURE}" if old else module.target[0]
    with tempfile.TemporaryDirectory(prefix="gridloom-") as folder:
        Path(folder, "module.ptx").write_text(text, encoding="utf-8", errors="replace")
        command = [*nvcc.command, "-cubin", f"-arch={target}", "-Xptxas=-v", "module.ptx"]
        try:
            return reported_registers(run_tool(command, cwd=folder, env={"TMPDIR": folder}))
        except ToolError:
            return {}
