"""The line reader against its model."""

import pytest
from amaranth.sim import Simulator

from gridloom.hw.bus.line_reader import LineReader
from gridloom.verif.lockstep import Job, bench_of, run_job


@pytest.mark.parametrize("case", bench_of("line_reader").cases)
def test_lock_step(case, tmp_path):
    outcome = run_job(Job("line_reader", case), tmp_path)
    assert outcome.passed, outcome.report()


def test_a_span_that_ends_just_below_its_start_runs_on():
    # The bench cannot wait for a span of nearly all memory. The first burst once crossed 4 KB.
    reader, bursts = LineReader(depth=16, burst=8), []

    async def ask(ctx):
        ctx.set(reader.span.payload, {"first": 0xFC, "last": 0xFA})
        ctx.set(reader.span.valid, 1)
        ctx.set(reader.request.ready, 1)
        for _ in range(3):
            await ctx.tick()
            if ctx.get(reader.request.valid):
                request = ctx.get(reader.request.payload)
                bursts.append((request.word // 4, request.beats))

    simulator = Simulator(reader)
    simulator.add_clock(1e-6)
    simulator.add_testbench(ask)
    simulator.run()
    assert bursts == [(0xFC, 4), (0x100, 8)]
