"""The ideal schedule and the lower bound."""

import pytest

from gridloom.sim.ideal import ideal_cycles, lower_bound_cycles
from gridloom.spec.config import Config
from gridloom.spec.errors import InputError
from gridloom.spec.nesting import Spawn
from gridloom.verif.sim.nests import Grid, launched
from gridloom.verif.sim.reference import list_schedule, random_workload, workload_of

WARP = (32, 0, 0)
ORDERED, DETACHED, TAIL, WAIT = Spawn
LONG, SHORT = Grid([1000]), Grid([100])


@pytest.mark.parametrize(("sms", "slots"), [(1, 1), (3, 4), (2, 32), (70, 1)])
def test_it_matches_a_plain_list_scheduler_on_mixed_shapes(sms, slots):
    config = Config(sms=sms, blocks_per_sm=slots, launch_cycles=0)
    for workload in map(random_workload, range(25)):
        expected = list_schedule(workload, config).cycles
        assert ideal_cycles(workload, config) == expected
        assert lower_bound_cycles(workload, config) <= expected


def test_sms_past_the_first_64_are_used():
    workload = workload_of([(130, *WARP)], [7] * 130)
    assert ideal_cycles(workload, Config(sms=130, blocks_per_sm=1)) == 7
    assert ideal_cycles(workload, Config(sms=129, blocks_per_sm=1)) == 14


def test_it_keeps_input_order_even_where_another_is_better():
    workload = workload_of([(3, *WARP)], [5, 5, 10])
    config = Config(sms=1, blocks_per_sm=2)
    assert (ideal_cycles(workload, config), lower_bound_cycles(workload, config)) == (15, 10)


def test_the_lower_bound_is_the_critical_path_or_the_work_rounded_up():
    diamond = [(0, 1), (0, 2), (1, 3), (2, 3)]
    workload = workload_of([(1, *WARP), (2, *WARP), (1, *WARP)], [1, 20, 300, 4000], diamond)
    assert lower_bound_cycles(workload, Config()) == 4301
    assert (
        lower_bound_cycles(workload_of([(3, *WARP)], [3] * 3), Config(sms=1, blocks_per_sm=2)) == 5
    )


def test_cycles_add_up_past_32_bits():
    longest = (1 << 32) - 1
    workload = workload_of([(1, *WARP)] * 3, [longest] * 3, [(0, 1), (1, 2)])
    assert ideal_cycles(workload, Config()) == lower_bound_cycles(workload, Config()) == 3 * longest


def test_a_block_that_never_fits_is_refused():
    with pytest.raises(InputError, match="can never fit"):
        ideal_cycles(workload_of([(1, 32, 0, 1 << 20)], [1]), Config())


@pytest.mark.parametrize(
    ("asks", "complete"),
    [
        ([(1, DETACHED, LONG), (2, DETACHED, LONG)], 1002),
        ([(1, ORDERED, LONG), (2, DETACHED, LONG), (2, ORDERED, SHORT)], 1101),
        ([(1, TAIL, SHORT), (2, TAIL, SHORT)], 210),
        ([(1, TAIL, SHORT), (2, DETACHED, LONG)], 1102),
        ([(0, DETACHED, SHORT), (2, WAIT, None), (2, ORDERED, SHORT), (2, WAIT, None)], 208),
        ([(1, TAIL, SHORT), (2, WAIT, None)], 110),
        ([(1, ORDERED, Grid([5], {0: [(0, TAIL, LONG)]})), (1, ORDERED, SHORT)], 1106),
    ],
)
def test_grids_from_the_device_keep_their_order_and_hold_back_the_hosts_next(asks, complete):
    workload = launched(Grid([3, 10], {1: asks}), Grid([7]))
    assert (
        ideal_cycles(workload, Config()) == lower_bound_cycles(workload, Config()) == complete + 7
    )


def test_a_waiting_block_gives_up_its_room():
    workload = launched(Grid([10], {0: [(0, DETACHED, Grid([100] * 4)), (0, WAIT, None)]}))
    ideals = [ideal_cycles(workload, Config(sms=1, blocks_per_sm=slots)) for slots in (4, 3, 2, 1)]
    assert ideals == [110, 210, 210, 410]
    assert lower_bound_cycles(workload, Config(sms=1, blocks_per_sm=2)) == 205
