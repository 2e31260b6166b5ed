"""PTX and captures, through each tool that takes them."""

import math
from collections.abc import Iterator
from pathlib import Path

from ....host.analysis import KernelAnalysis, tree_table
from ....host.compiler import LaunchPool, lower
from ....host.cuda import ProgramOptions, read_capture, write_capture
from ....host.cuda._recorder import Recorder
from ....host.cuda.operations import Allocate, Launch
from ....host.driver import build_image
from ....host.fusion import STRATEGIES, Kernel, fuse
from ....host.inputs import read_gpu_program, read_input
from ....host.ptx import Function, Module, layout, parse, read_ptx, to_text
from ....host.ptx.contraction import contracted
from ....spec.config import PRESETS
from ....spec.errors import CheckError, InputError
from .invariants import check_workload

_BUDGET = 2000
_ADDRESS, _BYTES = 1 << 37, 1 << 16
_MOST_BYTES, _MOST_THREADS = 1 << 24, 1 << 14
_CONFIG = PRESETS["small"].updated({"engines": "dats,maestro,seer", "device_slots": 32})


def syntax(path: Path) -> None:
    _check_printing(read_ptx(path))


def _check_printing(module: Module) -> None:
    text = to_text(module)
    try:
        back = parse(text)
    except InputError as error:
        raise AssertionError(f"what was printed is refused: {error}") from error
    assert to_text(back) == text


def interpreter(path: Path) -> None:
    """Each parameter of eight bytes points to one buffer. The footprint and cycles are taken."""
    module, recorder = read_ptx(path), Recorder(config=_CONFIG, budget=_BUDGET)
    if sum(variable.size for variable in module.variables) > _MOST_BYTES:
        return
    recorder.load("", module, {kernel.name: 32 for kernel in module.kernels}, fused=True)
    buffer = recorder.allocate(_BYTES, "device", "the buffer")
    for kernel in _kernels(module):
        arguments = _arguments(kernel, buffer)
        launch = Launch(
            module=0, kernel=kernel.name, grid=(2, 1, 1), block=(64, 1, 1), arguments=arguments
        )
        assert (recorder.launch(launch).cycles > 0).all()


def analysis(path: Path) -> None:
    module = contracted(read_ptx(path))
    symbols = _symbols(module)
    allocations = dict.fromkeys([_ADDRESS, *symbols.values()], _BYTES)
    for kernel in _kernels(module):
        found = KernelAnalysis(module, kernel.name)
        assert all(access.use for access in found.accesses)
        tree_table(found.address_tree)
        boxes = found.footprint(
            (2,), (64,), _arguments(kernel, _ADDRESS), symbols=symbols, allocations=allocations
        ).boxes
        assert (boxes["block"] < 2).all()


def compiler(path: Path) -> None:
    module = contracted(read_ptx(path))
    for kernel in _kernels(module):
        pool = LaunchPool(1 << 20, 1 << 16)
        lowered = lower(module, kernel.name, (64, 1, 1), _CONFIG, _symbols(module), pool=pool)
        assert len(lowered.code(0)) > 0
        lowered.constants((2, 1, 1), _arguments(kernel, _ADDRESS), 0, 1 << 10)


def fusion(path: Path) -> None:
    """A kernel with itself, by a strategy that the file's length picks."""
    module = read_ptx(path)
    for kernel in _kernels(module):
        one = Kernel(module, kernel.name, grid=(2, 1, 1), block=(64, 1, 1), shared=0)
        _check_printing(fuse(one, one, STRATEGIES[path.stat().st_size % len(STRATEGIES)]).module)


def capture(path: Path) -> None:
    """As `gridloom run` loads it, for timed SMs or RTL ones, unless it honestly is large."""
    read = read_capture(path)
    write_capture(read, path.with_name("written"))
    assert len(read_capture(path.with_name("written")).operations) == len(read.operations)
    for one in read.operations:
        if isinstance(one, Allocate) and one.size > _MOST_BYTES:
            return
        if isinstance(one, Launch) and math.prod(one.grid + one.block) > _MOST_THREADS:
            return
    options = ProgramOptions(budget=_BUDGET)
    try:
        if path.stat().st_size % 4:
            check_workload(workload := read_input(read, _CONFIG, program=options))
            build_image(workload, _CONFIG, "maestro")
        else:
            read_gpu_program(read, _CONFIG, program=options).image("dats")
    except CheckError as error:
        if "DepLink lacks an edge" not in str(error):  # the right verdict on such a program
            raise


def _kernels(module: Module) -> Iterator[Function]:
    return (one for one in module.kernels[::-1] if layout(one.parameters)[1] < _BYTES)


def _symbols(module: Module) -> dict[str, int]:
    stored = (one for one in module.variables if one.space in ("global", "const"))
    return {one.name: _ADDRESS + (number << 20) for number, one in enumerate(stored, 1)}


def _arguments(kernel: Function, address: int) -> bytes:
    offsets, size = layout(kernel.parameters)
    packed = bytearray(size)
    for one in kernel.parameters:
        value = (address if one.size == 8 else 3).to_bytes(8, "little")
        packed[offsets[one.name] : offsets[one.name] + min(one.size, 8)] = value[: one.size]
    return bytes(packed)
