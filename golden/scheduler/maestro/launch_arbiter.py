"""The launch arbiter of docs/timing/maestro.md."""

from ...model import Input, Model
from ...sets import as_set, members_of


class LaunchArbiter(Model):
    """Chooses among the slots that bid: by priority, by place in their queue, and by age."""

    ranking = Input()
    consumer_first = Input()
    bid = Input()

    def __init__(self) -> None:
        super().__init__()
        self.bidders = self.choice = 0

    def tick(self) -> None:
        ranking = self.ranking
        left = set(members_of(self.bidders & ranking.urgent or self.bidders))
        if self.consumer_first:
            left -= {ahead for slot in left for ahead in members_of(ranking.follows[slot])}
        self.choice = as_set(
            slot for slot in left if left.isdisjoint(members_of(ranking.older[slot]))
        )
        self.bidders = self.bid
