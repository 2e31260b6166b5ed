"""A long run resets its unit unasked, and `now` goes on. Each bench must start afresh from that."""

import pytest

from gridloom.verif.lockstep import Bench, bench_of, unit_names

WITHOUT_BUS_MODELS = [unit for unit in unit_names() if bench_of(unit).attach is Bench.attach]


@pytest.mark.parametrize("unit", WITHOUT_BUS_MODELS)
def test_a_bench_does_not_take_a_late_start_for_a_hang(unit):
    kind = bench_of(unit)
    bench = kind(next(iter(kind.cases.values())))
    bench.now = 1_000_000
    bench.prepare()
    bench.begin()
    while bench.now < 1_000_040 and not bench.wants_reset:
        bench.choose_inputs()
        bench.end_cycle()  # raises CheckError for a hang
    assert bench.now > 1_000_000
