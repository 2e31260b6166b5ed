"""The bench of the ready lists."""

from collections import deque

from ....golden.model import Record
from ....golden.scheduler.maestro import ready_lists as golden
from ....golden.sets import as_set, members_of
from ....hw.scheduler.maestro.ready_lists import ReadyLists
from ._bench import MaestroBench


class ReadyListsBench(MaestroBench):
    cycles = 3000

    def make_design(self) -> ReadyLists:
        return ReadyLists(self.case)

    def make_model(self) -> golden.ReadyLists:
        return golden.ReadyLists(self.case)

    def setup(self) -> None:
        self._lists: list[deque[int]] = [deque() for _ in self.slots]
        self._picked: deque[int] = deque()
        """The slots of the entries that were picked and are not taken."""
        self._choices = deque([0, 0])
        self._started, self._due, self._favourite = (1 << len(self.slots)) - 1, 0, 0
        self._wakes, self._takes = self.pace([1, 0.5, 0.1, 0.1]), self.pace([1, 1, 1, 0.5])
        self._preempts, self._loyal = self.pace([0, 0.02, 0.1]), self.pace([0.9, 0.9, 0])
        self.drive("started", lambda: self._started)
        self.drive("due", lambda: self._due)
        self.drive("choice", self._choices.popleft)
        self.drive("preempt", self._preempts)
        self.drive("wake", self._wake)
        self.sink("pick")
        self.drive("taken", self._take)
        self.cover_all(
            {
                "a wake is picked in its own cycle": lambda m: m.bypasses and m.pick_ready,
                "a wake steps aside": lambda m: m.bypasses and not m.pick_ready,
                "both stages are full": lambda m: len(m.stages) == 2,
                "a list is full": lambda m: any(len(kept) == self.ring for kept in self._lists),
                "the chosen list has nothing new": lambda m: (
                    m.choice and not m.new[members_of(m.choice)[0]]
                ),
                "a preemption puts entries back": lambda m: m.preempt and m.stages and self._picked,
                "a take during a preemption": lambda m: m.preempt and m.taken is not None,
                "a preemption within a pause": lambda m: m.preempt and m.now < m.preempted_at + 3,
                "a wake within a pause": lambda m: m.wake and m.now == m.preempted_at + 1,
            }
        )

    def observe(self, ports: golden.ReadyLists) -> None:
        if ports.wake:
            self._lists[ports.wake.slot].append(ports.wake.index)
        if ports.taken is not None:
            self._lists[ports.taken].popleft()
        if ports.pick and ports.pick_ready:
            kept, turn = self._lists[ports.pick.slot], self._picked.count(ports.pick.slot)
            self.require(turn < len(kept) and kept[turn] == ports.pick.index, "a pick is not due")
            self._picked.append(ports.pick.slot)
        if ports.preempt:
            self._picked.clear()

        slot = self.rng.choice(self.slots)
        bidder = slot if self.chance(0.05) else self.any_of(members_of(ports.bid))
        self._choices.append(0 if bidder is None else 1 << bidder)
        if self.chance(0.03):
            self._started = as_set(each for each in self.slots if self.chance(0.75))
            self._due = self.chance(0.2) << slot
        if self.chance(1 / (4 * self.ring)):
            self._favourite = slot

    def _wake(self) -> Record | None:
        slot = self._favourite if self._loyal() else self.rng.choice(self.slots)
        if len(self._lists[slot]) == self.ring or not self._wakes():
            return None
        return Record(slot=slot, index=self.rng.randrange(self.ring))

    def _take(self) -> int | None:
        paused = self.model.now <= self.model.preempted_at + 3
        return self._picked.popleft() if self._picked and not paused and self._takes() else None
