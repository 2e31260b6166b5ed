"""The launches of <gridloom/deplink.cuh>."""

import struct
from itertools import count

from ....spec.errors import InputError
from ...deplink.graph import decode
from .kernels import Kernels
from .program import Program
from .verbs import verb

_POINTER = struct.Struct("=Q")


class DepLinks:
    def __init__(self, program: Program, kernels: Kernels) -> None:
        self._program, self._kernels = program, kernels

    @verb
    def refuse_links(self, cause: bytes) -> None:
        raise InputError(f"DepLink: {cause.decode()}", self._program.place() or None)

    @verb
    def launch_waves(
        self,
        handle: int,
        block_x: int,
        block_y: int,
        block_z: int,
        shared: int,
        stream: int,
        pointers: int,
        links: bytes,
    ) -> None:
        graph = decode(links)
        for wave, arguments in enumerate(graph.arguments(self._arguments(handle, pointers))):
            shape = (*graph.wave_grid(wave), block_x, block_y, block_z)
            self._kernels.launch(
                handle, *shape, shared, stream, False, arguments, links=graph.links, wave=wave
            )

    def _arguments(self, handle: int, pointers: int) -> bytes:
        """From the program's array of pointers to them, as `cudaLaunchKernel` takes it."""
        self._kernels.describe_kernel(handle)  # refuses a function that is no kernel
        packed = b""
        for index in count():
            exists, *extent = self._kernels.describe_parameter(handle, index)
            if not exists:
                break
            pointer = self._program.read(pointers + index * _POINTER.size, _POINTER.size)
            value = self._program.read(_POINTER.unpack(pointer)[0], extent[1])
            packed = packed.ljust(extent[0], b"\0") + value
        return packed
