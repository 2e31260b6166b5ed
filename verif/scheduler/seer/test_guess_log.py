"""The log of guesses refuses each schedule that it is there to refuse."""

import pytest

from gridloom.golden.model import Record
from gridloom.spec.errors import CheckError
from gridloom.verif.scheduler.machines import SPECULATING
from gridloom.verif.scheduler.seer.guess_log import GuessLog
from gridloom.verif.scheduler.seer.guesses import NO_NEEDS, Launch

PLACED = "firm a0, firm a1, safe b0, safe b1"
SOUND = f"{PLACED}, early b0, squash b0, retire a0, early b1, retire a1, commit, firm b0, retire b0"


def play(events):
    """Launches a, b and c of two blocks each, in one queue, and d and e in another.

    b, c and e are guesses, and b1 is known to follow a0.
    """
    launches = {}
    for number, (name, before) in enumerate(zip("abcde", " ab d", strict=True)):
        launch = Launch(number, 0, NO_NEEDS, (2, 1, 1), number, 0, launches.get(before))
        launch.speculate = launch.before and Record(counter=2 * number)
        launches[name] = launch
    launches["a"].children = {0: range(1, 2)}
    log = GuessLog(SPECULATING["ordinary"], [list(launches.values())])
    for event in events.split(", "):
        verb, _, name = event.partition(" ")
        tag = name and 2 * launches[name[0]].number + int(name[1])
        if verb in ("firm", "early", "moved"):
            block = Record(launch=tag // 2, parameters=0, x=tag % 2, y=0, z=0, tag=tag)
            log.dispatch(block.but(sm=int(verb == "moved"), speculative=verb == "early"))
        else:
            getattr(log, "predict" if verb == "safe" else verb)(*[tag] * bool(name))
    return log


def test_a_sound_schedule_passes():
    log = play(SOUND)
    assert (log.dispatched, log.counters) == (4, {"speculated": 2, "squashes": 1})


@pytest.mark.parametrize(
    ("events", "complaint"),
    [
        ("firm a0, retire a0, firm a0", "has started before"),
        ("firm a0, firm a0", "is using"),
        ("early a0", "is no guess"),
        ("safe a0", "belongs to no guess"),
        ("safe b0, safe b0", "lowered twice"),
        ("firm a0, firm a1, early b0", "was not called safe"),
        ("firm a0, safe b0, early b0", "before the launches ahead are placed"),
        (f"{PLACED}, early b1", "before a known parent"),
        (f"{PLACED}, retire a0, firm b0", "firm before the launches ahead"),
        (f"{PLACED}, early b0, retire a0, commit", "committed before"),
        (f"{PLACED}, early b0, firm d0, firm d1, safe e0, early e0", "another launch's episode"),
        (f"{PLACED}, early b0, squash b0, firm b0", "reissued before its commit"),
        (f"{PLACED}, early b0, squash b0, retire a0, retire a1, commit, early b0", "not firm"),
        (f"{PLACED}, early b0, squash b0, retire a0, retire a1, commit, moved b0", "reissued as"),
        (f"{SOUND}, firm b0", "has started before"),
        (f"{SOUND}, end", "7 blocks have not retired"),
    ],
)
def test_a_wrong_schedule_is_refused(events, complaint):
    with pytest.raises(CheckError, match=complaint):
        play(events)
