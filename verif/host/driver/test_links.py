"""The lists and counters for BlockMaestro, read back as the image's format defines them."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest

from gridloom.host.driver import build_image
from gridloom.spec.config import Config
from gridloom.verif.sim import graphs
from gridloom.verif.sim.programs import kernel, random_program, stencil, workload_of


@pytest.mark.parametrize("encoding", ["patterns", "lists"])
def test_every_edge_is_kept_and_no_counter_has_a_false_parent(decode, encoding):
    listed = 0
    for seed in range(0, 40, 2):
        config = Config(window=2 + seed % 7, encoding=encoding)
        workload = random_program(seed, config, side=(4, 7, 17)[seed % 3], launches=7)
        decoded = decode(workload, config)
        first = np.append(workload.first_block[:-1], workload.nodes_of(1))
        node = {
            (row, n): first[grid["launch"]] + n
            for row, grid in enumerate(decoded.grids)
            for n in range(grid["size"])
        }
        wanted = nx.DiGraph(zip(workload.parent_of_edges(), workload.children, strict=True))
        wanted.add_nodes_from(node.values())
        order, tasks = decoded.order(), set(node.values())
        for block in list(node)[:: 1 + len(node) // 60]:
            below = nx.descendants(wanted, node[block]) & tasks
            assert below <= {node.get(other) for other in nx.descendants(order, block)}
            assert {node[child] for parent, child in decoded.edges if parent == block} <= below
        listed += len(decoded.edges)
    assert listed > 10_000


PATTERNS = {
    "1-to-1": ((96, 1), (96, 1), lambda b: [b], 96),
    "1-to-n": ((24, 1), (95, 1), lambda b: [b // 4], 95),
    "n-to-1": ((95, 1), (24, 1), lambda b: range(4 * b, 4 * b + 4), 95),
    "n-group": ((96, 1), (48, 1), lambda b: range(b // 3 * 6, b // 3 * 6 + 6), 288),
    "n-group of columns": ((8, 12), (8, 5), lambda b: range(b % 8, 96, 8), 480),
    "overlapped": ((96, 1), (96, 1), lambda b: range(max(b - 2, 0), b + 3), 474),
    "overlapped in a plane": ((12, 8), (12, 8), stencil(12, 8), 440),
    "fully connected, and cheap": ((8, 1), (8, 1), lambda b: range(8), 64),
}


def pair(parents, children, reads, config):
    steps = [kernel(parents, lambda b: [], 0, 1), kernel(children, reads, 1, 2)]
    return workload_of(steps, config)


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_takes_one_short_list(decode, name):
    *shape, edges = PATTERNS[name]
    shared, plain = (
        decode(pair(*shape, Config()), Config(encoding=each)) for each in ("patterns", "lists")
    )
    assert shared.links[0]["shared"] and not plain.links[0]["shared"]
    assert sorted(shared.edges) == sorted(plain.edges) and len(shared.edges) == edges


@pytest.mark.parametrize(("reads", "overlap"), [(lambda b: [], 1), (lambda b: range(96), 0)])
def test_independent_and_fully_connected_launches_take_no_memory(decode, reads, overlap):
    workload = pair((96, 1), (96, 1), reads, Config())
    assert decode(workload, Config()).grids[1]["overlap"] == overlap
    assert build_image(workload, Config(), "maestro").graph_bytes == 0


def test_a_block_with_too_many_parents_waits_for_its_launch_to_lead(decode):
    reads = {0: range(255), 1: range(256), 2: [7]}.get
    decoded = decode(pair((300, 1), (3, 1), reads, Config()), Config())
    assert list(decoded.counts.values()) == [255, 1, 1]
    assert Counter(child for _, child in decoded.edges) == {(1, 0): 255, (1, 2): 1}


def test_an_edge_that_a_path_implies_is_left_out(decode):
    steps = [kernel((6, 6), stencil(6, 6), n % 2, (n + 1) % 2) for n in range(4)]
    edges = decode(workload_of(steps, Config()), Config()).edges
    assert {child[0] - parent[0] for parent, child in edges} == {1}


def test_a_list_longer_than_a_range_or_a_burst_is_whole(decode):
    assert len(decode(graphs.fork_join(50_000, 1), Config()).edges) == 50_000
