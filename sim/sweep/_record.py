"""sweep.json and points.csv."""

import csv
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ...spec.errors import InputError
from ..report.text import no_formula
from ._results import (
    AREA_COLUMNS,
    CONFIG_COLUMNS,
    SHAPE_COLUMNS,
    SILICON_COLUMNS,
    SPEED_COLUMNS,
    Results,
    Row,
    is_counter,
)

FORMAT = 1
_CHOICES = {"status": ("ok", "failed"), "sm": ("timed", "rtl")}
_TEXTS = ("section", "workload", "scheduler", "error", "caveat", "top", "target")
_HUGE = sys.float_info.max


@dataclass(frozen=True, kw_only=True)
class Record:
    """All that a sweep found, as in sweep.json."""

    study: str
    quick: bool
    versions: Mapping[str, str]
    labels: Sequence[str]
    """The columns that tell the points apart."""
    axes: Sequence[str]
    workload_axes: Sequence[str]
    measures: Sequence[str]
    rows: Sequence[Row]

    def results(self) -> Results:
        good, bad = ([r for r in self.rows if r["status"] == s] for s in ("ok", "failed"))
        return Results(good, bad, self.quick, self.labels)

    def settings(self) -> dict[str, Any]:
        """The configuration keys that have one value at every point, and are no axis."""
        rows = [row for row in self.rows if all(key in row for key in CONFIG_COLUMNS)]
        return {
            key: rows[0][key]
            for key in CONFIG_COLUMNS
            if rows and key not in self.labels and all(row[key] == rows[0][key] for row in rows)
        }

    def columns(self) -> list[str]:
        present = dict.fromkeys(column for row in self.rows for column in row)
        settings = self.settings()
        order = [*self.labels, *(key for key in CONFIG_COLUMNS if key not in settings), "status"]
        order += [*SPEED_COLUMNS, *SILICON_COLUMNS, *self.measures, *SHAPE_COLUMNS]
        order += [*filter(is_counter, present), "caveat", "error"]
        always = (*SPEED_COLUMNS, *SHAPE_COLUMNS)
        return [column for column in dict.fromkeys(order) if column in present or column in always]

    def write_csv(self, path: Path) -> None:
        def cell(value: Any) -> Any:
            if isinstance(value, bool):
                return str(value).lower()
            return no_formula(value) if isinstance(value, str) else value

        columns = self.columns()
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)
            writer.writerows([cell(row.get(column)) for column in columns] for row in self.rows)

    def write_json(self, path: Path) -> None:
        config = self.settings()
        head = {key.name: getattr(self, key.name) for key in fields(self) if key.name != "rows"}
        rows = [{k: v for k, v in row.items() if k not in config} for row in self.rows]
        path.write_text(
            json.dumps({"format": FORMAT, **head, "config": config, "rows": rows}) + "\n"
        )

    @staticmethod
    def read_json(path: Path) -> "Record":
        try:
            saved = json.loads(path.read_bytes())
            if (version := saved.pop("format")) != FORMAT:
                raise InputError(f"has format {version!r}; this version reads {FORMAT}", path)
            config = saved.pop("config")
            record = Record(**saved | {"rows": [config | row for row in saved["rows"]]})
            fault = next(_faults(record), None)
        except OSError as error:
            raise InputError(f"{error.strerror}; run the sweep first", path) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError("is damaged; run the sweep again", path) from None
        if fault:
            raise InputError(f"is damaged, at {fault}; run the sweep again", path)
        return record


def _faults(record: Record) -> Iterator[str]:
    """The places at which it is not as a sweep writes it, which the page relies on."""
    for name, kind in {"study": str, "quick": bool, "versions": dict}.items():
        if type(getattr(record, name)) is not kind:
            yield f"'{name}'"
    for name in ("labels", "axes", "workload_axes", "measures"):
        if type(names := getattr(record, name)) is not list or set(map(type, names)) - {str}:
            yield f"'{name}'"
    for number, row in enumerate(record.rows):
        needed = ["status", "workload", "scheduler", "sm", "error"]
        needed += ["cycles", "ideal_cycles", "blocks"] * (row.get("status") == "ok")
        for column in (*needed, *row):
            if not _fits(column, row.get(column), column in needed):
                yield f"{column[:40]!r} in row {number}"


def _fits(column: str, value: object, needed: bool) -> bool:
    if column in _CHOICES:
        return value in _CHOICES[column]
    if column in _TEXTS:
        return isinstance(value, str)
    if column in AREA_COLUMNS or needed:
        return isinstance(value, int | float) and 0 <= value < 2**63
    if column == "fmax_mhz":
        return value is None or (isinstance(value, int | float) and 1e-9 < value < 1e9)
    return isinstance(value, str | None) or (isinstance(value, int | float) and abs(value) <= _HUGE)
