"""A real GPU, through NVIDIA's driver."""

import ctypes
import math
import tempfile
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import CheckError, InputError, ToolError
from ..cuda import require_nvcc
from ..native.programs import run_tool
from ._plan import Launch, Plan, Resources

_PATIENCE_SECONDS = 20
_COMPARED = 16
_COMPARE = """
.version 7.0
.target sm_75
.address_size 64
.entry compare(.param .u64 one, .param .u64 other, .param .u64 size, .param .u64 first) {
    .reg .pred p;
    .reg .b32 block, thread;
    .reg .b64 at, address, a<2>, b<2>;
    mov.u32 block, %ctaid.x;
    mov.u32 thread, %tid.x;
    mul.wide.u32 at, block, 4096;
    mad.wide.u32 at, thread, 16, at;
    ld.param.u64 address, [size];
    setp.ge.u64 p, at, address;
    @p ret;
    ld.param.u64 address, [one];
    add.u64 address, address, at;
    ld.global.v2.b64 {a0, a1}, [address];
    ld.param.u64 address, [other];
    add.u64 address, address, at;
    ld.global.v2.b64 {b0, b1}, [address];
    setp.ne.b64 p, a0, b0;
    setp.ne.or.b64 p, a1, b1, p;
    ld.param.u64 address, [first];
    @p red.global.min.u64 [address], at;
}
"""


class Gpu:
    """The first GPU that the driver shows. Raises `ToolError` if there is none.

    A kernel that faults or hangs raises `CheckError`, and only `close` may follow that.
    """

    def __init__(self) -> None:
        try:
            self._cuda: Any = import_module("cuda.bindings.driver")
        except ImportError:
            raise ToolError(
                "this needs an NVIDIA GPU and the `gpu` extra (`pip install 'gridloom[gpu]'`)"
            ) from None
        try:
            self._call("cuInit", 0)
            self._device = self._call("cuDeviceGet", 0)
        except Exception as error:  # each release of the bindings has its own for a missing driver
            raise ToolError(f"no NVIDIA GPU can be used: {error}".splitlines()[0]) from None
        self._nvcc = require_nvcc()
        major, minor = (self._attribute(f"COMPUTE_CAPABILITY_{x}") for x in ("MAJOR", "MINOR"))
        self.facts: dict[str, Any] = {
            "name": self._call("cuDeviceGetName", 256, self._device).split(b"\0")[0].decode(),
            "target": f"sm_{major}{minor}",
            "sms": self._attribute("MULTIPROCESSOR_COUNT"),
            "l2_bytes": self._attribute("L2_CACHE_SIZE"),
            "driver": self._call("cuDriverGetVersion"),
            "nvcc": self._nvcc.version,
        }
        comparer = self.assemble(_COMPARE)
        self._context = self._call("cuDevicePrimaryCtxRetain", self._device)
        self._call("cuCtxPushCurrent", self._context)
        self._streams = [self._call("cuStreamCreate", 0) for _ in range(2)]
        self._link = self._call("cuEventCreate", self._cuda.CUevent_flags.CU_EVENT_DISABLE_TIMING)
        self._modules: dict[bytes, Any] = {}
        self._allocations: list[int] = []
        self._comparer, self._first = comparer, self.allocate(8)
        self._lost = False

    def close(self) -> None:
        if not self._lost:  # freeing would wait for a kernel that hangs
            self.unload()
            for address in self._allocations:
                self._call("cuMemFree", address)
            for stream in self._streams:
                self._call("cuStreamDestroy", stream)
            self._call("cuEventDestroy", self._link)
            self._call("cuCtxPopCurrent")
            self._call("cuDevicePrimaryCtxRelease", self._device)

    def assemble(self, text: str) -> bytes:
        """Machine code for this GPU. It does not call the driver, so a forked process may."""
        command = [*self._nvcc.command, "-cubin", f"-arch={self.facts['target']}", "module.ptx"]
        with tempfile.TemporaryDirectory(prefix="gridloom-") as folder:
            Path(folder, "module.ptx").write_text(text, encoding="utf-8")
            run_tool(command, cwd=folder, env={"TMPDIR": folder})
            return Path(folder, "module.cubin").read_bytes()

    def allocate(self, size: int) -> int:
        status, address = self._cuda.cuMemAlloc(size)
        if status:
            raise InputError(f"the GPU has no room for {size:,} more bytes ({status.name})")
        self._allocations.append(int(address))
        return int(address)

    def write(self, address: int, data: NDArray[Any]) -> None:
        self._call("cuMemcpyHtoD", address, data.ctypes.data, data.nbytes)

    def read(self, address: int, size: int) -> NDArray[np.uint8]:
        data = np.empty(size, np.uint8)
        self._call("cuMemcpyDtoH", data.ctypes.data, address, size)
        return data

    def copy(self, to: int, source: int, size: int) -> None:
        self._call("cuMemcpyDtoDAsync", to, source, size, self._streams[0])

    def first_difference(self, one: int, other: int, size: int) -> int | None:
        """The offset of the first byte that differs. `size` is a multiple of 16."""
        self.write(self._first, np.array([size], np.uint64))
        arguments = np.array([one, other, size, self._first], np.uint64).tobytes()
        grid = (-(-size // (256 * _COMPARED)), 1, 1)
        self._launch(Launch(self._comparer, "compare", grid, (256, 1, 1), 0, arguments), 0)
        if (at := int(self.read(self._first, 8).view(np.uint64)[0])) == size:
            return None
        return at + int(
            np.argmax(self.read(one + at, _COMPARED) != self.read(other + at, _COMPARED))
        )

    def resources(self, launch: Launch) -> Resources:
        """Loads a launch's code. Raises `InputError` if an SM cannot hold one of its blocks."""
        function, threads = self._function(launch), math.prod(launch.block)
        keys = self._cuda.CUfunction_attribute
        registers = self._call("cuFuncGetAttribute", keys.CU_FUNC_ATTRIBUTE_NUM_REGS, function)
        local = self._call("cuFuncGetAttribute", keys.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function)
        dynamic = keys.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        (refused,) = self._cuda.cuFuncSetAttribute(function, dynamic, launch.shared)
        blocks = not refused and self._call(
            "cuOccupancyMaxActiveBlocksPerMultiprocessor", function, threads, launch.shared
        )
        if not blocks:
            raise InputError(
                f"an SM cannot hold {threads} threads of {registers} registers with "
                f"{launch.shared} bytes of dynamic shared memory"
            )
        return Resources(registers, local, blocks)

    def symbol(self, binary: bytes, name: str) -> int:
        """The address of a global or constant variable, until `unload`."""
        return int(self._call("cuModuleGetGlobal", self._module(binary), name.encode()))

    def unload(self) -> None:
        """Forgets all code."""
        while self._modules:
            self._call("cuModuleUnload", self._modules.popitem()[1])

    def run(self, plan: Plan) -> None:
        self._enqueue(plan, 1)
        self._wait(self._streams[0], "cuStreamQuery")

    def time(self, plans: Sequence[Plan], order: Sequence[int], batch: int) -> list[float]:
        """The microseconds that `plans[n]` takes, as the mean of a batch, for each n of `order`.

        A batch is a graph, and all are queued behind a warm-up, so that none waits for the host.
        """
        stream, graphs = self._streams[0], [self._graph(plan, batch) for plan in plans]
        events = [self._call("cuEventCreate", 0) for _ in range(len(order) + 1)]
        for graph in graphs:
            self._call("cuGraphUpload", graph, stream)
        for number, event in zip([order[-1], *order], events, strict=True):
            self._call("cuGraphLaunch", graphs[number], stream)
            self._call("cuEventRecord", event, stream)
        for event in events:
            self._wait(event, "cuEventQuery", batch)
        spans = [self._call("cuEventElapsedTime", *events[n : n + 2]) for n in range(len(order))]
        for event in events:
            self._call("cuEventDestroy", event)
        for graph in graphs:
            self._call("cuGraphExecDestroy", graph)
        return [1000 * milliseconds / batch for milliseconds in spans]

    def _graph(self, plan: Plan, batch: int) -> Any:
        mode = self._cuda.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        self._call("cuStreamBeginCapture", self._streams[0], mode)
        self._enqueue(plan, batch)
        graph = self._call("cuStreamEndCapture", self._streams[0])
        executable = self._call("cuGraphInstantiate", graph, 0)
        self._call("cuGraphDestroy", graph)
        return executable

    def _enqueue(self, plan: Plan, batch: int) -> None:
        """The work begins and ends in stream 0."""
        two = plan.streams != "one"
        for number in range(batch):
            if two and (number == 0 or plan.streams == "joined"):
                self._follow(1, 0)
            for stream, launch in enumerate(plan.launches):
                self._launch(launch, stream if two else 0)
            if two and (number == batch - 1 or plan.streams == "joined"):
                self._follow(0, 1)

    def _follow(self, later: int, earlier: int) -> None:
        self._call("cuEventRecord", self._link, self._streams[earlier])
        self._call("cuStreamWaitEvent", self._streams[later], self._link, 0)

    def _launch(self, launch: Launch, stream: int) -> None:
        data = ctypes.create_string_buffer(launch.arguments)
        size = ctypes.c_size_t(len(launch.arguments))
        # CU_LAUNCH_PARAM_BUFFER_POINTER, _BUFFER_SIZE and _END.
        extra = (ctypes.c_void_p * 5)(1, ctypes.addressof(data), 2, ctypes.addressof(size), 0)
        shape = (*launch.grid, *launch.block, launch.shared)
        function, queue = self._function(launch), self._streams[stream]
        self._call("cuLaunchKernel", function, *shape, queue, 0, ctypes.addressof(extra))

    def _function(self, launch: Launch) -> Any:
        module = self._module(launch.binary)
        return self._call("cuModuleGetFunction", module, launch.kernel.encode())

    def _module(self, binary: bytes) -> Any:
        if binary not in self._modules:
            self._modules[binary] = self._call("cuModuleLoadData", binary)
        return self._modules[binary]

    def _wait(self, awaited: Any, query: str, runs: int = 1) -> None:
        """Polls, since the driver's own waits cannot be interrupted or timed out."""
        deadline = time.monotonic() + _PATIENCE_SECONDS * runs
        busy = self._cuda.CUresult.CUDA_ERROR_NOT_READY
        self._lost = True
        while (status := getattr(self._cuda, query)(awaited)[0]) == busy:
            if time.monotonic() > deadline:
                raise CheckError(f"it has not ended after {_PATIENCE_SECONDS * runs} s")
            time.sleep(1e-4)
        if status:
            raise CheckError(f"it faulted with {status.name}")
        self._lost = False

    def _attribute(self, name: str) -> int:
        key = getattr(self._cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(self._call("cuDeviceGetAttribute", key, self._device))

    def _call(self, name: str, *arguments: object) -> Any:
        status, *results = getattr(self._cuda, name)(*arguments)
        if status:
            self._lost = True
            # From 700 on, the statuses are a running kernel's, which any later call may report.
            raise (CheckError if 700 <= status < 800 else ToolError)(f"{name} gave {status.name}")
        return results[0] if results else None
