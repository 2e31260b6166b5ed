"""All of a program's kernels: those that the host launches, and those that threads may."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.progress import Progress
from ..compiler import Kernel, LaunchPool, lower, record_bytes
from ..cuda.operations import Dim3, Launch, Load
from ..interpreter import kernel_name
from ..ptx import layout

_SPARE_POOL_BYTES = 1 << 24


@dataclass(frozen=True, eq=False)
class Compiled:
    kernels: tuple[Kernel, ...]
    """One for each of the host's launches."""
    children: tuple[Kernel | None, ...]
    """One for each of the pool's."""
    descendants: tuple[Kernel, ...]
    """One for each launch that threads made in the interpreter."""
    refusals: Mapping[int, InputError]
    """Why a child is None."""

    def family(self, kernel: Kernel) -> Iterator[Kernel]:
        """A kernel, and all that it may lead to."""
        seen, fresh = set[int](), [kernel]
        while fresh:
            yield (one := fresh.pop())
            fresh += filter(None, (self.children[number] for number in one.children - seen))
            seen |= one.children


def usual_pool_bytes(loads: Sequence[Load], descendants: Sequence[Launch]) -> int:
    """Threads that race may launch more on the RTL than they did in the interpreter."""

    @cache
    def size(module: int, kernel: str) -> int:
        return record_bytes(layout(loads[module].module.function[kernel].parameters)[1])

    return _SPARE_POOL_BYTES + 2 * sum(size(one.module, one.kernel) for one in descendants)


def compile_program(
    loads: Sequence[Load],
    launches: Sequence[Launch],
    descendants: Sequence[Launch],
    config: Config,
    pool: LaunchPool,
    progress: Progress,
) -> Compiled:
    """A kernel that the SM cannot run is refused only if some launch needs it."""
    symbols = {id(load.module): load.symbols for load in loads}

    @cache
    def for_host(module: int, kernel: str, block: Dim3) -> Kernel:
        progress(f"Compiling {kernel_name(kernel)}", None, None)
        return lower(loads[module].module, kernel, block, config, loads[module].symbols, pool=pool)

    kernels = tuple(for_host(one.module, one.kernel, one.block) for one in launches)
    children: list[Kernel | None] = []
    refusals: dict[int, InputError] = {}
    for number, (module, kernel, block) in enumerate(pool.children):  # which grows meanwhile
        progress(f"Compiling {kernel_name(kernel)}", None, None)
        try:
            own = symbols[id(module)]
            children.append(lower(module, kernel, block, config, own, pool=pool, from_device=True))
        except InputError as error:
            children.append(None)
            refusals[number] = error

    @cache
    def for_device(module: int, kernel: str, block: Dim3) -> Kernel:
        fitting = [
            number
            for number, child in enumerate(pool.children)
            if child.module is loads[module].module and child.kernel == kernel
            if all(side in (None, given) for side, given in zip(child.block, block, strict=True))
        ]
        if found := next(filter(None, map(children.__getitem__, fitting)), None):
            return found
        # With no fitting child, an ancestor was refused.
        raise refusals[(fitting or list(refusals))[0]]

    launched = tuple(for_device(one.module, one.kernel, one.block) for one in descendants)
    return Compiled(kernels, tuple(children), launched, refusals)
