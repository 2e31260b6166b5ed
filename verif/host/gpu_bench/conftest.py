"""A file of two small kernels, and a stand-in for the GPU that interprets them."""

import re
from functools import cache

import numpy as np
import pytest

from gridloom.host.gpu_bench import _tune
from gridloom.host.gpu_bench._plan import Resources
from gridloom.host.interpreter import Interpreter, KernelError, Memory
from gridloom.host.ptx import parse
from gridloom.spec.errors import CheckError, InputError, ToolError

PTX = """
.version 8.0
.target sm_75
.address_size 64
.visible .entry NAME(.param .u64 from, .param .u64 to, .param .u32 amount) {
    .reg .b32 i, x, y;
    .reg .b64 at;
    mov.u32 i, %tid.x;
    mov.u32 x, %ctaid.x;
    mad.lo.u32 i, x, 32, i;
    ld.param.u64 at, [from];
    mad.wide.u32 at, i, 4, at;
    ld.global.u32 x, [at];
    ld.param.u32 y, [amount];
    OPERATION.b32 x, x, y;
    ld.param.u64 at, [to];
    mad.wide.u32 at, i, 4, at;
    st.global.u32 [at], x;
    ret;
}
"""
KERNEL = """
[kernels.NAME]
source = "NAME.ptx"
block = 32
arguments = [
    { name = "input", type = "u32", length = "32 * blocks", uniform = [0, 1000] },
    { name = "output", type = "u32", length = "32 * blocks" },
    { name = "amount", type = "u32", value = 3 },
]
"""


@pytest.fixture
def kernels(tmp_path):
    text = "version = 1\nblocks = 2\n"
    for name, operation in (("flip", "xor"), ("shift", "shl")):
        source = PTX.replace("NAME", name).replace("OPERATION", operation)
        (tmp_path / f"{name}.ptx").write_text(source)
        text += KERNEL.replace("NAME", name)
    (tmp_path / "kernels.toml").write_text(text)
    return tmp_path / "kernels.toml"


@cache
def _module(binary):
    return parse(binary.decode())


def _identity(binary):
    cap = re.search(rb"\.maxnreg (\d+)", binary)
    return _module(binary).kernels[0].name, cap and int(cap[1])


class InterpretedGpu:
    """Its machine code is PTX. A test sets `cost`, of a kernel's name, its cap and the streams."""

    def __init__(self):
        self.facts = {"name": "Interpreter", "l2_bytes": 0}
        self.memory, self.end = Memory(), 1 << 40
        self.cost = lambda kernel, cap, streams: 10
        self.assembles = self.fits = lambda kernel, cap: True
        self.orders, self.closed = [], False

    def assemble(self, text):
        if not self.assembles(*_identity(text.encode())):
            raise ToolError("ptxas failed")
        return text.encode()

    def allocate(self, size):
        self.end += 1 << 24
        self.memory.map(self.end, np.zeros(size, np.uint8), "buffers")
        return self.end

    def write(self, address, data):
        self.memory.view(address, data.nbytes)[:] = data

    def copy(self, to, source, size):
        self.write(to, self.memory.view(source, size))

    def first_difference(self, one, other, size):
        found = np.flatnonzero(self.memory.view(one, size) != self.memory.view(other, size))
        return int(found[0]) if len(found) else None

    def resources(self, launch):
        kernel, cap = _identity(launch.binary)
        if not self.fits(kernel, cap):
            raise InputError("an SM cannot hold it")
        return Resources(cap or 100, 0, 2)

    def run(self, plan):
        for one in plan.launches:
            interpreter = Interpreter(_module(one.binary), self.memory, {})
            try:
                interpreter.run(one.kernel, one.grid, one.block, one.arguments, shared=one.shared)
            except KernelError as error:
                raise CheckError("it faulted") from error

    def time(self, plans, order, batch):
        self.orders.append(order)
        return [
            sum(self.cost(*_identity(one.binary), plans[n].streams) for one in plans[n].launches)
            for n in order
        ]

    def unload(self):
        pass

    def close(self):
        self.closed = True


@pytest.fixture
def gpu(monkeypatch):
    stand_in = InterpretedGpu()
    monkeypatch.setattr(_tune, "Gpu", lambda: stand_in)
    return stand_in
