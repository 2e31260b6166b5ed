"""The search for a missing edge, and the graphs of both trackers, against brute force."""

import random
import re
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from gridloom.host.dependencies import KINDS
from gridloom.host.dependencies._waves import DeclaredTracker, ExactTracker
from gridloom.host.deplink import DepLink
from gridloom.host.footprint import ATOMIC, READ, WRITE
from gridloom.spec.errors import CheckError
from gridloom.spec.workload import Waypoint
from gridloom.verif.cuda.traces import BASE, allocate, launch

UPDATE = READ | WRITE
SIZE = 4096


def declared(blocks, parents=(), barriers=()):
    """The `DepLink`, and the same as a networkx graph. A barrier is its blocks before and after."""
    model = nx.DiGraph(list(parents))
    model.add_nodes_from(range(blocks))

    def declare(block):
        for parent in model.predecessors(block.x):
            block.after(parent)
        for number, (before, after) in enumerate(barriers):
            if block.x in before:
                block.before_barrier(number)
            if block.x in after:
                block.after_barrier(number)

    links = DepLink(blocks, declare)
    model.add_edges_from((a, b) for before, after in barriers for a in before for b in after)
    return links, model


def tracked(tracker, links, accesses, waves=None, around=()):
    """`accesses` has each block's rows of a use, an offset and a width."""
    tracker.add(*allocate(BASE, SIZE))
    for step in around[:1]:
        tracker.add(*step)
    for wave, members in enumerate(links.waves[:waves]):
        rows = [
            (index, half, BASE + offset, width, use == UPDATE)
            for index, block in enumerate(members[:, 0].tolist())
            for use, offset, width in accesses[block]
            for half in (READ, WRITE)
            if use & half
        ]
        operation, boxes = launch(len(members), [row[:4] for row in rows])
        boxes["line"] = [ATOMIC * row[4] for row in sorted(rows)]
        tracker.add(replace(operation, links=links._graph.links, wave=wave), boxes)
    for step in around[1:]:
        tracker.add(*step)
    return tracker.graph()


def conflicting(one, other):
    """The offsets that two blocks may not both touch at once."""
    return {
        byte
        for use, offset, width in one
        for other_use, start, length in other
        if use != other_use or use == WRITE
        for byte in range(max(offset, start), min(offset + width, start + length))
    }


def closure(graph):
    """Which blocks precede which, having checked the order of the edges and the levels."""
    assert len(set(zip(graph.parents, graph.children, strict=True))) == len(graph.parents)
    level, done = np.zeros_like(graph.level), set()
    for parent, child in zip(graph.parents.tolist(), graph.children.tolist(), strict=True):
        done.add(parent)
        assert child not in done
        level[child] = max(level[child], level[parent] + (parent < graph.blocks))
    assert (level == graph.level).all()
    launches = np.repeat(np.arange(len(graph.launches)), np.diff(graph.first_block))
    when = np.append(2 * launches + 1, 2 * graph.waypoints["launch"])
    assert (when[graph.parents] <= when[graph.children]).all()
    edges = zip(graph.parents.tolist(), graph.children.tolist(), strict=True)
    found = nx.transitive_closure_dag(nx.DiGraph(edges)).edges
    return {edge for edge in found if max(edge) < graph.blocks}


def random_case(seed):
    """Accesses that the graph orders, but for at most one."""
    rng = random.Random(seed)
    blocks = rng.choice([3, 12, 40])
    rank = rng.sample(range(blocks), blocks)
    density = rng.choice([0, 0.05, 0.3])
    parents = [pair for pair in combinations(rank, 2) if rng.random() < density]
    cuts = [rng.randrange(blocks) for _ in range(rng.randrange(4))]
    share = rng.choice([0.7, 1])
    barriers = [
        [{block for block in side if rng.random() < share} for side in (rank[:cut], rank[cut:])]
        for cut in cuts
    ]
    links, model = declared(blocks, parents, barriers)
    ordered = set(nx.transitive_closure_dag(model).edges)
    accesses = [[] for _ in range(blocks)]
    races = seed % 2
    for _ in range(8 * blocks):
        block, use = rng.randrange(blocks), rng.choice([READ, READ, WRITE, UPDATE])
        access = rng.choice([(use, 2030 + rng.randrange(60), rng.choice([1, 4])), (use, 0, 8)])
        free = [b for b in range(blocks) if b != block and not {(b, block), (block, b)} & ordered]
        if any(conflicting([access], accesses[other]) for other in free):
            if not races or rng.random() < 0.9:
                continue
            races -= 1
        accesses[block].append(access)
    return links, ordered, accesses


@pytest.mark.parametrize("seed", range(60))
def test_an_edge_is_missed_exactly_if_two_blocks_conflict_with_no_path_between_them(seed):
    links, ordered, accesses = random_case(seed)
    pairs = combinations(range(len(accesses)), 2)
    conflicts = {
        (a, b): found for a, b in pairs if (found := conflicting(accesses[a], accesses[b]))
    }
    races = {pair for pair in conflicts if not {pair, pair[::-1]} & ordered}
    if races:
        with pytest.raises(CheckError) as caught:
            tracked(ExactTracker(), links, accesses)
        pair = tuple(sorted(map(int, re.findall(r"\((\d+),0,0\)", str(caught.value)))))
        address = int(re.search(r"address (\w+)", str(caught.value))[1], 16)
        assert pair in races and address - BASE in conflicts[pair]
        return
    block = np.concatenate(links.waves)[:, 0].tolist()
    found = {(block[a], block[b]) for a, b in closure(tracked(ExactTracker(), links, accesses))}
    real = nx.DiGraph(pair if pair in ordered else pair[::-1] for pair in conflicts)
    assert found == set(nx.transitive_closure_dag(real).edges)


@pytest.mark.parametrize("seed", range(20))
def test_the_schedulers_graph_is_the_declared_one_between_its_neighbours(seed):
    links, ordered, accesses = random_case(seed)
    waves = len(links.waves) - (seed % 3 == 0 and len(links.waves) > 1)
    block = ["before", "beside", *np.concatenate(links.waves[:waves])[:, 0].tolist(), "after"]
    around = (
        launch(2, [(0, WRITE, BASE, 4), (1, READ, BASE + 99, 4)]),
        launch(1, [(0, READ, BASE, 4)]),
    )
    graph = tracked(DeclaredTracker(), links, [[(WRITE, 0, 4)]] * len(accesses), waves, around)
    inner = block[2:-1]
    expected = {pair for pair in ordered if pair[1] in inner} | {("before", "after")}
    expected |= {("before", one) for one in inner} | {(one, "after") for one in inner}
    assert {(block[a], block[b]) for a, b in closure(graph)} == expected


def test_a_barrier_takes_the_sum_of_its_blocks_in_edges_and_so_does_a_shared_total():
    links, _ = declared(300, barriers=[(range(100), range(100, 300))])
    graph = tracked(DeclaredTracker(), links, [[]] * 300)
    assert graph.kinds.tolist() == [KINDS["declared"]] * 300
    assert graph.waypoints.tolist() == [(Waypoint.JOIN, 1, 0)]
    exact = tracked(ExactTracker(), links, [[(UPDATE, 0, 4)]] * 100 + [[(READ, 0, 4)]] * 200)
    assert len(exact.parents) < 2 * 300 and len(closure(exact)) == 100 * 200


@pytest.mark.parametrize("cut", [None, 1, 200])
def test_a_value_for_a_whole_chain_is_ordered_only_while_the_chain_is_whole(cut):
    chain = [(block - 1, block) for block in range(1, 300) if block != cut]
    # Another chain leads up to the cut, so that what follows it is still in later waves.
    chain += [(block - 1, block) for block in range(301, 600)] + [(299 + cut, cut)] if cut else []
    links, _ = declared(600, chain)
    accesses = [[(WRITE, 8, 4)]] + [[(READ, 10, 4)]] * 299 + [[]] * 300
    if cut is None:
        assert len(tracked(ExactTracker(), links, accesses).parents) == 299
        return
    with pytest.raises(CheckError, match=rf"\(0,0,0\) and \({cut},0,0\): .* at offset 10 of"):
        tracked(ExactTracker(), links, accesses)
