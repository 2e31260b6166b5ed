"""The attempt table against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job
from gridloom.verif.marks import quick_at


@pytest.mark.parametrize("case", quick_at(bench_of("attempt_table").cases, "tiny"))
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("attempt_table", case), tmp_path)
    assert outcome.passed, outcome.report()
