"""The compiled scheduler finishes every graph, and every way of simulating it agrees."""

import re
from dataclasses import replace

import numpy as np
import pytest

from gridloom.host.graphs import from_edges, wavefront
from gridloom.sim.harness import simulate
from gridloom.spec.config import PRESETS, Config
from gridloom.spec.errors import CheckError, InputError
from gridloom.verif.marks import slow_at
from gridloom.verif.sim import graphs
from gridloom.verif.sim.machines import SMALLEST, checked, settings
from gridloom.verif.sim.reference import random_workload, workload_of

MACHINES = {"default": Config(), "wireframe": PRESETS["wireframe"], "smallest": SMALLEST}


def assert_same(run, other):
    assert (run.cycles, run.counters) == (other.cycles, other.counters)
    assert np.array_equal(run.log, other.log)


def assorted(seed):
    if seed % 3 == 0:
        return random_workload(seed)
    return graphs.scattered(2500, reach=(8, 2500)[seed % 2], longest=1 + seed**3 % 500, seed=seed)


@pytest.mark.parametrize("machine", slow_at(MACHINES, "wireframe"))
def test_any_graph_finishes_at_any_size_and_skipping_changes_nothing(machine):
    seen = dict.fromkeys(["pending_updates", "spills"], 0)
    for seed in range(18):
        config = MACHINES[machine].updated(settings(seed))
        workload = assorted(seed)
        if machine == "wireframe" and seed % 3 == 0:
            continue  # its SMs are too small for some of those shapes
        for scheduler in ("barrier", "dats"):
            run = checked(workload, config, scheduler)
            if run.cycles < 300_000:
                assert_same(run, checked(workload, config, scheduler, idle_skip=False))
        seen = {name: total + run.counters[name] for name, total in seen.items()}
    assert all(seen.values()), seen


@pytest.mark.parametrize("machine", slow_at(["wireframe", "smallest"], "wireframe"))
def test_skipping_changes_nothing_when_each_event_comes_alone(machine):
    # Any unit may be the only one at work: after a lone write response, say.
    size = 10 * MACHINES[machine].node_slots
    for seed in range(400 if machine == "smallest" else 20):
        config = MACHINES[machine].updated(settings(seed) | {"memory_latency": 7 + seed % 30})
        workload = graphs.scattered(size, reach=size, longest=(1, 30, 300)[seed % 3], seed=seed)
        assert_same(checked(workload, config), checked(workload, config, idle_skip=False))


@pytest.mark.parametrize("machine", slow_at(["wireframe", "smallest"], "wireframe"))
def test_lists_and_counts_far_beyond_the_buffers(machine):
    ways = 100_000 if machine == "wireframe" else 9000
    for workload in (graphs.fork_join(ways, 1000), graphs.all_to_all(300, 1000)):
        assert checked(workload, MACHINES[machine].updated({"memory_latency": 20})).counters[
            "spills"
        ]


@pytest.mark.parametrize("simulator", slow_at(["verilator", "cxxrtl"], "cxxrtl"))
def test_another_simulator_agrees_with_the_native_one(simulator):
    for seed in range(4):
        config, workload = Config().updated(settings(seed)), assorted(seed)
        for scheduler in ("barrier", "maestro", "dats"):
            run = checked(workload, config, scheduler, simulator="native")
            assert_same(run, checked(workload, config, scheduler, simulator=simulator))
    assert_same(run, checked(workload, config, simulator=simulator, idle_skip=False))


@pytest.mark.parametrize("simulator", ["verilator", "cxxrtl"])
def test_waves_show_each_dispatch(tmp_path, simulator):
    config, workload = replace(SMALLEST, engines=()), graphs.chain(5, 40)
    run = checked(workload, config, "barrier", simulator=simulator, waves=tmp_path / "w.vcd")
    text = (tmp_path / "w.vcd").read_text()
    code = re.search(r"\$var \w+ +1 (\S+) dispatch_valid ", text)[1]
    now, rises = 0, []
    for line in text.partition("$enddefinitions")[2].split():
        now = int(line[1:]) if re.fullmatch(r"#\d+", line) else now
        rises += [now // 10] * (line == f"1{code}")
    assert np.diff(rises[-5:]).tolist() == np.diff(run.log["start"]).tolist()


def test_the_lowest_ready_node_goes_first():
    # The children become ready from the last to the first, while long blocks fill every slot.
    count, fillers = 64, 128
    cycles = [2000 - 10 * n for n in range(count)] + [9000] * fillers + [1] * count
    workload = from_edges(range(count), count + fillers + np.arange(count), cycles)
    log = checked(workload, Config(launch_cycles=0)).log
    children = log["block"][log["launch"] == 1].tolist()
    queued = [child for child in children if child >= 4]  # the others came too late to queue
    assert queued == list(range(4, count))


def test_a_long_block_that_pins_the_window_counts_as_waiting_for_buffer_space():
    counters = checked(from_edges([], [], [50_000] + [1] * 3000), Config()).counters
    assert 48_000 < counters["buffer_cycles"] < 50_000


def test_a_level_bound_holds_back_a_chain_that_would_run_ahead():
    workload = from_edges(range(1, 9), range(2, 10), [5000] + [10] * 9)
    for bound, ahead in ((0, 9), (1, 1), (3, 3)):
        log = checked(workload, Config(level_bound=bound)).log
        assert (log["start"] < log["end"][0]).sum() - 1 == ahead


def test_the_two_placements():
    # A large block stays on SM 0, which round robin then visits and most room avoids.
    workload = workload_of([(1, 1024, 0, 0), (32, 256, 0, 0)], [9000] * 33)
    sms = {
        placement: checked(workload, Config(placement=placement)).log["sm"].tolist()
        for placement in ("round_robin", "most_room")
    }
    assert sms["round_robin"] == [n % 16 for n in range(33)]
    assert sms["most_room"] == [0, *range(1, 16), *range(1, 16), 1, 2]


def test_an_error_of_the_hardware_is_named():
    looped = replace(graphs.chain(3, 10), children=np.array([1, 1], np.uint32))
    with pytest.raises(CheckError, match=r"stall \(nothing happened.* of 3 blocks"):
        simulate(looped, Config(), "dats")


def test_bad_arguments(tmp_path):
    graph = wavefront(2, 2)
    with pytest.raises(InputError, match="unknown simulator 'vcs'"):
        simulate(graph, Config(), "dats", simulator="vcs")
    with pytest.raises(InputError, match="native simulator writes no waves"):
        simulate(graph, Config(), "dats", simulator="native", waves=tmp_path / "w.vcd")
    with pytest.raises(InputError, match="cannot write the waveform"):
        simulate(graph, Config(), "dats", waves=tmp_path / "absent/w.vcd")
