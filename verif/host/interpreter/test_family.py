"""Launches from the device: their order, their limits, and the workload that they make."""

import subprocess
from pathlib import Path
from random import Random

import numpy as np
import pytest

from gridloom.host.cuda import Device, include_folder
from gridloom.host.dependencies import (
    access_table,
    explain_edge,
    find_dependencies,
    foresee,
    list_edges,
    program_workload,
)
from gridloom.spec.config import Config
from gridloom.spec.errors import InputError
from gridloom.spec.family import family_of
from gridloom.spec.nesting import Spawn

ACTIONS = 5
SCRIPT = np.dtype([("actions", "i4", (ACTIONS, 3)), ("tickets", "i4", ACTIONS)])


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    source, ptx = Path(__file__).with_name("family.cu"), tmp_path_factory.mktemp("family") / "f.ptx"
    flags = ["-ptx", "-rdc=true", "-D__GRIDLOOM__", f"-I{include_folder()}"]
    subprocess.run(["nvcc", *flags, "-o", ptx, source], check=True)
    return ptx


def loaded(ptx, **options):
    device = Device(**options)
    device.load(ptx, registers=24)
    return device


def random_scripts(random, hosts):
    """Each block's actions, numbered breadth first, as a workload's blocks are."""
    scripts = [[] for _ in range(hosts)]
    for actions in scripts:  # which grows meanwhile
        for _ in range(random.randrange(ACTIONS) * (len(scripts) < 150)):
            kind, blocks = random.choice(list(Spawn)), random.randint(1, 3)
            actions.append((kind, len(scripts), blocks * (kind != Spawn.WAIT)))
            scripts += [[] for _ in range(actions[-1][2])]
    return scripts


def check_order(scripts, tickets, first, blocks):
    """Holds a grid to CUDA's rules, and gives its first ticket and its descendants' last."""
    ends, tails = [], []
    for block in range(first, first + blocks):
        ordered = owed = -1
        for at, (kind, *grid) in enumerate(scripts[block]):
            if kind == Spawn.WAIT:
                assert tickets[block, at + 1] > owed
                continue
            start, end = check_order(scripts, tickets, *grid)
            assert start > tickets[block, at]
            if kind == Spawn.TAIL:
                tails.append((tickets[block, at], start, end))
                continue
            if kind == Spawn.ORDERED:
                assert start > ordered
                ordered = end
            owed = max(owed, end)
        ends += [owed, tickets[block, len(scripts[block])]]
    for _, start, end in sorted(tails):
        assert start > max(ends)
        ends.append(end)
    return tickets[first : first + blocks, 0].min(), max(ends)


def rows_of(actions):
    """A wait has a row only if there is something new to wait for."""
    owes = False
    for kind, first, _ in actions:
        if kind != Spawn.WAIT or owes:
            yield kind, first * (kind != Spawn.WAIT)
        owes = kind != Spawn.WAIT and (owes or kind != Spawn.TAIL)


@pytest.mark.parametrize("timing", ["simple", "pipeline"])
def test_random_families_run_in_cudas_order_and_become_the_workload(ptx, timing):
    for seed in range(3):
        scripts = random_scripts(Random(f"{timing} {seed}"), hosts=6)
        table = np.full(len(scripts), -1, SCRIPT)
        for row, actions in zip(table["actions"], scripts, strict=True):
            row[: len(actions)] = np.reshape(actions, (-1, 3))
        device = loaded(ptx)
        stored = device.array(table.view(np.int32))
        hosts = [(0, 1), (1, 3), (4, 2)]
        for first, blocks in hosts:
            device.launch("scripted", blocks, 1, stored, first)
        tickets = device.read(stored).view(SCRIPT)["tickets"]
        spans = [check_order(scripts, tickets, *grid) for grid in hosts]
        assert np.ravel(spans).tolist() == sorted(np.ravel(spans))

        workload = program_workload(device.capture(), Config(timing=timing))
        family_of(workload)
        first, spawns = workload.flat.first_block, workload.nested.spawns
        assert first[-1] == len(scripts) > 50
        found = [(block, kind, first[launch]) for block, _, kind, launch in spawns.tolist()]
        assert found == [(b, *row) for b, actions in enumerate(scripts) for row in rows_of(actions)]
        shapes = workload.nested.launches[["threads", "shared", "registers"]].tolist()
        assert shapes == [(1 + start, start, 24) for start in first[len(hosts) : -1]]
        idle = np.array([not actions for actions in scripts])
        assert workload.flat.work[idle].min() < workload.flat.work[~idle].min()
        launching = np.isin(range(len(scripts)), spawns["block"])
        assert workload.flat.cycles[idle].max() < workload.flat.cycles[launching].min()


def delegated(ptx, steps):
    device = loaded(ptx)
    words = device.zeros(4, np.int32)
    device.launch("delegate", 2, 1, words, steps)
    device.launch("increment_each", 4, 1, words)
    device.launch("increment", 1, 1, words[3:])
    assert device.read(words).tolist() == [2, 2, 1, 2]
    return device.capture()


def test_a_spawn_has_the_cycle_of_its_thread_and_a_child_the_cycles_of_its_kernel(ptx):
    config = Config(memory_latency=1000)
    early, late = (program_workload(delegated(ptx, steps), config) for steps in (0, 10))
    (before,), (after,) = early.nested.spawns["cycle"], late.nested.spawns["cycle"]
    assert 10_000 < after - before < 10_500 and late.cycles[1] - after < 50
    assert late.nested.names == ["increment"] and late.nested.cycles == [late.cycles[-1]]


def test_a_child_counts_for_its_ancestor_and_a_launch_is_foreseen_as_all_memory(ptx):
    def parents(graph):
        rows = list(list_edges(graph))[1].rows
        pairs = rows[["parent_block", "child_block"]].tolist()
        return {(p, c) for p in range(2) for c in range(4) if {(p, c), (-1, c)} & set(pairs)}

    captured = delegated(ptx, 0)
    assert parents(find_dependencies(captured, exact=True).graph) == {(0, 0), (1, 1)}
    found = foresee(captured)
    assert parents(found.graph) == {(0, 0), (1, 0), (1, 1), (1, 2), (1, 3)}
    unknown = [row[2:4] for row in access_table(found.kernels[0]) if "all memory" in row[3]]
    assert unknown == [["launch", "all memory: the grid is not followed"]]
    assert "it launches a grid" in explain_edge(captured, found.graph, (0, 1), (1, 3))


def test_more_children_than_can_run_at_once_get_a_lock_that_their_parent_holds(ptx):
    device = loaded(ptx)
    words = device.zeros(3, np.int32)
    device.launch("hold_lock", 1, 1, words, 300)
    assert device.read(words).tolist() == [0, 300, 0]


def test_a_lone_block_that_spins_for_its_child_is_known_to_wait(ptx):
    device = loaded(ptx)
    device.launch("watch_child", 1, 1, device.zeros(1, np.int32))
    device.launch("delegate", 1, 1, device.zeros(3, np.int32), 0)
    assert list(program_workload(device.capture(), Config()).waiting) == [0]


CHILD = r"\(launched from the device\)"


@pytest.mark.parametrize(
    "kernel, word, budget, message",
    [
        ("recurse", 0, None, f"recurse {CHILD}.* nest more than 2048 deep"),
        ("recurse", 1, None, "nest more than 2048 deep"),
        ("chain", 0, None, "more than 1048576 launches from the device"),
        ("chain", 0, 100_000, "budget ran out.* no chain of launches is endless"),
        ("flood", 0, None, "kernel flood, .* more than 1048576 launches"),
        ("flood_large", 0, None, "over 256 MiB of arguments"),
        ("hoard", 0, None, "8192 launches under construction"),
        ("huge", 0, None, "more than 33554432 blocks"),
        ("stray", 0, None, rf"increment_each {CHILD}, block \(2,0,0\).*out-of-bounds write"),
        ("nowhere", 0, None, "which is no kernel"),
        ("unbuffered", 0, None, "which is no parameter buffer"),
        ("ask_limit", 0, None, "cudaDeviceGetLimit is not supported in device code"),
        ("wait_in_vain", 0, 100_000, "budget ran out"),
        ("borrow", 0, None, r"block \(1,0,0\).* only by the block that created it"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*out-of-bounds read")
def test_what_cannot_run_is_named_and_leaves_the_interpreter_usable(
    ptx, kernel, word, budget, message
):
    device = loaded(ptx, budget=budget)
    with pytest.raises(InputError, match=message):
        device.launch(kernel, 2, 1, device.array(np.array([word, 0], np.int32)))
    words = device.zeros(3, np.int32)
    device.launch("delegate", 2, 1, words, 0)
    assert device.read(words).tolist() == [1, 1, 0]
