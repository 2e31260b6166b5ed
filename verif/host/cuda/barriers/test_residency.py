"""A grid whose waiting blocks have no room is an error everywhere, and never a hang."""

import json

import pytest

from gridloom.host.cuda import ProgramOptions
from gridloom.host.inputs import read_input
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import InputError, InputWarning

SMALL = PRESETS["small"]


@pytest.mark.parametrize("barrier", ["simple", "tree", "lock_free", "own"])
def test_the_capture_has_an_h100s_room(exchange, barrier):
    with pytest.raises(InputError, match=r"its 265 blocks wait .* H100 .* for 264 \(132 SMs x 2\)"):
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
        *(
            (one, sm)
            for one in ("simple", "lock_free", "own", "storing")
            for sm in ("timed", "rtl")
        ),
        ("cooperative", "timed"),
    ],
)
def test_a_machine_takes_as_many_blocks_as_it_has_room_for(exchange, barrier, sm):
    options = {"sm": sm, "schedulers": ["dats"], "program": ProgramOptions(budget=10**5)}
    read_input(exchange(barrier, 8, 128, 1), SMALL)
    with pytest.raises(InputError, match=r"launch 0.* its 9 blocks .* for 8 \(.* by warps\)"):
        run(exchange(barrier, 9, 128, 1), SMALL, **options)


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
