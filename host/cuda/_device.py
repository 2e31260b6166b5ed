"""The Python API: launches of existing PTX on numpy arrays."""

import math
import operator
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ...spec.errors import InputError
from ..deplink import DepLink
from ..deplink.graph import NODE, DeclaredGraph
from ..interpreter import symbols_named
from ..ptx import Function, Module, parse
from ._arguments import DeviceArray, pack_arguments
from ._nvcc import assembled_registers
from ._recorder import Recorder
from .operations import Capture, Copy, Dim3, Launch, Memset, RecordEvent, Synchronize, WaitEvent

Shape: TypeAlias = int | Sequence[int]

# The most with which an H100's SM still holds all its threads.
_USUAL_REGISTERS = 32


class Device:
    """A GPU that does each request at once, and records it. Stream 0 is the null stream.

    A request that CUDA would refuse, and a kernel that faults, raise `InputError`.
    """

    def __init__(self, *, budget: int | None = None) -> None:
        self._recorder = Recorder(budget=budget)
        self._modules: list[tuple[Module, Mapping[str, int]]] = []
        self._stdout = bytearray()
        self._tables: dict[bytes, DeviceArray] = {}

    def load(
        self, ptx: str | os.PathLike[str], *, registers: int | None = None, fused: bool = True
    ) -> int:
        """Loads PTX, given as text or as a path, and returns the module's number.

        A thread has `registers`, or else as many as ptxas gives it, or without ptxas 32. Products
        are fused into sums as by ptxas, unless `fused` is False.
        """
        if isinstance(ptx, str) and (".version" in ptx or "\n" in ptx):
            text, name = ptx, "<ptx>"
        else:
            try:
                text, name = Path(ptx).read_text("utf-8-sig", errors="replace"), Path(ptx).name
            except OSError as error:
                raise InputError(f"cannot be read: {error.strerror}", ptx) from error
        module = parse(text, name)
        known = assembled_registers(text, module) if registers is None else {}
        usual = _USUAL_REGISTERS if registers is None else _whole("registers", registers)
        counts = {kernel.name: known.get(kernel.name, usual) for kernel in module.kernels}
        number, symbols = self._recorder.load(text, module, counts, fused=bool(fused))
        self._modules.append((module, symbols))
        return number

    def zeros(self, shape: Shape, dtype: DTypeLike, *, name: str | None = None) -> DeviceArray:
        """A new allocation. Messages and reports call it `name`."""
        sides, element = _sides("shape", shape), np.dtype(dtype)
        if element.hasobject or not element.isnative or min(sides, default=0) < 0:
            raise InputError(f"the device cannot hold an array of shape {sides} and type {element}")
        size = math.prod(sides) * element.itemsize
        name = name or self._recorder.next_name()
        return DeviceArray(size and self._recorder.allocate(size, "device", name), sides, element)

    def array(self, values: ArrayLike, *, name: str | None = None) -> DeviceArray:
        """A new allocation with a copy of `values`."""
        host = np.asarray(values)
        array = self.zeros(host.shape, host.dtype.newbyteorder("="), name=name)
        self.write(array, host)
        return array

    def symbol(self, name: str, dtype: DTypeLike, *, module: int | None = None) -> DeviceArray:
        """A module's global or constant variable, as a flat array."""
        found = {n: list(symbols) for n, (_, symbols) in enumerate(self._modules)}
        number, name = _choose("variable", name, found, module)
        holder = self._recorder.ledger.allocations[self._modules[number][1][name]]
        element = np.dtype(dtype)
        return DeviceArray(holder.address, (holder.size // element.itemsize,), element)

    def free(self, array: DeviceArray) -> None:
        if array.address:
            holder = self._recorder.ledger.require(array.address, 1)
            if holder.kind != "device" or (holder.address, holder.size) != _extent(array):
                raise InputError(f"only a whole allocation can be freed, not this of {holder.name}")
            self._recorder.free(holder)

    def write(self, array: DeviceArray, values: ArrayLike, *, stream: int | None = None) -> None:
        """Copies to the device: like `cudaMemcpy`, or in a `stream` like `cudaMemcpyAsync`."""
        address, size = _extent(array)
        host = np.empty(array.shape, array.dtype)
        try:
            host[...] = values
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"the values do not fit the device array: {error}") from error
        if size:
            copy = Copy(
                to=address,
                source=None,
                width=size,
                data=host.tobytes(),
                direction="to_device",
                blocking=stream is None,
                stream=_whole("stream", stream or 0),
            )
            self._recorder.execute(copy)

    def read(self, array: DeviceArray, *, stream: int = 0) -> NDArray[Any]:
        """Copies to the host, which waits for it."""
        address, size = _extent(array)
        copy = Copy(
            to=None,
            source=address,
            width=size,
            direction="to_host",
            blocking=True,
            stream=_whole("stream", stream),
        )
        data = self._recorder.execute(copy) if size else b""
        return np.frombuffer(data, array.dtype).reshape(array.shape).copy()

    def copy(self, to: DeviceArray, source: DeviceArray, *, stream: int = 0) -> None:
        """Copies within the device."""
        if (size := _extent(source)[1]) != _extent(to)[1]:
            raise InputError(f"{size} bytes cannot be copied into an array of {to.nbytes}")
        copy = Copy(
            to=to.address,
            source=source.address,
            width=size,
            direction="in_device",
            blocking=False,
            stream=_whole("stream", stream),
        )
        if size:
            self._recorder.execute(copy)

    def memset(self, array: DeviceArray, byte: int, *, stream: int = 0) -> None:
        address, size = _extent(array)
        value, stream = _whole("byte", byte), _whole("stream", stream)
        if size:
            self._recorder.execute(Memset(to=address, value=value, width=size, stream=stream))

    def launch(
        self,
        kernel: str,
        grid: Shape | DepLink,
        block: Shape,
        *arguments: object,
        shared: int = 0,
        stream: int = 0,
        module: int | None = None,
    ) -> None:
        """Runs a kernel, known by its name in the PTX or, if that is unambiguous, in the source.

        An argument is a `DeviceArray`, a number, or a struct as bytes or a numpy record. With a
        `DepLink` for a grid, they are those after the kernel's first parameter, the node.
        """
        found = {n: [k.name for k in m.kernels] for n, (m, _) in enumerate(self._modules)}
        number, name = _choose("kernel", kernel, found, module)
        function = self._modules[number][0].function[name]
        graph = None
        if isinstance(grid, DepLink):
            graph, grid = grid._graph, 1
            arguments = (self._node(graph, function), *arguments)
        launch = Launch(
            module=number,
            kernel=name,
            grid=_dim3("grid", grid),
            block=_dim3("block", block),
            shared=_whole("shared", shared),
            arguments=pack_arguments(function, arguments),
            stream=_whole("stream", stream),
        )
        if not graph:
            self._stdout += self._recorder.launch(launch).printed
            return
        for wave, own in enumerate(graph.arguments(launch.arguments)):
            one = replace(launch, grid=graph.wave_grid(wave), links=graph.links, wave=wave)
            self._stdout += self._recorder.launch(replace(one, arguments=own)).printed

    def _node(self, graph: DeclaredGraph, kernel: Function) -> bytes:
        """A kernel's first argument. Plain PTX may take only the address with which it begins."""
        size = kernel.parameters[0].size if kernel.parameters else 0
        if size not in (8, NODE.size):
            raise InputError(f"DepLink: the first parameter of {kernel.name} is no gridloom::Node")
        if graph.links not in self._tables:
            self._tables[graph.links] = self.array(graph.table(), name="DepLink's table")
        return NODE.pack(self._tables[graph.links].address, *graph.grid)[:size]

    def stream(self, *, priority: int = 0, non_blocking: bool = False) -> int:
        """A new stream. A lower priority is more urgent."""
        priority = _whole("priority", priority)
        return self._recorder.create_stream(priority=priority, waits_for_null=not non_blocking)

    def record(self, stream: int = 0) -> int:
        """A new event, after all that the stream has been given."""
        event = self._recorder.create_event()
        self._recorder.execute(RecordEvent(event=event, stream=_whole("stream", stream)))
        return event

    def wait(self, event: int, stream: int = 0) -> None:
        """Has a stream wait for an event."""
        event, stream = _whole("event", event), _whole("stream", stream)
        self._recorder.execute(WaitEvent(event=event, stream=stream))

    def synchronize(self, stream: int | None = None) -> None:
        """Has the host wait for a stream, or for all."""
        chosen = None if stream is None else _whole("stream", stream)
        self._recorder.execute(Synchronize(stream=chosen))

    def capture(self, name: str = "program") -> Capture:
        """All that has been done so far. Its `stdout` is what the kernels printed."""
        operations = tuple(self._recorder.operations)
        return Capture(name=name, operations=operations, stdout=bytes(self._stdout))


def _choose(
    what: str, wanted: str, names: Mapping[int, Sequence[str]], module: int | None
) -> tuple[int, str]:
    known = [(n, name) for n, some in names.items() if module in (None, n) for name in some]
    symbols = symbols_named(wanted, [name for _, name in known])
    in_namespace = re.compile(rf"_Z(L|N\w*?)?{len(wanted)}{re.escape(wanted)}")
    matches = [entry for entry in known if entry[1] in symbols]
    matches = matches or [entry for entry in known if in_namespace.match(entry[1])]
    if len(matches) != 1:
        listed = ", ".join(f"{name} in module {n}" for n, name in matches or known) or "none"
        fault = "is ambiguous" if matches else "is not loaded"
        raise InputError(f"the {what} {wanted} {fault}; the choices are: {listed}")
    return matches[0]


def _extent(array: DeviceArray) -> tuple[int, int]:
    if not isinstance(array, DeviceArray):
        raise InputError(f"a device array is needed, not a {type(array).__name__}")
    return array.address, array.nbytes


def _whole(name: str, value: Any) -> int:
    """A plain `int`, which a file can hold, from numpy's too."""
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"{name} takes whole numbers, not {value!r}") from None


def _sides(name: str, shape: Shape) -> tuple[int, ...]:
    return tuple(_whole(name, side) for side in (shape if np.iterable(shape) else [shape]))


def _dim3(name: str, shape: Shape) -> Dim3:
    sides = _sides(name, shape)
    if not 1 <= len(sides) <= 3:
        raise InputError(f"a {name} has 1 to 3 sides, not {len(sides)}")
    x, y, z = (*sides, 1, 1)[:3]
    return x, y, z
