"""The warp scheduler of docs/timing/sm.md."""

from ...spec.config import Config
from ..model import Input, Model, wire
from ..sets import members_of, next_in_turn


class WarpScheduler(Model):
    """Greedy then oldest, or loose round robin."""

    eligible = Input()
    started = Input()
    yielded = Input()
    round_robin = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.last: int | None = None
        self.spinning: set[int | None] = set()
        self.oldest_first = list(range(config.warps_per_sm))

    @wire
    def warp(self) -> int | None:
        candidates = members_of(self.eligible)
        if self.round_robin:
            return next_in_turn(candidates, self.last)
        greedy = None if self.last in self.spinning else self.last
        return next((warp for warp in (greedy, *self.oldest_first) if warp in candidates), None)

    @wire
    def chosen(self) -> int:
        return 0 if self.warp is None else 1 << self.warp

    def tick(self) -> None:
        if self.warp is not None:
            self.last = self.warp
        self.spinning -= {*members_of(self.started)}
        self.spinning |= {*members_of(self.yielded)}
        if young := members_of(self.started | self.yielded):
            self.oldest_first = [warp for warp in self.oldest_first if warp not in young] + young
