"""A sweep's rows, and their columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from typing import Any, TypeAlias, overload

from ...spec.config import Config

Row: TypeAlias = Mapping[str, Any]

CONFIG_COLUMNS = tuple(key.name for key in fields(Config))
SPEED_COLUMNS = ("cycles", "speedup", "ideal_cycles", "lower_bound_cycles")
SHAPE_COLUMNS = ("blocks", "edges", "levels", "launches", "graph_bytes")
AREA_COLUMNS = ("luts", "block_rams", "multipliers", "area_um2", "flip_flops", "ram_bits")
SILICON_COLUMNS = ("top", "target", *AREA_COLUMNS, "fmax_mhz", "fmax_kind")
COUNTER = "counter_"
_RESERVED = {"section", "workload", "scheduler", "sm", "status", "error", "caveat", *CONFIG_COLUMNS}
_RESERVED |= {*SPEED_COLUMNS, *SHAPE_COLUMNS, *SILICON_COLUMNS}


def is_reserved(column: str) -> bool:
    return column in _RESERVED or column.startswith(COUNTER)


def is_counter(column: str) -> bool:
    """Some configuration keys begin as the counters' columns do."""
    return column.startswith(COUNTER) and column not in CONFIG_COLUMNS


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
