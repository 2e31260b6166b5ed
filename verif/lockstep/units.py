"""Finding the benches. A module of `verif/` is one if `hw/` has a module at the same path."""

import difflib
import importlib
from pathlib import Path

from ...spec.errors import InputError
from .bench import Bench
from .job import Job

_VERIF = Path(__file__).parents[1]
_WHOLES = ("top", "engine")  # these modules are named after their folders


def unit_names() -> list[str]:
    """Every unit that has a bench, parts before the wholes that hold them."""
    return list(_modules())


def unit_name(word: str) -> str:
    """The unit that a user means by a name, or by a path such as `bus/read_port`."""
    modules = _modules()
    for name, path in modules.items():
        if word == name or f"/{path.as_posix()}".endswith(f"/{word}"):
            return name
    near = difflib.get_close_matches(word.lower(), list(modules), n=1)
    hint = f"did you mean '{near[0]}'?" if near else f"the units are {', '.join(modules)}"
    raise InputError(f"unknown unit '{word}'; {hint}")


def bench_of(unit: str) -> type[Bench]:
    """The one `Bench` that a unit's module defines."""
    path = _modules()[unit_name(unit)]
    module = importlib.import_module("..." + ".".join(path.parts), __name__)
    (bench,) = (
        member
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, Bench)
        and member.__module__ == module.__name__
    )
    return bench


def bench_for(job: Job) -> Bench:
    """The bench, on the job's case and seed."""
    bench = _untimed_bench(job.unit) if job.untimed else bench_of(job.unit)
    return bench(job.config or bench.cases[job.case], job.seed)


def _untimed_bench(top: str) -> type[Bench]:
    from ..untimed.gpu import UntimedGpu
    from ..untimed.scheduler import UntimedScheduler

    return UntimedGpu if top == "gpu" else UntimedScheduler


def _modules() -> dict[str, Path]:
    hardware = _VERIF.parent / "hw"
    paths = [path.relative_to(hardware) for path in hardware.rglob("[!_]*.py")]
    benches = [path.with_suffix("") for path in paths if (_VERIF / path).is_file()]
    benches.sort(key=lambda path: (path.name == "top", path.parent, path.name in _WHOLES, path))
    benches.sort(key=lambda path: path == Path("gpu/top"))  # it holds the other tops
    return {path.parent.name if path.name in _WHOLES else path.name: path for path in benches}
