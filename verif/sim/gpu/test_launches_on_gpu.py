"""Threads on the RTL GPU launch grids, and the memory and the schedule are right."""

from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from gridloom.host.compiler import Trap
from gridloom.host.cuda import ProgramOptions, capture
from gridloom.host.cuda.operations import Launch
from gridloom.host.gpu_driver import load_program
from gridloom.sim.harness import simulate_gpu
from gridloom.sim.runs import run
from gridloom.spec.config import PRESETS
from gridloom.spec.errors import CheckError, InputError, InputWarning
from gridloom.spec.family import family_of
from gridloom.spec.isa import Instruction, Opcode
from gridloom.spec.nesting import Spawn
from gridloom.verif.sim.machines import USUAL_SCHEDULERS

pytestmark = pytest.mark.slow  # they build a GPU of their own

SOURCE = Path(__file__).with_name("launches.cu")
MACHINE = PRESETS["small"].updated(
    {"device_slots": 2048, "launch_cycles": 100, "device_launch_cycles": 100, "memory_latency": 40}
)

# Each case's size, the launches of each kind, and the greatest depth.
CASES = {
    "ordered": (3, {Spawn.ORDERED: 9}, 1),
    "detached": (40, {Spawn.DETACHED: 53}, 1),
    "tails": (0, {Spawn.TAIL: 3, Spawn.ORDERED: 1, Spawn.DETACHED: 1}, 1),
    "chain": (30, {Spawn.TAIL: 30}, 0),
    "tree": (3, {Spawn.ORDERED: 7}, 3),
    "mutual": (5, {Spawn.ORDERED: 5}, 5),
    "rounds": (3, {Spawn.ORDERED: 18}, 1),
    "shapes": (0, {Spawn.ORDERED: 2}, 1),
    "by_pointer": (0, {Spawn.ORDERED: 3}, 1),
    "library": (0, {Spawn.ORDERED: 2}, 1),
}


@cache
def captured(case, size=0):
    return capture([SOURCE], ProgramOptions([case, str(size)]))


def loaded(case, size=0, *, pool_bytes=None, **settings):
    return load_program(captured(case, size), MACHINE.updated(settings), pool_bytes=pool_bytes)


def checked(program, *schedulers, **options):
    return run(program, sm="rtl", schedulers=schedulers, free_launches=False, **options)


@pytest.mark.parametrize("case", CASES)
def test_a_kind_of_launch(case):
    size, kinds, depth = CASES[case]
    program = loaded(case, size)
    result = checked(program)
    assert list(result.runs) == list(USUAL_SCHEDULERS)
    for name, each in result.runs.items():
        assert result.memory[name].tolerated_words == 0
        spawns, launched = each.nested.spawns, replace(program.workload, nested=each.nested)
        assert Counter(spawns["kind"][spawns["kind"] != Spawn.WAIT].tolist()) == kinds
        assert family_of(launched).depth.max() == depth
        assert len(each.log) == launched.flat.blocks == program.workload.flat.blocks
        assert each.counters["device_launches"] == sum(kinds.values())
        assert sorted(each.nested.names) == sorted(program.workload.nested.names)
        assert result.lower_bound_cycles <= each.cycles


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("latency", "launch"), [(1, 0), (200, 12549)])
def test_other_latencies(case, latency, launch):
    settings = {"memory_latency": latency, "device_launch_cycles": launch}
    settings |= {"warp_scheduler": "round_robin", "placement": "most_room"}
    assert len(checked(loaded(case, CASES[case][0], **settings), "maestro", "dats").memory) == 2


def test_a_launch_that_cuda_refuses_only_sets_the_last_error():
    with pytest.warns(InputWarning, match="a launch does nothing"):
        program = loaded("refused")
    assert checked(program, "dats").runs["dats"].counters["device_launches"] == 1


def test_kernels_are_compiled_for_what_is_known_of_their_blocks():
    shapes = {child.block for child in loaded("shapes").pool.children}
    assert shapes == {(None, None, None), (3, None, 5)}
    assert [child.block for child in loaded("tree", 3).pool.children] == [(1, 1, 1)]


def test_the_launch_cost_is_paid_once_a_link_and_skipping_changes_nothing():
    cheap, dear = (loaded("chain", 4, device_launch_cycles=cost) for cost in (1000, 3000))
    usual, unskipped = (simulate_gpu(cheap, "dats", idle_skip=skip) for skip in (True, False))
    assert simulate_gpu(dear, "dats").cycles - usual.cycles == 4 * 2000
    assert usual.log.tolist() == unskipped.log.tolist() and usual.counters == unskipped.counters
    assert usual.spawns.tolist() == unskipped.spawns.tolist()


def test_the_outputs_have_every_block(tmp_path):
    checked(loaded("tree", 3), "maestro", out=tmp_path)
    rows = (tmp_path / "maestro/blocks.csv").read_text().splitlines()[1:]
    assert Counter(row.split(",")[2] for row in rows) == {"tree": 15, "copy": 8}
    assert len((tmp_path / "maestro/spawns.csv").read_text().splitlines()) == 1 + 7 + 7


def test_a_machine_without_a_launcher_gets_one():
    with pytest.warns(InputWarning, match="using device_slots=2048"):
        result = run(captured("tails"), MACHINE.updated({"device_slots": 0}), sm="rtl")
    assert result.config == MACHINE


@pytest.mark.parametrize("slots", [0, 2048])
def test_a_kernel_that_could_launch_and_only_waits(slots):
    program = loaded("perhaps", 0, device_slots=slots)
    assert program.workload.nested is None and program.children == (None,)
    assert len(checked(program).memory) == len(USUAL_SCHEDULERS)


def test_a_child_that_the_sm_cannot_run_is_refused_if_it_is_launched():
    with pytest.raises(InputError, match=r"kernel doubled: .* no f64 arithmetic"):
        loaded("perhaps", 1)


def test_a_launch_that_only_the_rtl_makes_is_explained():
    program = loaded("perhaps", 0)
    first = next(one for one in captured("perhaps", 1).operations if isinstance(one, Launch))
    constants = program.kernels[0].constants(first.grid, first.arguments, 0, 0)
    program.layout.descriptors[4:][: len(constants)] = constants
    with pytest.raises(CheckError, match="kernel that the RTL SM cannot run in kernel perhaps"):
        checked(program, "dats")


def test_a_childs_approximations_are_tolerated():
    assert checked(loaded("approximate"), "dats").memory["dats"].tolerated_words > 0


ERRORS = {
    "deep": ("mutual", 5, {"nesting_depth": 4}, r"too_deep.*nests 5 deep.*'even' \(launch 5,"),
    "waiting": ("hoarder", 17, {}, "parents_fill_gpu.*The 16 waiting blocks.*'hoarder'"),
    "waiting_deep": ("tree", 6, {}, "parents_fill_gpu.*The 16 waiting blocks.*'tree'"),
    "queue": ("flood", 2049, {"device_launch_cycles": 10**6}, "queue_full.*2,049.*'flood'"),
    "pool": ("chain", 17, {"pool_bytes": 4096}, "pool has no room in kernel chain, .*4,096 bytes"),
}


@pytest.mark.parametrize("scheduler", USUAL_SCHEDULERS)
@pytest.mark.parametrize("error", ERRORS)
def test_an_error(error, scheduler):
    case, size, settings, message = ERRORS[error]
    with pytest.raises(CheckError, match=message):
        checked(loaded(case, size, **settings), scheduler)


def test_a_pool_can_be_used_to_its_last_byte():
    program = loaded("chain", 16, pool_bytes=16 * 256)
    assert Trap.POOL_EXHAUSTED in program.kernels[0].traps.values()
    assert checked(program, "dats").runs["dats"].counters["device_launches"] == 16


def test_a_childs_fault_names_its_kernel():
    program = loaded("ordered", 3)
    number = next(n for n, child in enumerate(program.pool.children) if "slow" in child.kernel)
    program.layout.code[program.layout.child_entries[number]] = Instruction(Opcode.TRAP).encode()
    message = r"a trap in kernel slow_append, launched from the device, block \(0,0,0\)"
    with pytest.raises(CheckError, match=message):
        checked(program, "barrier")


def test_a_wait_without_its_fences_is_caught():
    program = loaded("tree", 3)
    code = program.layout.code
    places = np.flatnonzero(code == Instruction(Opcode.FENCE).encode()).reshape(-1, 3)
    code[places[:, 1:]] = Instruction(Opcode.OR).encode()
    with pytest.raises(CheckError, match=r"wrong memory|bad_spawn"):
        checked(program, "maestro")


@pytest.mark.parametrize(
    "case", ["streams", "tails", "countdown", "descend", "sort", "total", "rounds", "converse"]
)
def test_the_interpreters_own_cases(case):
    """Of its others, two need f64 and malloc."""
    source = Path(__file__).parents[2] / "host/cuda/programs/nested.cu"
    program = load_program(capture([source], ProgramOptions([case])), MACHINE)
    assert len(checked(program, "barrier", "dats").memory) == 2


def test_records_and_code_keep_to_their_own_entries_of_the_code_cache(monkeypatch):
    program, commands = loaded("detached", 40), []
    read = type(program).launched
    monkeypatch.setattr(type(program), "launched", lambda *a: commands.append(a[2]) or read(*a))
    simulate_gpu(program, "dats")
    assert {command // 256 % 32 for command in commands} == set(range(24, 32))
    for one in (program, loaded("shapes"), loaded("tails")):
        entries = one.layout.entries + one.layout.child_entries
        for entry, kernel in zip(entries, one.kernels + one.children, strict=True):
            size = len(kernel.instructions)
            assert size > 768 or entry % 1024 + size <= 768
