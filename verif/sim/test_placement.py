"""`place`, its rules for room, and the scores on an H100's measurements."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from gridloom.sim.placement import place, score_placement
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import InputError, InputWarning

ROOT = Path(__file__).parents[2]
FIRST = ROOT / "examples/placement/fitted/first.jsonl.gz"
H100 = PRESETS["h100"]
ONE, TWO = H100.updated({"sms": 1}), H100.updated({"sms": 2})


@pytest.fixture
def scenarios(tmp_path):
    def write(*lines):
        path = tmp_path / "s.jsonl"
        path.write_text("".join(json.dumps({"launches": line}) + "\n" for line in lines))
        return path

    return write


@pytest.fixture
def room(scenarios):
    """How many blocks of the last shape one SM takes, by the plain rule and by the H100's."""

    def count(*launches):
        path = scenarios([*launches[:-1], launches[-1] | {"blocks": 99}])
        with pytest.warns(InputWarning):
            return tuple(len(place(path, ONE, room=rule)[0]) for rule in ("plain", "h100"))

    return count


def test_blocks_that_do_not_fit_are_left_out_and_a_placed_launch_gives_none(scenarios):
    full = [{"threads": 1024, "sm": [0, 0, 1]}, {"threads": 512, "blocks": (1 << 32) - 1}]
    path = scenarios([{"threads": 32, "blocks": 3}], full, full[:1], full)
    with pytest.warns(InputWarning) as caught:
        assert place(path, TWO) == [[0, 1, 0], [1, 1], [], [1, 1]]
    assert [str(warning.message).removeprefix(str(path)) for warning in caught] == [
        ":2: 2 of 4294967295 blocks fit for now, and likewise on 1 more line",
        ":3: nothing to place, as the last launch has 'sm'",
    ]


@pytest.mark.parametrize(
    ("launch", "rule", "cause"),
    [
        ({"threads": 1025, "blocks": 1}, "plain", "launch 1 .* never fit .* 1025 threads"),
        ({"threads": 1024, "registers": 65, "blocks": 1}, "plain", "never .* 288 register pages"),
        ({"threads": 1, "shared_bytes": 232449, "blocks": 1}, "plain", "never .* 1825 shared"),
        ({"threads": 288, "registers": 200, "blocks": 1}, "h100", "75 register pages in one"),
        ({"threads": 1, "sm": [0, 2]}, "h100", r"launch 1: sm\[1\] = 2, .* SMs 0 to 1"),
        ({"threads": 1024, "sm": [1, 1], "then_finished": [1]}, "plain", "SM 1: .* 65 warps"),
        ({"threads": 1, "sm": [1] * 32}, "plain", "launch 1: .* 33 block slots, .* limit is 32"),
    ],
)
def test_an_impossible_launch_is_refused(scenarios, launch, rule, cause):
    path = scenarios([{"threads": 1, "blocks": 1}], [{"threads": 1, "sm": [1]}, launch])
    with pytest.raises(InputError, match=rf"s\.jsonl:2: .*{cause}"):
        place(path, TWO, room=rule)


def test_an_unusable_request_is_refused(scenarios):
    path = scenarios([{"threads": 1, "sm": [0]}, {"threads": 1, "blocks": 1}])
    with pytest.raises(InputError, match="'a100' is not one of plain, h100"):
        place(path, room="a100")
    with pytest.raises(InputError, match="cannot have 30 warps"):
        place(path, H100.updated({"warps_per_sm": 30}), room="h100")
    with pytest.raises(InputError, match="nothing to score"):
        score_placement(path)


def test_a_full_partition_stops_the_dealing_of_warps(room):
    # Blocks 0 and 4 stay, both in partition 0, whose turn is the fourth.
    resident = {"threads": 32, "sm": [0] * 5, "then_finished": [1, 2, 3]}
    assert room(resident, {"threads": 96}) == (20, 19)
    assert room({"threads": 32, "registers": 96}) == (21, 20)


def test_a_multiple_of_four_warps_moves_the_turn_by_one(room):
    resident = {"threads": 32, "sm": [0]}
    passing = {"threads": 128, "sm": [0] * 3, "then_finished": [0, 1, 2]}
    assert room(resident, {"threads": 96}) == (21, 21)
    assert room(resident, passing, {"threads": 96}) == (21, 20)


def test_shared_memory_is_a_ring_of_pieces(room):
    def sixths(count):
        return {"threads": 1, "shared_bytes": count * 233472 // 6 - 1024}

    alternate = sixths(1) | {"sm": [0] * 6, "then_finished": [0, 2, 4]}
    assert room(alternate, sixths(2)) == (1, 0)
    assert room(sixths(1) | {"sm": [0] * 6, "then_finished": [0, 5]}, sixths(2)) == (1, 1)
    # A scenario's word counts for more than the rule's.
    assert room(alternate, sixths(2) | {"sm": [0]}, sixths(1)) == (1, 1)


def test_a_machine_without_shared_memory(scenarios):
    path = scenarios([{"threads": 64, "sm": [0]}, {"threads": 64, "blocks": 2}])
    config = TWO.updated({"shared_per_sm": 0, "shared_reserved": 0})
    assert place(path, config, room="h100") == [[1, 0]]


def test_a_score_ignores_the_tie_order_and_nothing_else(scenarios):
    lines = [
        [{"threads": 64, "sm": resident}, {"threads": 64, "sm": true}]
        for resident, true in [([0, 1], [1]), ([0], [0]), ([0], [1, 1]), ([0, 1], [1, 1])]
    ]
    score = score_placement(scenarios(*lines), TWO)
    assert (score.launches, score.explained, score.misses) == (4, 2, ((2, 1), (4, 1)))


def test_the_scores_on_the_first_measurements():
    plain, in_turn = H100, H100.updated({"placement": "round_robin"})
    assert [score_placement(FIRST, config).explained for config in (plain, in_turn)] == [169, 17]
    assert score_placement(FIRST, room="h100").explained == 180


@pytest.mark.parametrize(
    "flags", [[], pytest.param(["--variants"], marks=pytest.mark.slow)], ids=["scores", "variants"]
)
def test_the_manual_gives_what_the_study_prints(flags):
    command = [sys.executable, ROOT / "examples/placement/study.py", *flags]
    table = subprocess.check_output(command, text=True)
    assert re.search(r"\| \d+ \|\n", table)
    assert table in (ROOT / "docs/placement.md").read_text(encoding="utf-8")
