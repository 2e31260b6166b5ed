"""The oracle: two launches leave the same bytes, fused or one after the other."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...host.cuda.operations import Dim3
from ...host.fusion import STRATEGIES, Fused, Kernel
from ...host.interpreter import Interpreter, Memory, initial_bytes
from ...host.ptx import Module, Variable, layout, parse
from ...host.ptx.contraction import contracted

VARIANTS: dict[str, dict[str, Any]] = {
    **{strategy: {"strategy": strategy} for strategy in STRATEGIES},
    # Within its usual registers, `weave` leaves much of two busy kernels unmixed.
    "weave everywhere": {"strategy": "weave", "live_registers": 999},
}
"""The options of `fuse` under which a pair is checked."""

_parsed = lru_cache(maxsize=16)(parse)


@dataclass(frozen=True, eq=False)
class Job:
    """A launch. An array among its arguments is passed as the address of a copy."""

    text: str
    name: str
    grid: Dim3
    block: Dim3
    arguments: tuple[NDArray[Any] | bytes, ...]
    shared: int = 0

    @property
    def module(self) -> Module:
        return _parsed(self.text)

    @property
    def kernel(self) -> Kernel:
        return Kernel(self.module, self.name, grid=self.grid, block=self.block, shared=self.shared)


class Machine(Protocol):
    def load(self, text: str) -> Any:
        """A module with variables of its own."""

    def symbol(self, module: Any, name: str) -> int: ...

    def allocate(self, contents: bytes) -> int: ...

    def read(self, address: int, size: int) -> bytes: ...

    def launch(
        self, module: Any, name: str, grid: Dim3, block: Dim3, shared: int, arguments: bytes
    ) -> None: ...


class Interpreted:
    """The interpreter as a `Machine`. It contracts products as a program's modules are."""

    def __init__(self, budget: int = 20_000_000) -> None:
        self._memory, self._next, self._budget = Memory(), 1 << 40, budget

    def load(self, text: str) -> tuple[Interpreter, dict[str, int]]:
        module = _parsed(text)
        stored = [one for one in module.variables if one.space in ("global", "const")]
        symbols = {one.name: self.allocate(bytes(one.size)) for one in stored}
        for one in stored:
            contents = initial_bytes(one, module, symbols)
            self._view(symbols[one.name], one.size)[:] = np.frombuffer(contents, np.uint8)
        return Interpreter(contracted(module), self._memory, symbols), symbols

    def symbol(self, module: Any, name: str) -> int:
        return module[1][name]

    def allocate(self, contents: bytes) -> int:
        address, self._next = self._next, self._next + (len(contents) // 256 + 16) * 256
        self._memory.map(address, np.frombuffer(bytearray(contents), np.uint8), f"{address:#x}")
        return address

    def read(self, address: int, size: int) -> bytes:
        return self._view(address, size).tobytes()

    def launch(
        self, module: Any, name: str, grid: Dim3, block: Dim3, shared: int, arguments: bytes
    ) -> None:
        module[0].run(name, grid, block, arguments, shared=shared, budget=self._budget)

    def _view(self, address: int, size: int) -> NDArray[np.uint8]:
        view = self._memory.view(address, size)
        assert view is not None
        return view


Results = dict[tuple[int, int | str], bytes]
"""By job, and by the number of an argument or the name of a variable that changed."""


def run_apart(machine: Machine, *jobs: Job) -> Results:
    """Jobs with the same text share one module."""
    modules = {text: machine.load(text) for text in dict.fromkeys(job.text for job in jobs)}
    places = {
        (side, variable.name): (machine.symbol(modules[job.text], variable.name), variable.size)
        for side, job in enumerate(jobs)
        for variable in _globals(job.module)
    }
    before = {key: machine.read(*place) for key, place in places.items()}
    results: Results = {}
    for side, job in enumerate(jobs):
        arguments, arrays = _place(machine, side, job)
        machine.launch(modules[job.text], job.name, job.grid, job.block, job.shared, arguments)
        results |= {key: machine.read(*place) for key, place in arrays.items()}
    after = {key: machine.read(*place) for key, place in places.items()}
    return results | {key: value for key, value in after.items() if value != before[key]}


def differences(
    machine: Machine, fused: Fused, first: Job, second: Job, expected: Results
) -> list[str]:
    """Runs a fused kernel, and names what it leaves otherwise than `run_apart` did."""
    module = machine.load(fused.text)
    (left, places), (right, more) = _place(machine, 0, first), _place(machine, 1, second)
    block, shared = fused.block(first.block), fused.shared(first.shared, second.shared)
    machine.launch(module, fused.name, first.grid, block, shared, fused.arguments(left, right))
    places |= more
    found = []
    for (side, which), wanted in expected.items():
        if isinstance(which, str):
            name = fused.renamed.get(which, which) if side else which
            places[side, which] = machine.symbol(module, name), len(wanted)
        actual = machine.read(*places[side, which])
        wrong = np.flatnonzero(np.frombuffer(actual, np.uint8) != np.frombuffer(wanted, np.uint8))
        if len(wrong):
            what = which if isinstance(which, str) else f"argument {which}"
            found.append(f"{what} of kernel {side}: {len(wrong)} bytes, from byte {wrong[0]}")
    return found


def _globals(module: Module) -> list[Variable]:
    return [variable for variable in module.variables if variable.space == "global"]


def _place(
    machine: Machine, side: int, job: Job
) -> tuple[bytes, dict[tuple[int, int | str], tuple[int, int]]]:
    """The packed arguments, and the address and size of each array."""
    offsets, end = layout(job.module.function[job.name].parameters)
    packed, arrays = bytearray(end), dict[tuple[int, int | str], tuple[int, int]]()
    for number, (offset, value) in enumerate(zip(offsets.values(), job.arguments, strict=True)):
        if not isinstance(value, bytes):
            arrays[side, number] = address, _ = machine.allocate(value.tobytes()), value.nbytes
            value = address.to_bytes(8, "little")
        packed[offset : offset + len(value)] = value
    return bytes(packed), arrays
