"""Generated pairs leave the same bytes fused and apart, whichever passes are on."""

from collections import Counter
from dataclasses import replace
from itertools import product

import pytest

from gridloom.host.fusion import LATENCIES, Passes, fuse
from gridloom.host.ptx import parse
from gridloom.host.ptx.flow import Flow, Loop
from gridloom.verif.fusion.corners import job
from gridloom.verif.fusion.generator import FEATURES, generate_pair, reached
from gridloom.verif.fusion.jobs import VARIANTS, Interpreted, differences, run_apart
from gridloom.verif.marks import quick_at

SEEDS = range(300)
ABLATIONS = [Passes(merge=m, weave=w, slice=s) for m, w, s in product((True, False), repeat=3)][1:]


def variants(one):
    """Horizontal fusion gives each kernel whole warps."""
    x, y, z = one.block
    return [VARIANTS[name] for name in VARIANTS if name != "horizontal" or x * y * z % 32 == 0]


def is_reducible(module):
    def check(parts):
        return all(one.reducible and check(one.parts) for one in parts if isinstance(one, Loop))

    return all(check(Flow(function).nest) for function in module.functions)


@pytest.mark.parametrize("seed", quick_at(SEEDS, 1, 2))
def test_each_strategy(seed):
    first, second = generate_pair(seed)
    expected = run_apart(Interpreted(), first, second)
    assert expected[0, 0] != first.arguments[0].tobytes()
    for options in variants(first):
        fused = fuse(first.kernel, second.kernel, **options)
        assert differences(Interpreted(), fused, first, second, expected) == [], options
        # ptxas miscompiles some loops with two ways in, so fusion must not make any.
        if is_reducible(first.module) and is_reducible(second.module):
            assert is_reducible(fused.module), options


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1000, 1100))
def test_each_choice_of_passes(seed):
    first, second = generate_pair(seed, 10)
    expected = run_apart(Interpreted(), first, second)
    options = {"latencies": LATENCIES["gridloom"], "live_registers": (999, 999, 0)[seed % 3]}
    for passes in ABLATIONS:
        fused = fuse(first.kernel, second.kernel, passes=passes, **options)
        assert differences(Interpreted(), fused, first, second, expected) == [], passes


@pytest.mark.parametrize("seed", quick_at(range(2000, 2100), 2001))
def test_without_knowing_the_launch(seed):
    """As from the command line, where only the bytes of dynamic shared memory may be given."""
    first, second = generate_pair(seed, 10)
    expected = run_apart(Interpreted(), first, second)
    kernels = [replace(one.kernel, grid=None, block=None) for one in (first, second)]
    if seed % 2:
        kernels = [replace(kernel, shared=None) for kernel in kernels]
    for strategy in ("weave", "vertical"):
        fused = fuse(*kernels, strategy, live_registers=999)
        assert differences(Interpreted(), fused, first, second, expected) == [], strategy


@pytest.mark.parametrize("seed", quick_at(SEEDS, 1))
def test_ptxas_takes_the_output(seed, assemble):
    first, second = generate_pair(seed)
    for options in variants(first):
        fused = fuse(first.kernel, second.kernel, **options)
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
