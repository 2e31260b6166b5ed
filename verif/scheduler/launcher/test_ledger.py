"""The ledger passes a sound nest, and notices each way in which one can go wrong."""

import pytest

from gridloom.golden.model import Record
from gridloom.spec.errors import CheckError
from gridloom.spec.nesting import Spawn
from gridloom.verif.scheduler.launcher.ledger import Ledger

# "+1" starts the one block of grid 1, under tag 1, and "-1" retires it. "0o1" has block 0 ask for
# grid 1 as ordered, "0d1" as detached and "0t1" as a tail. Grids 0 and 9 are the host's.
KINDS = {"o": Spawn.ORDERED, "d": Spawn.DETACHED, "t": Spawn.TAIL}


def play(script, *, latency=0, deepest=2):
    ledger = Ledger(latency=latency, deepest=deepest, serial=True)
    for word in script.split():
        ledger.now += 1
        number = int(word[-1])
        if word[0] == "+":
            ledger.dispatch(Record(launch=number, tag=number, parameters=number, x=0, y=0, z=0))
        elif word[0] in "-wr":
            {"-": ledger.retire, "w": ledger.wait, "r": ledger.resume}[word[0]](number)
        else:
            command = Record(launch=number, parameters=number, x=1, y=1, z=1)
            ledger.spawn(int(word[0]), KINDS[word[1]], command)
    ledger.end()
    return ledger


def test_a_sound_nest_passes():
    ledger = play("+0 0t4 0t6 0o1 0o2 w0 +1 1d3 -1 +3 -3 +2 -2 r0 -0 +4 4t5 -4 +5 -5 +6 -6 +9 -9")
    assert ledger.device_blocks == 6


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("+0 0d1 +1 -1 +1", "has run before"),
        ("+0 0d1 -0", "completes before all that it launched"),
        ("+0 0d1 -0 +1 1t2 -1 +9", "completes before all that it launched"),
        ("+0 0o1 0o2 +1 1d3 -1 +2", "before what it follows"),
        ("+0 0t1 +1", "before what it follows"),
        ("+0 0t1 0d2 -0 +1", "before what it follows"),
        ("+0 0t1 0t2 -0 +1 1t3 -1 +2", "before what it follows"),
        ("+0 0t1 -0 +1 +0", "starts after what follows it"),
        ("+0 0d1 w0 +1 1t2 -1 r0", "before its children are complete"),
        ("+0 r0", "no block waits"),
        ("+0 0d1 +1 1d2 +2 2d3 +3", "at depth 3"),
    ],
)
def test_a_flaw_is_noticed(script, message):
    with pytest.raises(CheckError, match=message):
        play(script)


def test_the_latency_counts_from_when_a_grid_is_eligible():
    script = "+0 0o1 0o2 -0 +1 -1 +2 -2"
    play(script, latency=1)
    with pytest.raises(CheckError, match="grid 0x2 starts 1 cycles after it could"):
        play(script, latency=2)
