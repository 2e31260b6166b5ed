"""A top's Verilog for simulation, generated once for all the simulators that are built from it."""

import json
import pickle
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...host.native.cache import cached_build
from ...host.native.sources import ROOT, sources_of
from ...spec.config import Config
from ...spec.progress import Progress

_NAMES = {"scheduler": "scheduler", "gpu": "GPU"}


def design_key(config: Config, top: str) -> list[str | bytes]:
    """All that shapes a top's Verilog. Finding it out imports neither Amaranth nor Yosys."""
    return [
        json.dumps([top, config.hardware(top), version("amaranth"), version("pyosys")]),
        *(path.read_bytes() for path in (Path(__file__), *design_files(top))),
    ]


def design_verilog(config: Config, top: str, progress: Progress) -> str:
    """The module `gridloom_TOP`, with the ports for idle skipping."""
    return (_design(config, top, progress) / "design.v").read_text()


def design_netlist(config: Config, top: str, progress: Progress) -> Any:
    """The same, as `rtl_gen.verilog.to_netlist` gives it."""
    return pickle.loads((_design(config, top, progress) / "netlist.pickle").read_bytes())


def _design(config: Config, top: str, progress: Progress) -> Path:
    def build(products: Path) -> None:
        from ...rtl_gen.verilog import to_netlist, to_verilog

        progress(f"Generating the {_NAMES[top]}'s Verilog", None, None)
        component, name = _component(config, top), f"gridloom_{top}"
        netlist = to_netlist(component, name)
        (products / "netlist.pickle").write_bytes(pickle.dumps(netlist))
        (products / "design.v").write_text(to_verilog(component, name, netlist))

    return cached_build("design", design_key(config, top), build)


def _component(config: Config, top: str) -> Any:
    if top == "gpu":
        from ...hw.gpu.top import Gpu

        return Gpu(config, skipping=True)
    from ...hw.scheduler.top import Scheduler

    return Scheduler(config, skipping=True)


@cache
def design_files(top: str) -> tuple[Path, ...]:
    """A top's module, the generator's, and all that they import."""
    return tuple(sources_of(ROOT / "hw" / top / "top.py", ROOT / "rtl_gen/verilog.py"))
