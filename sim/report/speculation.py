"""Blocks that started early, as attempts.csv, the page and the trace show them."""

import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...spec.result import Run
from ...spec.workload import Workload
from .blocks import block_numbers, places_in

PHASES = ("early", "held", "squashed")
"""A block runs before its commit; keeps its room and stands; or runs for nothing."""
SPAN = np.dtype([(name, "<i8") for name in ("block", "phase", "start", "end")])

_COLUMNS = ("launch", "block", "sm", "start", "held", "commit", "squash")


def write_attempts(attempts: NDArray[np.void], path: Path) -> None:
    """One row for each speculative dispatch. A cycle that it lacks is empty."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_COLUMNS)
        for row in attempts[list(_COLUMNS)].tolist():
            writer.writerow("" if cell < 0 else cell for cell in row)


def spans_of(workload: Workload, run: Run, log: NDArray[np.void]) -> NDArray[np.void]:
    """`SPAN` rows, which name blocks by their places in `log`, and `PHASES` by their numbers.

    Those of a block that passed lie within its row's cycles, and a squashed one's before them.
    """
    if run.speculation is None:
        return np.zeros(0, SPAN)
    rows = run.speculation.attempts
    places = places_in(workload.flat, log)[block_numbers(workload.flat, rows)]
    rows, places = rows[places >= 0], places[places >= 0]
    passed = rows["squash"] < 0
    last = np.where(passed, np.minimum(rows["commit"], log["end"][places]), log["start"][places])
    stood = np.where(passed, rows["held"], rows["squash"])
    stood = np.where(stood < 0, last, stood.clip(rows["start"], last))
    spans = np.zeros((2, len(rows)), SPAN)
    spans["block"], spans["start"], spans["end"] = places, [rows["start"], stood], [stood, last]
    spans["phase"][0] = np.where(passed, PHASES.index("early"), PHASES.index("squashed"))
    spans["phase"][1] = PHASES.index("held")
    return spans.T[(spans["start"] < spans["end"]).T]


def first_dispatches(log: NDArray[np.void], spans: NDArray[np.void]) -> NDArray[np.void]:
    """The same rows, from the cycles in which their blocks took their room."""
    if len(spans):
        log = log.copy()
        np.minimum.at(log["start"], spans["block"], spans["start"])
    return log
