"""Following a GPU's speculative blocks, by its `trace` ports and its writes."""

from collections.abc import Mapping

from ...golden.gpu.top import Gpu
from ...golden.model import Record
from ...golden.sets import members_of
from ...spec.image import LINE_BYTES
from ..lockstep import Bench
from ..sm.batches import Batch

Name = tuple[int, int]
"""The numbers of a launch and of one of its blocks."""

RESTARTED = "a restart while a block is speculative"
FAULTED = "a squashed block has its fault when it runs again"
_PASSED = "a speculative block passes"
_REISSUED = "a squashed block runs again to its end"
_SQUASHED_EARLY = "a squash before its commit"
_SQUASHED_LATE = "a squash after its commit"
_SOUND = (_PASSED, _REISSUED, _SQUASHED_EARLY, _SQUASHED_LATE)
FOREIGN = "another SM's write dooms a block"


class Attempts:
    """Nothing of a block that starts early may show before its commit, or if it is squashed."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._lander: int | None = None
        for name in (*_SOUND, FAULTED):
            bench.cover(name)
        bench.cover(FOREIGN, waive="there is one SM" if bench.case.sms == 1 else None)
        bench.cover(
            RESTARTED,
            lambda m: m.scheduler.registers.restart and any(s.detector.watching for s in m.sms),
        )

    def are_wanted(self, ending: str | None) -> bool:
        """Whether the next run should speculate."""
        points = (RESTARTED, FAULTED) if ending else (*_SOUND, FOREIGN)
        needed = set(points) & set(self._bench.coverage.missed())
        return bool(needed) or self._bench.rng.random() < 0.3

    def begin(self, batch: Batch) -> None:
        self.speculated = self.squashes = 0
        self._owners = batch.owners()
        self._early: set[Name] = set()
        """Speculative, and their commit has not come."""
        self._unproven: set[Name] = set()
        self._undone: set[Name] = set()
        self._writers: set[Name | None] = set()
        self._again: set[Name] = set()

    def dispatched(self, name: Name, block: Record) -> bool:
        """True for a reissue."""
        if block.speculative:
            self._bench.require(name not in self._undone, f"block {name} speculates twice")
            self.speculated += 1
            self._early.add(name)
            self._unproven.add(name)
        if name not in self._undone:
            return False
        self._bench.require(name not in self._early, f"block {name} runs again before its commit")
        self._undone.remove(name)
        self._again.add(name)
        return True

    def ended(self, name: Name, status: int) -> None:
        if name in self._again:
            self._bench.hit(FAULTED if status else _REISSUED)
        elif name in self._unproven and not status:
            self._bench.require(name not in self._early, f"block {name} ends before its commit")
            self._bench.hit(_PASSED)

    def step(self, ports: Gpu, running: Mapping[int, Name]) -> None:
        """`running` has the blocks by tag."""
        bench = self._bench
        if squash := ports.trace_squash:
            name = running[squash.tag]
            bench.require(name in self._unproven, f"the firm block {name} is squashed")
            bench.require(name not in self._writers, f"block {name} is squashed after it wrote")
            bench.hit(_SQUASHED_EARLY if name in self._early else _SQUASHED_LATE)
            self.squashes += 1
            self._unproven.remove(name)
            self._undone.add(name)
        if ports.trace_commit:
            self._early.clear()
        if (address := ports.m_axi_aw) and (data := ports.m_axi_w):
            first = address.addr // LINE_BYTES * LINE_BYTES
            owners = {self._owners.get((first + byte) // 4) for byte in members_of(data.strb)}
            bench.require(not owners & self._early, "a block writes before its commit")
            self._writers |= owners

        for number, sm in enumerate(ports.sms):
            fine, coarse = sm.detector.suspects
            if sm.detector.snooping and fine & coarse and self._lander != number:
                bench.hit(FOREIGN)
        self._lander = next((n for n, sm in enumerate(ports.sms) if sm.landed), None)
