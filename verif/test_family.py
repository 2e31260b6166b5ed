"""Who launched whom, and the launches from the device that a workload cannot have."""

from dataclasses import replace

import pytest

from gridloom.spec.errors import InputError
from gridloom.spec.family import family_of, spawning
from gridloom.spec.nesting import Spawn
from gridloom.verif.sim.nests import Grid, launched

CHILD = Grid([5, 6], {1: [(0, Spawn.TAIL, Grid([7], name="tail"))]})
ASKS = {1: [(2, Spawn.ORDERED, CHILD), (9, Spawn.WAIT, None)]}
WORKLOAD = launched(Grid([8], name="plain"), Grid([9, 9], ASKS, name="root"))


def test_the_device_follows_the_host_and_a_tail_is_no_deeper_than_its_parent():
    family = family_of(WORKLOAD)
    assert family.parent.tolist() == [-1, -1, 1, 2] and family.depth.tolist() == [0, 0, 1, 1]
    assert spawning(WORKLOAD).tolist() == [False, True]
    assert WORKLOAD.flat.names == ["plain", "root", "root", "child", "child", "tail"]
    assert WORKLOAD.flat.cycles.tolist() == [8, 9, 9, 5, 6, 7]


@pytest.mark.parametrize(
    ("array", "field", "values", "cause"),
    [
        ("spawns", "launch", [2, 0, 2], "in exactly one spawn"),
        ("spawns", "launch", [3, 0, 2], "after its parent"),
        ("spawns", "block", [2, 2, 6], "does not exist"),
        ("spawns", "kind", [0, 4, 2], "does not exist"),
        ("spawns", "block", [2, 1, 4], "in the order"),
        ("spawns", "cycle", [2, 1, 0], "in the order"),
        ("spawns", "cycle", [2, 10, 0], "after its block's last cycle"),
        ("launches", "x", [3, 0], "at least one block"),
        ("launches", "x", [2, 2], "each of 4 blocks"),
        ("cycles", ..., [5, 0, 7], "at least one cycle"),
    ],
)
def test_spawns_that_contradict_the_workload_are_refused(array, field, values, cause):
    changed = getattr(WORKLOAD.nested, array).copy()
    changed[field] = values
    with pytest.raises(InputError, match=cause):
        family_of(replace(WORKLOAD, nested=replace(WORKLOAD.nested, **{array: changed})))
