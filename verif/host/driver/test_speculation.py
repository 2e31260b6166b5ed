"""SEER's images, read back as their format defines them."""

from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from gridloom.host.cuda.operations import CreateStream, Memset, RecordEvent, WaitEvent
from gridloom.host.driver import build_image, plan_queues
from gridloom.host.seer import load_weights
from gridloom.spec.config import Config
from gridloom.spec.errors import InputError
from gridloom.spec.residency import Waiting
from gridloom.spec.speculation import Guess
from gridloom.verif.sim.programs import address, copy, kernel, random_program, workload_of

SEER = Config(engines=("dats", "maestro", "seer"), predictor="random:3")


def guess(parent, known=(), real=()):
    known, real = (np.array(rows, np.uint32).reshape(-1, 2) for rows in (known, real))
    return Guess(parent=parent, context=5, tree=3, size=6, known=known, real=real)


def gather(source, to, grid=(96, 1), stream=0):
    return kernel(grid, lambda b: range(96), source, to, stream)


def guessing(steps, *guessed, known=()):
    guesses = {number: guess(number - 1, known) for number in guessed}
    return replace(workload_of(steps, SEER), guesses=guesses)


def chain(launches):
    return guessing([gather(n % 2, 1 - n % 2) for n in range(launches)], *range(1, launches))


def memset(buffer):
    return Memset(to=address(buffer), value=0, width=4)


def test_without_a_guess_it_is_maestros_image():
    for seed in range(6):
        workload = random_program(seed, SEER)
        seer, maestro = (build_image(workload, SEER, name) for name in ("seer", "maestro"))
        assert np.array_equal(seer.words, maestro.words) and not seer.guesses


@pytest.mark.parametrize("scheduler", ["barrier", "prelaunch", "maestro", "dats"])
def test_no_other_scheduler_heeds_a_guess(scheduler):
    workload = guessing([gather(0, 1), gather(1, 2), memset(0), gather(3, 4)], 1)
    plain = build_image(replace(workload, guesses={}), SEER, scheduler)
    assert np.array_equal(build_image(workload, SEER, scheduler).words, plain.words)


def test_the_image_knows_nothing_of_the_run():
    workload = guessing([gather(0, 1), gather(1, 2)], 1, known=[(3, 4)])
    informed = replace(
        workload,
        guesses={1: guess(0, [(3, 4)], [(n, n) for n in range(96)])},
        exact=workload_of([gather(0, 1), kernel((96, 1), lambda b: [b], 1, 2)], SEER),
        cycles=np.arange(1, 193, dtype=np.uint32),
        work=np.ones(192, np.uint32),
        first_store=np.ones(192, np.uint32),
    )
    blind, other = (build_image(each, SEER, "seer") for each in (workload, informed))
    assert blind.guesses and np.array_equal(blind.words, other.words)


@pytest.mark.parametrize("encoding", ["patterns", "lists"])
@pytest.mark.parametrize(
    "known",
    [
        [],
        [(p, c) for c in range(131) for p in range(max(c - 1, 0), c + 2)],
        [(7, 100), (299, 0), (0, 100), (7, 100)],
    ],
    ids=["none", "a pattern", "unsorted"],
)
def test_a_count_is_one_more_than_the_known_parents(decode, encoding, known):
    workload = guessing([gather(0, 1, (300, 1)), gather(1, 2, (131, 1))], 1, known=known)
    decoded = decode(workload, replace(SEER, encoding=encoding), "seer")
    assert sorted(decoded.edges) == sorted({((0, p), (1, c)) for p, c in known})
    parents = Counter(child for _, child in decoded.edges)
    assert decoded.counts == {(1, n): parents[1, n] + 1 for n in range(131)}
    assert decoded.grids[1]["overlap"] == 1
    counter = decoded.speculations[1]["counter"]
    assert decoded.image.guess_counters == {1: counter} == {1: decoded.links[1]["counter"]}


def test_a_count_that_would_pass_255_never_reaches_zero(decode):
    known = [(p, c) for c, parents in enumerate((254, 255, 300)) for p in range(parents)]
    workload = guessing([gather(0, 1, (300, 1)), gather(1, 2, (3, 1))], 1, known=known)
    decoded = decode(workload, SEER, "seer")
    assert list(decoded.counts.values()) == [255, 2, 2]
    assert Counter(child for _, child in decoded.edges) == {(1, 0): 254}


@pytest.mark.parametrize("throttle", ["on", "off"])
def test_the_command_describes_both_grids(decode, throttle):
    workload = guessing([gather(2, 3), gather(0, 1, (3, 40)), gather(1, 2, (131, 1))], 2)
    command = decode(workload, replace(SEER, window=2, throttle=throttle), "seer").speculations[2]
    expected = {"slot": 0, "turn": 1, "context": 5, "tree": 3, "size": 6}
    expected |= {"axis": 0, "shift": 2, "bin_blocks": 4, "last_bin": 32, "last_blocks": 3}
    expected |= {"parent_axis": 1, "parent_shift": 0, "throttled": throttle == "on"}
    assert {name: command[name] for name in expected} == expected
    assert command["step"] == 256 * 40 * 4 // 131


def test_every_edge_is_kept_around_any_guess(decode):
    """A guess's block may start on a counter alone, but only its parent may be live by then."""
    taken = 0
    for seed in range(0, 30, 2):
        config = replace(SEER, window=2 + seed % 5)
        workload = random_program(seed, config, side=4, launches=8)
        guesses = {n: guess(n - 1, [(0, 0)]) for n in range(1, 8) if (seed >> 1 ^ n) % 3}
        decoded = decode(replace(workload, guesses=guesses), config, "seer")
        first = np.append(workload.first_block[:-1], workload.nodes_of(1))
        node = {
            (row, n): first[grid["launch"]] + n
            for row, grid in enumerate(decoded.grids)
            for n in range(grid["size"])
        }
        wanted = nx.DiGraph(zip(workload.parent_of_edges(), workload.children, strict=True))
        wanted.add_nodes_from(node.values())
        order, tasks = decoded.order(), set(node.values())
        for block in node:
            below = nx.descendants(wanted, node[block]) & tasks
            assert below <= {node.get(other) for other in nx.descendants(order, block)}
        for row in decoded.speculations:
            parent, own = decoded.grids[row - 1 : row + 1]
            assert (parent["launch"], own["overlap"]) == (own["launch"] - 1, 1)
        taken += len(decoded.speculations)
    assert taken > 30


STREAMS = [CreateStream(stream=n, waits_for_null=False) for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("between", "changes", "taken"),
    [
        ([], {}, True),
        ([], {"window": 1}, False),
        ([memset(5)], {}, True),
        ([memset(1)], {}, False),
        ([copy(None, address(5), 4, blocking=True)], {}, False),
    ],
    ids=["plain", "no window", "a memset moves", "a memset stays", "the host waits"],
)
def test_only_the_parent_may_be_live_ahead(between, changes, taken):
    workload = guessing([gather(0, 1), *between, gather(1, 2)], 1)
    assert bool(build_image(workload, replace(SEER, **changes), "seer").guesses) == taken


@pytest.mark.parametrize(("queues", "taken"), [(4, True), (2, False)])
def test_another_stream_in_the_same_queue_parts_them(queues, taken):
    steps = [*STREAMS, gather(0, 1, stream=1), gather(5, 6, stream=2), gather(7, 8, stream=3)]
    workload = replace(workload_of([*steps, gather(1, 2, stream=1)], SEER), guesses={3: guess(0)})
    assert bool(build_image(workload, replace(SEER, queues=queues), "seer").guesses) == taken


def test_a_wait_for_the_parent_through_another_stream_is_kept():
    steps = [*STREAMS, gather(0, 1, stream=1), RecordEvent(event=1, stream=1)]
    steps += [WaitEvent(event=1, stream=2), gather(1, 6, stream=2), RecordEvent(event=2, stream=2)]
    steps += [WaitEvent(event=2, stream=1), gather(6, 2, stream=1)]
    workload = replace(workload_of(steps, SEER), guesses={2: guess(0)})
    assert not build_image(workload, SEER, "seer").guesses


def test_launches_whose_blocks_wait_for_one_another_are_left_alone():
    workload = replace(chain(4), waiting={2: Waiting(96, 96)})
    assert list(build_image(workload, SEER, "seer").guesses) == [1]


def test_a_transfer_is_not_hoisted_between_a_guess_and_its_parent():
    workload = guessing([gather(0, 1), gather(1, 2), gather(3, 4), memset(0), gather(5, 6)], 1)
    assert plan_queues(workload, SEER, "maestro").step.tolist() == [0, 3, 1, 2, 4]
    assert plan_queues(workload, SEER, "seer").step.tolist() == [0, 1, 3, 2, 4]
    assert build_image(workload, SEER, "seer").guesses


def test_a_transfer_that_stops_short_is_not_passed_by_the_next():
    """Through the other stream, the copy is bound to the first memset, which parts the guess."""
    steps = [*STREAMS, gather(0, 1), memset(5), gather(5, 6, stream=1), gather(1, 2), memset(0)]
    steps += [copy(address(0), address(6), 4), gather(3, 4)]
    workload = workload_of(steps, SEER)
    only_foreseen = replace(workload.streams, waits=workload.streams.waits[:0])
    workload = replace(workload, streams=only_foreseen, guesses={2: guess(0)})
    order = plan_queues(workload, SEER, "seer").step.tolist()
    assert [step for step in order if step != 2] == [1, 0, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("first", "changes", "grids_before"),
    [(1, {}, 2), (1, {"launch_cycles": 0}, 1), (5, {"window": 3}, 3)],
    ids=["during its latency", "no latency", "while the window is full"],
)
def test_the_weights_are_loaded_once_where_they_delay_least(decode, first, changes, grids_before):
    workload = chain(7)
    workload = replace(workload, guesses={n: workload.guesses[n] for n in range(first, 7)})
    places, lines, data = zip(
        *decode(workload, replace(SEER, **changes), "seer").weights, strict=True
    )
    assert set(places) == {grids_before} and lines == tuple(range(24))
    assert b"".join(data) == load_weights("random:3").tobytes()


@pytest.mark.parametrize("launches", [1, 2])
def test_an_unknown_predictor_is_refused_even_without_a_guess(launches):
    with pytest.raises(InputError, match="'neighbors' is no file, nor one of"):
        build_image(chain(launches), replace(SEER, predictor="neighbors"), "seer")
