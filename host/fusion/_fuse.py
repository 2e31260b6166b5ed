"""Two kernels in, one out."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...spec.errors import InputError
from ...spec.fusion import STRATEGIES
from ..launch_limits import MAX_SHARED, check_register_cap
from ..ptx import Function, Instruction, Module, Statement, Variable
from ..ptx.reach import mentions
from . import _halves, _limits, _shared
from ._barriers import ATTENDANCE
from ._code import SCRATCH
from ._inline import standalone
from ._kernels import Fused, FusionError, Kernel
from ._latencies import LATENCIES, Latencies
from ._leavers import RESUME
from ._link import link
from ._merge import Passes, Settings
from ._source import Source
from ._strategies import in_halves, in_same_threads
from ._writer import Writer, original

SPARE_REGISTERS = 6
"""What a compiler is taken to need beyond the live ones."""

_ALL_PASSES = Passes()
_IDENTIFIER = re.compile(r"[A-Za-z][\w$]*|[_$][\w$]+", re.ASCII)


def fuse(
    first: Kernel,
    second: Kernel,
    strategy: str = "weave",
    *,
    passes: Passes = _ALL_PASSES,
    latencies: Latencies = LATENCIES["h100"],
    live_registers: int = 32 - SPARE_REGISTERS,
    name: str | None = None,
    max_registers: int | None = None,
    max_shared: int = MAX_SHARED,
    max_instructions: int = 100_000,
) -> Fused:
    """One kernel that does the work of two which have the same grid and block.

    That neither writes what the other reads or writes is the caller's promise. `weave` mixes the
    two in each thread, `vertical` runs one after the other, and `horizontal` gives each its own
    threads. Raises `FusionError` with the reason if that cannot be done safely.

    `weave` mixes only where the two keep at most `live_registers` busy between them. The default
    aims at the 32 with which an H100's SM is full. `max_registers` is a cap for ptxas.
    """
    _check_options((first, second), strategy, name, max_registers)
    horizontal = strategy == "horizontal"
    passes = passes if strategy == "weave" else replace(passes, merge=False)
    try:
        block = _limits.common_block((first, second))
        specials = {_shared.SIZE, *(_halves.SPECIALS if horizontal else ())}
        specials |= _limits.watched(horizontal)
        a = standalone(first.module, first.name, "a", specials)
        b = standalone(second.module, second.name, "b", specials)
        linked = link((first.module, second.module), (a, b))
        dynamic = _shared.divide((a, linked.second), (first.shared, second.shared))
        _limits.check_pair((a, linked.second), horizontal)
        sources = [
            Source.of(_shared.relocated(kernel, dynamic, letter == "b"), letter)
            for letter, kernel in (("a", a), ("b", linked.second))
        ]

        body = [*_shared.prologue(dynamic)]
        whole_warps = horizontal and any(
            one.sync or _limits.counts_lanes(one.kernel) for one in sources
        )
        if horizontal:
            block = block and _limits.halved_block(block, whole_warps)
            body += _halves.prologue(block, whole_warps)
        settings = Settings(passes, latencies, live_registers, max_instructions)
        graph = (in_halves if horizontal else in_same_threads)(sources, settings)
        writer = Writer("$L")
        body += writer.statements(graph.nodes)
        body.append(Instruction("ret"))

        kernels = [source.kernel for source in sources]
        fused = Function(
            name=_free_name(linked.module, name, f"{first.name}_{second.name}"),
            kernel=True,
            linkage="visible",
            parameters=a.parameters + b.parameters,
            directives=_limits.directives(kernels, block, horizontal, max_registers),
            variables=_variables(kernels, body, writer),
            body=tuple(body),
        )
        module = linked.module
        _limits.check_room(fused, module.version, dynamic, max_shared)
    except FusionError as error:
        raise FusionError(f"cannot fuse {first.name} and {second.name}: {error.cause}") from None
    return Fused(
        module=replace(
            module,
            variables=module.variables + _shared.declaration(dynamic),
            functions=(*module.functions, fused),
            name=fused.name,
        ),
        name=fused.name,
        strategy=strategy,
        renamed=linked.renamed,
        meets_apart=RESUME in (one.name for one in fused.variables)
        and any(one.meets_apart for one in sources[: 1 + horizontal]),
        _dynamic=dynamic,
        _first_parameters=len(a.parameters),
        _traps_on_split_warps=whole_warps and not block,
    )


def _check_options(
    kernels: Sequence[Kernel], strategy: str, name: str | None, max_registers: int | None
) -> None:
    if strategy not in STRATEGIES:
        raise InputError(f"unknown strategy '{strategy}'; there are {', '.join(STRATEGIES)}")
    if name is not None and not _IDENTIFIER.fullmatch(name):
        raise InputError(f"'{name}' cannot be a kernel's name")
    if max_registers is not None:
        check_register_cap(max_registers)
    for kernel in kernels:
        if kernel.name not in (one.name for one in kernel.module.kernels):
            raise InputError(f"has no kernel '{kernel.name}'", kernel.module.name)
        if (kernel.shared or 0) < 0:
            raise InputError(f"{kernel.name} cannot have {kernel.shared} bytes of shared memory")


def _free_name(module: Module, given: str | None, default: str) -> str:
    taken = {*module.function, *(variable.name for variable in module.variables)}
    if given in taken:
        raise FusionError(f"they already use the name {given}; choose another")
    while default in taken:
        default += "_fused"
    return given or default


def _variables(
    kernels: Sequence[Function], body: Sequence[Statement], writer: Writer
) -> tuple[Variable, ...]:
    known = {one.name: one for kernel in kernels for one in kernel.variables}
    copies = (replace(known[original(new, known)], name=new) for new in writer.copies)
    used = {name for step in body if isinstance(step, Instruction) for name in mentions(step)}
    return tuple(
        one for one in (*known.values(), *copies, *SCRATCH, *ATTENDANCE) if one.name in used
    )
