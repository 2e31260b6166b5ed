"""Line coverage from a replay, and its verdict."""

from collections import Counter

import pytest

from gridloom.verif.lockstep import Job
from gridloom.verif.signoff.lines.exclusions import Exclusion, read_exclusions
from gridloom.verif.signoff.lines.measure import measure
from gridloom.verif.signoff.lines.part import report_of

JOB = Job("fifo", "tiny")
COLLISION = Exclusion("ram", "read_address == write_address", "if", "A queue never does that")


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    return measure(JOB, tmp_path_factory.mktemp("fifo"))


def test_a_queue_reaches_all_but_the_collision_in_its_ram(counts):
    missed = [point for point, count in counts.items() if point.kind != "expr" and not count]
    assert len(missed) == 1
    assert COLLISION.covers(missed[0])
    report = report_of({JOB: counts}, [COLLISION])
    assert not report.failures
    assert report.summary.startswith("100.0%")


def test_too_few_branches_fail(counts):
    fewer = Counter({point: count * (point.way != "else") for point, count in counts.items()})
    (failure,) = report_of({JOB: fewer}, [COLLISION]).failures
    assert failure.endswith("branches")


@pytest.mark.parametrize(("statement", "fate"), [("oldest <=", "reached"), ("middle <=", "gone")])
def test_a_stale_exclusion_fails(counts, statement, fate):
    stale = Exclusion("fifo", statement, "if", "No reason")
    (failure,) = report_of({JOB: counts}, [COLLISION, stale]).failures
    assert failure.endswith(fate)


def test_each_exclusion_has_a_reason():
    assert all(exclusion.reason for exclusion in read_exclusions())
