"""How good a run's predictions were."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import InputError
from ...spec.result import Run
from ...spec.speculation import Guess

_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Score:
    """Counts of the blocks of a run's guesses. Scores add up.

    Precision and recall judge the calls as they were made, whether or not the blocks then found
    room. A block's parents are those of the launch before it whose writes it really reads.
    """

    predicted: int = 0
    """Called safe."""
    correct: int = 0
    """Of those, with all parents ended by then, or by when the known ones let it start."""
    possible: int = 0
    """Whose parents all ended before the last block of their launch did."""
    found: int = 0
    """Of those, called safe at any time."""
    attempts: int = 0
    """Started early."""
    squashes: int = 0
    needless_squashes: int = 0
    """Of blocks whose parents had all ended when they started. The causes are a full queue of
    reads, signatures that alias, and rows of the L1 of which they read other bytes."""

    @property
    def precision(self) -> float | None:
        return self.correct / self.predicted if self.predicted else None

    @property
    def recall(self) -> float | None:
        return self.found / self.possible if self.possible else None

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(sum, zip(astuple(self), astuple(other), strict=True)))


def score(run: Run) -> Score:
    """From the predictions, attempts and log of a finished run under `seer`."""
    if (speculation := run.speculation) is None:
        raise InputError(f"a run under {run.scheduler} has no predictions to score")
    log, calls, attempts = map(_ByLaunch, (run.log, speculation.predictions, speculation.attempts))
    total = Score()
    for launch, guess in speculation.guesses.items():
        total += _score(guess, log[guess.parent], log[launch], calls[launch], attempts[launch])
    return total


class _ByLaunch:
    def __init__(self, rows: NDArray[np.void]) -> None:
        self._rows = rows[np.argsort(rows["launch"], kind="stable")]
        self._launches = self._rows["launch"].astype(np.int64)

    def __getitem__(self, launch: int) -> NDArray[np.void]:
        return self._rows[slice(*np.searchsorted(self._launches, [launch, launch + 1]))]


def _score(
    guess: Guess,
    parents: NDArray[np.void],
    children: NDArray[np.void],
    calls: NDArray[np.void],
    attempts: NDArray[np.void],
) -> Score:
    edges = np.concatenate([guess.real, guess.known])
    ends = np.full(_extent(parents["block"], edges[:, 0]), _NEVER)
    ends[parents["block"]] = parents["end"]
    blocks = _extent(children["block"], calls["block"], attempts["block"], edges[:, 1])
    ready, released = (latest_parents(rows, ends, blocks) for rows in (edges, guess.known))
    possible = ready < ends.max(initial=0)
    called, squashed = calls["block"], attempts[attempts["squash"] >= 0]
    return Score(
        predicted=len(calls),
        correct=int((ready[called] <= np.maximum(calls["cycle"], released[called])).sum()),
        possible=int(possible.sum()),
        found=int(possible[called].sum()),
        attempts=len(attempts),
        squashes=len(squashed),
        needless_squashes=int((ready[squashed["block"]] <= squashed["start"]).sum()),
    )


def _extent(*blocks: NDArray[np.uint32]) -> int:
    return max((int(some.max()) + 1 for some in blocks if len(some)), default=0)


def latest_parents(
    edges: NDArray[np.uint32], ends: NDArray[np.int64], children: int
) -> NDArray[np.int64]:
    """For each child, when the last of its parents ends; 0 if it has none."""
    latest = np.zeros(children, np.int64)
    np.maximum.at(latest, edges[:, 1], ends[edges[:, 0]])
    return latest
