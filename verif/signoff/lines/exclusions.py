"""The points that no stimulus can reach, from a file that gives the reason for each."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from .measure import Point

EXCLUSIONS = Path(__file__).with_suffix(".toml")


@dataclass(frozen=True)
class Exclusion:
    module: str
    """The end of the module's name, so that it holds in both tops."""
    statement: str
    """Some of the line's text."""
    way: str
    reason: str

    def covers(self, point: Point) -> bool:
        return (
            point.module.endswith(self.module)
            and self.statement in point.statement
            and point.way == self.way
        )

    def __str__(self) -> str:
        return f"`{self.way}` of `{self.statement}` in `{self.module}`"


def read_exclusions(path: Path = EXCLUSIONS) -> list[Exclusion]:
    return [Exclusion(**fields) for fields in tomllib.loads(path.read_text())["exclusion"]]
