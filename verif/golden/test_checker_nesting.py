"""The checker's rules for launches from the device, each of which fails by a single cycle."""

from collections import Counter
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import pytest

from gridloom.golden.checker import check_schedule
from gridloom.sim.harness import simulate
from gridloom.spec.config import Config
from gridloom.spec.errors import CheckError
from gridloom.spec.nesting import Spawn
from gridloom.spec.result import LOG, SPAWN_TIMES, Run
from gridloom.verif.sim.machines import NESTING
from gridloom.verif.sim.nests import Grid, launched, random_nest

ORDERED, DETACHED, TAIL, WAIT = Spawn
CONFIG = Config(
    sms=1, blocks_per_sm=3, launch_cycles=0, device_slots=4, device_launch_cycles=5, nesting_depth=2
)
ASKS = [
    (1, ORDERED, Grid([10], {0: [(2, DETACHED, Grid([10], name="grandchild"))]}, name="first")),
    (1, ORDERED, Grid([10], name="second")),
    (2, WAIT, None),
    (3, TAIL, Grid([10], name="tail")),
    (3, TAIL, Grid([10], name="last")),
]
WORKLOAD = launched(Grid([4], {0: ASKS}, name="root"), Grid([1], name="next"))
# By launch, and as early as the rules allow.
SPANS = {
    "root": (0, 43),
    "next": (73, 74),
    "first": (6, 16),
    "second": (28, 38),
    "tail": (48, 58),
    "last": (63, 73),
    "grandchild": (13, 23),
}
TIMES = [(1, 1, 2), (2, 2, 3), (4, 4, 39), (40, 40, 41), (41, 41, 42), (8, 8, 8)]


def check(spans=(), times=(), scheduler="maestro", measured=False, **keys):
    spans, times = SPANS | dict(spans), dict(enumerate(TIMES)) | dict(times)
    log = np.array([(n, 0, 0, *span) for n, span in enumerate(spans.values()) if span], LOG)
    spawns = np.array([row for row in times.values() if row], SPAWN_TIMES)
    run = Run(scheduler=scheduler, cycles=99, log=log, counters={}, spawns=spawns)
    if measured:
        run = replace(run, nested=WORKLOAD.nested)
    workload = replace(WORKLOAD, nested=None) if measured else WORKLOAD
    check_schedule(workload, CONFIG.updated(keys), run)


@pytest.mark.parametrize("measured", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spans": {"grandchild": None}}, r"'grandchild' \(launch 6, block 0\) never ran"),
        ({"spans": {"grandchild": (12, 22)}}, "takes 5 cycles from when 'first' .* in cycle 8"),
        ({"spans": {"second": (27, 37)}}, "as an ordered launch .* 'grandchild' .* cycle 23"),
        ({"spans": {"tail": (47, 57)}}, "'tail' .* as a tail launch .* 'root' .* cycle 43"),
        ({"spans": {"last": (62, 72)}}, "'last' .* as a tail launch .* 'tail' .* cycle 58"),
        ({"spans": {"second": (30, 40)}}, "a wait in cycle 39, before its descendant 'second'"),
        ({"spans": {"next": (72, 73)}}, "its parent 'root' .* complete: 'last' .* cycle 73"),
        ({"times": {2: (4, 4, -1)}}, "'root' .* never got past a wait"),
        ({"times": {5: (8, 7, 8)}}, "'first' .* came to a detached launch .* out of order"),
        ({"times": {5: (8, 17, 17)}}, "'first' .* ended in cycle 16, .* out of order"),
        ({"times": {5: None}}, "lacks the times of its 6 spawns"),
        ({"nesting_depth": 1}, "'grandchild' .* at depth 2; nesting_depth is 1"),
        ({"device_slots": 2}, "3 launches from the device were live in cycle 8"),
        ({"blocks_per_sm": 2}, "'grandchild' .* held 3 block slots of 2"),
    ],
)
def test_a_faulty_run_is_refused(change, message, measured):
    check(measured=measured)
    with pytest.raises(CheckError, match=message):
        check(**change, measured=measured)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times": {5: (7, 8, 8)}}, "'first' .* ran for 1 cycles from cycle 6, not 2"),
        ({"spans": {"first": (6, 17)}}, "'first' .* ran for 9 cycles from cycle 8, not 8"),
        ({"spans": {"second": (28, 37)}}, "'second' .* ran for 9 cycles, not 10"),
    ],
)
def test_each_piece_of_a_timed_block_takes_its_cycles(change, message):
    check(**change, measured=True)
    with pytest.raises(CheckError, match=message):
        check(**change)


@pytest.mark.parametrize(
    ("scheduler", "message"),
    [("barrier", "its launch takes"), ("dats", "a launch that spawns runs by itself")],
)
def test_the_hosts_next_latency_begins_when_the_descendants_have_ended(scheduler, message):
    def late(by):
        spans = {name: (start + 3, end + 3) for name, (start, end) in SPANS.items()}
        times = dict(enumerate(tuple(cycle + 3 for cycle in row) for row in TIMES))
        check(spans | {"next": (76 + by, 77 + by)}, times, scheduler, launch_cycles=3)

    late(3)
    with pytest.raises(CheckError, match=f"{message}.* complete: 'last'"):
        late(2)


def plainly_legal(workload, latency, run):
    """The rules of order under `barrier`, spelled out by recursion."""
    first, spawns = workload.flat.first_block, workload.nested.spawns
    asks = [
        (int(np.searchsorted(first, block, "right")) - 1, block, kind, child, taken, resumed)
        for (block, _, kind, child), (_, taken, resumed) in zip(
            spawns.tolist(), run.spawns.tolist(), strict=True
        )
    ]

    def own(launch):
        return run.log[run.log["launch"] == launch]

    @cache
    def complete(launch):
        children = [ask[3] for ask in asks if ask[0] == launch and ask[2] != WAIT]
        return max([own(launch)["end"].max(), *map(complete, children)])

    for at, (parent, block, kind, child, taken, resumed) in enumerate(asks):
        earlier = [ask for ask in asks[:at] if ask[1] == block]
        siblings = [ask for ask in asks if ask[0] == parent and ask[2] != WAIT]
        awaited = {
            DETACHED: [],
            ORDERED: [ask for ask in earlier if ask[2] == ORDERED],
            WAIT: [ask for ask in earlier if ask[2] in (ORDERED, DETACHED)],
            TAIL: [ask for ask in siblings if ask[2] != TAIL or ask[4] < taken],
        }[kind]
        drained = own(parent)["end"].max() if kind == TAIL else 0
        eligible = max(taken, drained, *(complete(ask[3]) for ask in awaited))
        if (resumed if kind == WAIT else own(child)["start"].min() - latency) < eligible:
            return False
    return all(own(n)["start"].min() >= complete(n - 1) for n in range(1, len(workload.launches)))


def tampered(workload, run, rng):
    """A grid's block that does not spawn is moved in time, or a launch is of another kind."""
    spawns, log = workload.nested.spawns.copy(), run.log.copy()
    blocks = workload.flat.first_block[log["launch"]] + log["block"]
    if rng.random() < 0.3:
        spawns["kind"][rng.choice(np.flatnonzero(spawns["kind"] != WAIT))] = rng.randrange(3)
    else:
        row = rng.choice(np.flatnonzero(~np.isin(blocks, spawns["block"])))
        shift = max(rng.choice([-1, 1]) * rng.randint(1, rng.choice([40, 900])), -log["start"][row])
        log["start"][row] += shift
        log["end"][row] += shift
    changed = replace(workload, nested=replace(workload.nested, spawns=spawns))
    return changed, replace(run, log=log, cycles=log["end"].max())


@pytest.mark.slow
def test_tampered_runs_are_refused_exactly_when_they_break_a_rule():
    config = NESTING.updated({"launch_cycles": 0, "device_launch_cycles": 9, "memory_latency": 1})
    roomy, verdicts = config.updated({"blocks_per_sm": 8}), Counter()
    for rng in map(Random, range(12)):
        hosts = launched(*(Grid([rng.randint(1, 99) for _ in range(3)]) for _ in range(3)))
        workload = random_nest(hosts, rng, launches=12)
        run = simulate(workload, config, "barrier")
        assert plainly_legal(workload, 9, run)
        for _ in range(40):
            changed, faulty = tampered(workload, run, rng)
            try:
                check_schedule(changed, roomy, faulty)
                verdict = "legal"
            except CheckError as error:
                rules = ("asked for it", "an ordered", "a tail", "a wait", "complete")
                verdict = next((rule for rule in rules if rule in str(error)), "host")
            assert (verdict == "legal") == plainly_legal(changed, 9, faulty), verdict
            verdicts[verdict] += 1
    assert len(verdicts.keys() - {"host"}) == 6, verdicts
