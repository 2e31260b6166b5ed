"""The core against its model."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job
from gridloom.verif.marks import quick_at

# The top's test has the core with both engines.
IN_THE_TOP = ("tiny", "tiny_launcher", "seer_launcher")
CASES = [case for case in bench_of("core").cases if case not in IN_THE_TOP]


@pytest.mark.parametrize("case", quick_at(CASES, "smallest"))
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("core", case), tmp_path)
    assert outcome.passed, outcome.report()
