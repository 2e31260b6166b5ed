"""Kernels that each do one awkward thing, fused with themselves and with others."""

import pytest

from gridloom.host.fusion import STRATEGIES
from gridloom.verif.fusion.corners import CORNERS, PARTNERS, job
from gridloom.verif.marks import quick_at


@pytest.mark.parametrize("name", CORNERS)
def test_with_itself(name, check):
    for strategy in STRATEGIES:
        check(job(**CORNERS[name]), job(**CORNERS[name], seed=1), strategy)


@pytest.mark.parametrize("name", quick_at(CORNERS, "first warp waits", "tail leaves"))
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
