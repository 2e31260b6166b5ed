"""Fused kernels, compiled for the SM, leave memory as the two do in the interpreter."""

import pytest

from gridloom.host.compiler import lower
from gridloom.host.fusion import LATENCIES, STRATEGIES, fuse
from gridloom.host.ptx.contraction import contracted
from gridloom.spec.config import PRESETS
from gridloom.verif.fusion.corners import CORNERS, job
from gridloom.verif.fusion.generator import generate_pair
from gridloom.verif.fusion.jobs import Interpreted, differences, run_apart
from gridloom.verif.marks import quick_at

LEAVING = (
    *("tail leaves", "leaves in each round", "leaves between two barriers' names"),
    *("guarded barrier after an exit", "a guarded call that leaves", "counts those that stay"),
)
APART = pytest.mark.xfail(
    raises=AssertionError, strict=True, reason="on the SM, votes from two places do not meet"
)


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


def check(first, second, emulate):
    expected = run_apart(Interpreted(), first, second)
    x, y, z = first.block
    for strategy in STRATEGIES[: 2 if x * y * z % 32 else 3]:
        fused = fuse(
            first.kernel,
            second.kernel,
            strategy,
            latencies=LATENCIES["gridloom"],
            live_registers=999,
        )
        assert differences(Emulated(fused, emulate), fused, first, second, expected) == [], strategy


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3000, 3060))
def test_a_generated_pair(seed, emulate, request):
    first, second = generate_pair(seed, 10)
    if "bar.arrive" in first.text + second.text:
        pytest.skip("the SM has no bar.arrive")
    if seed == 3036:
        request.applymarker(APART)  # its lanes shuffle with one another from two branches
    check(first, second, emulate)


@pytest.mark.parametrize(
    "name",
    [
        *quick_at(LEAVING, "tail leaves"),
        pytest.param("counted barrier after lanes leave", marks=[APART, pytest.mark.slow]),
    ],
)
def test_lanes_that_leave(name, emulate):
    check(job(**CORNERS[name]), job(**CORNERS["tail leaves"], seed=1), emulate)
