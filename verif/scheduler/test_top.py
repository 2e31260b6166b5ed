"""The top against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job
from gridloom.verif.marks import slow_at

CASES = bench_of("scheduler").cases
# The core's test takes these machines to every cover point. Here each must reach one.
BRIEF = {"dats": "a spill", "maestro": "a line of counters is evicted"}
BRIEF |= {"launcher": "a tail", "dats_launcher": "a tail"}
LONG = ("ordinary", "tiny_launcher", "seer_launcher", "ordinary_seer")


@pytest.mark.parametrize(
    "case", slow_at([case for case in CASES if case != "seer"], *LONG, "tiny", "dats_launcher")
)
def test_lock_step(case, tmp_path):
    job = Job("scheduler", case, simulator="verilator" if case in LONG else "icarus")
    if case in BRIEF:
        job = Job("scheduler", config=CASES[case], length=0.3 if "launcher" in case else 0.08)
    outcome = run_job(job, tmp_path)
    assert outcome.passed, outcome.report()
    assert case not in BRIEF or BRIEF[case] in outcome.hits


def test_a_brief_run_with_seer(tmp_path):
    outcome = run_job(Job("scheduler", config=CASES["seer"], length=0.02), tmp_path)
    assert outcome.passed, outcome.report()
    assert {"a block passes", "a squash before the commit"} <= outcome.hits.keys()
