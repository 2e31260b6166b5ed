"""What the scheduler and the launches ahead are to an SM that speculates, in its bench."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from ...golden.model import Record
from ...golden.sets import members_of
from ...golden.sm.top import Sm
from ...spec.image import LINE_BYTES
from ...spec.seer import SQUASHED
from ..lockstep import Bench
from .batches import Batch
from .faults import FAULTS
from .gambles import HAZARDS, Gamble
from .generator import Decks
from .launches import Launch
from .machines import row_bits
from .memory import Words
from .speculation_points import DOOMS, POINTS, cover_speculation
from .streaks import Streak

_LENGTHS = (4, 50, 200, 500, 900)
"""The most cycles from an episode's first block to its commit."""
_DOOM_PATIENCE = 3000
_PASSED = "an early block passes"
_REISSUED = "a squashed block runs again"
_EVICTED = "a load misses only because of a commit"
_USED = "the loader passes over a used slot"
_OVERFLOW = "an overflow dooms a block"
_ORPHAN = "a write to a row that a block before the watched one read"
_OWN_POINTS = (_PASSED, _REISSUED, _EVICTED, _ORPHAN)
_HAZARDS = {
    **dict.fromkeys(DOOMS, "an endless loop"),
    **{f"{FAULTS[name].name} dooms a block": name for name in HAZARDS if name in FAULTS},
    "an illegal access dooms a block": "an illegal access",
    "an illegal fence becomes a drain": "an illegal fence",
    "a doomed warp is draining after its end": "an early exit",
    "a finished block is doomed": "an early exit",
    "a finished block waits for its commit": "an early exit",
    _OVERFLOW: "a burst of loads",
    "an atomic is held": "a wild atomic",
    "a branch through a register is held": "a wild jump",
}
"""For some cover points, the hazard that leads there."""


@dataclass
class _Attempt:
    launch: Launch
    number: int
    offer: Record
    early: bool
    """It is speculative, and its commit has not come."""
    again: bool = False
    wrote: bool = False


def _share(missed: Sequence[str]) -> float:
    """Of the batches that speculate. A rare point of either side must not starve the other's."""
    ours = sum(point in POINTS or point in _OWN_POINTS for point in missed)
    if not missed or 0 < ours < len(missed):
        return 0.4
    return 1 if ours else 0


class Episodes:
    """Drives `commit` and `written`, after `block`. Call `step` in each cycle."""

    def __init__(self, bench: Bench, words: Words, decks: Decks) -> None:
        self._bench, self._words, self._decks, self._rng = bench, words, decks, bench.rng
        self._attempts: dict[int, _Attempt] = {}
        """By tag, the blocks that the SM has."""
        self._undone: list[_Attempt] = []
        self._open = self._locking = False
        self._patient = False
        """Episodes are long, and leave their blocks to go astray."""
        self._staggered = False
        """An early block is squashed soon, and only then does the next one come."""
        self._swamped = False
        """Writes leave the detector no cycle in which to check a read."""
        self._due: int | None = None
        self._stale: deque[int] = deque()
        self._read: dict[int, int] = {}
        """The row that each block slot last read."""
        self._signed: dict[int, int] = {}
        """The same, of the reads that the signatures have taken in this episode."""
        self._orphans: dict[int, int] = {}
        """For a slot, the signed row of the first slot that the loader passed over for it."""
        self._evicted: dict[int, int] = {}
        """By set, the rows that the L1 would have but for the last commit."""
        self._reissuing = bench.pace([1, 1, 0.005])
        self._doomed_since: dict[int, int] = {}
        self._flooding, self._mending = (
            bench.pace([0] * 8 + [0.02, 1], 20),
            bench.pace([0, 0, 0.005]),
        )
        self._idle_row = self._rng.getrandbits(row_bits(bench.case))
        self._idle_commits = bench.pace([0, 0.002, 0.03])
        cover_speculation(bench)
        alone = "an SM holds one block" if bench.case.blocks_per_sm == 1 else None
        for name in _OWN_POINTS:
            bench.cover(name, waive=alone if name == _ORPHAN else None)

    def drive(self) -> None:
        self._bench.drive("written", self._written)
        self._bench.drive("commit", self._commit)

    def gamble(self, bases: Record) -> Gamble | None:
        """The next batch, at times."""
        rng, missed = self._rng, self._bench.coverage.missed()
        self._patient = bool(set(missed) & set(_HAZARDS) - set(DOOMS)) and rng.random() < 0.8
        staggering = 0.6 if _USED in missed or _ORPHAN in missed else 0.1
        self._staggered = not self._patient and rng.random() < staggering
        self._swamped = rng.random() < (0.5 if _OVERFLOW in missed else 0.1)
        if rng.random() >= _share(missed):
            return None
        needed = sorted({_HAZARDS[point] for point in missed if point in _HAZARDS})
        hazards = [*rng.sample(needed, len(needed)), *rng.sample(HAZARDS, 2)][:2]
        fault = rng.choice(list(FAULTS)) if not missed and rng.random() < 0.3 else None
        common = rng, self._bench.case, self._decks, bases
        return Gamble(*common, hazards=hazards, pieces=0 if needed else 2, fault=fault)

    def begin(self, batch: Batch) -> None:
        """Memory has just got the batch's words."""
        self._batch, self._gated = batch, [] if isinstance(batch, Streak) else batch.launches
        self._owners = batch.owners()
        if isinstance(batch, Gamble):
            self._gated, self._open, self._due = batch.gated, True, None
            self._spoil(batch, batch.late)

    def _spoil(self, batch: Gamble, word: int) -> None:
        """Leave a word, which no gated block has read, to be written before the next commit."""
        if word in batch.stale:
            self._words[word] = batch.stale[word]
            self._stale.append(word)

    def holds_back(self) -> bool:
        """Whether the next block should wait."""
        return self._staggered and any(attempt.early for attempt in self._attempts.values())

    def first(self, launch: Launch, number: int, block: Record) -> Record:
        """The offer of a block's first attempt."""
        batch, gated = self._batch, launch in self._gated
        self._open |= gated and (isinstance(batch, Gamble) or self._rng.random() < 0.2)
        early = self._open and gated
        if early and isinstance(batch, Gamble):
            self._spoil(batch, batch.gate(launch, number))
        if early and self._due is None:
            longest = max(_LENGTHS) if self._patient else self._decks.draw(_LENGTHS)
            self._due = self._bench.now + self._rng.randint(longest // 2, longest)
        self._attempts[block.tag] = _Attempt(launch, number, block.but(speculative=early), early)
        return self._attempts[block.tag].offer

    def reissue(self) -> Record | None:
        """The offer of a squashed block whose commit has come, if any."""
        undone = next((attempt for attempt in self._undone if not attempt.early), None)
        if not undone or not self._reissuing():
            return None
        self._undone.remove(undone)
        offer = undone.offer.but(speculative=False)
        self._attempts[offer.tag] = _Attempt(undone.launch, undone.number, offer, False, again=True)
        return offer

    def step(self, ports: Sm) -> None:
        require, now = self._bench.require, self._bench.now
        if ports.write:
            self._check_write(ports.write)
        firm = any(not attempt.early for attempt in self._attempts.values())
        require(firm or self._locking or not ports.lock_request, "an early block wants the lock")
        self._locking = ports.lock_request
        doomed = members_of(ports.detector.doomed)
        self._doomed_since = {slot: self._doomed_since.get(slot, now) for slot in doomed}
        oldest = min(self._doomed_since.values(), default=now)
        require(ports.failed or now < oldest + _DOOM_PATIENCE, "a doomed block does not end")

        if ports.end and ports.end_ready and ports.end.tag in self._attempts:
            self._end(self._attempts.pop(ports.end.tag), ports.end.status)
        if looked := ports.load_store.looked:
            self._read[looked.block] = looked.row
        self._follow_signatures(ports)
        self._follow_l1(ports)
        if ports.commit:
            self._open, self._due, self._signed, self._orphans = False, None, {}, {}
            for attempt in (*self._attempts.values(), *self._undone):
                attempt.early = False

    def _follow_signatures(self, ports: Sm) -> None:
        if (check := ports.detector.check) and not check.writes:
            self._signed |= dict.fromkeys(members_of(check.blocks), check.row)
        if (slot := ports.loader.opened) is not None:
            first = min(set(range(slot + 1)) - ports.loader.blocks.keys())
            if first < slot and first in self._signed:
                self._orphans[slot] = self._signed[first]

    def _follow_l1(self, ports: Sm) -> None:
        lookup = ports.load_store.lookup
        if lookup.found and lookup.found.miss and lookup.set is not None:
            row = self._evicted.pop(lookup.set, None)
            if row == lookup.found.row and not lookup.found.access.volatile:
                self._bench.hit(_EVICTED)
        if ports.loader.invalidate or ports.load_store.data.invalidate or lookup.lock.acquiring:
            self._evicted = {}
        elif lookup.invalidate:
            self._evicted = dict(lookup.valid)

    def _check_write(self, write: Record) -> None:
        words = {(LINE_BYTES * write.line + byte) // 4 for byte in members_of(write.strobes)}
        owners = {self._owners.get(word) for word in words}
        for attempt in self._attempts.values():
            if (self._batch.launches.index(attempt.launch), attempt.number) in owners:
                self._bench.require(not attempt.early, "a block writes before its commit")
                attempt.wrote = True

    def _end(self, attempt: _Attempt, status: int) -> None:
        require = self._bench.require
        if status == SQUASHED:
            require(attempt.offer.speculative, "a firm block is squashed")
            require(not attempt.wrote, "a block is squashed after it wrote")
            self._undone.append(attempt)
            if self._due and not any(other.early for other in self._attempts.values()):
                self._due = min(self._due, self._bench.now + self._rng.randint(1, 60))
        elif not status:
            require(not attempt.early, "a block ends before its commit")
            if attempt.again or attempt.offer.speculative:
                self._bench.hit(_REISSUED if attempt.again else _PASSED)
        else:
            spoiled = attempt.launch.spoiled
            require(spoiled or not attempt.early, "an early block's fault stops the SM")

    def _is_due(self) -> bool:
        return self._due is not None and self._bench.now >= self._due

    def _written(self) -> int | None:
        if (orphan := self._orphan()) is not None:
            return orphan
        soon = self._staggered and self._bench.model.detector.watching
        if self._stale and (self._is_due() or soon or (self._mending() and not self._patient)):
            word = self._stale.popleft()
            self._words[word] = self._batch.words[word]
            return word // self._bench.case.lanes
        if self._swamped:
            return self._idle_row
        if self._patient:
            return None
        if (row := self._aim()) is not None:
            return row
        return self._idle_row if self._flooding() else None

    def _orphan(self) -> int | None:
        """A row that would doom a block, had the loader given it the slot that it passed over."""
        for slot in members_of(self._bench.model.detector.watched):
            if slot in self._orphans:
                self._bench.hit(_ORPHAN)
                return self._orphans.pop(slot)
        return None

    def _aim(self) -> int | None:
        """A row that dooms a warp in a state in which none has been, or now and then in any."""
        model, hits = self._bench.model, self._bench.coverage.hits
        wanted = [holds for name, holds in DOOMS.items() if not hits[name] or self._is_whim()]
        for warp in model.warps.values():
            watched = model.detector.watched >> warp.block.slot & 1
            if watched and any(holds(model, warp) for holds in wanted) and self._rng.random() < 0.1:
                return self._read.get(warp.block.slot)
        return None

    def _is_whim(self) -> bool:
        return self._rng.random() < 0.003

    def _commit(self) -> bool:
        """Other streams have episodes too, in which this SM gets no block."""
        block = self._bench.model.block
        if self._stale or (block and block.speculative):
            return False
        return self._is_due() if self._open else self._idle_commits()
