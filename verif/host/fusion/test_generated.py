"""Generated pairs leave the same bytes fused and apart, whichever passes are on."""

from collections import Counter
from dataclasses import replace
from itertools import product

import pytest

from gridloom.host.fusion import LATENCIES, STRATEGIES, Passes, fuse
from gridloom.host.ptx import parse
from gridloom.verif.fusion.corners import job
from gridloom.verif.fusion.generator import FEATURES, generate_pair, reached
from gridloom.verif.fusion.jobs import Interpreted, differences, run_apart
from gridloom.verif.marks import quick_at

SEEDS = range(300)
ABLATIONS = [Passes(merge=m, weave=w, slice=s) for m, w, s in product((True, False), repeat=3)][1:]


def strategies(one):
    """Horizontal fusion gives each kernel whole warps."""
    x, y, z = one.block
    return [name for name in STRATEGIES if name != "horizontal" or x * y * z % 32 == 0]


@pytest.mark.parametrize("seed", quick_at(SEEDS, *range(8)))
def test_each_strategy(seed):
    first, second = generate_pair(seed)
    expected = run_apart(Interpreted(), first, second)
    assert expected[0, 0] != first.arguments[0].tobytes()
    for strategy in strategies(first):
        fused = fuse(first.kernel, second.kernel, strategy)
        assert differences(Interpreted(), fused, first, second, expected) == [], strategy


@pytest.mark.parametrize("seed", quick_at(range(1000, 1100), 1000))
def test_each_choice_of_passes(seed):
    first, second = generate_pair(seed, 10)
    expected = run_apart(Interpreted(), first, second)
    for passes in ABLATIONS:
        fused = fuse(first.kernel, second.kernel, passes=passes, latencies=LATENCIES["gridloom"])
        assert differences(Interpreted(), fused, first, second, expected) == [], passes


@pytest.mark.parametrize("seed", quick_at(range(2000, 2100), 2000, 2001))
def test_without_knowing_the_launch(seed):
    """As from the command line, where only the bytes of dynamic shared memory may be given."""
    first, second = generate_pair(seed, 10)
    expected = run_apart(Interpreted(), first, second)
    kernels = [replace(one.kernel, grid=None, block=None) for one in (first, second)]
    if seed % 2:
        kernels = [replace(kernel, shared=None) for kernel in kernels]
    for strategy in ("weave", "vertical"):
        fused = fuse(*kernels, strategy)
        assert differences(Interpreted(), fused, first, second, expected) == [], strategy


@pytest.mark.parametrize("seed", quick_at(SEEDS, 0, 1))
def test_ptxas_takes_the_output(seed, assemble):
    first, second = generate_pair(seed)
    for strategy in strategies(first):
        fused = fuse(first.kernel, second.kernel, strategy)
        assert fused.name in assemble(fused.text, "-O0" if seed % 10 else "-O3")
        assert parse(fused.text) == fused.module


@pytest.mark.slow
def test_threads_reach_each_feature_in_several_kernels():
    counts = Counter()
    for seed in SEEDS[:150]:
        results = run_apart(Interpreted(), *generate_pair(seed, traced=True))
        counts.update([*reached(results[0, 0]), *reached(results[1, 0])])
    assert [feature for feature in FEATURES if counts[feature] < 5] == []


def test_the_pairs_have_every_kind_of_block_and_some_are_of_one_kernel():
    pairs = [generate_pair(seed) for seed in SEEDS[:40]]
    blocks = {first.block for first, _ in pairs}
    assert {sum(side > 1 for side in block) for block in blocks} == {1, 2, 3}
    assert {x * y * z % 32 == 0 for x, y, z in blocks} == {True, False}
    assert {first.text == second.text for first, second in pairs} == {True, False}


def test_tracing_only_adds_its_notes():
    plain, traced = generate_pair(1)[0].text, generate_pair(1, traced=True)[0].text
    assert plain != traced
    assert plain.splitlines() == [line for line in traced.splitlines() if ".or.b64" not in line]


def test_the_oracle_sees_a_wrong_array_and_a_wrong_variable():
    before = ".global .u32 total;"
    first, second = job("add.u32 x, x, 1;"), job("red.global.add.u32 [total], 1;", before)
    expected = run_apart(Interpreted(), first, second)
    wrong = job("add.u32 x, x, 2;"), job("red.global.add.u32 [total], 2;", before)
    fused = fuse(*(one.kernel for one in wrong))
    found = differences(Interpreted(), fused, first, second, expected)
    assert [line.partition(":")[0] for line in found] == [
        "argument 0 of kernel 0",
        "total of kernel 1",
    ]
