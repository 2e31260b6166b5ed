"""SMs that take blocks, hold them for a while, and retire them."""

from typing import Any

from ...golden.model import Record
from ...hw.scheduler.layouts import STATUS_BITS
from ..lockstep import Bench
from .launch_log import LaunchLog
from .launcher.spawner import Spawner
from .machines import without_dats
from .schedule import Schedule
from .seer.guess_log import GuessLog
from .seer.squasher import Squasher

_TOGETHER = "two parents end together"
_BEAT = 16
_PAUSE = 24
_STRAGGLING = 160


class Sms:
    """Drives `dispatch_ready` and `retire`, and tells `schedule` of both. `step` each cycle.

    With a `spawner`, blocks launch grids. The blocks of those are told only to that. With a
    `squasher`, some speculative blocks fail.
    """

    def __init__(self, bench: Bench, spawner: Spawner | None, squasher: Squasher | None) -> None:
        self.schedule: Schedule | LaunchLog | GuessLog | None = None
        self.fault: str | None = None
        """The error to cause, if it is `stall`, `block_fault` or `bad_retire`."""
        self._bench, self._spawner, self._squasher = bench, spawner, squasher
        self._ends: dict[int, int] = {}
        self._offer: Record | None = None
        self._hoarding, self._hoard_until = False, 0
        self._last = Record(cycle=-2, children=set())
        self._duration = bench.latency([0, 3, 3, 20, 8 * bench.case.sms])
        self._in_step, self._retiring = bench.pace([0, 0, 1]), bench.pace([1, 1, 1, 0.6])
        bench.sink("dispatch", rates=[1, 1, 1, 1, 0.7, 0.2])
        bench.drive("retire", self._retire)

        alone = "one block runs at a time" if bench.case.slots == 1 else None
        bench.cover(_TOGETHER, waive=without_dats(bench.case) or alone)
        bench.cover("a dispatch held up", lambda m: not m.free("dispatch"))

    def begin(self, schedule: Schedule | LaunchLog | GuessLog | None, fault: str | None) -> None:
        """Forget every block, as SMs must when the scheduler restarts, and take up a new run."""
        self.schedule, self.fault, self._offer = schedule, fault, None
        self._ends.clear()
        if self._squasher:
            self._squasher.begin(schedule if isinstance(schedule, GuessLog) else None, fault)
        # Then no block ends until dispatch has paused, so that the SMs fill up.
        self._hoarding = self._bench.rng.random() < 0.5

    def step(self, ports: Any, *, doorbell: bool) -> None:
        now = self._bench.now
        if self._spawner:
            self._spawner.step()
        if isinstance(self.schedule, LaunchLog):
            self.schedule.cycle = 0 if doorbell else self.schedule.cycle + 1
        block, squasher = ports.dispatch if ports.fires("dispatch") else None, self._squasher
        again = bool(block and squasher and squasher.is_reissue(block))
        if squasher:
            squasher.step(ports)
            squasher.see_prediction(ports.predicted)
        if block:
            self._dispatch(block, again=again)
            if self._hoarding:
                self._hoard_until = now + _PAUSE
            end = now + 1 + self._duration() + self._lingering(block)
            self._ends[block.tag] = end + -end % _BEAT if self._in_step() else end
        if self._offer and ports.retire_ready:
            if squasher:
                squasher.retire(self._offer.tag)
            if self._offer.honest and self._retired_of_host(self._offer.tag) and self.schedule:
                children = set(self.schedule.retire(self._offer.tag).children)
                if self._last.cycle == now - 1 and children & self._last.children:
                    self._bench.hit(_TOGETHER)
                self._last = Record(cycle=now, children=children)
            doubled = self.fault == "bad_retire" and self._offer.honest
            self._offer = self._offer.but(honest=False) if doubled else None

    def _dispatch(self, block: Record, *, again: bool) -> None:
        spawner, from_graph = None if again else self._spawner, bool(block.ticket.from_graph)
        quiet = isinstance(self.schedule, GuessLog) and self.schedule.is_quiet(block.launch)
        from_device = spawner and spawner.dispatch(block, from_graph=from_graph, quiet=quiet)
        if self.schedule and not from_device:
            self.schedule.dispatch(block)

    def _lingering(self, block: Record) -> int:
        """One of a launch's blocks outlasts a survey, or else there would be few episodes."""
        if not isinstance(self.schedule, GuessLog) or (block.x, block.y, block.z) != (0, 0, 0):
            return 0
        return self._bench.rng.randrange(_STRAGGLING + 3 * self._bench.case.slots)

    def _retired_of_host(self, tag: int) -> bool:
        """Tell the spawner of a retirement, and say whether the block was the host's."""
        return not self._spawner or self._spawner.retire(tag).parent is None

    def _retire(self) -> Record | None:
        held = self.fault == "stall" or self._bench.now < self._hoard_until
        if self._offer or held or not self._retiring():
            return self._offer
        rng = self._bench.rng
        ended = [tag for tag, end in self._ends.items() if end <= self._bench.now]
        if self._spawner:
            ended = [tag for tag in ended if self._spawner.may_retire(tag)]
        if self._squasher:
            ended = [tag for tag in ended if self._squasher.may_retire(tag)]
        if ended:
            self._offer = Record(tag=rng.choice(ended), status=0, honest=True)
            self._hoarding = False
            del self._ends[self._offer.tag]
            if self.fault == "block_fault":
                self._offer = self._offer.but(status=rng.randrange(1, 1 << STATUS_BITS))
        return self._offer
