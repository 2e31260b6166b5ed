"""No seed may fail a correct design by missing a cover point.

Points are measured on the model, so a bench without bus models needs no simulator to show that.
"""

import pytest

from gridloom.verif.lockstep import Bench, bench_of, unit_names
from gridloom.verif.lockstep.bench import OVERTIME

CASES = [
    (unit, case)
    for unit in unit_names()
    if bench_of(unit).attach is Bench.attach
    for case in bench_of(unit).cases
]


def missed_points(unit, case, seed):
    kind = bench_of(unit)
    bench = kind(kind.cases[case], seed)
    bench.prepare()
    bench.begin()
    while bench.coverage.missed() and bench.now - bench.lead_in < OVERTIME * bench.cycles:
        bench.choose_inputs()
        bench.end_cycle()
        if bench.wants_reset:
            bench.begin()
    return bench.coverage.missed()


@pytest.mark.parametrize(
    ("unit", "case", "seed"),
    [
        ("interconnect", "wide", 2),
        ("interconnect", "wide", 10),
        ("load_store", "small", 2),
        ("seer", "ordinary", 8),
    ],
)
def test_an_unlucky_seed_reaches_every_point(unit, case, seed):
    assert missed_points(unit, case, seed) == []


@pytest.mark.slow
@pytest.mark.parametrize(("unit", "case"), CASES)
def test_another_seed_reaches_every_point(unit, case):
    assert missed_points(unit, case, seed=5) == []
