"""The history against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job


@pytest.mark.parametrize("case", bench_of("history").cases)
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("history", case), tmp_path)
    assert outcome.passed, outcome.report()
