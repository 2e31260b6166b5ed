"""The bench of the launch arbiter."""

from ....golden.model import Record
from ....golden.scheduler.maestro import launch_arbiter as golden
from ....golden.sets import as_set, members_of
from ....hw.scheduler.maestro.launch_arbiter import LaunchArbiter
from ._bench import MaestroBench


class LaunchArbiterBench(MaestroBench):
    cycles = 300

    def make_design(self) -> LaunchArbiter:
        return LaunchArbiter(self.case)

    def make_model(self) -> golden.LaunchArbiter:
        return golden.LaunchArbiter()

    def setup(self) -> None:
        self._bids = [0, 0]
        self.drive("ranking", self._ranking)
        self.drive("consumer_first", lambda: self.chance(0.5))
        self.drive("bid", lambda: self.random(len(self.slots)))

        def gives_way(model: golden.LaunchArbiter, rows: list[int]) -> bool:
            return any(rows[slot] & model.bidders for slot in members_of(model.bidders))

        self.cover_all(
            {
                "an urgent slot shuts out an older one": lambda m: any(
                    m.ranking.older[slot] & m.bidders & ~m.ranking.urgent
                    for slot in members_of(m.bidders & m.ranking.urgent)
                ),
                "an urgent producer shuts out its consumer": lambda m: (
                    m.consumer_first
                    and any(
                        m.ranking.follows[slot] & m.bidders & m.ranking.urgent
                        for slot in members_of(m.bidders & ~m.ranking.urgent)
                    )
                ),
                "a consumer goes first": lambda m: (
                    m.consumer_first and not m.ranking.urgent and gives_way(m, m.ranking.follows)
                ),
                "the oldest wins": lambda m: not m.consumer_first and gives_way(m, m.ranking.older),
            }
        )

    def observe(self, ports: golden.LaunchArbiter) -> None:
        bid = self._bids.pop(0)
        self.require((ports.choice & bid).bit_count() == bool(bid), "not just one bidder is chosen")
        self._bids.append(ports.bid)

    def _ranking(self) -> Record:
        order = self.rng.sample(self.slots, len(self.slots))
        queues = [self.rng.randrange(2) for _ in order]
        older = [order[: order.index(slot)] for slot in self.slots]
        return Record(
            urgent=self.random(len(order)) * self.chance(0.5),
            older=[as_set(row) for row in older],
            follows=[
                as_set(other for other in row if queues[other] == queues[slot])
                for slot, row in enumerate(older)
            ],
        )
