"""The plan names only what exists, and its checks can fail."""

from dataclasses import replace

import pytest

from gridloom.spec.errors import InputError
from gridloom.verif.signoff.plan.part import passing, report_of
from gridloom.verif.signoff.plan.rows import Row, flaws, read_plan

ROWS = [row for rows in read_plan().values() for row in rows]
ROW = Row(name="x", holds="", tests=["test_fifo.py::test_lock_step"], cover={"fifo": ["runs dry"]})
TESTS = """
import pytest
def test_passes(): pass
@pytest.mark.parametrize("n", [0, 1])
def test_fails_once(n): assert n
def test_skips(): pytest.skip()
@pytest.mark.slow
def test_slow(): pass
@pytest.mark.slow
def test_slow_and_wrong(): assert 0
"""


def test_all_that_the_plan_names_exists_and_it_covers_every_unit():
    assert list(flaws(ROWS)) == []


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        ({"tests": ["test_fifo.py::test_none"]}, "there is no test test_fifo.py::test_none"),
        ({"tests": ["none.py::test_lock_step"]}, "there is no test none.py::test_lock_step"),
        ({"cover": {"fifo": ["runs wet"]}}, "no bench `fifo` declares 'runs wet'"),
        ({"cover": {"lifo": ["runs dry"]}}, "no bench `lifo` declares 'runs dry'"),
        ({"cover": {"fifo": []}}, "it needs a test and a cover point"),
    ],
)
def test_a_flawed_row_is_named(change, flaw):
    assert list(flaws([*ROWS, replace(ROW, **change)])) == [f"x: {flaw}"]


def test_a_unit_without_a_row_is_named():
    assert "no row has a cover point of `placer`" in flaws([ROW])


@pytest.mark.parametrize("text", ["[row", "[row]\nholds = ''", "row = 1"])
def test_a_malformed_plan_is_refused(text, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=r"bad\.toml"):
        read_plan(tmp_path)


@pytest.mark.parametrize(
    ("passed", "hits", "failures"),
    [
        (ROW.tests, 1, []),
        ([], 1, ["x: test_fifo.py::test_lock_step does not pass"]),
        (ROW.tests, 0, ["x: `fifo` never reaches 'runs dry'"]),
    ],
)
def test_a_row_is_met_only_if_its_tests_pass_and_its_points_are_reached(passed, hits, failures):
    report = report_of({"a.toml": [ROW]}, passed, {"fifo": {"tiny": {"hits": {"runs dry": hits}}}})
    assert report.failures == failures
    assert report.summary.startswith(f"{int(not failures)} of 1 rows")


def test_a_test_passes_only_if_each_of_its_cases_does(tmp_path):
    (tmp_path / "test_a.py").write_text(TESTS)
    names = ("passes", "fails_once", "skips", "slow", "slow_and_wrong")
    found = passing([f"test_a.py::test_{name}" for name in names], tmp_path, tmp_path, 1)
    assert found == {"test_a.py::test_passes", "test_a.py::test_slow"}
