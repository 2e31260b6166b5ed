"""The parent counters of docs/timing/maestro.md."""

from collections import deque

from ....spec.config import Config
from ...model import Input, Model, Record, wire
from ...sets import as_set
from .launches import is_present, is_void


class ParentCounters(Model):
    """Counts down the parents of the blocks in the rings, and passes other children on."""

    sweep = Input()
    occupants = Input()
    completed = Input()
    child = Input()
    claim = Input()
    settled = Input()
    visit = Input()
    task_ready = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.ring, self.group = config.scan_slots, config.scan_slots // 2
        self.counts: list[dict[int, int]] = [{} for _ in range(config.launch_slots)]
        """For each slot, the counts above zero, by index."""
        self.tags: dict[tuple[int, int], int] = {}
        """Groups, by slot and half."""
        self.on_its_way: tuple[int, int] | None = None
        self.task: Record | None = None
        self.near: Record | None = None
        """With `task`, the stage: at most one of them is there."""
        self.held = self.changed = False
        self._wakes: deque[Record | None] = deque([None] * 2, maxlen=2)
        self._parked = deque([0] * 3, maxlen=3)

    @wire
    def wake(self) -> Record | None:
        return self._wakes[0]

    @wire
    def parked(self) -> int:
        return self._parked[0]

    @wire
    def lowered(self) -> Record | None:
        return None if self.held or self.visit else self.near

    @wire
    def claim_ready(self) -> bool:
        return self.lowered is not None if self.near else self.free("task")

    @wire
    def child_ready(self) -> bool:
        return bool(self.task_ready and not (self.held or self.visit or self.claim))

    @wire
    def idle(self) -> bool:
        return not (self.task or self.near or self.changed or self.wake)

    def tick(self) -> None:
        self.changed = bool(self.visit or self.lowered)
        self._wakes.append(self._change())
        self._parked.append(as_set(slot for slot, counts in enumerate(self.counts) if counts))

        if self.near and (self.settled or self.occupants.leading >> self.near.slot & 1):
            self.held = False
        if self.claim_ready:
            self.task = self.near = None
        if self.settled:
            self.on_its_way = None
        if self.fires("child"):
            self._sort(self.child)
        if self.fires("claim"):
            self.task = Record(counter=self.claim.group * self.group, unload=1)
            self.on_its_way = self.claim.slot, self.claim.group % 2
            self.tags[self.on_its_way] = self.claim.group
        for half in range(2):
            self.tags.pop((self.completed, half), None)

    def _change(self) -> Record | None:
        """Apply this cycle's visit or lowering, and give the entry if that wakes it."""
        visit = self.visit
        if not (entry := visit or self.lowered):
            return None
        counts = self.counts[entry.slot]
        before = counts.pop(entry.index, 0)
        enters = visit and not visit.release
        after = visit.count if enters else 0 if visit else max(before - 1, 0)
        if after:
            counts[entry.index] = after
        return entry.only("slot", "index") if not after and (before or enters) else None

    def _sort(self, child: Record) -> None:
        group = child.counter // self.group
        half, launch = (child.slot, group % 2), (self.occupants, child.slot, child.turn)
        if is_present(*launch) and self.tags.get(half) == group:
            self.near = Record(slot=child.slot, index=child.counter % self.ring)
            self.held = half == self.on_its_way
        elif not is_void(*launch):
            self.task = Record(counter=child.counter, unload=0)
