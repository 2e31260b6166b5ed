"""What the studies' programs did on an H100."""

import csv
from typing import Any

from ...host.native.sources import ROOT

CYCLES_PER_US = 1980
_STUDIES = ROOT / "examples/studies"


def read_rows(name: str) -> list[dict[str, Any]]:
    """Of a table in `examples/studies`, less the comments that say how it was measured."""
    lines = (_STUDIES / name).read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))
