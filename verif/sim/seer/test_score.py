import numpy as np
import pytest

from gridloom.sim.seer import Score, score
from gridloom.spec.errors import InputError
from gridloom.spec.result import LOG, Run
from gridloom.spec.speculation import ATTEMPT, PREDICTION, Speculation
from gridloom.verif.sim.guesses import chain

ENDS = [100, 500, 900]


def scored(real, calls, attempts=(), known=()):
    """Calls are a block and a cycle; attempts a block, its start and its squash."""
    guesses = chain([ENDS, [1] * 4], {1: (known, real)}, head=1).guesses
    log = [(1, n, 0, 910, 990) for n in range(4)] + [(0, n, 0, 0, ENDS[n]) for n in (2, 0, 1)]
    speculation = Speculation(
        attempts=np.array([(1, n, 0, at, 905, end, -1) for n, at, end in attempts], ATTEMPT),
        predictions=np.array([(1, *call) for call in calls], PREDICTION),
        guesses=guesses,
    )
    log = np.array(log, LOG)
    return score(Run(scheduler="seer", cycles=990, log=log, counters={}, speculation=speculation))


def test_calls_are_judged_when_they_are_made_and_squashes_when_the_blocks_start():
    real = [(0, 0), (0, 1), (1, 1), (2, 2)]
    attempts = [(0, 200, 300), (1, 600, -1), (2, 600, 900)]
    found = scored(real, [(0, 100), (1, 499), (2, 600)], attempts)
    assert found == Score(
        predicted=3, correct=1, possible=3, found=2, attempts=3, squashes=2, needless_squashes=1
    )
    assert (found.precision, found.recall) == (1 / 3, 2 / 3)
    assert (found + found).needless_squashes == 2


def test_a_call_is_right_if_a_known_parent_holds_the_block_long_enough():
    real = [(0, 0), (1, 0), (0, 1), (1, 1)]
    assert scored(real, [(0, 10), (1, 10)], known=[(1, 0), (0, 1)]).correct == 1


def test_what_never_happened_has_no_rate():
    nothing = scored([(2, n) for n in range(4)], [])
    assert (nothing.precision, nothing.recall) == (None, None)
    with pytest.raises(InputError, match="under maestro has no predictions"):
        score(Run(scheduler="maestro", cycles=0, log=np.zeros(0, LOG), counters={}))
