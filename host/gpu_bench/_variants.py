"""The ways to fuse a pair, and building them for each register cap on all cores."""

import multiprocessing
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from ...spec.errors import InputError, ToolError
from ...spec.progress import Progress
from ..fusion import STRATEGIES, Fused, Kernel, Passes, fuse
from ..ptx import Directive, Module, to_text
from ._gpu import Gpu
from ._instance import Instance
from ._plan import Launch

Variant: TypeAlias = Callable[[Kernel, Kernel], Fused]
Cap: TypeAlias = int | None

VARIANTS: Mapping[str, Variant] = {name: partial(fuse, strategy=name) for name in STRATEGIES}
ABLATION: Mapping[str, Variant] = {
    "merge": partial(fuse, passes=Passes(weave=False, slice=False)),
    "merge_slice": partial(fuse, passes=Passes(weave=False)),
    "merge_weave": partial(fuse, passes=Passes(slice=False)),
    "weave_everywhere": partial(fuse, live_registers=sys.maxsize),
}

_Result = TypeVar("_Result")
_inherited: Sequence[Callable[[], Any]] = ()


@dataclass(frozen=True)
class Build:
    """A launch and its PTX, or why there is none. `invalid` PTX is the variant's fault."""

    launch: Launch | None = None
    text: str = ""
    cause: str = ""
    invalid: bool = False


def capped(module: Module, kernel: str, cap: Cap) -> str:
    """The PTX, with the kernel held to `cap` registers. None leaves it as it is."""
    if cap is None:
        return to_text(module)
    function = module.function[kernel]
    kept = (one for one in function.directives if one.name not in ("maxnreg", "minnctapersm"))
    changed = replace(function, directives=(*kept, Directive("maxnreg", (cap,))))
    functions = tuple(changed if one is function else one for one in module.functions)
    return to_text(replace(module, functions=functions))


def build_alone(gpu: Gpu, instance: Instance, cap: Cap) -> bytes | None:
    """The kernel's own machine code; None if it cannot keep to the cap."""
    case = instance.case
    try:
        return gpu.assemble(case.text if cap is None else capped(case.module, case.kernel, cap))
    except ToolError as error:
        if cap is None:
            raise ToolError(f"kernel {case.name}: {error}") from None
        return None


def build_fused(
    gpu: Gpu, variant: Variant, first: Instance, second: Instance, caps: Sequence[Cap]
) -> dict[Cap, Build]:
    a, b = first.case, second.case
    kernels = (
        Kernel(c.module, c.kernel, grid=c.grid, block=c.block, shared=c.shared) for c in (a, b)
    )
    try:
        fused = variant(*kernels)
    except InputError as error:
        return {None: Build(cause=str(error))}
    shape = (a.grid, fused.block(a.block), fused.shared(a.shared, b.shared))
    arguments = fused.arguments(first.arguments, second.arguments)
    notes = "".join(f"// {line}\n" for line in fused.launch_notes())
    builds = {}
    for cap in caps:
        text = notes + capped(fused.module, fused.name, cap)
        try:
            builds[cap] = Build(Launch(gpu.assemble(text), fused.name, *shape, arguments), text)
        except ToolError as error:
            builds[cap] = Build(cause=" ".join(str(error).split()), invalid=cap is None)
    return builds


def in_parallel(
    work: Sequence[Callable[[], _Result]], jobs: int | None, stage: str, progress: Progress
) -> list[_Result]:
    """The workers are forked and inherit the work, so a variant need not pickle."""
    results: list[_Result] = []
    progress(stage, 0, len(work))
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _inherit, (work,))
    try:
        for result in pool.map(_do, range(len(work))):
            results.append(result)
            progress(stage, len(results), len(work))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def _inherit(work: Sequence[Callable[[], Any]]) -> None:
    global _inherited
    _inherited = work


def _do(number: int) -> Any:
    return _inherited[number]()
