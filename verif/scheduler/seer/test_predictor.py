"""The predictor against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job


@pytest.mark.parametrize("case", bench_of("predictor").cases)
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("predictor", case), tmp_path)
    assert outcome.passed, outcome.report()
