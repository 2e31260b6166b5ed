"""Joins, transfers, host waits and shared SMs, on the RTL and in the references."""

from dataclasses import replace

import numpy as np
import pytest

from gridloom.golden.checker import check_schedule
from gridloom.sim.harness import simulate
from gridloom.sim.ideal import ideal_cycles, lower_bound_cycles
from gridloom.spec.config import Config
from gridloom.spec.errors import CheckError
from gridloom.spec.workload import Waypoint
from gridloom.verif.cuda.traces import random_workload
from gridloom.verif.sim.machines import SMALLEST, USUAL_SCHEDULERS, checked, settings
from gridloom.verif.sim.reference import workload_of

WARP = (32, 0, 0)


def sharing(cycles, work):
    return replace(workload_of([(len(cycles), *WARP)], cycles), work=np.array(work, np.uint32))


@pytest.mark.parametrize("machine", [Config(), SMALLEST], ids=["default", "smallest"])
def test_any_program_finishes_and_skipping_changes_nothing(machine):
    kinds = set()
    for seed in range(24):
        config = machine.updated(settings(seed) | {"link_latency": 1 + seed**2})
        workload = random_workload(seed, config)
        kinds.update(workload.waypoints["kind"])
        for scheduler in USUAL_SCHEDULERS:
            run, slow = (checked(workload, config, scheduler, idle_skip=on) for on in (True, False))
            assert np.array_equal(run.log, slow.log) and np.array_equal(
                run.transfers, slow.transfers
            )
            assert lower_bound_cycles(workload, config) <= run.cycles
        assert lower_bound_cycles(workload, config) <= ideal_cycles(workload, config)
    assert kinds == set(Waypoint)


def test_dats_pays_a_launch_after_each_wait_and_the_barrier_at_each_step():
    config = Config(launch_cycles=10**6)
    workload = random_workload(1, config)
    waits = len(workload.nodes_of(Waypoint.WAIT))
    steps = len(workload.launches) + len(workload.transfers)
    assert 0 < waits < steps - 1
    assert checked(workload, config, "dats").cycles // 10**6 == 1 + waits
    assert checked(workload, config, "barrier").cycles // 10**6 == steps


@pytest.mark.parametrize(
    ("work", "durations"),
    [
        ([250] * 3, [1000] * 3),  # they leave each other room
        ([1000, 1000], [1999, 1999]),  # each at half pace, but for the cycle between their starts
        ([1000, 0], [1000, 1000]),
        ([1000, 1000, 0], [1999, 1999, 1999]),  # a saturated SM slows all of its blocks
    ],
)
def test_blocks_slow_each_other_once_their_sm_is_full(work, durations):
    log = checked(sharing([1000] * len(work), work), SMALLEST, "barrier").log
    assert (log["end"] - log["start"]).tolist() == durations


@pytest.mark.parametrize("by", [-1, 1])
def test_the_checker_holds_a_shared_block_to_the_cycle(by):
    workload = sharing([700, 1000, 300], [700, 900, 100])
    for block in range(3):
        run = simulate(workload, SMALLEST, "barrier")
        run.log["end"][block] += by
        with pytest.raises(CheckError, match="at the pace that its SM's other blocks allowed"):
            check_schedule(workload, SMALLEST, run)


def test_the_references_spread_blocks_and_count_the_issue_of_the_sms():
    workload, config = sharing([1000] * 4, [1000, 1000, 500, 500]), Config(sms=2)
    assert lower_bound_cycles(workload, config) == 1500
    assert ideal_cycles(workload, config) == 1501  # the pace is rounded down
    assert ideal_cycles(workload, Config(sms=4)) == 1000
