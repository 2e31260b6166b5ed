"""The plan's rows, and what they name that does not exist."""

import ast
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ....spec.errors import InputError
from ...lockstep import bench_of, unit_names

VERIF = Path(__file__).parents[2]


@dataclass(frozen=True, kw_only=True)
class Row:
    """Something that must hold, and the evidence for it."""

    name: str
    holds: str
    tests: Sequence[str]
    """Each as `FILE::FUNCTION`, from `verif/`."""
    cover: Mapping[str, Sequence[str]]
    """Cover points, by the unit whose bench declares them."""

    @property
    def points(self) -> list[tuple[str, str]]:
        return [(unit, point) for unit, points in self.cover.items() for point in points]


def read_plan(folder: Path = Path(__file__).parent) -> dict[str, list[Row]]:
    """The rows of each file of the plan, by its name."""
    plan = {}
    for path in sorted(folder.glob("*.toml")):
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8"))
            plan[path.name] = [Row(name=name, **table) for name, table in tables.items()]
        except tomllib.TOMLDecodeError as error:
            raise InputError(str(error), path) from None
        except TypeError:
            raise InputError("each row has just `holds`, `tests` and `cover`", path) from None
    return plan


def flaws(rows: Sequence[Row]) -> Iterator[str]:
    """Each test or cover point that does not exist, and each unit that no row covers."""
    units = unit_names()
    for row in rows:
        if not row.tests or not row.points:
            yield f"{row.name}: it needs a test and a cover point"
        for test in row.tests:
            file, _, function = test.partition("::")
            if function not in _tests_in(VERIF / file):
                yield f"{row.name}: there is no test {test}"
        for unit, point in row.points:
            if unit not in units or point not in _points_of(unit):
                yield f"{row.name}: no bench `{unit}` declares '{point}'"
    covered = {unit for row in rows for unit, _ in row.points}
    yield from (f"no row has a cover point of `{unit}`" for unit in units if unit not in covered)


@cache
def _tests_in(file: Path) -> set[str]:
    if not (file.is_file() and file.match("test_*.py")):
        return set()
    functions = (n for n in ast.parse(file.read_bytes()).body if isinstance(n, ast.FunctionDef))
    return {function.name for function in functions if function.name.startswith("test_")}


@cache
def _points_of(unit: str) -> set[str]:
    """Those that some case of its bench must reach."""
    kind, points = bench_of(unit), set[str]()
    for case in kind.cases.values():
        bench = kind(case)
        bench.begin()
        points.update(bench.coverage.hits)
    return points
