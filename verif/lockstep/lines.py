"""Reading the file in which a Verilator simulation leaves its line coverage."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from ...spec.errors import ToolError

_HEADER = "# SystemC::Coverage-3"
_POINT = re.compile(r"C '(.*)' (\d+)")


@dataclass(frozen=True, order=True)
class LinePoint:
    """A block of statements or one way of a branch, and how often it ran."""

    file: str
    line: int
    column: int
    kind: str
    """`line` or `branch`; with more of Verilator's options also `expr` or `toggle`."""
    comment: str
    """Which it is, such as `block`, `if`, `else` or `cond_then`."""
    module: str
    hierarchy: str
    """Its instance, with `*` where several share the point."""
    count: int


def read_line_coverage(path: Path) -> list[LinePoint]:
    """The points of a `coverage.dat`, in the order of the source."""
    try:
        header, *rows = path.read_text(encoding="latin-1").removesuffix("\n").split("\n")
        if header == _HEADER:
            return sorted(_point(row) for row in rows if not row.startswith("#"))
    except OSError as error:
        raise ToolError(f"cannot read Verilator's coverage in {path}: {error.strerror}") from error
    except (KeyError, ValueError):
        pass
    raise ToolError(f"{path} is not a whole file of Verilator's coverage")


def _point(row: str) -> LinePoint:
    if not (found := _POINT.fullmatch(row)):
        raise ValueError(row)
    pairs = (pair.split("\x02") for pair in found[1].split("\x01")[1:])
    keys = {key: unquote(value) for key, value in pairs}
    page, _, module = keys["page"].partition("/")
    return LinePoint(
        file=keys["f"],
        line=int(keys["l"]),
        column=int(keys.get("n", 0)),
        kind=page.removeprefix("v_"),
        comment=keys.get("o", ""),
        module=module,
        hierarchy=keys.get("h", ""),
        count=int(found[2]),
    )
