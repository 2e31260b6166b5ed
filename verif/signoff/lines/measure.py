"""The coverage points of a bench's Verilog, and how often its run passes each."""

import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ....spec.errors import CheckError
from ...lockstep import Job
from ...lockstep.lines import read_line_coverage
from ..benches.replay import ZEROS, Replay
from ..benches.runs import recorded


@dataclass(frozen=True)
class Point:
    """A point of the text. The instances of `gridloom_ram` share theirs."""

    kind: str
    """`line`, `branch` or `expr`."""
    module: str
    statement: str
    """The line of Verilog."""
    way: str
    """Such as `block`, `else` or `cond_then`."""
    place: tuple[int, int]
    """The line and the column."""


def measure(job: Job, out: Path) -> Counter[Point]:
    """State powers up as zeros, as random bits would reach points before the reset."""
    run = recorded(job, out)
    verilog, counts = run.verilog.read_text(), Counter[Point]()
    with tempfile.TemporaryDirectory(prefix="gridloom-") as name:
        options = ("--coverage-line", "--coverage-expr")
        replay = Replay(
            run.recording, verilog, f"gridloom_{job.unit}", Path(name), coverage=options
        )
        if (edge := replay.first_difference(ZEROS)) is not None:
            raise CheckError(f"the replay of {run.job.command()} differs at edge {edge}")
        points = read_line_coverage(Path(name, "coverage.dat"))
    lines = verilog.splitlines()
    for point in points:
        module = re.sub(r"^gridloom_|(?<=gridloom_ram)__.*", "", point.module)
        statement, place = lines[point.line - 1].strip(), (point.line, point.column)
        counts[Point(point.kind, module, statement, point.comment, place)] += point.count
    return counts
