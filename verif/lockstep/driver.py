"""The cocotb test behind every bench. It runs inside the simulator, in the job's folder."""

import pickle
import time
import traceback
from collections.abc import Coroutine
from pathlib import Path
from random import Random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer

from ...spec.errors import CheckError
from .bench import OVERTIME, Bench
from .job import MISMATCH, Job, Outcome
from .ports import Wire, describe
from .recording import Recorder
from .units import bench_for
from .values import decode, differences, encode, unknowns
from .workplace import JOB_FILE, OUTCOME_FILE, PROGRESS_FILE

_PERIOD_NS = 10
_SHOWN_DIFFERENCES = 8
_UNBROKEN_LENGTH = 2
_CYCLES_TO_A_RESET = 60


@cocotb.test()
async def lock_step(dut: Any) -> None:
    job, recording = pickle.loads(Path(JOB_FILE).read_bytes())
    run = _Run(job, dut, recording)
    failure = None
    try:
        await run.run()
    except CheckError as error:
        failure = f"cycle {run.bench.now}: {error}"
    except Exception:
        failure = f"cycle {run.bench.now}: the bench or the model broke\n{traceback.format_exc()}"
    if run.recorder:
        run.recorder.close()
    Path(OUTCOME_FILE).write_bytes(pickle.dumps(run.outcome(failure)))


class _Run:
    def __init__(self, job: Job, dut: Any, recording: Path | None) -> None:
        self.job, self.dut, self.bench = job, dut, bench_for(job)
        pins, wires = describe(self.bench.make_design)
        self.recorder = Recorder(recording, pins) if recording else None
        self._inputs = [wire for wire in wires if wire.inward]
        self._outputs = [wire for wire in wires if not wire.inward]
        self._handles = {pin.name: dut[pin.name] for pin in pins if pin.inward}
        self._written: dict[str, int] = {}
        self._kept_until: dict[str, int] = {}
        self._noise = Random(job.seed)
        self._error: Exception | None = None
        self._reported = 0.0

    async def run(self) -> None:
        dut, bench, edge = self.dut, self.bench, RisingEdge(self.dut.clk)
        for handle in (dut.clk, dut.cycle, *self._handles.values()):
            handle.value = 0
        dut.rst.value = 1
        await Timer(_PERIOD_NS, "ns")
        Clock(dut.clk, _PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        await edge
        self._end_reset()
        if script := bench.attach(dut):
            cocotb.start_soon(self._guarded(script))

        while not self._over():
            driven = self._drive()
            # This task waits for each edge before any bus model does, so it sees an X first.
            await edge
            self._compare(str(dut.sample.value), driven)
            bench.end_cycle()
            if bench.wants_reset or self._cuts_in():
                dut.rst.value = 1
                await edge
                self._end_reset()

    def outcome(self, failure: str | None) -> Outcome:
        job, cycles, points = self.job, self.bench.now, self.bench.coverage
        # Coverage is measured on the model, so a gap says nothing against a user's design.
        missed = points.missed()
        failure = failure or points.close(strict=job.config is None and not job.untimed)
        return Outcome(
            job=job,
            cycles=cycles,
            failure=failure,
            hits=points.hits,
            waived=points.waived,
            missed=missed,
        )

    def _cuts_in(self) -> bool:
        """Whether to reset the unit unasked, as a long run does towards its end."""
        bench = self.bench
        if type(bench).attach is not Bench.attach:  # bus models would not be told
            return False
        is_late = _UNBROKEN_LENGTH < (bench.now - bench.lead_in) / bench.cycles < self.job.length
        is_free = is_late and not bench.sweeping and not bench.coverage.missed()
        return is_free and not self._noise.randrange(_CYCLES_TO_A_RESET)

    def _end_reset(self) -> None:
        if self.recorder:
            self.recorder.edge(str(self.dut.sample.value), reset=True)
        self.dut.rst.value = 0
        self.bench.begin()

    def _drive(self) -> dict[str, Any]:
        driven = self.bench.choose_inputs()
        self.dut.cycle.value = self.bench.now
        for wire in self._inputs:
            if wire.name in driven:
                for pin, number in self._pins(wire, driven[wire.name]).items():
                    if self._written.get(pin) != number:
                        self._handles[pin].value = self._written[pin] = number
        return driven

    def _pins(self, wire: Wire, value: Any) -> dict[str, int]:
        now, cycles = self.bench.now, self.bench.lingering.get(wire.name)
        if cycles and value is not None:
            self._kept_until[wire.name] = now + cycles
        elif wire.valid and now <= self._kept_until.get(wire.name, -1):
            return {wire.valid.name: 0}
        return encode(wire, value, self._noise)

    def _compare(self, sample: str, driven: dict[str, Any]) -> None:
        model = self.bench.model
        # Only the buses, which are no arrays, may be left to cocotb's models.
        others = (wire for wire in self._inputs if wire.name not in driven and "axi" in wire.name)
        model.apply({wire.name: decode(wire, sample) for wire in others})
        if self.job.untimed:
            title, found = "an output is X or Z", list(unknowns(self._outputs, sample))
        else:
            compared = self.recorder.compared if self.recorder else None
            title, found = MISMATCH, list(differences(self._outputs, model, sample, compared))
        if self.recorder:
            self.recorder.edge(sample)
        if found:
            shown = found[:_SHOWN_DIFFERENCES]
            shown += [f"and {len(found) - len(shown)} more"] * (len(found) > len(shown))
            raise CheckError("\n  ".join([title, *shown]))
        if self.job.untimed:
            model.apply({wire.name: decode(wire, sample) for wire in self._outputs})

    def _over(self) -> bool:
        bench = self.bench
        if self._error:
            raise self._error
        if time.monotonic() - self._reported > 0.25:
            self._reported = time.monotonic()
            Path(PROGRESS_FILE).write_text(str(bench.now))
        worked, planned = bench.now - bench.lead_in, bench.cycles * self.job.length
        if worked < planned or not bench.may_end():
            return False
        limit = 2 * planned if self.job.config else max(planned, OVERTIME * bench.cycles)
        return worked >= limit or not bench.coverage.missed()

    async def _guarded(self, script: Coroutine[Any, Any, None]) -> None:
        try:
            await script
        except Exception as error:
            self._error = error
