"""The bench of the core. It stands in for the register file and the memory ports."""

from collections import deque

from ...golden.model import Record
from ...golden.scheduler import core as golden
from ...hw.scheduler.core import Core
from ...spec.image import LINE_BYTES
from ..lockstep import Bench
from .faults import BAD_LIST, IMAGE_FAULTS
from .goals import planned_cycles
from .launcher.spawner import Spawner
from .machines import EACH_ENGINE, LAUNCHERS, WITH_LAUNCHER, WITH_SEER
from .runs import Planner, Run
from .seer.squasher import Squasher
from .sms import Sms
from .workloads import build_driver

_LATENCIES = (0, 0, 3, 20)
_HALTED_CYCLES = 20
_PORT_CYCLES = 2
"""What the read port adds to a latency, at the least."""


class CoreBench(Bench):
    cases = {
        **EACH_ENGINE,
        **WITH_LAUNCHER,
        "smallest_launcher": LAUNCHERS["smallest"],
        **WITH_SEER,
    }

    def make_design(self) -> Core:
        return Core(self.case)

    def make_model(self) -> golden.Core:
        return golden.Core(self.case)

    def prepare(self) -> None:
        build_driver(self.case)

    def setup(self) -> None:
        self.cycles = planned_cycles(self.case) // 2
        self._run: Run | None = None
        self._halted_at: int | None = None
        self._settings = Record(launch_latency=0, stall_limit=0, most_room=0, level_bound=0).but(
            device_launch_latency=0, nesting_depth=0
        )
        self._reads = [self.delay(_LATENCIES) for _ in golden.narrow_clients(self.case)]
        self._asked: deque[tuple[int, int, int]] = deque()
        self._writes, pausing = self.delay(_LATENCIES), self.pace([0, 0, 0, 0.3])

        self.drive("doorbell", self._doorbell)
        self.drive("settings", lambda: self._settings)
        self.drive("elapsed", lambda: 1)
        self.drive("halt", lambda: self._halted_at is not None or pausing())
        self.sink("requests", count=len(self._reads), rates=[1, 1, 0.4])
        self.drive("responses", lambda: [client.get() for client in self._reads])
        self.sink("write", rates=[1, 1, 0.4])
        self.drive("writes_idle", lambda: not self._writes)
        self.drive("landed", self._land)
        self.cover("a block waits out a halt", lambda m: m.halt and m.grids.block)

        # These come last, as whether a spawn fires depends on the other inputs.
        self._spawner = (
            Spawner(self, lambda: self.model.launcher) if self.case.device_slots else None
        )
        faults = [*IMAGE_FAULTS, BAD_LIST, "bad_retire", "block_fault"]
        squasher = Squasher(self) if "seer" in self.case.engines else None
        self._planner = Planner(self, faults, self._spawner, squasher)
        self._sms = Sms(self, self._spawner, squasher)

    def may_end(self) -> bool:
        return self._run is None

    def observe(self, ports: golden.Core) -> None:
        self._sms.step(ports, doorbell=ports.doorbell is not None)
        self._planner.goals.see(ports)
        errors = {name for name, high in vars(ports.faults).items() if high}
        if (run := self._run) is None:
            self.require(not errors, f"{', '.join(errors)} without a run")
            return
        self._serve(ports, run.words)
        if self._halted_at is not None:
            if self.now > self._halted_at + _HALTED_CYCLES:
                self.reset()
        elif errors:
            self._planner.failed(run, errors)
            self._halted_at = self.now
        elif ports.done:
            self._planner.completed(run)
            self._run = None
        self.require(self.now < run.deadline, "the run does not end")

    def _doorbell(self) -> Record | None:
        if self._run or self.model.sweeping:
            return None
        self._run = run = self._planner.next_run()
        self._sms.begin(run.schedule, run.fault)
        self._settings = self._settings.but(
            launch_latency=run.launch_latency,
            most_room=self.rng.getrandbits(1),
            level_bound=run.level_bound,
        )
        if plan := run.plan:
            self._settings = self._settings.but(
                device_launch_latency=plan.latency, nesting_depth=plan.depth
            )
        first = run.program.image.command_address // LINE_BYTES
        return Record(first=first, last=first + 2 * run.program.image.commands - 1)

    def _serve(self, ports: golden.Core, words: dict[int, int]) -> None:
        while self._asked and self._asked[0][0] <= self.now:
            _, client, data = self._asked.popleft()
            self._reads[client].put(data)
        for client, request in enumerate(ports.requests):
            if request and ports.requests_ready[client]:
                for line in range(request.word // 4, request.word // 4 + request.beats):
                    lanes = (words.get(4 * line + lane, 0) << 32 * lane for lane in range(4))
                    self._asked.append((self.now + _PORT_CYCLES, client, sum(lanes)))
        if ports.fires("write"):
            self._writes.put((words, ports.write))

    def _land(self) -> int | None:
        if (landing := self._writes.get()) is None:
            return None
        words, write = landing
        words[write.word] = write.data
        return int(write.id)
