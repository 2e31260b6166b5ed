"""Pre-launch and BlockMaestro on the RTL."""

import itertools

import numpy as np
import pytest

from gridloom.sim.ideal import lower_bound_cycles
from gridloom.sim.unlimited import unlimited_cycles
from gridloom.spec.config import PRESETS, Config
from gridloom.verif.cuda.traces import copy
from gridloom.verif.sim import graphs
from gridloom.verif.sim.machines import LEAST, SMALLEST, USUAL_SCHEDULERS, checked, settings
from gridloom.verif.sim.programs import address, kernel, random_program, stencil, workload_of
from gridloom.verif.sim.reference import workload_of as launches_of

MACHINES = {"default": Config(), "smallest": SMALLEST, "least": LEAST}


def in_order(run):
    return np.sort(run.log, order=["launch", "block"])


@pytest.mark.parametrize("name", MACHINES)
def test_any_program_finishes_and_skipping_changes_nothing(name):
    totals = dict.fromkeys(("spills", "streamed_lists", "voided_lists"), 0)
    for seed in range(30):
        values = settings(seed) | {"link_latency": 1 + 10 * seed}
        values["window"] = min(values["window"], MACHINES[name].launch_slots)
        config = MACHINES[name].updated(values)
        side = (3, 6, 24 if name == "default" else 5)[seed % 3]
        workload = random_program(seed, config, side=side, launches=10)
        for scheduler in USUAL_SCHEDULERS:
            run = checked(workload, config, scheduler)
            assert lower_bound_cycles(workload, config) <= run.cycles
            if scheduler == "maestro":
                slow = checked(workload, config, scheduler, idle_skip=False)
                assert np.array_equal(run.log, slow.log) and run.counters == slow.counters
                totals = {
                    counter: total + run.counters[counter] for counter, total in totals.items()
                }
    assert all(totals.values()), totals


@pytest.mark.parametrize("overflow", ["void", "stall"])
@pytest.mark.parametrize("name", MACHINES)
def test_no_fan_in_or_fan_out_is_too_wide(name, overflow):
    config = MACHINES[name].updated({"overflow": overflow, "launch_cycles": 0, "memory_latency": 9})
    for workload in (
        graphs.fork_join(5000, 20),
        graphs.all_to_all(300, 20),
        graphs.scattered(3000, reach=3000, longest=300, seed=1),
    ):
        voided = checked(workload, config, "maestro").counters["voided_lists"]
        assert overflow == "void" or not voided


def test_missed_lines_come_back_while_more_are_missing():
    """More blocks end at once than lines may be out, and their lists have been evicted."""
    rng = np.random.default_rng(0)
    edges = [(parent, 128 + child) for parent in range(128) for child in rng.choice(128, 40)]
    workload = launches_of([(128, 32, 0, 0)] * 2, [*range(5128, 5000, -1), *[9] * 128], edges)
    run = checked(workload, Config(overflow="stall"), "maestro")
    assert run.counters["streamed_lists"] > Config().fetch_slots


@pytest.mark.parametrize("window", [1, 2, 4, 8])
def test_a_window_of_launch_latencies_overlaps(window):
    config = Config(window=window, launch_cycles=10**6)
    for scheduler in ("prelaunch", "maestro"):
        assert checked(graphs.chain(16, 10), config, scheduler).cycles // 10**6 == 16 // window


def test_a_child_passes_a_slow_stranger_only_under_maestro():
    workload = launches_of([(2, 32, 0, 0)] * 2, [1000, 9000, 10, 10], [(0, 2), (1, 3)])
    overlapped, ordered = (
        in_order(checked(workload, Config(), s)) for s in ("maestro", "prelaunch")
    )
    assert (overlapped["start"][2:] - overlapped["end"][:2]).tolist() == [10, 10]
    assert ordered["start"][2] > ordered["end"][1]


def test_a_parent_three_launches_back_is_counted_and_launches_complete_in_order():
    launches = [(2, 32, 0, 0), (1, 32, 0, 0), (1, 32, 0, 0), (1, 32, 0, 0)]
    run = checked(launches_of(launches, [3000, 9000, 5, 5, 5], [(0, 4)]), Config(), "maestro")
    log = in_order(run)
    assert log["start"][4] - log["end"][0] == 10 and log["end"][3] < log["end"][0]
    assert (np.diff(run.launches["completed"]) > 0).all()
    assert run.launches["completed"][0] > log["end"][1]


def test_the_priorities_choose_between_a_producer_and_its_consumer():
    workload = graphs.ladders(600, 2, 2000)
    early = {}
    for priority in ("producer", "consumer"):
        log = checked(workload, Config(priority=priority), "maestro").log
        early[priority] = np.count_nonzero(log["launch"][: np.flatnonzero(log["launch"] == 0)[-1]])
    assert early["producer"] == 0 and early["consumer"] > 300


@pytest.mark.parametrize("encoding", ["patterns", "lists"])
def test_a_tile_of_a_stencil_starts_when_its_last_neighbour_ends(encoding):
    steps = [kernel((5, 4), stencil(5, 4), n, n + 1) for n in range(2)]
    config = Config(encoding=encoding)
    durations = itertools.cycle(1000 + 100 * np.random.default_rng(1).permutation(20))
    log = in_order(checked(workload_of(steps, config, durations.__next__), config, "maestro"))
    for tile in range(20):
        assert 10 <= log["start"][20 + tile] - log["end"][stencil(5, 4)(tile)].max() <= 16


def test_a_wave_of_blocks_that_end_together_fits_in_the_backlog():
    for name in PRESETS.keys() - {"blockmaestro_lean"}:
        assert PRESETS[name].backlog_slots - PRESETS[name].fetch_slots - 5 >= PRESETS[name].slots
    config = Config(launch_cycles=0)
    steps = [kernel((12, 12), stencil(12, 12), n % 2, (n + 1) % 2) for n in range(8)]
    workload = workload_of(steps, config, lambda: 9000)
    run = checked(workload, config, "maestro")
    assert not run.counters["voided_lists"] and run.cycles < 1.02 * unlimited_cycles(
        workload, config
    )


def test_a_copy_moves_out_from_between_two_launches():
    config = Config(link_latency=50_000)
    for buffer, gap in ((5, range(30)), (1, range(50_000, 51_000))):
        steps = [kernel((2, 1), lambda b: [b], 0, 1), copy(address(buffer), None, 8)]
        workload = workload_of([*steps, kernel((2, 1), lambda b: [b], buffer, 2)], config)
        log = checked(workload, config, "prelaunch").log
        assert log["start"][2] - log["end"][1] in gap


def test_the_stamps_agree_with_the_log_even_beyond_32_bits():
    workload = launches_of([(200, 32, 0, 0)] * 3, [700] * 600)
    for latency in (500, (1 << 32) - 9000):
        run = checked(workload, Config(launch_cycles=latency), "barrier")
        log, times = in_order(run).reshape(3, -1), run.launches
        assert np.array_equal(times["first_placed"], log["start"].min(axis=1))
        assert np.array_equal(times["last_placed"], log["start"].max(axis=1))
        assert set(times["completed"] - log["end"].max(axis=1)) == {4}
        assert set(times["first_placed"][1:] - times["admitted"][1:]) == {latency + 9}


def test_the_model_of_unlimited_buffers_follows_the_policy():
    config = Config(launch_cycles=500)
    workload = launches_of([(2, 32, 0, 0)] * 2, [100, 900, 800, 10], [(0, 2), (1, 3)])
    begin = config.memory_latency + 500
    assert unlimited_cycles(workload, config) == begin + 1 + 900 + 10
    assert unlimited_cycles(workload, config, "prelaunch") == begin + 1 + 900 + 800
    assert unlimited_cycles(workload, config, "barrier") == begin + 1 + 900 + 500 + 800
    for scheduler in ("barrier", "prelaunch", "maestro"):
        extra = checked(workload, config, scheduler).cycles - unlimited_cycles(
            workload, config, scheduler
        )
        assert 0 < extra < 100
