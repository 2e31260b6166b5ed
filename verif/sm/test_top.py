"""The SM against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job
from gridloom.verif.marks import quick_at


@pytest.mark.parametrize("case", quick_at(bench_of("sm").cases, "narrow"))
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("sm", case), tmp_path)
    assert outcome.passed, outcome.report()


def test_one_batch_that_speculates(tmp_path):
    config = bench_of("sm").cases["seer"]
    begins_with_one = Job("sm", config=config, length=0.01, seed=5)
    outcome = run_job(begins_with_one, tmp_path)
    assert outcome.passed, outcome.report()
    assert "a squashed block runs again" in outcome.hits
