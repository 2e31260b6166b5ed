"""The function behind `gridloom run`, on the real simulator."""

import json
from dataclasses import replace

import pytest

from gridloom.host.graphs import wavefront, write_csv
from gridloom.sim import _compare, runs
from gridloom.sim.harness import simulate
from gridloom.spec import schedulers
from gridloom.spec.config import PRESETS, Config
from gridloom.spec.errors import CheckError, InputError, InputWarning
from gridloom.spec.nesting import Spawn
from gridloom.verif.sim.machines import NESTING, SPECULATING, USUAL_SCHEDULERS
from gridloom.verif.sim.nests import Grid, launched

GRAPH = wavefront(6, 5)


@pytest.fixture
def simulations(monkeypatch):
    """The scheduler and the launch latency of each simulation."""
    seen = []

    def watched(workload, config, scheduler, **options):
        seen.append((scheduler, config.launch_cycles))
        return simulate(workload, config, scheduler, **options)

    monkeypatch.setattr(_compare, "simulate", watched)
    return seen


@pytest.mark.parametrize(
    ("schedulers", "launch_cycles", "expected"),
    [
        (None, 900, [*((name, 900) for name in USUAL_SCHEDULERS), ("barrier", 0)]),
        (["dats", "barrier", "dats"], 0, [("barrier", 0), ("dats", 0)]),
        (["dats"], 900, [("dats", 900)]),
    ],
)
def test_only_what_the_table_needs_is_simulated(simulations, schedulers, launch_cycles, expected):
    result = runs.run(GRAPH, Config(launch_cycles=launch_cycles), schedulers=schedulers)
    assert simulations == expected
    assert (result.free_launch_cycles is not None) == (("barrier", 0) in expected)
    assert all(run.cycles >= result.lower_bound_cycles for run in result.runs.values())


def test_the_run_with_free_launches_can_be_left_out(simulations):
    result = runs.run(GRAPH, schedulers=["barrier"], free_launches=False)
    assert len(simulations) == 1 and result.free_launch_cycles is None


def test_a_machine_gets_a_launcher_only_if_it_needs_one_and_has_none(monkeypatch):
    nested = launched(Grid([9], {0: [(1, Spawn.TAIL, Grid([9]))]}))
    monkeypatch.setattr(schedulers, "_DEVICE_SLOTS", NESTING.device_slots)  # spares a build
    with pytest.warns(
        InputWarning, match="nest launches from the device, .* using device_slots=32"
    ):
        assert runs.run(nested, NESTING.updated({"device_slots": 0})).config == NESTING
    assert schedulers.with_launcher(Config(device_slots=2), nested).device_slots == 2
    assert runs.run(GRAPH).config.device_slots == 0


def test_only_the_default_machine_gets_seer_by_itself(monkeypatch):
    monkeypatch.setitem(PRESETS, "default", SPECULATING.updated({"engines": "dats"}))
    with pytest.warns(InputWarning, match="using engines=dats,maestro,seer"):
        assert runs.run(GRAPH, schedulers=["seer"]).config == SPECULATING


def test_a_file_gives_what_its_workload_gives_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(GRAPH, tmp_path / "graph.csv")
    assert runs.run("graph.csv").rows() == runs.run(GRAPH).rows()
    assert [path.name for path in tmp_path.iterdir()] == ["graph.csv"]


def test_the_schedulers_follow_the_engines():
    assert runs.choose_schedulers(Config(engines=())) == ["barrier"]
    assert runs.choose_schedulers(Config(engines=("dats",))) == ["barrier", "dats"]
    assert runs.choose_schedulers(Config()) == ["barrier", "prelaunch", "maestro", "dats"]
    with pytest.raises(InputError, match="'dats' needs the engine 'dats'"):
        runs.choose_schedulers(Config(engines=()), ["dats"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"out": __file__}, "not a folder"),
        ({"schedulers": ["fastest"]}, "not one of barrier, prelaunch, maestro, dats"),
        ({"schedulers": "seer", "config": Config()}, "set engines=dats,maestro,seer"),
        ({"config": SPECULATING.updated({"predictor": "wise"})}, "'wise' is no file"),
        ({"waves": True}, "waves need a folder"),
        ({"scale": 2.0}, "apply to a file"),
    ],
)
def test_bad_arguments_are_refused_before_any_simulation(simulations, options, cause):
    with pytest.raises(InputError, match=cause):
        runs.run(GRAPH, **options)
    assert simulations == []


def test_a_failed_check_keeps_the_outputs(tmp_path, monkeypatch):
    def faulty(workload, config, scheduler, **options):
        run = simulate(workload, config, scheduler, **options)
        return replace(run, log=run.log[:-1]) if scheduler == "dats" else run

    monkeypatch.setattr(_compare, "simulate", faulty)
    with pytest.raises(CheckError, match=r"^dats: '5_4' .* never ran\nThe outputs are in"):
        runs.run(GRAPH, out=tmp_path)
    assert list(json.loads((tmp_path / "result.json").read_text())["failures"]) == ["dats"]
    assert len((tmp_path / "dats/blocks.csv").read_text().splitlines()) == GRAPH.blocks


def test_a_hardware_error_keeps_the_waves(tmp_path, monkeypatch):
    def stalled(workload, config, scheduler, *, waves, **options):
        waves.write_text("up to the stall")
        raise CheckError("no progress")

    monkeypatch.setattr(_compare, "simulate", stalled)
    with pytest.raises(
        CheckError, match=f"^{', '.join(USUAL_SCHEDULERS)}: no progress\nThe outputs"
    ):
        runs.run(GRAPH, out=tmp_path, waves=True)
    assert (tmp_path / "dats/waves.vcd").read_text() == "up to the stall"
    assert "dats: no progress" in (tmp_path / "report.html").read_text()
