"""SEER's RTL among timed SMs that speculate."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from gridloom.host.graphs import wavefront
from gridloom.sim.harness import simulate
from gridloom.sim.ideal import lower_bound_cycles
from gridloom.sim.unlimited import unlimited_cycles
from gridloom.spec.errors import InputError
from gridloom.verif.marks import quick_at
from gridloom.verif.sim.guesses import chain, with_guesses
from gridloom.verif.sim.machines import SPECULATING, checked, settings
from gridloom.verif.sim.nests import random_nest
from gridloom.verif.sim.programs import random_program


def random_case(seed):
    predictor = "always_safe" if seed % 3 else f"random:{seed}"
    keys = {"predictor": predictor, "throttle": ("on", "off")[seed // 2 % 2]}
    config = SPECULATING.updated(settings(seed) | keys)
    return with_guesses(random_program(seed, config, side=4), seed), config


def record(run):
    tables = run.log, run.transfers, run.speculation.attempts, run.speculation.predictions
    return run.cycles, run.counters, [table.tolist() for table in tables]


@pytest.mark.parametrize("first", quick_at(range(0, 300, 15), 0))
def test_random_programs_pass_the_checker_and_never_beat_the_bound(first):
    outcomes = set()
    for seed in range(first, first + 15):
        workload, config = random_case(seed)
        run = checked(workload, config, "seer")
        assert run.cycles >= lower_bound_cycles(workload, config)
        assert record(run) == record(simulate(workload, config, "seer", idle_skip=False))
        attempts = run.speculation.attempts
        outcomes |= {
            *zip(attempts["squash"] < 0, attempts["held"] < attempts["commit"], strict=True)
        }
    assert len(outcomes) == 4


def test_a_block_stands_until_the_commit_or_is_squashed_when_its_parent_ends():
    workload = chain([[100, 5000], [700, 700]], {1: ([], [(1, 1)])}, head=500)
    run = checked(workload, SPECULATING.updated({"memory_latency": 9}), "seer")
    passed, squashed = np.sort(run.speculation.attempts, order="block")
    _, slow, first, second = np.sort(run.log, order=["launch", "block"])
    assert passed["squash"] == -1 and passed["held"] == first["start"] + 500
    assert first["end"] == passed["commit"] + 200
    assert 0 <= squashed["squash"] - slow["end"] < 5
    assert second["start"] > squashed["commit"] > slow["end"]
    assert second["end"] == second["start"] + 700
    assert run.speculation.predictions[["launch", "block"]].tolist() == [(1, 0), (1, 1)]


def test_the_bound_lets_a_block_start_before_a_parent_whose_output_it_does_not_read():
    workload = chain([[9000], [9000]], {1: ([], [])}, head=8990)
    cycles = checked(workload, SPECULATING, "seer").cycles
    assert lower_bound_cycles(replace(workload, guesses={}), SPECULATING) == 18000 > cycles
    assert lower_bound_cycles(workload, SPECULATING) == 9000
    reading = chain([[9000], [9000]], {1: ([], [(0, 0)])}, head=8990)
    assert lower_bound_cycles(reading, SPECULATING) == 18000


@pytest.mark.parametrize("workload", [wavefront(5, 4), random_program(3, SPECULATING)])
def test_without_a_guess_seer_is_maestro(workload):
    maestro, seer = (checked(workload, SPECULATING, name) for name in ("maestro", "seer"))
    assert (seer.log.tolist(), seer.counters) == (maestro.log.tolist(), maestro.counters)
    assert maestro.speculation is None and not seer.speculation.guesses


def test_the_unlimited_model_refuses_seer():
    with pytest.raises(InputError, match="the reference for 'seer' is that of 'maestro'"):
        unlimited_cycles(wavefront(2, 2), SPECULATING, "seer")


@pytest.mark.slow
def test_blocks_speculate_beside_launches_that_spawn():
    config, speculated = SPECULATING.updated({"device_slots": 32, "memory_latency": 9}), 0
    for seed in range(60):
        nested = random_nest(
            random_program(seed, config, side=4), Random(seed), launches=3, waiters=0
        )
        workload = with_guesses(nested, seed)
        run = checked(workload, config, "seer")
        assert run.cycles >= lower_bound_cycles(workload, config)
        speculated += run.counters["squashes"] * bool(workload.nested)
    assert speculated


@pytest.mark.slow
@pytest.mark.parametrize("simulator", ["verilator", "cxxrtl"])
def test_every_simulator_gives_the_same_run(simulator):
    squashes = 0
    for workload, config in map(random_case, range(12)):
        one, two = (simulate(workload, config, "seer", simulator=s) for s in ("native", simulator))
        assert record(one) == record(two)
        squashes += one.counters["squashes"]
    assert squashes
