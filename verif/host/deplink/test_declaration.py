"""DepLink from Python, and what a stored declaration may hold."""

from dataclasses import replace

import numpy as np
import pytest

from gridloom.host.cuda import Device, read_capture, write_capture
from gridloom.host.cuda.operations import Launch, Load, Synchronize
from gridloom.host.deplink import DepLink
from gridloom.host.deplink.graph import encode
from gridloom.sim.runs import run
from gridloom.spec.errors import CheckError, InputError


def scattered(block):
    """The case `order` of cases.cu."""
    block.after(block.x + 2, block.y, block.z)
    block.after(block.x + 2, block.y, block.z)
    block.after(block.x * 3 % 7, block.y + 1, block.z)
    if block.z == 1 and block.x == 3:
        block.before_barrier(-7, block.y)
    if block.z == 0 and block.x % 2:
        block.after_barrier(-7, block.y + 1)
    block.before_barrier(1)


def own_barrier(block):
    block.before_barrier(0)
    block.after_barrier(block.y - 1)


@pytest.fixture
def device(captured):
    device = Device()
    load = next(one for one in captured("order").operations if isinstance(one, Load))
    device.load(load.text, registers=16)
    return device


def test_python_gives_the_headers_waves_and_declaration(captured, device):
    links, out = DepLink((5, 3, 2), scattered), device.zeros(30, np.uint32)
    device.launch("locate", links, 1, out)
    assert device.read(out).tolist() == list(map(int, captured("order").stdout.split()))
    ours, theirs = (
        [(one.grid, one.links, one.wave) for one in source.operations if getattr(one, "links", 0)]
        for source in (device.capture(), captured("order"))
    )
    assert ours == theirs and [len(wave) for wave in links.waves] == [grid[0] for grid, *_ in ours]


def test_a_missing_edge_fails_the_run(device):
    cells = device.zeros(1024, np.uint32)
    device.launch("total", DepLink((2, 2), lambda b: b.after(b.x, b.y - 1)), 32, cells)
    with pytest.raises(CheckError, match=r"blocks \(1,0,0\) and \(0,1,0\)"):
        run(device.capture())


@pytest.mark.parametrize(
    ("grid", "declare", "cause"),
    [
        ((4, 0), scattered, "a grid has 1 to 33554432 blocks, not 4 x 0 x 1"),
        ((1 << 13, 1 << 13), scattered, "not 8192 x 8192 x 1"),
        ((1, 1, 1, 1), scattered, "1 to 3 whole numbers"),
        (2.5, scattered, "1 to 3 whole numbers, not 2.5"),
        (2, {1: [0]}, "a function must list"),
        (2, lambda b: b.after(b.x / 2), r"block \(0,0,0\) gives `after` 0.0, 0, 0"),
        (2, lambda b: b.after_barrier("all"), "gives `after_barrier` 'all', 0"),
        (3, lambda b: b.after(2), r"cycle: \(2,0,0\) -> \(2,0,0\)$"),
        (12, lambda b: b.after((b.x + 11) % 12), r"\(7,0,0\) -> \.\.\. -> \(0,0,0\)$"),
        ((1, 2), own_barrier, r"cycle: \(0,1,0\) -> a barrier -> \(0,1,0\)$"),
    ],
)
def test_a_bad_declaration_is_refused(grid, declare, cause):
    with pytest.raises(InputError, match=cause):
        DepLink(grid, declare)


def test_a_kernel_without_a_node_is_refused():
    device = Device()
    device.load(".version 8.0\n.target sm_75\n.entry bare(.param .u32 n) { ret; }", registers=8)
    with pytest.raises(InputError, match=r"first parameter of bare is no gridloom::Node"):
        device.launch("bare", DepLink(1, lambda block: None), 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"links": None}, "cannot have 0 bytes"),
        ({"links": bytes(20)}, "cannot have 20 bytes"),
        ({"links": encode((2, 1, 1), 0, [0, 2])}, "not those of the declared"),
        ({"links": encode((2, 1, 1), 1 << 31, [0, 1])}, "not those of the declared"),
        ({"links": encode((2, 1, 1), 1, [2, 2])}, "from a barrier to a barrier"),
        ({"links": encode((2, 1, 1), 0, [0, 1, 1, 0])}, "has a cycle"),
        ({"wave": 99}, "no wave 99"),
        ({"wave": -1}, "no wave -1"),
        ({"grid": (1, 2, 1)}, "no wave 1 of the grid"),
        ({"block": (2, 1, 1)}, "wave 1 does not follow"),
        (None, "wave 2 does not follow"),
    ],
)
def test_a_capture_with_impossible_waves_is_refused(captured, tmp_path, change, cause):
    operations = list(captured("order").operations)
    at = next(n for n, one in enumerate(operations) if isinstance(one, Launch) and one.wave == 1)
    operations[at] = replace(operations[at], **change) if change else Synchronize()
    write_capture(replace(captured("order"), operations=tuple(operations)), tmp_path / "bad")
    with pytest.raises(InputError, match=f"damaged: operation .*{cause}"):
        read_capture(tmp_path / "bad")
