"""What a part of the sign-off found, and the file that keeps it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...spec.errors import InputError

_FORMAT = 1
_FILE = "report.json"


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of a part's `run`."""

    failures: Sequence[str]
    """Each way in which the part missed its target."""
    summary: str
    """One line, with the headline figure."""
    markdown: str
    """The part's tables in the manual."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """The details, as JSON holds them."""

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps({"format": _FORMAT, **vars(self)}, indent=1))


def forget_report(folder: Path) -> None:
    """Remove a part's report, so that a run which breaks off leaves no old verdict."""
    (folder / _FILE).unlink(missing_ok=True)


def load_report(folder: Path) -> Report | None:
    """The report in a part's folder, if it has one."""
    path = folder / _FILE
    if not path.exists():
        return None
    try:
        fields = json.loads(path.read_text())
        if fields.pop("format") == _FORMAT:
            return Report(**fields)
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError("not a report that this version wrote; run its part again", path)
