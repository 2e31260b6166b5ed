"""The core against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job
from gridloom.verif.marks import slow_at

# The top's test has the core with both engines.
CASES = [case for case in bench_of("core").cases if case != "tiny"]


@pytest.mark.parametrize("case", slow_at(CASES, "dats", "maestro"))
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("core", case), tmp_path)
    assert outcome.passed, outcome.report()
