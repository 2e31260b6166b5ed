"""The engine against its model, on whole graphs."""

import pytest

from gridloom.verif.lockstep import Job, bench_of, run_job
from gridloom.verif.marks import slow_at


@pytest.mark.parametrize("case", slow_at(bench_of("dats").cases, "default"))
def test_lock_step(case, tmp_path):
    simulator = "verilator" if case == "default" else "icarus"
    outcome = run_job(Job("dats", case, simulator=simulator), tmp_path)
    assert outcome.passed, outcome.report()
