"""Launches from the device, on the scheduler's RTL among timed SMs."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from gridloom.golden.checker import check_schedule
from gridloom.sim.harness import simulate
from gridloom.sim.ideal import ideal_cycles, lower_bound_cycles
from gridloom.spec.errors import CheckError, InputError
from gridloom.spec.nesting import Spawn
from gridloom.verif.marks import quick_at
from gridloom.verif.sim.machines import NESTING, USUAL_SCHEDULERS, checked, settings
from gridloom.verif.sim.nests import Grid, launched, random_nest, sharing
from gridloom.verif.sim.programs import random_program

ORDERED, DETACHED, TAIL, WAIT = Spawn
CONFIG = NESTING.updated({"launch_cycles": 50, "device_launch_cycles": 300, "memory_latency": 20})
LEAF = Grid([100], name="leaf")


def spans(run):
    """Each launch's first start and last end."""
    by_launch = (run.log[run.log["launch"] == n] for n in range(run.log["launch"].max() + 1))
    return [(int(rows["start"].min()), int(rows["end"].max())) for rows in by_launch]


def chain(length, kind):
    grid = LEAF
    for _ in range(length):
        grid = Grid([10], {0: [(5, kind, grid)]}, name="link")
    return launched(grid)


def random_case(seed):
    rng = Random(seed)
    config = NESTING.updated(settings(seed) | {"device_launch_cycles": rng.choice([0, 1, 9, 400])})
    workload = random_nest(random_program(seed, config, launches=8, side=4), rng)
    return sharing(workload, rng) if seed % 3 == 0 else workload, config


@pytest.mark.parametrize("scheduler", USUAL_SCHEDULERS)
def test_each_kind_starts_soon_after_its_latency_and_the_host_follows_them_all(scheduler):
    asks = [(10, ORDERED, LEAF), (10, TAIL, LEAF), (20, ORDERED, LEAF), (30, DETACHED, LEAF)]
    workload = launched(Grid([40], {0: [*asks, (35, WAIT, None)]}), Grid([5]))
    run = checked(workload, CONFIG, scheduler)
    parent, host, first, tail, second, detached = spans(run)
    asked, taken, resumed = (run.spawns[name] for name in ("asked", "taken", "resumed"))
    assert asked[0] == parent[0] + 10 and asked[2] == resumed[1] + 10
    assert (resumed[:4] == taken[:4] + 1).all()
    eligible = {first: taken[0], detached: taken[3], second: first[1], tail: parent[1]}
    assert all(300 <= start - cycle < 340 for (start, _), cycle in eligible.items())
    assert 0 < resumed[4] - second[1] < 20 and parent[1] == resumed[4] + 5
    assert tail[1] < host[0]
    assert (run.counters["device_launches"], run.counters["device_peak"]) == (4, 4)


def test_under_maestro_only_what_depends_on_a_spawning_launch_waits_for_its_descendants():
    workload = launched(Grid([40], {0: [(0, DETACHED, LEAF)]}), Grid([5]))
    _, follower, child = spans(checked(workload, CONFIG, "maestro"))
    assert follower[0] > child[1]
    free = replace(workload, child_start=np.zeros(3, np.int64), children=workload.children[:0])
    _, follower, child = spans(checked(free, CONFIG, "maestro"))
    assert follower[1] < child[0]


def test_under_dats_the_level_bound_holds_in_each_graph_around_a_spawning_launch():
    root = Grid([9], {0: [(0, TAIL, LEAF)]})
    workload = launched(Grid([5]), Grid([5]), root, Grid([5]), Grid([5, 900]))
    bounded = CONFIG.updated({"level_bound": 1})
    checked(workload, bounded)
    with pytest.raises(CheckError, match=r"\(launch 3, block 0\) .* level_bound is 1"):
        check_schedule(workload, bounded, checked(workload, CONFIG))


@pytest.mark.parametrize("seed", quick_at(range(200), *range(12)))
def test_random_nests_pass_the_checker_and_never_beat_the_bound(seed):
    workload, config = random_case(seed)
    bound = lower_bound_cycles(workload, config)
    assert bound <= ideal_cycles(workload, config)
    for scheduler in USUAL_SCHEDULERS:
        run = checked(workload, config, scheduler)
        assert run.cycles >= bound
        assert run.counters["device_launches"] == len(workload.nested.launches)
        assert run.counters["device_blocks"] == len(workload.nested.cycles)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("other", quick_at(["stepwise", "verilator", "cxxrtl"], "stepwise"))
def test_idle_skipping_and_the_simulator_change_nothing(seed, other):
    workload, config = random_case(seed)
    options = {"idle_skip": False} if other == "stepwise" else {"simulator": other}
    one, two = (simulate(workload, config, USUAL_SCHEDULERS[seed], **how) for how in ({}, options))
    assert one.log.tolist() == two.log.tolist() and one.spawns.tolist() == two.spawns.tolist()
    assert (one.cycles, one.counters) == (two.cycles, two.counters)


def test_a_long_latency_and_a_long_child_are_no_stall():
    child = Grid([4_000_000_000])
    workload = launched(Grid([9], {0: [(1, DETACHED, child), (2, WAIT, None)]}))
    config = CONFIG.updated({"device_launch_cycles": 3_000_000_000})
    assert checked(workload, config, "barrier").cycles > 7_000_000_000


@pytest.mark.parametrize("scheduler", USUAL_SCHEDULERS)
def test_a_wait_for_no_children_is_answered_at_once(scheduler):
    workload = launched(Grid([9], {0: [(0, WAIT, None), (9, WAIT, None)]}), Grid([9]))
    spawns = checked(workload, CONFIG, scheduler).spawns
    assert (spawns["resumed"] - spawns["taken"]).tolist() == [4, 4]
    assert ideal_cycles(workload, CONFIG) == 18


def test_tails_need_neither_depth_nor_many_slots():
    run = checked(chain(300, TAIL), CONFIG.updated({"nesting_depth": 1}), "barrier")
    assert run.counters["device_peak"] <= 2


def test_too_deep_a_nest_names_the_key_and_the_block():
    checked(chain(3, DETACHED), CONFIG.updated({"nesting_depth": 3}))
    message = r"too_deep .* nesting_depth is 2, and the workload nests 3 deep.*'link' \(launch 2,"
    with pytest.raises(CheckError, match=message):
        simulate(chain(3, DETACHED), CONFIG.updated({"nesting_depth": 2}), "dats")


def test_a_full_queue_names_the_key_and_the_block():
    def burst(count):
        return launched(Grid([9, 9], {1: [(1, ORDERED, LEAF)] * count}, name="many"))

    assert checked(burst(32), CONFIG).counters["device_peak"] == 32
    message = r"launch_queue_full .* device_slots is 32, .* has 33 .*'many' \(launch 0, block 1\)"
    with pytest.raises(CheckError, match=message):
        simulate(burst(33), CONFIG, "dats")


@pytest.mark.parametrize("scheduler", USUAL_SCHEDULERS)
def test_waiting_parents_that_fill_the_gpu_name_the_keys(scheduler):
    def parents(count):
        asks = dict.fromkeys(range(count), ((1, DETACHED, LEAF), (2, WAIT, None)))
        return launched(Grid([9] * count, asks, name="parent"))

    checked(parents(CONFIG.slots - 1), CONFIG, scheduler)
    message = rf"parents_fill_gpu .* {CONFIG.slots} waiting .* blocks_per_sm.* 'parent' \(launch 0"
    with pytest.raises(CheckError, match=message):
        simulate(parents(CONFIG.slots), CONFIG, scheduler)


def test_a_machine_without_a_launcher_and_a_child_that_never_fits_are_refused():
    with pytest.raises(InputError, match="device_slots is 0"):
        simulate(chain(1, TAIL), CONFIG.updated({"device_slots": 0}), "barrier")
    wide = launched(Grid([9], {0: [(1, TAIL, Grid([1], threads=4096, name="wide"))]}))
    with pytest.raises(InputError, match=r"launch 1 \(wide\) can never fit"):
        simulate(wide, CONFIG, "barrier")
