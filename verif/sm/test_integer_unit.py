"""The integer unit against its model."""

from gridloom.verif.lockstep import Job, run_job


def test_lock_step(tmp_path):
    outcome = run_job(Job("integer_unit", "ordinary"), tmp_path)
    assert outcome.passed, outcome.report()
