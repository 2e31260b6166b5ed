"""Each verdict of the part: a few in every run of the tests, and the rest as slow ones."""

import pytest

from gridloom.verif.marks import quick_at
from gridloom.verif.signoff.netlists.cases import CASES, PASSES
from gridloom.verif.signoff.netlists.designs import write_case
from gridloom.verif.signoff.netlists.part import report_of
from gridloom.verif.signoff.netlists.trials import Trial, try_case

FIFO, DOUBLED = "a FIFO on `dispatch`", "a block is doubled"
VERDICTS = [(name, mode) for name, case in CASES.items() for mode in case.verdicts]
QUICK = [(FIFO, "untimed"), (DOUBLED, "untimed"), (DOUBLED, "run")]


@pytest.mark.parametrize("verdict", quick_at(VERDICTS, *QUICK), ids=", ".join)
def test_verdict(verdict, tmp_path):
    name, mode = verdict
    trial = try_case(CASES[name], mode, write_case(CASES[name], tmp_path), seed=1)
    assert trial.meets(CASES[name].verdicts[mode]), trial.found


def test_a_wrong_verdict_or_a_wrong_cause_fails_the_part():
    differs = Trial("cycle 9: the Verilog and the model differ\nhint: --untimed", failed=True)
    assert not report_of({FIFO: {"exact": differs, "untimed": Trial(PASSES)}}).failures
    assert len(report_of({FIFO: {"exact": Trial(PASSES), "untimed": differs}}).failures) == 2
    broke = Trial("Traceback: dispatched twice", failed=True)
    report = report_of({DOUBLED: {"exact": differs, "untimed": differs, "run": broke}})
    assert report.summary.startswith("1 of 3 verdicts")
