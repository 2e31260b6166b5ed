"""Fusing the kernels of two launches into a module that the program can load."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import prod

import numpy as np

from ...spec.config import WARP_THREADS, Config
from ...spec.errors import InputError
from ...spec.fusion import FusionOptions
from ...spec.isa import INSTRUCTION_BYTES
from ...spec.resources import block_demands, room_per_sm, shortage
from ...spec.workload import LAUNCH
from ..compiler import lower
from ..cuda import assembled_registers, h100_room
from ..cuda.operations import Dim3, Launch, Load
from ..fusion import LATENCIES, SPARE_REGISTERS, Fused, FusionError, Kernel, Passes, fuse
from ..interpreter import kernel_name
from ..launch_limits import MAX_REGISTERS
from ..ptx import Directive, Module, parse, to_text
from ..ptx.reach import reachable_functions, reachable_variables, static_shared_bytes
from ..ptx.vocabulary import FLOATS


@dataclass(frozen=True, eq=False)
class FusedKernel:
    fused: Fused
    load: Load
    registers_from: str
    resident: int
    """How many of its blocks run at once, both on the machine and in the interpreter."""
    code_bytes: int
    """On the RTL SM; 0 for timed ones."""

    def launch(self, first: Launch, second: Launch) -> Launch:
        """In the second's stream. It has yet to be given the number of `load`."""
        return replace(
            second,
            kernel=self.fused.name,
            block=self.fused.block(first.block),
            shared=self.fused.shared(first.shared, second.shared),
            arguments=self.fused.arguments(first.arguments, second.arguments),
        )


@dataclass(frozen=True)
class _Side:
    module: int
    kernel: str
    shared: int


class Fuser:
    """Fuses each distinct pair of a program's kernels once."""

    def __init__(
        self, loads: Sequence[Load], options: FusionOptions, config: Config, rtl: bool
    ) -> None:
        self._loads, self._options, self._config, self._rtl = loads, options, config, rtl
        self._remembered = cache(self._chosen)
        self._habit = cache(lambda module, kernel: _habit(loads[module].module, kernel))

    def obstacle(self, first: Launch, second: Launch) -> str | None:
        """What keeps either kernel from being fused with any other."""
        for which, launch in (("first", first), ("second", second)):
            if habit := self._habit(launch.module, launch.kernel):
                return f"the {which} {habit}"
        return None

    def kernel(self, first: Launch, second: Launch) -> FusedKernel | str:
        """For two launches of one shape with no `obstacle`; or why there is none."""
        sides = (_Side(one.module, one.kernel, one.shared) for one in (first, second))
        return self._remembered(*sides, first.block)

    def _chosen(self, first: _Side, second: _Side, block: Dim3) -> FusedKernel | str:
        """Slices multiply the code, and a kernel that overflows its cache waits for it."""
        options = self._options
        kernel = self._attempt(first, second, block, options.slice is not False)
        free = options.slice is None and options.strategy == "weave"
        room = self._config.code_cache_bytes
        if free and not isinstance(kernel, str) and kernel.code_bytes > room:
            whole = self._attempt(first, second, block, False)
            if not isinstance(whole, str) and whole.code_bytes < kernel.code_bytes:
                return whole
        return kernel

    def _attempt(self, first: _Side, second: _Side, block: Dim3, slices: bool) -> FusedKernel | str:
        modules = [self._loads[side.module].module for side in (first, second)]
        kernels = [
            Kernel(module, side.kernel, block=block, shared=side.shared)
            for module, side in zip(modules, (first, second), strict=True)
        ]
        if all("vprintf" in _callees(kernel.module, kernel.name) for kernel in kernels):
            return "both print, and their lines would mingle"
        if first.module != second.module and modules[0] == modules[1]:
            # Equal modules would share their variables, of which each load has its own.
            kernels[1] = replace(kernels[1], module=_distinct(modules[1]))
        passes = Passes(slice=slices, weave=self._options.weave)
        registers = self._config.registers_per_sm // (self._config.warps_per_sm * WARP_THREADS)
        try:
            fused = fuse(
                kernels[0],
                kernels[1],
                self._options.strategy,
                passes=passes,
                latencies=LATENCIES["gridloom"],
                live_registers=registers - SPARE_REGISTERS,
                name=f"fused_{_plain(first.kernel)}_{_plain(second.kernel)}",
            )
        except FusionError as error:
            return error.cause.removeprefix(f"cannot fuse {first.kernel} and {second.kernel}: ")
        if self._rtl and fused.meets_apart:
            return "lanes would have to meet from two places, which the RTL SM's cannot"
        try:
            return self._loadable(fused, first, second, block)
        except InputError as error:
            return f"the fused kernel cannot run: {error.cause}"

    def _loadable(self, fused: Fused, first: _Side, second: _Side, block: Dim3) -> FusedKernel:
        config, block = self._config, fused.block(block)
        dynamic = fused.shared(first.shared, second.shared)
        _room(config, prod(block), 0, dynamic)  # before a compiler is asked for the impossible
        text = to_text(_without_initial_values(fused.module))
        module = parse(text, f"{fused.name}.ptx")
        symbols = self._symbols(fused, first, second)
        if self._rtl:
            compiled = lower(module, fused.name, block, config, symbols)
            registers, source = max(compiled.registers, 1), "compiler"
            static, code = compiled.shared_bytes, len(compiled.instructions) * INSTRUCTION_BYTES
        else:
            registers, source = self._registers(fused, first, second)
            static, code = static_shared_bytes(module, fused.name), 0
        # The two modules had their products contracted already, if that was asked for.
        load = Load(
            text=text,
            module=module,
            symbols=symbols,
            registers={fused.name: registers},
            fused=False,
        )
        here = config.sms * _room(config, prod(block), registers, static + dynamic)
        interpreted = h100_room(load, fused.name, block, dynamic).blocks
        return FusedKernel(fused, load, source, min(here, interpreted), code)

    def _symbols(self, fused: Fused, first: _Side, second: _Side) -> dict[str, int]:
        """The fused module's variables are those of the two loads, at the same addresses."""
        addresses: dict[str, int] = {}
        for side, renamed in ((second, fused.renamed), (first, {})):
            load = self._loads[side.module]
            for variable in reachable_variables(load.module, side.kernel):
                if address := load.symbols.get(variable.name):
                    addresses[renamed.get(variable.name, variable.name)] = address
        return {v.name: addresses[v.name] for v in fused.module.variables if v.name in addresses}

    def _registers(self, fused: Fused, *sides: _Side) -> tuple[int, str]:
        if count := assembled_registers(fused.text, fused.module).get(fused.name):
            return count, "ptxas"
        counts = [self._loads[side.module].registers[side.kernel] for side in sides]
        together = sum(counts) if fused.strategy == "weave" else max(counts)
        return min(together, MAX_REGISTERS), "estimate"


def _room(config: Config, threads: int, registers: int, shared: int) -> int:
    """How many such blocks an SM holds. Raises `InputError` if none."""
    shape = np.array([(1, 1, 1, threads, registers, shared)], LAUNCH)
    if found := shortage(shape, config):
        _, need, limit = found
        raise InputError(f"a block needs {need}, and an SM's limit is {limit}")
    return room_per_sm(block_demands(shape, config)[0], config)[0]


def _plain(kernel: str) -> str:
    return "_".join(re.findall(r"\w+", kernel_name(kernel), re.ASCII))


def _callees(module: Module, kernel: str) -> set[str]:
    return {function.name for function in reachable_functions(module, kernel)[1:]}


def _habit(module: Module, kernel: str) -> str | None:
    """What a kernel does that ties it to a launch or a module of its own."""
    callees = _callees(module, kernel)
    if any(name.startswith("__cudaCDP") for name in callees):
        return "uses the device runtime"
    if not callees.isdisjoint(("malloc", "free")):
        return "uses the heap"
    for function in reachable_functions(module, kernel):
        for step in function.instructions():
            # A function's address holds only within its module.
            if (step.opcode == "call") != any(name in module.function for name in step.uses()):
                return "uses pointers to functions"
            adds = step.opcode in ("atom", "red") and "add" in step.modifiers
            if adds and any(kind in FLOATS for kind in step.types):
                return "adds floats atomically, and another order would round differently"
    return None


def _distinct(module: Module) -> Module:
    return replace(module, directives=(*module.directives, Directive("pragma", ('"second"',))))


def _without_initial_values(module: Module) -> Module:
    """A load would set the variables back to them. String literals never change, and the analysis
    reads `printf`'s."""
    variables = (
        one if one.name.startswith("$str") else replace(one, initializer=None)
        for one in module.variables
    )
    return replace(module, variables=tuple(variables))
