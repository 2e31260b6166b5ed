"""The scoreboard of docs/timing/sm.md."""

from ...spec.config import Config
from ..model import ANY, Input, Model, Record, wire
from ..sets import as_set, members_of


class Scoreboard(Model):
    """Each warp's busy slots, and what its next instruction asks of them."""

    decoded = Input()
    claim = Input()
    releases = Input()
    started = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        if "seer" not in config.engines:
            self.tie(started=0)
        self.slots, self.warps = config.scoreboard_slots, range(config.warps_per_sm)
        self.busy: list[dict[int, Record]] = [{} for _ in self.warps]
        """Each warp's claims, by slot."""
        self.awaits: list[set[int]] = [set() for _ in self.warps]
        self.needs = [False for _ in self.warps]

    @wire
    def slot(self) -> int:
        if not self.claim:
            return ANY
        return min(set(range(self.slots)) - set(self.busy[self.claim.warp]))

    @wire
    def blockers(self) -> list[list[Record]]:
        """For each warp, the claims that block it."""
        return [
            [
                claim
                for slot, claim in busy.items()
                if slot in awaits or (needs and len(busy) == self.slots)
            ]
            for busy, awaits, needs in zip(self.busy, self.awaits, self.needs, strict=True)
        ]

    @wire
    def clear(self) -> int:
        return as_set(warp for warp in self.warps if not self.blockers[warp])

    @wire
    def on_memory(self) -> int:
        return as_set(w for w in self.warps if any(claim.far for claim in self.blockers[w]))

    def tick(self) -> None:
        if decoded := self.decoded:
            named, busy = (decoded.d, decoded.a, decoded.b, decoded.c), self.busy[decoded.warp]
            self.awaits[decoded.warp] = {slot for slot in busy if busy[slot].register in named}
            self.needs[decoded.warp] = bool(decoded.writes)
        for release in filter(None, self.releases):
            del self.busy[release.warp][release.slot]
        if self.claim:
            self.busy[self.claim.warp][self.slot] = self.claim
        for warp in members_of(self.started):
            self.busy[warp] = {}
