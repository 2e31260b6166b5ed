"""Footprints, and the latency model."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gridloom.host.footprint import READ, WRITE
from gridloom.spec.config import Config


def touched(boxes):
    return {
        (block, use, address + row * stride + byte)
        for address, width, stride, rows, block, use, _ in boxes.tolist()
        for row in range(rows)
        for byte in range(width)
    }


def random_indices(generator, count):
    """Runs of many lengths and steps, which now and then repeat at a stride. -1 is no access."""
    indices = []
    while len(indices) < count:
        run = generator.choice([0, 1, 1, 1, 2, 7, -1]) * np.arange(generator.choice([1, 3, 16, 32]))
        start, stride = generator.integers(32, 400), generator.choice([0, 16, 40])
        for row in range(generator.choice([1, 4, 8])):
            indices += list(start + row * stride + run)
    return np.where(generator.random(count) < generator.choice([0, 0.1]), -1, indices[:count])


ACCESSES = {
    "ld.global.u8 %r2, [%rd1];": (1, [READ]),
    "st.global.u16 [%rd1], t;": (2, [WRITE]),
    "ld.u32 %r2, [%rd1];": (4, [READ]),
    "st.global.u32 [%rd1], t;": (4, [WRITE]),
    "red.global.add.u64 [%rd1], 1;": (8, [READ, WRITE]),
    "ld.global.v4.u32 {%r2, %r5, %r6, %r7}, [%rd1];": (16, [READ]),
}


@pytest.mark.parametrize("access", ACCESSES)
def test_footprints_are_exact_and_loads_right(bench, access):
    size, uses = ACCESSES[access]
    b = bench(f"""
        ld.global.u32 %r1, [out]; setp.ge.s32 %p1, %r1, 0; mad.wide.s32 %rd1, %r1, {size}, other;
        @%p1 {access} st.global.u32 [out], %r2;""")
    for seed in range(25):
        generator = np.random.default_rng(seed)
        threads = int(generator.choice([16, 32, 100, 256]))
        indices = random_indices(generator, 3 * threads)
        b.data[: len(indices)], b.other[:] = indices, generator.integers(1 << 32, size=4096)
        expected = set()
        for thread, index in enumerate(indices):
            spans = [(use, b.DATA + 4 * thread, 4) for use in (READ, WRITE)]
            spans += [(use, b.OTHER + size * int(index), size) for use in uses if index >= 0]
            expected |= {(thread // threads, u, at + k) for u, at, n in spans for k in range(n)}
        boxes = b.run(3, threads, config=Config()).footprint
        assert touched(boxes) == expected
        assert np.where(boxes["rows"] > 1, boxes["stride"] > boxes["width"], ~boxes["stride"]).all()
        if uses == [READ]:
            values = b.other.view(np.uint8)[indices] if size == 1 else b.other[indices * size // 4]
            assert_array_equal(b.data[: len(indices)], values * (indices >= 0))


def test_a_block_of_a_matrix_product_is_three_boxes(bench):
    b = bench("""
        shr.u32 %r1, t, 3; and.b32 %r2, t, 7;
        mad.wide.u32 %rd1, %r1, 128, data; mad.wide.u32 %rd2, %r2, 4, other;
        again: ld.global.u32 %r4, [%rd1]; ld.global.u32 %r4, [%rd2];
        add.u64 %rd1, %rd1, 4; add.u64 %rd2, %rd2, 128;
        add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 32; @%p1 bra again;
        mad.wide.u32 %rd2, %r1, 128, %rd2; st.global.u32 [%rd2], 0;""")
    assert b.run(1, 64, config=Config()).footprint.tolist() == [
        (b.DATA, 1024, 0, 1, 0, READ, 0),
        (b.OTHER, 32, 128, 32, 0, READ, 0),
        (b.OTHER + 4096, 32, 128, 8, 0, WRITE, 0),
    ]


def test_only_global_and_constant_memory_count(bench):
    body = """.shared .u32 box; .local .u32 own; cvta.shared.u64 %rd1, box; st.u32 [%rd1], 1;
        cvta.local.u64 %rd1, own; st.u32 [%rd1], 1; ld.const.u32 %r1, [table+4];"""
    b = bench(body, ".const .u32 table[2];")
    boxes = b.run(config=Config()).footprint
    assert boxes.tolist() == [(b.symbols["table"] + 4, 4, 0, 1, 0, READ, 0)]


LATENCIES = {"alu_latency": 4, "slow_latency": 30, "shared_latency": 20, "memory_latency": 100}


# The bench's own six instructions issue at 0, 1, 2, 3, 7 and 11, so `out` is ready at 15.
@pytest.mark.parametrize(
    ("body", "threads", "lanes", "cycles", "work"),
    [
        ("", 32, 32, 12, 6),
        ("add.u32 %r1, t, 1; add.u32 %r2, t, 2;", 32, 32, 14, 8),
        ("add.u32 %r1, t, 1; add.u32 %r2, %r1, 2;", 32, 32, 17, 8),
        ("div.u32 %r1, t, 3; add.u32 %r2, %r1, 2;", 32, 32, 43, 8),
        ("add.f64 %rd1, data, data; mov.b64 %rd2, %rd1;", 32, 32, 43, 8),
        (".shared .u32 box; ld.shared.u32 %r1, [box]; add.u32 %r1, %r1, 1;", 32, 32, 33, 8),
        ("st.global.u32 [out], t;", 32, 32, 115, 7),
        ("st.global.u32 [out+4], t;", 32, 32, 116, 8),
        ("ld.global.u32 %r1, [out]; ld.global.u32 %r2, [out];", 32, 32, 116, 8),
        ("ld.global.u32 %r1, [out]; st.global.u32 [out], %r1;", 32, 32, 215, 8),
        ("st.global.u32 [out], t; membar.gl; st.global.u32 [out], t;", 32, 32, 215, 9),
        # The lanes go to and fro between two lines.
        ("and.b32 t, t, 1; mad.wide.u32 out, t, 128, data; ld.u32 t, [out];", 32, 32, 121, 10),
        ("", 1024, 32, 192, 192),
        ("", 1024, 128, 48, 48),
        ("", 32, 8, 24, 24),
        # Warp 1 leaves the barrier at 19, with warp 0, and not at 18.
        (
            "setp.ge.u32 %p1, t, 32; @%p1 bra a; div.u32 t, t, 3; a: bar.red.popc.u32 %r1, 0, %p1;"
            "@%p1 bra b; ret; b: div.u32 t, t, 3; mov.u32 t, t;",
            64,
            32,
            51,
            24,
        ),
    ],
)
def test_durations(bench, body, threads, lanes, cycles, work):
    outcome = bench(body).run(2, threads, config=Config(lanes=lanes, **LATENCIES))
    assert (outcome.cycles.tolist(), outcome.work.tolist()) == ([cycles] * 2, [work] * 2)


@pytest.mark.parametrize("timing", ["simple", "pipeline"])
@pytest.mark.parametrize(
    ("body", "trips_before", "trips_after"),
    [
        ("ld.global.u32 %r1, [out]; st.global.u32 [out], %r1;", 1, 1),
        ("st.global.u32 [out], t; membar.gl; st.global.u32 [out], t;", 0, 2),
        ("red.global.add.u32 [out], t;", 0, 1),
        (".shared .u32 box; st.shared.u32 [box], t; ld.global.u32 %r1, [out];", 1, 0),
    ],
)
def test_the_first_store_parts_a_blocks_trips_to_memory(
    bench, timing, body, trips_before, trips_after
):
    trip, cold = 100_000, 2 * (timing == "pipeline")  # for the descriptor and the code
    outcome = bench(body).run(1, 1, config=Config(sms=1, timing=timing, memory_latency=trip))
    before, after = int(outcome.first_store[0]), int(outcome.cycles[0] - outcome.first_store[0])
    assert round(before / trip) == cold + trips_before
    assert trips_after <= round(after / trip) <= trips_after + ("red" in body.split("."))
