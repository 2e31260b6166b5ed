"""Each pass does to the output what the paper says, and switching it off undoes that."""

from itertools import groupby

import pytest

from gridloom.host.fusion import Latencies, Passes
from gridloom.host.interpreter import KernelError
from gridloom.host.ptx import Instruction, Integer
from gridloom.verif.fusion.corners import CORNERS, SUM, job

EVEN = Latencies(**dict.fromkeys(Latencies.__annotations__, 4))
FIRST, SECOND = 1000, 2000
BRANCH = "mov.u32 a, %ctaid.x; setp.eq.u32 p, a, 0; @p bra over; not.b32 x, x; over:"


def chain(start, length, opcode="add"):
    """Dependent instructions, which the output shows by their literals."""
    return "".join(f"{opcode}.u32 x, x, {start + number};" for number in range(length))


def loop(rounds, body):
    return f"{rounds} top: {body} sub.s32 c, c, 1; setp.gt.s32 p, c, 0; @p bra top;"


def blocks(fused):
    """The literals of chains, for each stretch of the output between labels and branches."""

    def is_plain(step):
        return isinstance(step, Instruction) and step.opcode != "bra"

    def literals(steps):
        last = (step.operands[-1] for step in steps if step.operands)
        return [one.value for one in last if isinstance(one, Integer) and one.value >= FIRST]

    stretches = groupby(fused.module.function[fused.name].body, is_plain)
    return [found for plain, steps in stretches if plain and (found := literals(steps))]


def order(fused):
    return [literal for block in blocks(fused) for literal in block]


def runs(literals):
    """How many instructions come from one kernel before the other has its turn."""
    return [len(list(run)) for _, run in groupby(literals, lambda literal: literal >= SECOND)]


def test_weaving_alternates_and_keeps_each_kernels_order(check):
    first, second = job(chain(FIRST, 20)), job(chain(SECOND, 20))
    woven = order(check(first, second, latencies=EVEN, passes=Passes(slice=False)))
    assert [one for one in woven if one < SECOND] == list(range(FIRST, FIRST + 20))
    assert [one for one in woven if one >= SECOND] == list(range(SECOND, SECOND + 20))
    assert runs(woven) == [1] * 40
    joined = check(first, second, latencies=EVEN, passes=Passes(slice=False, weave=False))
    assert runs(order(joined)) == [20, 20]


def test_a_slow_instruction_is_followed_by_as_many_quick_ones_as_fill_it(check):
    first, second = job(chain(FIRST, 6, "rem")), job(chain(SECOND, 30))
    latencies = Latencies(**vars(EVEN) | {"slow": 20})
    woven = check(first, second, latencies=latencies, passes=Passes(slice=False))
    assert set(runs(order(woven))[2:-2]) == {1, 5}


def test_merging_puts_two_loops_into_one(check):
    first, second = (
        job(loop(f"mov.u32 c, {rounds};", chain(start, 6)))
        for rounds, start in ((5, FIRST), (8, SECOND))
    )

    def mixed(fused):
        return any(len(runs(block)) > 1 for block in blocks(fused))

    assert mixed(check(first, second))
    assert not mixed(check(first, second, passes=Passes(merge=False)))
    assert not mixed(check(first, second, "vertical"))
    assert not mixed(check(first, second, "horizontal"))


def test_slices_are_no_longer_than_the_mean_block(check):
    """Without weaving, each run of the output is one slice."""
    first, second = (job(chain(start, 60) + BRANCH) for start in (FIRST, SECOND))
    steps = sum(1 for _ in first.module.function["k"].instructions())
    # The chain's block, the arm and the final store; the branch itself takes no time.
    mean = (steps - 1) // 3
    sliced = runs(order(check(first, second, latencies=EVEN, passes=Passes(weave=False))))
    assert max(sliced) == mean < 30
    whole = check(first, second, latencies=EVEN, passes=Passes(weave=False, slice=False))
    assert runs(order(whole)) == [60, 60]


def test_uniform_kernels_share_their_barriers(check):
    def barriers(fused):
        steps = fused.module.function[fused.name].instructions()
        return sum(step.opcode in ("bar", "barrier") for step in steps)

    first, second = job(**CORNERS["barriers"]), job(**CORNERS["barriers"], seed=1)
    assert (barriers(check(first, second)), barriers(check(first, second, "vertical"))) == (2, 4)


# The second warp is still in the first kernel's loop when the second kernel comes to its barrier.
LATE_WARP = loop("shr.u32 c, t, 5; mul.lo.u32 c, c, 60;", chain(FIRST, 4)) + "bar.sync 0;"
PUNCTUAL = loop("mov.u32 c, 20;", chain(SECOND, 4)) + "bar.sync 0;"
# The threads that have left wait at the second kernel's barrier, and the rest for them.
LEAVERS = f"setp.ge.u32 p, t, 21; @p ret; {SUM} bar.sync 0;"


@pytest.mark.parametrize(
    ("first", "strategy"), [(LATE_WARP, "weave"), (LEAVERS, "weave"), (LEAVERS, "vertical")]
)
def test_a_pair_deadlocks_only_when_avoidance_is_off(first, strategy, check):
    pair = job(first), job(PUNCTUAL, seed=1)
    check(*pair, strategy)
    with pytest.raises(KernelError, match="deadlock"):
        check(*pair, strategy, passes=Passes(avoid_deadlock=False))
