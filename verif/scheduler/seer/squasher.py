"""What the SMs do with speculative blocks: wait for the commit, and squash some."""

from typing import Any

from ....golden.model import Record
from ....spec.errors import CheckError
from ...lockstep import Bench
from ..machines import too_few_tags
from .guess_log import GuessLog

FIRM_SQUASH, EARLY_RETIREMENT = "a squash of a firm block", "a retirement before the commit"
SQUASH_FAULTS = (FIRM_SQUASH, EARLY_RETIREMENT)
"""Each must end in `bad_squash`."""

BEFORE, AFTER = "a squash before the commit", "a squash after the commit"
LATE = "a late squash in the next episode"
_LATEST = 150
"""Cycles for which a doomed block waits for the next episode."""


class Squasher:
    """Drives `squash`. Ask it which blocks may retire, and `step` each cycle.

    With `flat`, the ports are the top's, whose payloads have named fields.
    """

    def __init__(self, bench: Bench, *, flat: bool = False) -> None:
        self._bench, self._rng, self._flat = bench, bench.rng, flat
        self._squashing, self._duration = bench.pace([1, 1, 0.3]), bench.latency([0, 5, 40])
        self.begin(None, None)
        bench.drive("squash", self._squash)
        for name in (BEFORE, AFTER, LATE):
            bench.cover(name, waive=too_few_tags(bench.case))

    def begin(self, ledger: GuessLog | None, fault: str | None) -> None:
        """Forget every block, and take up a run. Without a `ledger` it has no guesses."""
        self._ledger, self._fault = ledger, fault
        rates = [0.5] if BEFORE in self._bench.coverage.missed() else [0, 0.3, 0.6, 1, 1]
        self._failures = 0 if fault in SQUASH_FAULTS else self._rng.choice(rates)
        self.provoked = False
        """An SM has done what must end in `bad_squash`."""
        self._running, self._early, self._undone = set[int](), set[int](), set[int]()
        self._doomed: dict[int, Record] = {}
        self._offer: int | None = None

    def is_reissue(self, block: Record) -> bool:
        return block.tag in self._undone

    def may_retire(self, tag: int) -> bool:
        if self.provoked or tag in self._doomed or tag in self._undone or tag == self._offer:
            return False
        if self._fault == EARLY_RETIREMENT:
            return tag in self._early or not self._early
        return tag not in self._early and self._fault != FIRM_SQUASH

    def retire(self, tag: int) -> None:
        self._running.discard(tag)
        self.provoked |= tag in self._early

    def step(self, ports: Any) -> None:
        """Call it before this cycle's retirement, and before the ledger sees its dispatch."""
        ledger = self._ledger
        if ports.commit:
            self._early.clear()
        if ledger and ports.commit:
            ledger.commit()
        if ports.fires("dispatch"):
            self._start(ports.dispatch)
        if self._offer is not None and ports.squash_ready:
            self._undo(self._offer)
            self._offer = None

    def see_prediction(self, predicted: Any) -> None:
        """Pass on the port `predicted`."""
        if self._ledger and predicted is not None:
            self._ledger.predict(predicted.counter if self._flat else predicted)

    def _start(self, block: Record) -> None:
        self._running.add(block.tag)
        self._undone.discard(block.tag)
        if not block.speculative:
            return
        if not self._ledger and not self._fault:
            raise CheckError(f"a block of launch {block.launch:#x} is speculative without a guess")
        self._early.add(block.tag)
        # Without a ledger the run has been given up, and a squash could outlast the restart.
        if self._ledger and self._rng.random() < self._failures:
            first = BEFORE in self._bench.coverage.missed()
            when = BEFORE if first else self._rng.choice([BEFORE, BEFORE, AFTER, LATE, LATE])
            self._doomed[block.tag] = Record(when=when, end=self._bench.now + self._duration())

    def _undo(self, tag: int) -> None:
        if self._doomed.pop(tag, None) is None:
            self.provoked = True
            return
        self._undone.add(tag)
        self._bench.hit(BEFORE if tag in self._early else LATE if self._early else AFTER)
        if self._ledger:
            self._ledger.squash(tag)

    def _is_due(self, tag: int, fate: Record) -> bool:
        waited = self._bench.now - fate.end
        if fate.when != BEFORE and tag in self._early:
            return False
        return bool(
            waited
            > (_LATEST + 4 * self._bench.case.slots if fate.when == LATE and not self._early else 0)
        )

    def _squash(self) -> Record | int | None:
        if self._offer is None and not self.provoked and self._squashing():
            due = [tag for tag, fate in self._doomed.items() if self._is_due(tag, fate)]
            due = sorted(self._running - self._early) if self._fault == FIRM_SQUASH else due
            self._offer = self._rng.choice(due) if due else None
        return Record(tag=self._offer) if self._flat and self._offer is not None else self._offer
