"""The bench of `gridloom_scheduler`: software, a memory and SMs around it, on real images."""

from collections.abc import Coroutine
from typing import Any

from cocotb.triggers import ClockCycles

from ...golden.scheduler import top as golden
from ...golden.scheduler.core import sweep_cycles
from ...hw.scheduler.top import Scheduler
from ...spec.registers import ERRORS
from ..bus.axi_memory import ReadSlave, WriteSlave
from ..lockstep import Bench
from .faults import BAD_LIST
from .goals import ABORT, ABORT_EPISODE, ABORT_NESTED, ABORT_OVERLAP, planned_cycles
from .launcher.spawner import Spawner
from .machines import EACH_ENGINE, MACHINES, SPECULATING, WITH_LAUNCHER, WITH_SEER
from .runs import Planner, Run
from .seer.squasher import Squasher
from .sms import Sms
from .software import Software
from .workloads import build_driver

_DRAIN_CYCLES = 20_000
_REST = "idle for longer than `stall_limit`"


class SchedulerBench(Bench):
    cases = {
        **EACH_ENGINE,
        "ordinary": MACHINES["ordinary"],
        **WITH_LAUNCHER,
        **WITH_SEER,
        "ordinary_seer": SPECULATING["ordinary"],
    }

    def make_design(self) -> Scheduler:
        return Scheduler(self.case)

    def make_model(self) -> golden.Scheduler:
        return golden.Scheduler(self.case)

    def prepare(self) -> None:
        build_driver(self.case)

    def setup(self) -> None:
        self.cycles = planned_cycles(self.case)
        faults, self._spawner = [*ERRORS, BAD_LIST, ABORT, ABORT_OVERLAP], None
        if self.case.device_slots:
            faults.append(ABORT_NESTED)
            self._spawner = Spawner(self, lambda: self.model.core.launcher)
        squasher = None
        if "seer" in self.case.engines:
            faults.append(ABORT_EPISODE)
            squasher = Squasher(self, flat=True)
        self._planner = Planner(self, faults, self._spawner, squasher)
        self._sms = Sms(self, self._spawner, squasher)
        self._between_runs = self._running = False
        self._ripe: dict[str, object] = {}
        """For each restart that waits for its moment, whether that has come."""
        self.cover("round robin", lambda m: m.dispatch and not m.registers.settings.most_room)
        self.cover("most room", lambda m: m.dispatch and m.registers.settings.most_room)
        self.cover("a counter read in a run", lambda m: m.counters.total and m.events.busy_cycles)
        self.cover("an interrupt", lambda m: m.irq)
        self.cover("a run after a restart")
        self.cover(_REST)
        self.cover(
            "reads return out of order",
            lambda m: self._reads.reordered,
            waive=None if self.case.engines or self._spawner else "there is one reader",
        )

    def attach(self, dut: Any) -> Coroutine[Any, Any, None]:
        self._reads = ReadSlave(self, dut, "m_axi", {})
        self._writes = WriteSlave(self, dut, "m_axi", {})
        self._software = Software(self, dut)
        return self._script(dut)

    def may_end(self) -> bool:
        return self._between_runs

    def observe(self, ports: golden.Scheduler) -> None:
        self._reads.step()
        self._writes.step()
        self._software.host.step()
        core = ports.core
        self._sms.step(ports, doorbell=core.doorbell is not None)
        self._planner.goals.see(core)
        self._running = core.commands.busy or core.doorbell is not None
        self._ripe = {
            ABORT_OVERLAP: core.has_maestro and core.commands.started & ~core.commands.leading,
            ABORT_NESTED: core.launcher.held,
            ABORT_EPISODE: core.has_seer and core.seer.attempts.held,
        }
        for abort, ripe in self._ripe.items():
            if ripe and ports.registers.restart:
                self.hit(f"ends in {abort}")

    async def _script(self, dut: Any) -> None:
        software, restarted = self._software, False
        restart_cycles = sweep_cycles(self.case) + _DRAIN_CYCLES
        await software.identify()
        while True:
            await software.wait_until_ready(restart_cycles)
            self._between_runs = True
            await ClockCycles(dut.clk, 2)
            self._between_runs = False
            completed = await self._play(self._planner.next_run(), dut)
            if completed and restarted:
                self.hit("a run after a restart")
            restarted = not completed
            if restarted:
                self._sms.begin(None, "stall")
                if self._spawner:
                    self._spawner.stop()
                await software.restart()
            elif not self.coverage.hits[_REST] and self.now > self.cycles // 2:
                await software.rest(restart_cycles)
                self.hit(_REST)

    async def _play(self, run: Run, dut: Any) -> bool:
        """False if the run leaves the scheduler in need of a restart."""
        self._reads.words = self._writes.words = run.words
        self._reads.unwritten = 0
        self._reads.fails = lambda: run.fault == "read_error" and self.rng.random() < 0.3
        self._writes.fails = lambda: run.fault == "write_error"
        self._sms.begin(run.schedule, run.fault)

        await self._software.ring(run)
        if run.fault == ABORT:
            await ClockCycles(dut.clk, self.rng.randint(1, 150))
            self.hit(f"ends in {ABORT}")
            return False
        if run.fault in self._ripe:
            while self._running and not self._ripe[run.fault] and self.now < run.deadline:
                await ClockCycles(dut.clk, 1)
            return False
        if errors := await self._software.wait_for_end(run):
            self._planner.failed(run, errors)
            return False
        blocks = self._planner.completed(run)
        self.require(not self._reads.unwritten, "memory was read outside the image")
        await self._software.check_counters(blocks)
        if self._spawner:
            await self._software.check_launcher(self._spawner.ledger)
        if "seer" in self.case.engines:
            await self._software.check_seer(run.schedule)
        return True
