"""report.html: one page that needs no network."""

import re
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from ...report.text import page_templates
from .._record import Record
from .._results import is_counter
from .._study import Study
from ._numbers import shown
from ._page import Page

_FILES = Path(__file__).parent
_FIDELITY = {
    "timed": "timed SMs (the scheduler is RTL; the SMs and the memory are models)",
    "rtl": "RTL SMs (the whole GPU is RTL; the memory and the host link are models)",
}
_SHOWN_CAUSES = 10
_HIDDEN = ("top", "target", "lower_bound_cycles", "edges", "levels", "graph_bytes", "status")


def render(study: Study, record: Record, page: Page, failure: str) -> str:
    environment = page_templates(_FILES)
    environment.filters |= {"shown": shown, "prose": _prose}
    results = record.results()
    cards: list[tuple[str, list[Any]]] = []
    for kind, content in page.parts:
        if kind == "heading" or not cards:
            cards.append((content if kind == "heading" else "", []))
        if kind != "heading":
            cards[-1][1].append((kind, content))
    causes = list(results.causes().items())
    columns = [
        column
        for column in record.columns()
        if column not in _HIDDEN
        and not is_counter(column)
        and any(row.get(column) not in (None, "") for row in record.rows)
    ]
    return environment.get_template("sweep.html").render(
        study=study,
        record=record,
        results=results,
        page=page,
        cards=cards,
        failure=failure,
        causes=causes[:_SHOWN_CAUSES],
        more_causes=len(causes) > _SHOWN_CAUSES,
        fidelity=_fidelity(record),
        sizes=sorted({row["blocks"] for row in results}),
        synthesized=any(row.get("target") for row in results),
        data={"columns": columns, "rows": [list(map(row.get, columns)) for row in record.rows]},
    )


def _fidelity(record: Record) -> str:
    sections: dict[str, dict[str, None]] = {}
    for row in record.rows:
        sections.setdefault(row["sm"], {})[row.get("section", "")] = None
    parts = []
    for sm, names in sections.items():
        where = f" in {', '.join(names)}" if len(sections) > 1 and any(names) else ""
        parts.append(_FIDELITY[sm] + where)
    return " and ".join(parts)


def _prose(text: object) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
