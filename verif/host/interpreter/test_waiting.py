"""How many blocks the interpreter finds must be resident together."""

import pytest

from gridloom.spec.errors import InputError
from gridloom.spec.residency import Room, Waiting

# Each group of `size` blocks meets at a counter of its own, whose address is in %rd1.
ARRIVE = """div.u32 %r2, %ctaid.x, {size}; mad.wide.u32 %rd1, %r2, 4, other;
    red.global.add.u32 [%rd1], 1; again: {body} setp.lt.u32 %p1, %r1, {size}; @%p1 bra again;"""
POLL = "ld.volatile.global.u32 %r1, [%rd1];"
WAITS = {
    "volatile": POLL,
    "acquiring": "ld.acquire.gpu.u32 %r1, [%rd1];",
    "adding 0": "atom.global.add.u32 %r1, [%rd1], 0;",
    "swapping": "atom.global.cas.b32 %r1, [%rd1], 0, 0;",
    "fenced": "membar.gl; ld.global.u32 %r1, [%rd1];",
    "counting": f"{POLL} add.u32 %r3, %r3, 1; nanosleep.u32 %r3;",
    "a turn late": "mov.u32 %r1, %r3; ld.volatile.global.u32 %r3, [%rd1];",
    "giving up": f"{POLL} add.u32 %r3, %r3, 1; setp.gt.u32 %p2, %r3, 1000000; @%p2 trap;",
}


@pytest.mark.parametrize("body", WAITS.values(), ids=WAITS)
def test_only_the_blocks_that_meet_must_be_resident(bench, body):
    code = ARRIVE.format(size=5, body=body)
    assert bench(code).run(40, 1, room=Room("it", 1, 5)).waiting == Waiting(5, 5)
    assert bench(code).run(40, 1).waiting == Waiting(5, 5)
    with pytest.raises(InputError, match=r"its 40 blocks wait .* it has room for 4 \(2 SMs x 2\)"):
        bench(code).run(40, 1, room=Room("it", 2, 2))


def test_a_whole_grid_is_counted_exactly_however_large(bench):
    assert bench(ARRIVE.format(size=999, body=POLL)).run(999, 1).waiting == Waiting(999, 999)


def test_a_wait_that_shares_its_first_instruction_with_a_loop_around_it(bench):
    """Each block raises its own flag, and then waits for every flag in turn."""
    code = """mad.wide.u32 %rd1, %ctaid.x, 4, other; st.volatile.u32 [%rd1], 1;
        again: mad.wide.u32 %rd1, %r2, 4, other; ld.volatile.u32 %r1, [%rd1];
        setp.eq.u32 %p1, %r1, 0; @%p1 bra again;
        add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, %nctaid.x; @%p1 bra again;"""
    assert bench(code).run(9, 1).waiting == Waiting(9, 9)
    with pytest.raises(InputError, match=r"\): the grid is too large to be resident: its 9 blocks"):
        bench(code).run(9, 1, room=Room("it", 2, 4))


@pytest.mark.parametrize("leave", ["ret", "bra late"])
def test_a_wait_with_a_time_limit_proves_nothing(bench, leave):
    limited = f"{POLL} add.u32 %r3, %r3, 1; setp.gt.u32 %p2, %r3, 5000; @%p2 {leave};"
    code = ARRIVE.format(size=5, body=limited) + "ret; late: @%p3 trap;"
    assert bench(code).run(5, 1).waiting == Waiting(1, 5)
    assert bench(code).run(5, 1, room=Room("it", 1, 1)).waiting == Waiting(1, 1)


def test_blocks_that_take_turns_are_not_stuck(bench):
    """Each finds its flag down whenever it gives way, and always at the same instruction."""
    b = bench("""xor.b32 %r2, %r0, 1; mad.wide.u32 %rd1, %r2, 4, data;
        again: ld.volatile.u32 %r1, [out]; setp.eq.u32 %p1, %r1, 0; @%p1 bra again;
        st.volatile.u32 [out], 0; st.volatile.u32 [%rd1], 1;
        add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 50; @%p1 bra again2; ret;
        again2: ld.volatile.u32 %r1, [out]; setp.eq.u32 %p1, %r1, 0; @%p1 bra again2;
        bra again;""")
    b.data[0] = 1
    assert b.run(2, 1).waiting == Waiting(2, 2)


NEVER_SPINNING = {
    "a lock": """again: atom.global.cas.b32 %r1, [other], 0, 1; setp.ne.u32 %p1, %r1, 0;
        @%p1 bra again; atom.global.exch.b32 %r1, [other], 0;""",
    "the block before": """again: ld.volatile.u32 %r1, [other]; setp.lt.u32 %p1, %r1, %r0;
        @%p1 bra again; red.global.add.u32 [other], 1;""",
}
NO_WAITS = {
    "a retry": """again: mov.u32 %r2, %r1; add.u32 %r3, %r2, 3;
        atom.global.cas.b32 %r1, [other], %r2, %r3; setp.ne.u32 %p1, %r1, %r2; @%p1 bra again;""",
    "a queue": "again: atom.global.add.u32 %r1, [other], 1; setp.lt.u32 %p1, %r1, 99;"
    "@%p1 bra again;",
    "a probe": """again: atom.global.cas.b32 %r1, [other], 0, 1; add.u64 other, other, 4;
        setp.ne.u32 %p1, %r1, 0; @%p1 bra again;""",
    "a sum": """again: ld.volatile.u32 %r1, [other]; add.u32 %r2, %r2, %r1; add.u32 %r3, %r3, 1;
        setp.lt.u32 %p1, %r3, 20; @%p1 bra again; st.u32 [out], %r2;""",
}


@pytest.mark.parametrize("body", NEVER_SPINNING.values(), ids=NEVER_SPINNING)
def test_a_wait_is_noticed_although_the_interpreters_order_spares_it(bench, body):
    assert bench(body).run(9, 1).waiting == Waiting(1, 1)
    assert bench(body).run(1, 1).waiting is None


@pytest.mark.parametrize("body", NO_WAITS.values(), ids=NO_WAITS)
def test_other_uses_of_atomics_and_volatile_loads_are_no_waits(bench, body):
    assert bench(body).run(9, 1).waiting is None
