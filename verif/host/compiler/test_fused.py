"""Fused kernels, compiled for the SM, leave memory as the two do in the interpreter."""

import pytest

from gridloom.host.compiler import lower
from gridloom.host.fusion import LATENCIES, STRATEGIES, fuse
from gridloom.host.ptx.contraction import contracted
from gridloom.spec.config import PRESETS
from gridloom.verif.fusion.generator import generate_pair
from gridloom.verif.fusion.jobs import Interpreted, differences, run_apart
from gridloom.verif.marks import quick_at


class Emulated(Interpreted):
    """The interpreter's memory, and the emulator's SM."""

    def __init__(self, fused, emulate):
        super().__init__()
        self._module, self._emulate, self._regions = contracted(fused.module), emulate, {}

    def allocate(self, contents):
        address = super().allocate(contents)
        self._regions[address] = self._view(address, len(contents))
        return address

    def launch(self, module, name, grid, block, shared, arguments):
        kernel = lower(self._module, name, block, PRESETS["fpga"], module[1])
        self._emulate(kernel, grid, block, arguments, self._regions, shared)


@pytest.mark.parametrize("seed", quick_at(range(3000, 3060), 3001))
def test_a_generated_pair(seed, emulate):
    first, second = generate_pair(seed, 10)
    if "bar.arrive" in first.text + second.text:
        pytest.skip("the SM has no bar.arrive")
    expected = run_apart(Interpreted(), first, second)
    x, y, z = first.block
    for strategy in STRATEGIES[: 2 if x * y * z % 32 else 3]:
        fused = fuse(first.kernel, second.kernel, strategy, latencies=LATENCIES["gridloom"])
        assert differences(Emulated(fused, emulate), fused, first, second, expected) == [], strategy
