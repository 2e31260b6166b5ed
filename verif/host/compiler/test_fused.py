"""Fused kernels, compiled for the SM, leave memory as the two do in the interpreter."""

import pytest

from gridloom.host.compiler import lower
from gridloom.host.cuda import Device
from gridloom.host.fusion import LATENCIES, STRATEGIES, fuse
from gridloom.host.launch_fusion import fuse_launches
from gridloom.host.ptx.contraction import contracted
from gridloom.spec.config import PRESETS
from gridloom.verif.fusion.corners import CORNERS, job
from gridloom.verif.fusion.generator import generate_pair
from gridloom.verif.fusion.jobs import Interpreted, differences, run_apart
from gridloom.verif.marks import quick_at

LEAVING = (
    *("tail leaves", "leaves in each round", "leaves between two barriers' names"),
    *("guarded barrier after an exit", "a guarded call that leaves", "counts those that stay"),
    "counted barrier after lanes leave",
)
OPTIONS = {"latencies": LATENCIES["gridloom"], "live_registers": 999}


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


def outcomes(first, second, emulate):
    """For each strategy, the differences; or None if fusion says that the SM cannot run it."""
    expected = run_apart(Interpreted(), first, second)
    x, y, z = first.block
    for strategy in STRATEGIES[: 2 if x * y * z % 32 else 3]:
        fused = fuse(first.kernel, second.kernel, strategy, **OPTIONS)
        machine = Emulated(fused, emulate)
        yield None if fused.meets_apart else differences(machine, fused, first, second, expected)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3000, 3060))
def test_a_generated_pair(seed, emulate):
    first, second = generate_pair(seed, 10)
    if "bar.arrive" in first.text + second.text:
        pytest.skip("the SM has no bar.arrive")
    assert not any(outcomes(first, second, emulate))


@pytest.mark.parametrize("name", quick_at(LEAVING, "tail leaves"))
def test_lanes_that_leave(name, emulate):
    pair = job(**CORNERS[name]), job(**CORNERS["tail leaves"], seed=1)
    assert list(outcomes(*pair, emulate)) == [[], [], []]


def test_what_the_sm_would_get_wrong_is_known_and_left_unfused(emulate):
    name = "lanes shuffle from two branches"
    pair = job(**CORNERS[name]), job(**CORNERS["tail leaves"], seed=1)
    fused = fuse(*(one.kernel for one in pair), **OPTIONS)
    assert fused.meets_apart
    assert differences(Emulated(fused, emulate), fused, *pair, run_apart(Interpreted(), *pair))

    device = Device()
    for one in pair:
        module = device.load(one.text, registers=16)
        device.launch("k", one.grid, one.block, device.array(one.arguments[0]), module=module)
    reasons = [fuse_launches(device.capture(), sm=sm)[1].pairs[0].reason for sm in ("timed", "rtl")]
    assert reasons[0] is None and "from two places" in reasons[1]
