"""Reports are kept whole, and reach their places in the manual."""

from pathlib import Path

import pytest

from gridloom.spec.errors import InputError
from gridloom.verif.signoff.__main__ import PARTS
from gridloom.verif.signoff.page import updated_page
from gridloom.verif.signoff.report import Report, load_report

PAGE = (Path(__file__).parents[2] / "docs/signoff.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("part", PARTS)
def test_a_failure_shows_in_the_parts_row_and_section_alone(part):
    report = Report(failures=["it lost \\1"], summary="3 of 4", markdown="| table |")
    page = updated_page(PAGE, {part: report})
    (row,) = (line for line in page.splitlines() if line.endswith("| **Failed.** 3 of 4 |"))
    assert row.startswith(f"| [`{part}`]")
    assert f"<!-- {part} -->\n- **Failed:** it lost \\1\n\n| table |\n<!-- end -->" in page
    assert page.count("<!-- end -->") == len(PARTS)


def test_a_report_is_read_back_and_a_damaged_one_is_refused(tmp_path):
    assert load_report(tmp_path) is None
    report = Report(failures=["a"], summary="b", markdown="c", data={"d": [1]})
    report.save(tmp_path)
    assert load_report(tmp_path) == report
    (tmp_path / "report.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="run its part again"):
        load_report(tmp_path)
