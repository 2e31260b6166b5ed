"""A grid whose waiting blocks have no room is an error everywhere, and never a hang."""

import json

import numpy as np
import pytest

from gridloom.host.cuda import Device, ProgramOptions
from gridloom.host.inputs import read_input
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import InputError, InputWarning

SMALL = PRESETS["small"]


@pytest.mark.parametrize("barrier", ["simple", "tree", "lock_free", "own"])
def test_the_capture_has_an_h100s_room(exchange, barrier):
    certain = r": the grid is too large .* 265 blocks wait .* H100 .* for 264 \(132 SMs x 2\)"
    with pytest.raises(InputError, match=certain):
        exchange(barrier, 265, 1024, 1)


def test_a_grid_that_just_fills_an_h100_ends(exchange):
    assert b"PASSED" in exchange("simple", 264, 1024, 1).stdout


def test_a_cooperative_launch_is_refused_as_cuda_does(exchange):
    warned = pytest.warns(InputWarning, match=r"all 265 blocks .* room for 264")
    with warned, pytest.raises(InputError, match="status 1"):
        exchange("cooperative", 265, 1024)


@pytest.mark.parametrize(
    ("barrier", "sm"),
    [
        ("simple", "rtl"),
        ("storing", "timed"),
        ("cooperative", "timed"),
        *(
            pytest.param(one, sm, marks=pytest.mark.slow)
            for one in ("simple", "lock_free", "own", "storing")
            for sm in ("timed", "rtl")
            if (one, sm) not in [("simple", "rtl"), ("storing", "timed")]
        ),
    ],
)
def test_a_machine_takes_as_many_blocks_as_it_has_room_for(exchange, barrier, sm):
    options = {"sm": sm, "schedulers": ["dats"], "program": ProgramOptions(budget=10**5)}
    read_input(exchange(barrier, 8, 128, 1), SMALL)
    with pytest.raises(
        InputError, match=r"launch 0.* its 9 blocks .* for 8 \(.* by warps\)"
    ) as error:
        run(exchange(barrier, 9, 128, 1), SMALL, **options)
    assert ("Perhaps" in str(error.value)) == (barrier == "storing")


def test_a_wait_that_proves_nothing_ends_without_the_whole_budget(exchange):
    with pytest.raises(InputError, match=r"20000000 warp instructions .* its 17 blocks .* for 16"):
        read_input(exchange("storing", 17, rounds=1), SMALL)


def test_a_workload_is_held_against_the_machine_that_runs_it(exchange):
    workload = read_input(exchange("tree", 17), PRESETS["default"])
    with pytest.raises(InputError, match=r"its 17 blocks .* for 16 \(.* by block slots\)"):
        run(workload, SMALL)


@pytest.mark.parametrize("barrier", ["own", "storing"])
def test_a_users_barrier_runs_on_a_full_rtl_gpu(exchange, barrier):
    result = run(exchange(barrier, 16, rounds=1), sm="rtl", schedulers=["dats"])
    assert result.memory and not any("no estimate" in one for one in result.findings())


def test_a_cooperative_grid_barrier_is_refused_on_the_rtl_gpu(exchange):
    with pytest.raises(InputError, match=r"cooperative groups.*grid_barrier\.cuh"):
        run(exchange("cooperative", 2), sm="rtl")


def test_a_block_that_skips_the_barrier_is_a_deadlock(exchange):
    with pytest.raises(InputError, match="deadlock: every block that has not ended waits"):
        exchange("skipped", 5)


def test_timed_sms_say_that_they_do_not_time_the_waits(exchange, tmp_path):
    result = run(exchange("simple", 4), schedulers=["dats"], out=tmp_path)
    assert "no estimate" in result.findings()[0] and "launch 0 (exchange" in result.findings()[0]
    assert "no estimate" in (tmp_path / "report.html").read_text()
    summary = json.loads((tmp_path / "result.json").read_text())
    assert summary["workload"]["waiting_launches"] == [0, 1]


KERNELS = """.version 8.0
.target sm_75
.address_size 64
.entry produce(.param .u64 words) {
    .reg .pred p; .reg .b32 left; .reg .b64 at;
    ld.param.u64 at, [words]; mad.wide.u32 at, %ctaid.x, 4, at; mul.lo.u32 left, %ctaid.x, 300;
    again: sub.s32 left, left, 1; setp.gt.s32 p, left, 0; @p bra again;
    st.global.u32 [at], left;
}
.entry meet(.param .u64 words, .param .u64 count, .param .u32 early) {
    .reg .pred p; .reg .b32 value; .reg .b64 at;
    ld.param.u64 at, [words]; ld.param.u32 value, [early]; setp.ge.u32 p, %ctaid.x, value;
    selp.u32 value, 4, 0, p; mad.wide.u32 at, value, 1, at; ld.global.u32 value, [at];
    ld.param.u64 at, [count]; red.global.add.u32 [at], 1; st.global.u32 [at+4], 0;
    again: ld.volatile.global.u32 value, [at]; setp.lt.u32 p, value, %nctaid.x; @p bra again;
}"""


@pytest.mark.parametrize("scheduler", ["dats", "maestro"])
@pytest.mark.slow
def test_two_grids_that_each_fit_do_not_share_the_room_out_and_hang(scheduler):
    """Six blocks of one and ten of the other could start long before the rest, and fill it."""
    device = Device()
    device.load(KERNELS, registers=16)
    words, *counts = (device.zeros(2, np.uint32) for _ in range(3))
    device.launch("produce", 2, 1, words)
    for count, early in zip(counts, (6, 10), strict=True):
        device.launch("meet", 12, 1, words, count, early)
    machine = SMALL.updated({"launch_cycles": 0, "priority": "consumer"})
    for sm in ("timed", "rtl"):
        log = run(device.capture(), machine, sm=sm, schedulers=[scheduler]).runs[scheduler].log
        produced, first, second = (log[log["launch"] == launch] for launch in range(3))
        assert produced["end"].max() < first["start"].min()
        assert first["start"].max() < second["start"].min()
