"""SEER starts all blocks early, and the RTL GPU still gives the interpreter's bytes."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture
from gridloom.host.gpu_driver import load_program
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import CheckError
from gridloom.spec.isa import Instruction, Opcode
from gridloom.verif.marks import quick_at

SOURCE = Path(__file__).with_name("speculation.cu")
MACHINE = PRESETS["small"].updated(
    {"engines": "dats,maestro,seer", "predictor": "always_safe", "throttle": "off"}
    | {"launch_cycles": 100, "link_latency": 300}
)
CRAMPED = {"signature_slots": 4, "watch_slots": 2}


@cache
def captured(case, number):
    return capture([SOURCE], ProgramOptions([case, str(number)]))


def loaded(case, number=0, **settings):
    return load_program(captured(case, number), MACHINE.updated(settings))


def checked(program, scheduler="seer", **options):
    result = run(program, sm="rtl", schedulers=[scheduler], free_launches=False, **options)
    assert result.memory[scheduler].tolerated_words == 0 < result.memory[scheduler].readbacks
    return result.runs[scheduler]


def outcomes(done, launch=1):
    """The blocks of a launch that were squashed, and those that started early and passed."""
    attempts = done.speculation.attempts
    assert done.counters["speculated"] == len(attempts)
    assert done.counters["squashes"] == (attempts["squash"] >= 0).sum()
    ours = attempts[attempts["launch"] == launch]
    squashed = ours["squash"] >= 0
    return sorted(ours["block"][squashed].tolist()), sorted(ours["block"][~squashed].tolist())


def patch(program, is_wanted, **change):
    """Change the one instruction of the program that is wanted."""
    code = [Instruction.decode(int(word)) for word in program.layout.code]
    (at,) = (n for n, instruction in enumerate(code) if is_wanted(instruction))
    program.layout.code[at] = replace(code[at], **change).encode()


def assert_faults_squashed(done, blocks):
    """A conflict could only have come with the parent's one store, which is its last act."""
    assert outcomes(done) == (list(range(blocks)), [])
    attempts, log = done.speculation.attempts, done.log
    stored = log["end"][log["launch"] == 0].min() - 2 * MACHINE.memory_latency
    assert attempts["squash"][attempts["launch"] == 1].max() < stored


READERS = {"raw": 8, "shared": 4, "local": 8, "volatile": 8, "plane": 8}


@pytest.mark.parametrize("case", quick_at(READERS, "raw", "shared"))
def test_just_the_blocks_that_read_stale_data_are_squashed(case):
    blocks = list(range(READERS[case]))
    half = len(blocks) // 2
    assert outcomes(checked(loaded(case))) == (blocks[:half], blocks[half:])


@pytest.mark.parametrize("case", quick_at(["war", "waw", "atomics"], "war"))
def test_a_store_waits_for_the_commit_and_needs_no_squash(case):
    assert outcomes(checked(loaded(case))) == ([], list(range(8)))


@pytest.mark.slow
def test_a_hit_on_a_neighbours_stale_line_is_a_conflict():
    assert outcomes(checked(loaded("line_before_commit"))) == ([0, 1], [])


def test_a_neighbours_stale_line_does_not_outlive_the_commit():
    assert outcomes(checked(loaded("line_after_commit"))) == ([], [0, 1])


FAULTY = {"wild": 8, "misaligned": 8, "trap": 8, "deadlock": 2}


@pytest.mark.parametrize("case", quick_at(FAULTY, "wild"))
def test_a_fault_from_stale_data_only_squashes(case):
    assert_faults_squashed(checked(loaded(case)), FAULTY[case])


@pytest.mark.slow
@pytest.mark.parametrize("opcode", [Opcode.LD_GLOBAL, Opcode.FENCE, Opcode.ADD, Opcode.VOTE])
def test_so_does_an_illegal_instruction_and_the_next_blocks_are_unharmed(opcode):
    program = loaded("trap")
    patch(program, lambda old: old.opcode == Opcode.TRAP, opcode=opcode, d=62)
    assert_faults_squashed(checked(program), 8)


@pytest.mark.slow
def test_a_real_fault_is_reported_after_the_reissue():
    program = loaded("trap")
    patch(program, lambda old: (old.opcode, old.value) == (Opcode.SET_S, 257), value=127)
    with pytest.raises(CheckError, match=r"^seer: the GPU stopped at a trap in kernel insist"):
        checked(program)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["greedy_oldest", "round_robin"])
def test_endless_loops_end_and_hardly_slow_the_parent(policy):
    program = loaded("endless", warp_scheduler=policy)
    alone, crowded = checked(program, "maestro"), checked(program)
    assert outcomes(crowded) == ([0, 1, 2, 3], [])
    before, after = ((r.log["end"] - r.log["start"])[:2].max() for r in (alone, crowded))
    assert after < 1.5 * before


@pytest.mark.slow
def test_two_streams_take_turns():
    done = checked(loaded("streams"))
    squashing = [launch for launch in range(8) if outcomes(done, launch)[0]]
    assert min(squashing) < 4 <= max(squashing)


@pytest.mark.slow
def test_no_block_starts_before_a_copy_that_it_may_read():
    done = checked(loaded("copies"))
    assert outcomes(done, 1) == ([0, 1, 2, 3], [4, 5, 6, 7])
    assert outcomes(done, 3) == ([], [])


@pytest.mark.parametrize("seed", quick_at(range(24), 1))
def test_a_random_program(seed):
    policy = "round_robin" if seed % 4 > 1 else "greedy_oldest"
    latency = [200, 30, 1][seed % 3]
    done = checked(loaded("random", seed, warp_scheduler=policy, memory_latency=latency))
    assert 0 < done.counters["squashes"] < done.counters["speculated"]


@pytest.mark.slow
@pytest.mark.parametrize("case", ["random", "wild", "deadlock", "line_after_commit", "shared"])
def test_idle_skipping_changes_nothing(case):
    fast, slow = (checked(loaded(case), idle_skip=skip) for skip in (True, False))
    assert fast.counters == slow.counters and fast.log.tolist() == slow.log.tolist()
    assert fast.speculation.attempts.tolist() == slow.speculation.attempts.tolist() != []


@pytest.mark.slow
def test_scattered_loads_behind_scattered_stores_do_not_fill_the_usual_queue():
    source = Path(__file__).parents[3] / "examples/studies/seer/scatter_gather.cu"
    program = capture([source], ProgramOptions(["mesh", "64", "6", "1120", "12"]))
    machine = PRESETS["small"].updated({"engines": MACHINE.engines, "predictor": "neighbours"})
    counters = checked(load_program(program, machine)).counters
    assert counters["squashes"] == 0 < counters["speculated"]


@pytest.mark.slow
def test_a_full_signature_squashes_needlessly():
    squashed, _ = outcomes(checked(loaded("local", **CRAMPED)))
    assert squashed[:4] == [0, 1, 2, 3] != squashed


@pytest.mark.slow
def test_a_full_queue_of_reads_squashes():
    """One store fills the signatures just as many do."""
    assert outcomes(checked(loaded("hammer", 1, **CRAMPED))) == ([], [0])
    assert outcomes(checked(loaded("hammer", 32, **CRAMPED))) == ([0], [])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_random_program_with_a_cramped_detector(seed):
    assert checked(loaded("random", seed, memory_latency=30, **CRAMPED)).counters["squashes"]
