"""One kernel, with all that a launch of it needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..cuda.operations import Dim3
from ..ptx import Module, layout

UNWRITTEN = 0xA5
"""Each byte of a buffer without a fill. Zeros would hide a missing store of zero."""


@dataclass(frozen=True)
class Scalar:
    name: str
    value: np.generic


@dataclass(frozen=True)
class Buffer:
    name: str
    dtype: np.dtype[Any]
    length: int
    fill: Literal["uniform", "ramp"] | None = None
    low: float = 0
    high: float = 0

    @property
    def nbytes(self) -> int:
        return self.length * self.dtype.itemsize

    def array(self, random: np.random.Generator) -> NDArray[Any]:
        if self.fill is None:
            return np.full(self.nbytes, UNWRITTEN, np.uint8).view(self.dtype)
        if self.dtype.kind == "f":
            if self.fill == "ramp":
                return np.linspace(self.low, self.high, self.length).astype(self.dtype)
            return random.uniform(self.low, self.high, self.length).astype(self.dtype)
        low, high = int(self.low), int(self.high)
        if self.fill == "uniform":
            return random.integers(low, high, self.length, self.dtype, endpoint=True)
        # In Python's integers, since doubles would round those of 64 bits.
        steps = max(self.length - 1, 1)
        ramp = (low + (high - low) * step // steps for step in range(self.length))
        return np.fromiter(ramp, self.dtype, self.length)


@dataclass(frozen=True, eq=False)
class Case:
    """`kernel` of `module`, whose PTX is `text`. `shared` is in dynamic bytes."""

    name: str
    text: str
    module: Module
    kernel: str
    grid: Dim3
    block: Dim3
    shared: int
    arguments: tuple[Scalar | Buffer, ...]
    seed: int = 0

    @property
    def buffers(self) -> list[Buffer]:
        return [one for one in self.arguments if isinstance(one, Buffer)]

    def arrays(self, copy: int = 0) -> dict[str, NDArray[Any]]:
        """The buffers' first contents. Each `copy` has other random values."""
        random = np.random.default_rng([self.seed, copy, *self.name.encode()])
        return {buffer.name: buffer.array(random) for buffer in self.buffers}

    def values(self, buffers: Mapping[str, Any]) -> list[Any]:
        """The arguments in order, with `buffers[name]` for each buffer, as for `Device.launch`."""
        return [
            buffers[one.name] if isinstance(one, Buffer) else one.value for one in self.arguments
        ]

    def pack(self, addresses: Mapping[str, int]) -> bytes:
        """The arguments as `ptx.layout` lays them out, given each buffer's address."""
        offsets, size = layout(self.module.function[self.kernel].parameters)
        values = self.values({name: np.uint64(address) for name, address in addresses.items()})
        packed = bytearray(size)
        for offset, value in zip(offsets.values(), values, strict=True):
            packed[offset : offset + value.nbytes] = value.tobytes()
        return bytes(packed)
