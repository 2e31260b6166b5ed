"""The launch table of docs/timing/queues.md."""

from ....spec.config import Config
from ...model import Input, Model, Record
from ...sets import as_set, members_of


class LaunchTable(Model):
    """The live launches in the order of their admission, from which every mask follows."""

    admit = Input()
    passed = Input()
    finished = Input()
    may_complete = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.slots = range(config.launch_slots)
        self.launches: dict[int, Record] = {}
        """Each live slot's admission, the oldest first."""
        self.have_passed: set[int] = set()
        self.live = self.graph = self.leading = self.started = 0
        self.started_before = 0
        self.completed: Record | None = None
        self.preempt = False
        self.ranking = Record(urgent=0, older=[0] * len(self.slots), follows=[0] * len(self.slots))

    def ahead(self, slot: int) -> set[int]:
        """The slots of the launches ahead of a live one."""
        order, queue = list(self.launches), self.launches[slot].queue
        return {s for s in order[: order.index(slot)] if self.launches[s].queue == queue}

    def tick(self) -> None:
        self.preempt = bool(self.ranking.urgent & self.started & ~self.started_before)
        self.started_before = self.started
        leaving = {self.completed.slot} if self.completed else set()
        ripe = members_of(self.leading & self.started & self.finished)
        self.completed = None
        if ripe and self.may_complete and not leaving:
            self.completed = self.launches[ripe[0]].only("slot", "queue")

        staying = {slot: self.ahead(slot) for slot in self.launches.keys() - leaving}
        self.leading = as_set(slot for slot, ahead in staying.items() if ahead <= leaving)
        self.started = as_set(
            slot
            for slot, ahead in staying.items()
            if slot in self.have_passed and len(ahead) <= self.launches[slot].overlap
        )

        if self.passed is not None:
            self.have_passed.add(self.passed)
        for slot in leaving:
            del self.launches[slot]
            self.have_passed.remove(slot)
        if self.admit:
            self.launches[self.admit.slot] = self.admit
            self._rank(self.admit.slot)
        self.live = as_set(self.launches)
        self.graph = as_set(slot for slot, launch in self.launches.items() if launch.graph)

    def _rank(self, slot: int) -> None:
        others = ~(1 << slot)
        older = [row & others for row in self.ranking.older]
        follows = [row & others for row in self.ranking.follows]
        older[slot], follows[slot] = as_set(self.slots) & others, as_set(self.ahead(slot))
        urgent = self.ranking.urgent & others | self.admit.urgent << slot
        self.ranking = Record(urgent=urgent, older=older, follows=follows)
