"""The netlist from which a bench's Verilog is printed, and where each of its modules comes from."""

import inspect
import pickle
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from amaranth.hdl import Fragment
from amaranth.lib import wiring

from ....host.native.cache import cached_build
from ....host.native.sources import sources_of
from ....rtl_gen._cells import Module
from ....rtl_gen.verilog import to_netlist, to_verilog
from ...lockstep import Job
from ...lockstep.units import bench_for


@dataclass(frozen=True)
class Origin:
    """The Amaranth component behind a module."""

    source: str
    """Its Python module below `hw`, such as `scheduler.placer`."""
    component: str
    parent: str | None
    """The module that holds this one."""


@dataclass(frozen=True)
class Design:
    job: Job
    component: wiring.Component
    modules: dict[str, Module]
    origins: Mapping[str, Origin]

    @property
    def top(self) -> str:
        return f"gridloom_{self.job.unit}"

    def lineage(self, module: str) -> Iterator[str]:
        """A module and those around it, from the inside out."""
        name: str | None = module
        while name:
            yield name
            name = self.origins[name].parent

    def verilog(self, changed: Mapping[str, Module], root: str | None = None) -> str:
        """The Verilog with these modules in place of its own, of all or from `root` down."""
        modules = self.modules | dict(changed)
        inside = {n: m for n, m in modules.items() if (root or self.top) in self.lineage(n)}
        return to_verilog(self.component, self.top, inside)


def design_of(job: Job) -> Design:
    bench, top = bench_for(job), f"gridloom_{job.unit}"

    def build(products: Path) -> None:
        (products / "netlist.pickle").write_bytes(
            pickle.dumps(to_netlist(bench.make_design(), top))
        )

    component = bench.make_design()
    makers = (Path(inspect.getfile(maker)) for maker in (type(component), to_netlist))
    key: list[str | bytes] = [top, repr(bench.case), inspect.getsource(bench.make_design)]
    key += [*map(version, ("amaranth", "pyosys")), *map(Path.read_bytes, sources_of(*makers))]
    modules = pickle.loads((cached_build("netlist", key, build) / "netlist.pickle").read_bytes())
    origins = dict(_origins(Fragment.get(component, None), top, Origin("", "", None)))
    return Design(job, component, modules, origins)


def origin_of(kind: type, parent: str | None = None) -> Origin:
    return Origin(kind.__module__.partition(".hw.")[2], kind.__name__, parent)


def _origins(fragment: Fragment, name: str, default: Origin) -> Iterator[tuple[str, Origin]]:
    """A bare `Module` has the `default`: it is written in the source of the one around it."""
    found = (origin_of(type(maker), default.parent) for maker in fragment.origins or ())
    origin = next((origin for origin in found if origin.source), default)
    yield name, origin
    for inner, label, _ in fragment.subfragments:
        yield from _origins(inner, f"{name}_{label}", Origin(origin.source, label, name))
