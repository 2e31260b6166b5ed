"""The engine against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job


@pytest.mark.slow  # the top's brief run with SEER has the engine
@pytest.mark.parametrize("case", bench_of("seer").cases)
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("seer", case), tmp_path)
    assert outcome.passed, outcome.report()
