"""The bench of the launch table."""

from collections import defaultdict, deque

from ....golden.model import Record
from ....golden.scheduler.queues import launch_table as golden
from ....golden.sets import members_of
from ....hw.scheduler.queues.launch_table import LaunchTable
from ...lockstep import Bench
from ..machines import QUEUED


class LaunchTableBench(Bench):
    cases = QUEUED
    cycles = 1500

    def make_design(self) -> LaunchTable:
        return LaunchTable(self.case)

    def make_model(self) -> golden.LaunchTable:
        return golden.LaunchTable(self.case)

    def setup(self) -> None:
        slots = self.case.launch_slots
        self._waiting: list[int] = []
        self._queues: dict[int, deque[int]] = defaultdict(deque)
        self._admitting, self._one_queue = self.pace([0.1, 0.5, 1]), self.pace([0, 1])
        self._passing, finishing = self.pace([0.1, 0.5, 1]), self.pace([0.05, 0.3, 1])
        self.drive("admit", self._admit)
        self.drive("passed", self._passed)
        self.drive("finished", lambda: self.rng.getrandbits(slots) * finishing())
        self.drive("may_complete", self.pace([1, 1, 0.5]))

        def ripe(m: golden.LaunchTable) -> list[int]:
            return members_of(m.leading & m.started & m.finished)

        def held_by_overlap(m: golden.LaunchTable) -> bool:
            return any(len(m.ahead(slot)) > m.launches[slot].overlap for slot in m.have_passed)

        for name, when in {
            "one queue has every slot": lambda m: slots in map(len, self._queues.values()),
            "launches overlap": lambda m: m.started & ~m.leading,
            "the overlap holds one back": held_by_overlap,
            "one is finished before its turn": lambda m: m.finished & m.started & ~m.leading,
            "two could complete": lambda m: ripe(m)[1:] and m.may_complete and not m.completed,
            "a completion must wait": lambda m: ripe(m) and not m.may_complete,
            "admitted as its queue's last completes": lambda m: (
                m.admit and m.completed and list(self._queues[m.admit.queue]) == [m.completed.slot]
            ),
            "a graph": lambda m: m.graph,
            "a preemption": lambda m: m.preempt,
        }.items():
            self.cover(name, when)

    def observe(self, ports: golden.LaunchTable) -> None:
        if done := ports.completed:
            oldest = self._queues[done.queue].popleft()
            self.require(done.slot == oldest, f"slot {done.slot} completes before slot {oldest}")
        if ports.admit:
            self._queues[ports.admit.queue].append(ports.admit.slot)
            self._waiting.append(ports.admit.slot)

    def _admit(self) -> Record | None:
        rng, slot = self.rng, self.rng.randrange(self.case.launch_slots)
        if slot in members_of(self.model.live) or not self._admitting():
            return None
        return Record(
            slot=slot,
            queue=self.case.queues - 1 if self._one_queue() else rng.randrange(self.case.queues),
            overlap=rng.choice([0, rng.randrange(self.case.launch_slots), 1 << rng.randrange(5)]),
            urgent=rng.getrandbits(1),
            graph=rng.random() < 0.2,
        )

    def _passed(self) -> int | None:
        if not self._waiting or not self._passing():
            return None
        return self._waiting.pop(self.rng.randrange(len(self._waiting)))
