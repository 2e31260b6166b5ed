"""Putting the parts' results into the manual's page."""

import re
from collections.abc import Mapping

from .report import Report


def updated_page(page: str, reports: Mapping[str, Report]) -> str:
    """The page with these parts' results, and the others' as they were.

    A part has the last cell of its row in the overview, and the text between `<!-- PART -->` and
    the next `<!-- end -->`.
    """
    for part, report in reports.items():
        verdict = "**Failed.** " * bool(report.failures) + report.summary
        page = _replaced(page, rf"^(\| \[`{part}`\].* \| ).*( \|)$", verdict, part)
        failures = "".join(f"- **Failed:** {line}\n" for line in report.failures)
        text = "\n".join(filter(None, [failures, report.markdown.strip() + "\n"]))
        page = _replaced(page, rf"(?s)(<!-- {part} -->\n).*?(<!-- end -->)", text, part)
    return page


def _replaced(page: str, pattern: str, text: str, part: str) -> str:
    page, count = re.subn(pattern, lambda found: found[1] + text + found[2], page, flags=re.M)
    if count != 1:
        raise ValueError(f"the page needs one row and one section for '{part}'")
    return page
