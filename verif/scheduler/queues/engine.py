"""The bench of the command queues. It stands in for memory and for both engines."""

from collections import Counter

from ....golden.model import Record
from ....golden.scheduler.queues import engine as golden
from ....golden.sets import as_set, members_of
from ....hw.scheduler.queues.engine import CommandQueues
from ....spec.image import STAMPS, Opcode
from ...lockstep import Bench
from ..machines import SEQUENCED, without_dats
from ._scripts import Script, random_script

_PATIENCE = 10_000


class CommandQueuesBench(Bench):
    cases = SEQUENCED
    cycles = 2000

    def make_design(self) -> CommandQueues:
        return CommandQueues(self.case)

    def make_model(self) -> golden.CommandQueues:
        return golden.CommandQueues(self.case)

    def setup(self) -> None:
        self._script, self._flawed, self._rung = Script(), False, 0
        self._blocks: dict[int, int] = {}
        """How many each live grid has yet to place."""
        self._completions: Counter[int] = Counter()
        self._stamps_due = self._latency = 0
        self._memory, self._asked = self.delay([0, 0, 2, 20]), list[int]()
        self._ringing, self._placing = self.pace([1, 0.2]), self.pace([0.05, 0.1, 1])
        self.drive("doorbell", self._doorbell)
        self.drive("launch_latency", lambda: self._latency)
        self.drive("elapsed", lambda: 1)
        self.sink("request", rates=[1, 1, 0.3])
        self.drive("response", self._memory.get)
        self.sink("write", rates=[1, 1, 0.3])
        self.drive("finished", self._finished)
        self.drive("placed", self._placed)
        self.drive("graph_working", self.pace([0, 0.5, 0.9]))
        self.drive("working", self.pace([0, 0.5, 0.9]))

        for name, when in {
            "two queues run": lambda m: members_of(m.leading & m.started)[1:],
            "launches overlap": lambda m: m.started & ~m.leading,
            "a link": lambda m: m.link,
            "a preemption": lambda m: m.preempt,
            "waiting for the alarm alone": lambda m: m.launching and not m.timer.timing,
            "waiting for a command": lambda m: m.fetching,
            "stamps hold up a completion": lambda m: m.write and m.leading & m.started & m.finished,
            "the engine holds up the end": lambda m: m.finishing and m.working,
            "a doorbell after another": lambda m: m.doorbell and m.now > 50,
        }.items():
            self.cover(name, when)
        for name, when in {
            "a graph beside a grid": lambda m: m.graph and m.started & ~m.table.graph,
            "a graph waits for DATS": lambda m: m.graph_ran and m.graph_working,
        }.items():
            self.cover(name, when, waive=without_dats(self.case))
        self.cover("a refused command")
        self.cover("a link without its grid")
        if "seer" in self.case.engines:
            self.cover("a SPECULATE", lambda m: m.speculate)
            self.cover("weights", lambda m: m.weights)

    def may_end(self) -> bool:
        return not self.model.busy

    def observe(self, ports: golden.CommandQueues) -> None:
        for line in self._asked:
            self._memory.put(self._script.lines[line])
        first = ports.request.word // 4 if ports.fires("request") else None
        self._asked = [] if first is None else [first, first + 1]

        if admit := ports.sequencer.admit:
            self._check_admission(admit)
        if done := ports.table.completed:
            self._completions[done.queue] += 1
            self.require(not self._blocks.pop(done.slot, 0), "a grid completes before its blocks")
        self._stamps_due -= ports.fires("write")
        if ports.done:
            left = sum(map(len, self._script.launches)) + len(self._blocks)
            self.require(not left and not self._flawed, f"done, but {left} launches are left")
            self.require(not self._stamps_due, f"done, but {self._stamps_due} stamps are due")
        if ports.bad_command or ports.bad_shape:
            self.require(self._flawed, "a sound command is refused")
            stranded = self._script.ends_in_a_link
            self.hit("a link without its grid" if stranded else "a refused command")
            self.reset()
        self.require(self.now < self._rung + _PATIENCE or not ports.busy, "the run does not end")

    def _check_admission(self, admit: Record) -> None:
        launch = self._script.launches[admit.queue].popleft()
        self.require(launch.slot == admit.slot, "a launch is admitted out of its order")
        self.require(self._completions[launch.awaited] >= launch.count, "a WAIT is passed")
        self.require(self.now > self._rung + launch.cycle, "an UNTIL is passed")
        if launch.opcode == Opcode.GRID:
            self._blocks[admit.slot] = self.rng.choice([1, 2, 6])
            self._stamps_due += len(STAMPS) * self._script.stamped

    def _doorbell(self) -> Record | None:
        if self.model.busy or not self._ringing():
            return None
        self._flawed, self._rung = self.rng.random() < 0.35, self.now
        self._script = random_script(self.rng, self.case, flawed=self._flawed)
        self._latency = self.rng.choice([0, 0, 1, 5, 40])
        self._completions.clear()
        return self._script.doorbell

    def _finished(self) -> int:
        """Also the slots that hold no grid, as from BlockMaestro."""
        return as_set(slot for slot in self.model.table.slots if not self._blocks.get(slot))

    def _placed(self) -> int | None:
        slots = [slot for slot in members_of(self.model.started) if self._blocks.get(slot)]
        if not slots or not self._placing():
            return None
        slot = self.rng.choice(slots)
        self._blocks[slot] -= 1
        return slot
