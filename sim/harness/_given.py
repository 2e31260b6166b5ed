"""Translating a user's Verilog for the harness."""

import gc
import re
import warnings
from pathlib import Path

from ...host.native.programs import Tool, run_tool
from ...spec.errors import InputError, ToolError
from ..given import GivenVerilog

_LOG = "verilator.log"
_PORT = re.compile(r"VL_(IN|OUT|INOUT)(?:8|16|64|W)?\(&(\w+),(\d+),(\d+)")


def verilate_given(verilator: Tool, options: list[str], verilog: GivenVerilog, work: Path) -> None:
    """Raises `InputError` if it does not compile, or has other ports than its top."""
    sources = verilog.sources
    sources.write(work)
    command = [*verilator.command, *options, "--no-timing", *sources.arguments]
    try:
        run_tool(command, cwd=work, env=verilator.env, log=_LOG)
    except ToolError as error:
        if not (work / _LOG).exists():
            raise
        raise sources.refusal(verilator.name, (work / _LOG).read_text()) from error

    declared = _PORT.findall((work / "Vdesign.h").read_text())
    found = {
        name: (way == "IN", abs(int(high) - int(low)) + 1) for way, name, high, low in declared
    }
    wanted = _ports(verilog)
    if missing := [name for name in wanted if name not in found]:
        raise InputError(f"the top module lacks these ports: {', '.join(missing)}", verilog.path)
    for name, (inward, width) in wanted.items():
        if found[name][0] != inward:
            raise InputError(f"port {name} is no {'input' if inward else 'output'}", verilog.path)
        if found[name][1] != width:
            cause = f"port {name} has {found[name][1]} bits instead of {width}"
            raise InputError(cause, verilog.path)


def _ports(verilog: GivenVerilog) -> dict[str, tuple[bool, int]]:
    """Whether each is an input, and its width."""
    from amaranth.hdl import Shape, UnusedElaboratable
    from amaranth.lib.wiring import In

    from ...hw.gpu.top import Gpu
    from ...hw.scheduler.top import Scheduler
    from ...rtl_gen.verilog import port_name

    with warnings.catch_warnings(action="ignore", category=UnusedElaboratable):
        design = (Gpu if verilog.top == "gpu" else Scheduler)(verilog.config)
        members = {port_name(path): member for path, member, _ in design.signature.flatten(design)}
        del design
        gc.collect()  # Amaranth warns when it frees a component that was never elaborated
    ports = {name: (one.flow == In, Shape.cast(one.shape).width) for name, one in members.items()}
    return {"clk": (True, 1), "rst": (True, 1), **ports}
