"""The read port against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job
from gridloom.verif.marks import slow_at


@pytest.mark.parametrize("case", slow_at(bench_of("read_port").cases, "crowded"))
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("read_port", case), tmp_path)
    assert outcome.passed, outcome.report()
