"""The launcher's page gives the cycles that its RTL takes."""

import numpy as np
import pytest

from gridloom.sim.harness import simulate
from gridloom.spec.config import Config
from gridloom.spec.nesting import Spawn
from gridloom.verif.sim.nests import Grid, launched
from gridloom.verif.test_docs import page

pytestmark = pytest.mark.slow
CONFIG = Config(device_slots=2048, launch_cycles=500, device_launch_cycles=1000)


def test_the_worked_example():
    asks = [
        (100, Spawn.ORDERED, Grid([300], name="a")),
        (110, Spawn.ORDERED, Grid([200], name="b")),
        (120, Spawn.DETACHED, Grid([100], name="c")),
        (130, Spawn.TAIL, Grid([100], name="t")),
        (200, Spawn.WAIT, None),
    ]
    workload = launched(Grid([400], {0: asks}, name="parent"), Grid([50], name="next"))
    run, text = simulate(workload, CONFIG, "barrier"), page("launcher.md")
    rows = {line.split(" | ")[0]: line for line in text.splitlines()}
    assert len(run.log) == 6
    for row in run.log:
        shown = rows[f"| {workload.flat.names[row['launch']]}"]
        assert f" | {row['start']} to {row['end']} | " in shown
    assert f"asked for, in cycle {run.spawns['taken'][0]} " in text
    assert f"goes on in cycle {run.spawns['resumed'][-1]} " in text


def gaps(*grids):
    workload = launched(Grid([10], {0: [(0, Spawn.DETACHED, grid) for grid in grids]}))
    return np.diff(np.sort(simulate(workload, CONFIG, "barrier").log["start"])[1:])


def test_the_rates_of_blocks_and_of_grids():
    assert set(gaps(Grid([20] * 5000))) == {1}
    assert f"to one in {gaps(*[Grid([20])] * 2000).mean():.0f} cycles" in page("launcher.md")
