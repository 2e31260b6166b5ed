"""Managed memory that crosses the host link a page at a time."""

from dataclasses import replace

import numpy as np
import pytest

from gridloom.host.cuda.operations import Allocate, HostWrite, Synchronize
from gridloom.host.gpu_driver import load_program
from gridloom.host.graphs import wavefront
from gridloom.sim.harness import simulate_gpu
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import InputWarning

LATENCY, PAGE, BANDWIDTH = 3000, 128, 2
CROSSING = LATENCY + PAGE // BANDWIDTH
LINK = {"launch_cycles": 10, "link_latency": LATENCY, "link_bandwidth": BANDWIDTH}


def managed_program(device, *extra, page=PAGE, **settings):
    """Arrays named `managed` are that. Each of `extra` is a place and an operation to put there."""
    capture = device.capture()
    operations = [
        replace(one, kind="managed") if isinstance(one, Allocate) and one.name == "managed" else one
        for one in capture.operations
    ]
    for place, operation in extra:
        operations.insert(place, operation)
    config = PRESETS["small"].updated(LINK | {"managed_page": page} | settings)
    return load_program(replace(capture, operations=tuple(operations)), config)


def checked(program):
    return run(program, sm="rtl", schedulers=["prelaunch"]).runs["prelaunch"]


def delays(device, *extra, **settings):
    """How much later than with free pages each block ends, and the pages that crossed."""
    runs = [checked(managed_program(device, *extra, page=page, **settings)) for page in (0, PAGE)]
    free, paged = (np.sort(one.log, order=["launch", "block"]) for one in runs)
    assert "migrated_pages" not in runs[0].counters
    taken = (paged["end"] - paged["start"]) - (free["end"] - free["start"])
    return taken.tolist(), runs[1].counters["migrated_pages"]


def arrays(device, words):
    return device.zeros(words, np.int32, name="managed"), device.zeros(words, np.int32)


@pytest.mark.parametrize("writes", [False, True])
def test_only_the_first_touch_pays(device, writes):
    pair = arrays(device, 32)[:: 1 if writes else -1]
    for _ in range(2):
        device.launch("step", 1, 32, *pair, 0)
    (first, second), pages = delays(device)
    assert (second, pages) == (0, 1) and abs(first - CROSSING) <= 8


def test_pages_share_the_bandwidth_and_overlap_their_latencies(device):
    managed, plain = arrays(device, 32 * 16)
    device.launch("step", 16, 32, plain, managed, 0)
    runs = [checked(managed_program(device, link_bandwidth=rate)) for rate in (1, 2)]
    assert runs[0].counters["migrated_pages"] == 16
    assert runs[0].cycles - runs[1].cycles == pytest.approx(16 * PAGE / 2, abs=16)
    assert LATENCY + 16 * PAGE < runs[0].cycles < 2 * LATENCY + 16 * PAGE


def test_a_waiting_sm_does_not_hold_up_another(device):
    managed, plain = arrays(device, 32)
    other = device.zeros(32, np.int32)
    device.launch("step", 1, 32, plain, managed, 0, stream=device.stream())
    device.launch("step", 1, 32, other, other, 50, stream=device.stream())
    (waiting, passing), _ = delays(device)
    assert waiting > LATENCY and abs(passing) <= 8


def test_the_host_takes_back_the_pages_that_it_changes(device):
    managed, plain = arrays(device, 32 * 3)
    for _ in range(2):
        device.launch("step", 3, 32, plain, managed, 0)
    write = HostWrite(address=managed.address + PAGE - 4, data=bytes(PAGE + 4) + b"\1")
    assert delays(device, (-1, Synchronize()), (-1, write))[1] == 3 + 1


def test_pages_wait_behind_a_copy(device):
    managed, plain = arrays(device, 32)
    large, streams = device.zeros(4096, np.int32), [device.stream() for _ in range(2)]
    device.launch("step", 1, 32, plain, plain, 100, stream=streams[0])
    device.write(large, 1, stream=streams[1])
    device.launch("step", 1, 32, plain, managed, 0, stream=streams[0])
    (_, late), _ = delays(device)
    assert late > LATENCY + large.nbytes / BANDWIDTH / 2


def test_skipping_changes_nothing_and_slow_pages_are_no_stall(device):
    managed, plain = arrays(device, 32)
    device.launch("step", 1, 32, managed, plain, 0)
    program = managed_program(device, page=4)
    usual, unskipped = (simulate_gpu(program, "dats", idle_skip=skip) for skip in (True, False))
    assert (usual.cycles, usual.counters) == (unskipped.cycles, unskipped.counters)
    assert usual.counters["migrated_pages"] == 32
    slow = managed_program(device, page=4, link_latency=1 << 24)
    assert slow.register_values()["stall_limit"] > 32 << 24


def test_timed_sms_say_that_they_ignore_it():
    config = PRESETS["default"].updated({"managed_page": PAGE})
    with pytest.warns(InputWarning, match="managed_page has no effect on timed SMs"):
        run(wavefront(2, 2), config, schedulers=["dats"])
