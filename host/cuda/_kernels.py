"""What a kernel needs, and which launches of it an H100 accepts."""

import math
from dataclasses import dataclass, field

from ...spec.config import WARP_THREADS
from ...spec.residency import Room
from ..interpreter import kernel_name
from ..launch_limits import MAX_BLOCK, MAX_GRID, MAX_SHARED, MAX_THREADS
from ..ptx import Module, layout
from ..ptx.reach import static_shared_bytes
from ..rounding import round_up
from ._refusal import Code, RefusalError
from .operations import Dim3, Load

# runtime/properties.cpp reports the same figures to programs.
SMS = 132
_BLOCKS_PER_SM = 32
_WARPS_PER_SM = 64
_RESERVED_SHARED = 1024
_SHARED_UNIT = 128
_PARTITIONS = 4
_REGISTERS_PER_PARTITION = 16_384
_REGISTER_UNIT = 256


@dataclass(frozen=True)
class Kernel:
    name: str
    parameters: tuple[tuple[int, int], ...]
    """Each one's offset and size."""
    argument_bytes: int
    registers: int
    shared: int
    local: int
    bound: int
    """The most threads that its launch bounds allow."""
    required_block: tuple[int, ...] | None
    _accepted: set[tuple[Dim3, Dim3, int, int]] = field(default_factory=set, compare=False)
    """Programs repeat a few shapes many thousands of times."""

    @classmethod
    def of(cls, module: Module, name: str, registers: int) -> "Kernel":
        function = module.function[name]
        offsets, end = layout(function.parameters)
        required = (one.words for one in function.directives if one.name == "reqntid")
        return cls(
            name=name,
            parameters=tuple((offsets[one.name], one.size) for one in function.parameters),
            argument_bytes=end,
            registers=registers,
            shared=static_shared_bytes(module, name),
            local=sum(one.size for one in function.variables if one.space == "local"),
            bound=function.most_threads,
            required_block=next(((*map(int, words), 1, 1)[:3] for words in required), None),
        )

    @property
    def max_threads(self) -> int:
        return min(self.bound, self._warps_per_sm * WARP_THREADS)

    @property
    def _warps_per_sm(self) -> int:
        per_warp = round_up(self.registers * WARP_THREADS, _REGISTER_UNIT)
        return min(_WARPS_PER_SM, _REGISTERS_PER_PARTITION // per_warp * _PARTITIONS)

    def occupancy(self, threads: int, shared: int) -> int:
        """How many blocks with so much dynamic shared memory fit on one SM."""
        if threads > self.max_threads:
            return 0
        taken = round_up(self.shared + shared + _RESERVED_SHARED, _SHARED_UNIT)
        warps = -(-threads // WARP_THREADS)
        by_shared = (MAX_SHARED + _RESERVED_SHARED) // taken
        return min(_BLOCKS_PER_SM, self._warps_per_sm // warps, by_shared)

    def room(self, block: Dim3, shared: int) -> Room:
        return Room("the H100 that programs see", SMS, self.occupancy(math.prod(block), shared))

    def check(self, grid: Dim3, block: Dim3, shared: int, allowed: int = MAX_SHARED) -> None:
        """Refuses a launch that could not run. `allowed` counts static shared memory too."""
        if (grid, block, shared, allowed) not in self._accepted:
            self._check(grid, block, shared, allowed)
            self._accepted.add((grid, block, shared, allowed))

    def _check(self, grid: Dim3, block: Dim3, shared: int, allowed: int) -> None:
        for what, shape, most in (("grid", grid, MAX_GRID), ("block", block, MAX_BLOCK)):
            if min(shape) < 1:
                fault = "is empty"
            elif any(side > limit for side, limit in zip(shape, most, strict=True)):
                fault = f"exceeds {_text(most)}"
            else:
                continue
            raise self.refusal(
                f"has a {what} of {_text(shape)}, which {fault}", Code.INVALID_CONFIGURATION
            )
        threads = math.prod(block)
        if threads > self.bound:
            code = Code.INVALID_CONFIGURATION if threads > MAX_THREADS else Code.INVALID_VALUE
            raise self.refusal(f"has {threads} threads in a block, over {self.bound}", code)
        if self.required_block not in (None, block):
            raise self.refusal(f"requires a block of {_text(self.required_block or ())}")
        if threads > self.max_threads:
            cause = f"has {threads} threads of {self.registers} registers, too many for an SM"
            raise self.refusal(cause, Code.LAUNCH_OUT_OF_RESOURCES)
        if not 0 <= shared <= allowed - self.shared:
            raise self.refusal(
                f"asks for {shared} bytes of dynamic shared memory, "
                f"and may have {allowed - self.shared}"
            )

    def refusal(self, cause: str, code: Code = Code.INVALID_VALUE) -> RefusalError:
        return RefusalError(f"kernel {kernel_name(self.name)} {cause}", code)


def h100_room(load: Load, name: str, block: Dim3, shared: int) -> Room:
    """For a kernel's blocks, on the GPU that programs see. Raises `InputError` if it has none."""
    kernel = Kernel.of(load.module, name, load.registers[name])
    kernel.check((1, 1, 1), block, shared)
    return kernel.room(block, shared)


def _text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))
