"""What becomes of the warps of speculative blocks, by docs/timing/speculation.md."""

from ...spec.config import Config
from ..model import Input, Model, Record, wire
from ..sets import as_set
from .conflict_detector import ConflictDetector
from .warps import DRAIN, Phase, Warp

NO_SPECULATION = Record(
    detector=Record(speculative=0, doomed=0, used=0, watching=False, busy=False),
    speculative=0,
    doomed=0,
    behind=0,
)
"""What the other parts see of an SM without SEER."""


class Speculation(Model):
    """Holds the conflict detector, and leads doomed warps to their drains.

    `speculative`, `doomed` and `behind` are sets of warps. The detector's are masks of blocks.
    """

    opened = Input()
    ending = Input()
    looked = Input()
    written = Input()
    commit = Input()
    decoded = Input()
    faults = Input()
    refused = Input()
    """The warp that has a fault of issue, if any."""

    def __init__(self, config: Config, warps: dict[int, Warp]) -> None:
        super().__init__()
        self.warps = warps
        self.speculative = self.doomed = self.behind = 0
        self.detector = self.part(
            ConflictDetector(config),
            **{name: name for name in ("opened", "looked", "written", "commit", "faulted")},
            closed=lambda: self.ending and self.ending.slot,
        )

    @wire
    def faulted(self) -> int:
        return as_set({fault.block for fault in self.faults}) & self.detector.speculative

    @wire
    def members(self) -> list[Warp]:
        """The started warps of speculative blocks."""
        started = (warp for warp in self.warps.values() if warp.phase is not Phase.NOT_STARTED)
        return [warp for warp in started if self.detector.speculative >> warp.block.slot & 1]

    @wire
    def missed(self) -> int:
        return as_set(slot for slot, warp in self.warps.items() if warp.phase is Phase.MISSED)

    @wire
    def freed(self) -> list[Warp]:
        return self._doomed(Phase.AT_BARRIER)

    @wire
    def cut_short(self) -> list[Warp]:
        """The warps that are buffered with a drain from the next cycle."""
        warps = [warp for warp in self._doomed(Phase.BUFFERED) if warp.buffer is not DRAIN]
        refused = self.refused
        if refused in self.members and refused.phase in (Phase.RESOLVING, Phase.FENCED):
            warps.append(refused)
        return warps

    def _doomed(self, phase: Phase) -> list[Warp]:
        return [w for w in self.warps.values() if self.doomed >> w.slot & 1 and w.phase is phase]

    def tick(self) -> None:
        for warp in self.freed:
            warp.phase = Phase.HUNGRY
        for warp in self.cut_short:
            warp.phase, warp.buffer = Phase.BUFFERED, DRAIN
        self.behind = self.missed | self.behind & ~(1 << self.decoded.warp if self.decoded else 0)
        doomed = self.detector.doomed
        self.speculative = as_set(warp.slot for warp in self.members)
        self.doomed = as_set(warp.slot for warp in self.members if doomed >> warp.block.slot & 1)
