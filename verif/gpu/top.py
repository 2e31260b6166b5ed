"""The bench of `gridloom_gpu`: software, a memory and a host link, on chains of random kernels."""

from collections.abc import Coroutine
from random import Random
from typing import Any

from cocotb.triggers import ClockCycles

from ...golden.gpu import top as golden
from ...golden.model import Record
from ...golden.scheduler.core import sweep_cycles
from ...golden.sm.warps import DRAIN
from ...host.driver import Image
from ...hw.gpu.top import Gpu
from ...spec.config import Config
from ...spec.gpu import Fault
from ..bus.axi_memory import ReadSlave, WriteSlave
from ..lockstep import Bench
from ..scheduler.programs import Program, image_words
from ..scheduler.runs import Run
from ..sm.batches import Batch, random_bases
from ..sm.faults import FAULTS
from ..sm.generator import Decks
from ..sm.machines import NARROW, NESTING, SPECULATING, WIDE, check_programs_fit
from .attempts import FAULTED, RESTARTED
from .link import Link
from .nest_runs import ABORT_WAIT, NestRuns, is_suspended
from .software import GpuSoftware
from .tours import TOUR, Tour
from .workloads import image_of, schedulers_of

_PATIENCE = 100_000
_NEST_CYCLES = _SEER_CYCLES = 6000
_LATENCIES = (0, 0, 4, 20)
_MOST_LANES_UNASKED = 64
_ABORT = "a restart in mid-run"
_ENDINGS = (*(status.name for status in Fault), "read_error", "write_error", _ABORT)
_SEER_ENDINGS = {RESTARTED: _ABORT, FAULTED: Fault.TRAP.name}


class GpuBench(Bench):
    cases = {
        "narrow": NARROW,
        "eight": NARROW.updated({"lanes": 8, "sms": 3, "engines": "maestro"}),
        "wide": WIDE.updated({"sms": 1, "engines": "dats"}),
        "launcher": NESTING,
        "seer": SPECULATING["seer"].updated({"lanes": 8, "watch_slots": 4}),
        "launcher_seer": SPECULATING["seer"].updated({"device_slots": 8}),
    }
    cycles = 6000

    @classmethod
    def check(cls, config: Config) -> None:
        check_programs_fit(config)

    @classmethod
    def too_slow(cls, config: Config) -> str | None:
        lanes = config.sms * config.lanes
        slow = f"its {lanes:,} lanes take long to simulate; name it to check it all the same"
        return slow if lanes > _MOST_LANES_UNASKED else None

    def make_design(self) -> Gpu:
        return Gpu(self.case)

    def make_model(self) -> golden.Gpu:
        return golden.Gpu(self.case)

    def prepare(self) -> None:
        rng = Random(0)
        batch = Batch(rng, self.case, Decks(rng), random_bases(rng), launches=2, pieces=0)
        for scheduler in schedulers_of(self.case):
            image_of(batch, scheduler, 0, rng)

    def setup(self) -> None:
        self._decks, self._bases, self._link = Decks(self.rng), random_bases(self.rng), Link(self)
        self._between_runs, self._runs, self._instructions = False, 0, 0
        for scheduler in schedulers_of(self.case):
            self.cover(f"a run under {scheduler}")
        for ending in _ENDINGS:
            self.cover(f"ends in {ending}")
        self.cover("a run after a restart")
        self.cover(TOUR)
        self._nests = NestRuns(self) if self.case.device_slots else None
        self.cycles = GpuBench.cycles + _NEST_CYCLES * bool(self._nests)
        self.cycles += _SEER_CYCLES * bool(self._link.attempts)
        alone = "there is one SM" if self.case.sms == 1 else None
        self.cover("SMs contend for the lock", lambda m: sum(m.lock.requests) > 1, waive=alone)
        self.cover("writers contend", lambda m: len(m.interconnect.writers.asking) > 1, waive=alone)
        self.cover("readers contend", lambda m: len(m.interconnect.readers.asking) > 1)
        self.cover("reads return out of order", lambda m: self._reads.reordered)
        self.cover(
            "a restart waits for an SM's access",
            lambda m: m.scheduler.registers.restart_wanted and not m.interconnect.idle,
        )
        self.cover(
            "blocks of two launches run at once",
            lambda m: len({w.block.header.entry for sm in m.sms for w in sm.warps.values()}) > 1,
            waive=None if self.case.engines and self.case.slots > 1 else "launches cannot overlap",
        )

    def attach(self, dut: Any) -> Coroutine[Any, Any, None]:
        self._reads = ReadSlave(self, dut, "m_axi", {}, _LATENCIES)
        self._writes = WriteSlave(self, dut, "m_axi", {}, _LATENCIES)
        self._software = GpuSoftware(self, dut)
        return self._script(dut)

    def may_end(self) -> bool:
        return self._between_runs and self._runs > 0

    def observe(self, ports: golden.Gpu) -> None:
        self._reads.step()
        self._writes.step()
        self._software.host.step()
        self._link.step(ports)
        if self._nests:
            self._nests.step(ports)
        issued = (sm.issue.chosen for sm in ports.sms)
        self._instructions += sum(1 for i in issued if i and i.instruction is not DRAIN)

    async def _script(self, dut: Any) -> None:
        software, restarted = self._software, False
        await software.identify()
        while True:
            await software.wait_until_ready(sweep_cycles(self.case) + _PATIENCE)
            self._between_runs = True
            await ClockCycles(dut.clk, 2)
            self._between_runs = False
            if self._nests and (goal := self._nests.choose(first=not self._runs)):
                completed = await self._play_nest(self._nests, goal, dut)
            else:
                completed = await self._play(self._next_ending(), dut)
            self._runs += 1
            if completed and restarted:
                self.hit("a run after a restart")
            restarted = not completed
            if restarted:
                self._link.stop()
                await software.restart()

    def _next_ending(self) -> str | None:
        """The first run is sound, so that even a short bench sees a whole one."""
        missed = self.coverage.missed()
        needed = [ending for ending in _ENDINGS if f"ends in {ending}" in missed]
        needed += [ending for point, ending in _SEER_ENDINGS.items() if point in missed]
        if not self._runs or self.rng.random() < (0.1 if needed else 0.9 if missed else 0.5):
            return None
        return self.rng.choice(needed or _ENDINGS)

    async def _play(self, ending: str | None, dut: Any) -> bool:
        """False if the run leaves the GPU in need of a restart."""
        rng, software = self.rng, self._software
        attempts = self._link.attempts
        faults = [name for name, status in FAULTS.items() if status.name == ending]
        speculates = attempts is not None and attempts.are_wanted(ending)
        batch = self._batch(ending, rng.choice(faults) if faults else None, speculates)
        untried = [
            s for s in schedulers_of(self.case) if not self.coverage.hits[f"a run under {s}"]
        ]
        scheduler = rng.choice(untried[:1] or schedulers_of(self.case))
        if speculates:
            scheduler, batch.transfers = "seer", int(not ending and rng.random() < 0.25)
        image = image_of(batch, scheduler, self._bases.image, rng)
        self._reads.words = self._writes.words = words = batch.words | image_words(image)
        self._reads.fails = lambda: ending == "read_error" and self._sms_have_warps()
        self._writes.fails = lambda: ending == "write_error" and self._sms_have_warps()
        self._link.begin(batch, words)
        self._instructions = 0

        run = Run(Program(image, []), words, ending, 1, 0, None, self.now + _PATIENCE)
        # A closed mailbox is ordinary memory.
        closed = {"mailbox_address": batch.launches[0].output & -2} if self._nests else {}
        await software.set_up(
            batch.settings.but(**closed), round_robin=self._decks.draw((False, True))
        )
        await software.ring(run)
        if ending == _ABORT:
            while not self._is_under_way(image) and self.now < run.deadline:
                await ClockCycles(dut.clk, 1)
            await ClockCycles(dut.clk, rng.randint(1, 150))
        else:
            errors = await software.wait_for_end(run)
            expected = {"block_fault" if faults else ending} - {None}
            self.require(errors == expected, f"the errors are {errors}, not {expected}")
        if faults:
            self._check_fault(batch, await software.fault())
        if ending:
            self.hit(f"ends in {ending}")
            return False

        self._link.end()
        batch.check_memory(words)
        blocks = sum(launch.blocks for launch in batch.launches)
        await software.check_counters(blocks + batch.transfers)
        if attempts:
            await software.check_speculation(attempts.speculated, attempts.squashes)
        await software.check_activity(self._instructions)
        self.hit(f"a run under {scheduler}")
        if isinstance(batch, Tour):
            self.hit(TOUR)
        return True

    def _batch(self, ending: str | None, fault: str | None, speculates: bool) -> Batch:
        common = self.rng, self.case, self._decks, self._bases
        ordinary = bool(self._runs) and not ending
        if ordinary and not speculates and TOUR in self.coverage.missed():
            return Tour(*common)
        return Batch(
            *common,
            launches=1 + speculates if ending else 3,
            pieces=3 if ordinary else 1,
            warps=(1, 2, 1, 3) if self._runs else (1, 1, 2),
            chained=True,
            fault=fault,
        )

    async def _play_nest(self, nests: NestRuns, goal: str, dut: Any) -> bool:
        """The same, for kernels that launch one another."""
        software, (nest, plan) = self._software, nests.begin(goal, self._bases)
        self._reads.words = self._writes.words = words = nest.words | image_words(nest.image)
        self._reads.fails = self._writes.fails = lambda: False
        self._link.stop()
        self._instructions = 0

        run = Run(Program(nest.image, []), words, None, 1, 0, None, self.now + _PATIENCE, plan)
        await software.set_up(nest.settings, round_robin=self._decks.draw((False, True)))
        await software.ring(run)
        if goal == ABORT_WAIT:
            while not is_suspended(self.model):
                self.require(self.now < run.deadline, "no block is suspended")
                await ClockCycles(dut.clk, 1)
            nests.stop()
            self.hit(f"ends in {goal}")
            return False
        nests.ended(goal, errors := await software.wait_for_end(run))
        if errors:
            return False
        nest.check_memory(words)
        await software.check_counters(nest.blocks)
        await software.check_launcher(nests.ledger)
        await software.check_activity(self._instructions)
        return True

    def _sms_have_warps(self) -> bool:
        return any(sm.warps for sm in self.model.sms)

    def _is_under_way(self, image: Image) -> bool:
        """If the image has a guess, a block of that has started."""
        if image.guesses:
            return any(block.launch for block in self._link.dispatched.values())
        return self._sms_have_warps()

    def _check_fault(self, batch: Batch, fault: Record) -> None:
        block = self._link.dispatched.get((fault.launch, fault.x, fault.y, fault.z))
        self.require(block and block.sm == fault.sm, f"the fault {fault} names no block that ran")
        batch.check_fault(batch.launches[fault.launch], fault.status, fault.pc)
