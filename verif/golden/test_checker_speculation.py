"""The checker's rules for `seer`, on a schedule that is spoilt in one way at a time."""

from dataclasses import replace

import numpy as np
import pytest

from gridloom.golden.checker import check_schedule
from gridloom.spec.config import Config
from gridloom.spec.errors import CheckError
from gridloom.spec.result import LOG, Contents, Run
from gridloom.spec.speculation import ATTEMPT, PREDICTION, Speculation
from gridloom.verif.sim.guesses import chain

CONFIG = Config(sms=2, blocks_per_sm=2, launch_cycles=10, window=3)
# In launch 2, block 0 is known to read the quick block of launch 1. Block 1 reads the slow one.
WORKLOAD = chain([[5], [20, 200], [50, 50]], {2: ([(0, 0)], [(0, 0), (1, 1)])}, head=30)
TIMES = {
    "log": {
        "root": (0, 0, 0, 10, 15),
        "quick": (1, 0, 0, 20, 40),
        "slow": (1, 1, 1, 21, 221),
        "passes": (2, 0, 0, 50, 250),
        "fails": (2, 1, 1, 240, 290),
    },
    "attempts": {"passes": (2, 0, 0, 50, 230, -1, 80), "fails": (2, 1, 1, 51, 230, 222, 81)},
    "predictions": {"passes": (2, 0, 45), "fails": (2, 1, 46)},
}
DTYPES = {"log": LOG, "attempts": ATTEMPT, "predictions": PREDICTION}


def made(*changes, **fields):
    """Each change is a table, a row's name and the new values of some of its fields."""
    tables = {name: np.array([*rows.values()], DTYPES[name]) for name, rows in TIMES.items()}
    for table, row, values in changes:
        for field, value in values.items():
            tables[table][field][list(TIMES[table]).index(row)] = value
    log = tables.pop("log")
    speculation = Speculation(**tables, guesses=WORKLOAD.guesses)
    counters = {"speculated": 2, "squashes": int((speculation.attempts["squash"] >= 0).sum())}
    run = Run(scheduler="seer", cycles=999, log=log, counters=counters, speculation=speculation)
    return replace(run, **fields)


def log(row, **values):
    return "log", row, values


def attempt(row, **values):
    return "attempts", row, values


def called(row, **values):
    return "predictions", row, values


STALE = made(attempt("fails", squash=-1), log("fails", start=51, end=250))


def test_a_block_that_passes_and_one_that_is_squashed_are_legal():
    check_schedule(WORKLOAD, CONFIG, made())


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (made(speculation=None), "lacks a record of speculation"),
        (made(scheduler="maestro"), "has a record of speculation"),
        (made(scheduler="maestro", speculation=None), "the counter speculated is 2"),
        (made(counters={"speculated": 3, "squashes": 1}), "speculated is 3, and the log has 2"),
        (made(counters={"speculated": 2, "squashes": 0}), "squashes is 0, and the log has 1"),
        (made(attempt("passes", launch=1)), "block 0 of launch 1 started early, and is in no"),
        (made(attempt("passes", block=2)), "block 2 of launch 2 started early, and is in no"),
        (made(called("passes", launch=9)), "launch 9 was called safe, and is in no guess"),
        (made(attempt("passes", block=1)), "started early 2 times"),
        (made(attempt("passes", commit=-1)), "no commit followed"),
        (made(log("fails", sm=0)), "on SM 1, but ended on SM 0"),
        (made(log("passes", start=60)), "not squashed, but started again in cycle 60"),
        (made(log("passes", end=230)), "ended in cycle 230, by its commit in 230"),
        (made(attempt("fails", squash=245)), "out of order"),
        (made(attempt("fails", squash=50)), "out of order"),
        (made(log("fails", start=230, end=280)), "again in cycle 230, by its commit in 230"),
        (made(attempt("passes", held=-1)), "came to its first store in cycle -1"),
        (made(attempt("fails", squash=70)), "came to its first store in cycle 81"),
        (made(attempt("passes", held=79)), "ran for 29 cycles from cycle 50, not 30"),
        (made(log("passes", end=251)), "ran for 21 cycles from cycle 230, not 20"),
        (made(log("fails", end=260)), "ran for 20 cycles from cycle 240, not 50"),
        (made(log("slow", start=55, end=255)), r"before .*block 1\) was dispatched in cycle 55"),
        (made(log("slow", start=31, end=231)), "committed in cycle 230, before .* in cycle 231"),
        (made(log("root", start=46, end=51)), "past more than one launch: .* in cycle 51"),
        (made(called("passes", cycle=51)), "before the predictor had called it safe"),
        (made(called("passes", block=1)), "before the predictor had called it safe"),
        (made(log("quick", start=31, end=51)), "before its known parent .* in cycle 51"),
        (STALE, "and passed, but its real accesses need it to wait until .* in cycle 221"),
        (made(log("root", start=18, end=23)), r"\(launch 1, block 0\) .* before its parent"),
        (
            made(attempt("passes", squash=225), log("passes", start=241, end=291)),
            "was squashed, but read nothing too soon",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_is_named(run, cause):
    with pytest.raises(CheckError, match=cause):
        check_schedule(WORKLOAD, CONFIG, run)


def test_a_block_that_did_not_start_early_still_waits_for_all_its_parents():
    run = made(log("passes", end=100), counters={"speculated": 1, "squashes": 1})
    alone = replace(run.speculation, attempts=run.speculation.attempts[1:])
    with pytest.raises(CheckError, match=r"started in cycle 50, before its parent .* cycle 221"):
        check_schedule(WORKLOAD, CONFIG, replace(run, speculation=alone))


def test_a_squashed_block_holds_its_room_from_its_first_dispatch():
    with pytest.raises(CheckError, match="started in cycle 51 on SM 1, which then held 2"):
        check_schedule(WORKLOAD, CONFIG.updated({"blocks_per_sm": 1}), made())


def test_an_early_block_keeps_its_launchs_latency_and_window():
    run = made(attempt("fails", start=22, held=52), called("fails", cycle=20))
    check_schedule(WORKLOAD, CONFIG, run)
    with pytest.raises(CheckError, match="started in cycle 22, but the window is 2"):
        check_schedule(WORKLOAD, CONFIG.updated({"window": 2}), run)


def test_on_rtl_sms_the_memory_decides_whether_a_block_read_too_soon():
    measured = replace(WORKLOAD, cycles=np.array([5, 20, 200, 200, 199], np.uint32))
    check_schedule(measured, CONFIG, replace(STALE, contents=Contents([], {})))
