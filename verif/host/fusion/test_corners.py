"""Kernels that each do one awkward thing, fused with themselves and with others."""

import pytest

from gridloom.host.fusion import STRATEGIES, fuse
from gridloom.verif.fusion.corners import CORNERS, GPU_CORNERS, PARTNERS, job
from gridloom.verif.marks import quick_at


@pytest.mark.parametrize("strategy", quick_at(STRATEGIES, "weave"))
@pytest.mark.parametrize("name", CORNERS)
def test_with_itself(name, strategy, check):
    check(job(**CORNERS[name]), job(**CORNERS[name], seed=1), strategy)


@pytest.mark.slow
@pytest.mark.parametrize("name", CORNERS)
def test_before_and_after_others(name, check):
    one = job(**CORNERS[name])
    for partner in PARTNERS:
        other = job(**CORNERS[partner], seed=1)
        for strategy in STRATEGIES:
            check(one, other, strategy)
            check(other, one, strategy)


@pytest.mark.slow
@pytest.mark.parametrize("name", CORNERS)
def test_with_every_other(name, check):
    for other in CORNERS.values():
        check(job(**CORNERS[name]), job(**other, seed=1))


@pytest.mark.slow
@pytest.mark.parametrize("name", CORNERS)
def test_ptxas_takes_it(name, check, assemble):
    one = job(**CORNERS[name])
    for other in (one, job(**CORNERS["tail leaves"])):
        for strategy in STRATEGIES:
            fused = check(one, other, strategy)
            assert fused.name in assemble(fused.text)


@pytest.mark.slow
@pytest.mark.parametrize("name", GPU_CORNERS)
def test_ptxas_takes_what_only_a_gpu_runs(name, assemble):
    one, other = job(**GPU_CORNERS[name]).kernel, job(**CORNERS["tail leaves"]).kernel
    for strategy in STRATEGIES:
        assert "k_k" in assemble(fuse(one, other, strategy).text)
        assert "k_k" in assemble(fuse(other, one, strategy).text)


@pytest.mark.parametrize(
    ("name", "contracts"),
    [
        ("a product across a barrier", True),
        ("a product across a label", True),
        ("a product across a far jump", True),
        ("a product through local memory", True),
        ("a product through a conversion", True),
        ("a product's magnitude", True),
        ("a quotient in a sum", True),
        ("a product across a branch", False),
        ("a product across a guarded barrier", False),
        ("a product across a call", False),
        ("a product from a function", False),
        ("a product into a function", False),
    ],
)
def test_a_sum_is_free_to_take_its_product_only_if_ptxas_had_it_so(name, contracts):
    """As ptxas 13.0 does for each kernel alone. The interpreter does not show all of these."""
    fused = fuse(job(**CORNERS[name]).kernel, job().kernel)
    assert ("sub.f32" in fused.text, "sub.rn.f32" in fused.text) == (contracts, not contracts)
