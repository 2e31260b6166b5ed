"""One run of one bench, and what came of it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...spec.config import PRESETS, Config
from .lines import LinePoint

SIMULATORS = ("icarus", "verilator")
GIVEN = "given"
"""The name of the case whose configuration is the user's."""
MISMATCH = "the Verilog and the model differ"


@dataclass(frozen=True)
class Job:
    """Everything that decides a run. The same job gives the same cycles."""

    unit: str
    case: str = GIVEN
    config: Config | None = None
    """Takes the place of one of the bench's own cases."""
    verilog: Path | None = None
    """Takes the place of the generated Verilog. Its module is `gridloom_UNIT`."""
    simulator: str = "icarus"
    seed: int = 1
    length: float = 1
    """A factor on the bench's number of cycles."""
    libraries: tuple[Path, ...] = ()
    """Verilog or Liberty files with the modules that `verilog` uses."""
    untimed: bool = False
    """Check a top's protocols and schedule, in place of comparing it with the model."""
    line_coverage: bool = False
    """Measure it, if the simulator is Verilator and the Verilog is no netlist."""

    @property
    def title(self) -> str:
        return f"{self.unit} ({self.case}, {self.simulator}{', untimed' * self.untimed})"

    def command(self) -> str:
        """The command line that runs this job."""
        words = ["gridloom", "verify", self.unit]
        if self.verilog:
            words += ["--verilog", str(self.verilog)]
            words += [word for path in self.libraries for word in ("--library", str(path))]
        elif self.config:
            words += _config_options(self.config)
        else:
            words += ["--case", self.case]
        words += ["--untimed"] * self.untimed
        words += ["--simulator", self.simulator, "--seed", str(self.seed)]
        return shlex.join(words + ["--length", str(self.length)] * (self.length != 1))


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The result of a job."""

    job: Job
    cycles: int
    failure: str | None
    """What went wrong, in one or more lines."""
    hits: Mapping[str, int] = field(default_factory=dict)
    """How often each cover point was reached."""
    waived: Mapping[str, str] = field(default_factory=dict)
    """The cover points that this configuration was excused from, each with the reason."""
    missed: Sequence[str] = ()
    """The cover points that it could have reached, and did not."""
    lines: Sequence[LinePoint] | None = None
    """Verilator's line coverage, if it was measured."""
    seconds: float = 0
    waveform: Path | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None

    def report(self) -> str:
        """The result for a reader."""
        title = self.job.title
        if self.failure is None:
            counts = f"{self.cycles:,} cycles, {len(self.hits)} cover points, {self.seconds:.1f} s"
            gaps: dict[str, list[str]] = {}
            for name, reason in self.waived.items():
                gaps.setdefault(reason, []).append(name)
            notes = [f"not covered ({why}): {'; '.join(names)}" for why, names in gaps.items()]
            return "\n  ".join([f"ok   {title}: {counts}", *notes])
        notes = [f"replay: {self.job.command()}"]
        notes += [f"waveform: {self.waveform}"] * (self.waveform is not None)
        return "\n  ".join([f"FAIL {title}", *self.failure.splitlines(), *notes])


def _config_options(config: Config) -> list[str]:
    """The nearest preset, and the keys that differ from it."""
    choices = []
    for name, preset in PRESETS.items():
        words, base = ["--config", name], preset.as_dict()
        for key, value in config.as_dict().items():
            if value != base[key]:
                words += [
                    "--set",
                    f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}",
                ]
        choices.append(words)
    return min(choices, key=len)
