"""A study as the list of its points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from ...host.cuda import ProgramOptions
from ...spec.config import Config
from ...spec.fusion import FusionOptions

Value: TypeAlias = str | int | float | bool | None


@dataclass(frozen=True, kw_only=True)
class Source:
    """What is captured, generated or read once, however many points use it."""

    kind: str
    """"program", for sources; "generator"; or "file", for a graph, a launch list or a capture."""
    paths: tuple[Path, ...] = ()
    generator: str = ""
    arguments: str = "[]"
    """A generator's, as JSON."""
    program: ProgramOptions = ProgramOptions()  # noqa: RUF009 (it is frozen)
    data: tuple[Path, ...] = ()
    timeout: float | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options with which a worker makes a workload of a `Source`."""

    sm: str
    scale: float | None = None
    format: str | None = None
    launches: int | None = None
    budget: int | None = None
    keep_synchronize: bool = False
    fuse: FusionOptions | None = None


@dataclass(frozen=True, kw_only=True)
class Flow:
    """The arguments of `synthesize`."""

    target: str
    top: str
    liberty: Path | None = None
    seeds: tuple[int, ...] = ()
    route: bool = True

    @property
    def clock(self) -> str | None:
        """What kind of figure its `fmax_mhz` is."""
        kinds = {"ecp5": "routed" if self.route else "estimated", "asic": "before layout"}
        return kinds.get(self.target)


@dataclass(frozen=True, eq=False, kw_only=True)
class Point:
    """One workload under one scheduler on one machine."""

    labels: Mapping[str, Value]
    """What tells it from the others: `section`, `workload`, axes, labels, `scheduler` and `sm`."""
    config: Config | None
    """None if the machine is impossible, or cannot run this point."""
    error: str = ""
    """Why."""
    source: Source
    reading: Reading
    expect: str = ""
    flow: Flow | None = None
    timeout: float | None = None

    @property
    def scheduler(self) -> str:
        return str(self.labels["scheduler"])


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    """What `read_study` gives."""

    path: Path
    title: str
    description: str
    quick: bool
    analysis: str | None
    """A module, or the absolute path of a file."""
    points: Sequence[Point]
    left_out: int = 0
    """Combinations that use `{inputs}`, if no such folder was given."""
    axes: Sequence[str]
    """The names under `vary`."""
    workload_axes: Sequence[str]
    """Those that change no machine, such as a program's size."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def notice(self) -> str | None:
        """What to say of the combinations that are left out."""
        if not self.left_out:
            return None
        return (
            f"{self.left_out:,} of the study's cases read files that do not come with it, and are "
            "left out; name their folder with --inputs"
        )
