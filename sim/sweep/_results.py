"""A sweep's rows, and the files that hold them."""

import csv
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, overload

from ...spec.config import Config
from ...spec.errors import InputError

Row: TypeAlias = Mapping[str, Any]

FORMAT = 1
CONFIG_COLUMNS = tuple(key.name for key in fields(Config))
SPEED_COLUMNS = ("cycles", "speedup", "ideal_cycles", "lower_bound_cycles")
SHAPE_COLUMNS = ("blocks", "edges", "levels", "launches", "graph_bytes")
AREA_COLUMNS = ("luts", "block_rams", "multipliers", "area_um2", "flip_flops", "ram_bits")
SILICON_COLUMNS = ("top", "target", *AREA_COLUMNS, "fmax_mhz", "fmax_kind")
COUNTER = "counter_"
_RESERVED = {"section", "workload", "scheduler", "sm", "status", "error", "caveat", *CONFIG_COLUMNS}
_RESERVED |= {*SPEED_COLUMNS, *SHAPE_COLUMNS, *SILICON_COLUMNS}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def is_reserved(column: str) -> bool:
    return column in _RESERVED or column.startswith(COUNTER)


def as_cell(value: Any) -> Any:
    """A list becomes the text that `--set` takes for it, and a table a list of `key=value`."""
    if isinstance(value, dict):
        value = [f"{key}={str(item).lower()}" for key, item in value.items()]
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


@lru_cache(maxsize=64)
def config_cells(config: Config) -> dict[str, Any]:
    return {key: as_cell(getattr(config, key)) for key in CONFIG_COLUMNS}


def geomean(values: Iterable[float]) -> float:
    """The geometric mean of positive numbers; NaN of none."""
    logs = [math.log(value) for value in values]
    return math.exp(math.fsum(logs) / len(logs)) if logs else math.nan


@dataclass(frozen=True)
class Results(Sequence[Row]):
    """The rows of the points that succeeded, in the study's order."""

    rows: Sequence[Row] = field(repr=False)
    failed: Sequence[Row] = field(default=(), repr=False)
    """The rows of the others."""
    quick: bool = False
    labels: Sequence[str] = ()
    """The columns that tell the points apart."""
    findings: Sequence[str] = ()
    """The sentences at the top of the page."""
    reused: int = 0
    """How many points an earlier sweep into the same folder had simulated."""

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Sequence[Row]:
        return self.rows[index]

    def where(self, **values: Any) -> "Results":
        """The rows that have these values."""

        def matching(rows: Sequence[Row]) -> list[Row]:
            return [row for row in rows if all(row.get(k) == v for k, v in values.items())]

        return replace(self, rows=matching(self.rows), failed=matching(self.failed))

    def one(self, **values: Any) -> Row | None:
        """The only row that has these values, if there is one. Several are a `ValueError`."""
        if len(found := self.where(**values)) > 1:
            raise ValueError(f"{len(found)} rows have {values}")
        return found[0] if found else None

    def values(self, column: str) -> list[Any]:
        """A column's distinct values, in order."""
        return list(dict.fromkeys(row[column] for row in self if row.get(column) is not None))

    def groups(self, *columns: str) -> "dict[tuple[Any, ...], Results]":
        """The rows, by their values in these columns."""
        groups: dict[tuple[Any, ...], list[Row]] = {}
        for row in self.rows:
            groups.setdefault(tuple(row.get(column) for column in columns), []).append(row)
        return {key: replace(self, rows=rows, failed=()) for key, rows in groups.items()}

    def causes(self) -> dict[str, str]:
        """Each error among `failed`, the commonest first, with words for the points that had it."""
        groups = sorted(Results(self.failed).groups("error").values(), key=len, reverse=True)
        return {
            row["error"]: f"{row['workload']}, {row['scheduler']}"
            + f" and {len(others):,} more" * bool(others)
            for row, *others in groups
        }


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
        order += [*(column for column in present if column.startswith(COUNTER)), "caveat", "error"]
        always = (*SPEED_COLUMNS, *SHAPE_COLUMNS)
        return [column for column in dict.fromkeys(order) if column in present or column in always]

    def write_csv(self, path: Path) -> None:
        def cell(value: Any) -> Any:
            if isinstance(value, bool):
                return str(value).lower()
            return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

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
            record.results()
        except OSError as error:
            raise InputError(f"{error.strerror}; run the sweep first", path) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError("is damaged; run the sweep again", path) from None
        return record
