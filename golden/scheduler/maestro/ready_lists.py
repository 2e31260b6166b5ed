"""The ready lists of docs/timing/maestro.md."""

from collections import deque

from ....spec.config import Config
from ...model import Input, Model, Record, wire
from ...sets import as_set, members_of

_PAUSE = 3


class ReadyLists(Model):
    """Each slot's woken entries, in order. They stay until taken, so a pick can be undone."""

    wake = Input()
    started = Input()
    due = Input()
    choice = Input()
    preempt = Input()
    pick_ready = Input()
    taken = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.old: list[deque[Record]] = [deque() for _ in range(config.launch_slots)]
        self.new: list[deque[Record]] = [deque() for _ in range(config.launch_slots)]
        """A slot's list is its old entries, and then its new ones."""
        self.stages: deque[Record] = deque()
        """The entry aside, if any, and then the one that was read."""
        self.preempted_at = -_PAUSE - 1
        self.may_bypass = 0

    @wire
    def bid(self) -> int:
        waiting = as_set(slot for slot, entries in enumerate(self.new) if entries)
        return int(self.started & (self.due | waiting))

    @wire
    def paused(self) -> bool:
        return bool(self.preempt) or self.now <= self.preempted_at + _PAUSE

    @wire
    def bypasses(self) -> bool:
        if not self.wake or self.stages or self.paused:
            return False
        return bool(self.may_bypass >> self.wake.slot & 1)

    @wire
    def pick(self) -> Record | None:
        if self.stages and not self.preempt:
            return self.stages[0]
        return self.wake if self.bypasses else None

    def tick(self) -> None:
        reads = len(self.stages) < 2 and not self.paused
        if self.bypasses:
            self.old[self.wake.slot].append(self.wake)
            self.stages.append(self.wake)
        if self.fires("pick"):
            self.stages.popleft()
        for slot in members_of(self.choice):
            if reads and self.new[slot]:
                self.old[slot].append(self.new[slot].popleft())
                self.stages.append(self.old[slot][-1])

        quiet = not self.bid and not self.paused
        if self.wake and not self.bypasses:
            self.new[self.wake.slot].append(self.wake)
            quiet &= not self.started >> self.wake.slot & 1
        self.may_bypass = self.started if quiet else 0
        if self.taken is not None:
            self.old[self.taken].popleft()

        if self.now == self.preempted_at + 1:
            self.new = [old + new for old, new in zip(self.old, self.new, strict=True)]
            self.old = [deque() for _ in self.old]
        if self.preempt:
            self.stages.clear()
            self.preempted_at = self.now
