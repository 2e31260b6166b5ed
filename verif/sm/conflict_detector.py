"""The bench of the conflict detector."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ...golden.model import Record
from ...golden.sets import as_set, members_of
from ...golden.sm import conflict_detector as golden
from ...golden.sm.conflict_detector import EPOCHS, State
from ...hw.sm.conflict_detector import ConflictDetector
from ...spec.config import PRESETS
from ...spec.seer import CHUNK_ROWS
from .machines import SEER, SPECULATING, SpeculationBench, row_bits

_Model = golden.ConflictDetector
_LONG_EPISODES = 25
"""Of each 256. The others are brief, so that the epoch soon wraps."""
_PATIENCE = 12
_LAST_CHECK = "the last check of a judging dooms a block"
_HONEST = "a block passes although it read, and rows were written"
_RESET = "a reset in an episode"


@dataclass
class _Attempt:
    """The rows of a block that is not firm, from its opening to its commit."""

    reads: set[int] = field(default_factory=set)
    writes: set[int] = field(default_factory=set)
    faulted: bool = False
    committed: int | None = None


def _finds(m: _Model, *, writes: bool, fine: bool = True, coarse: bool = True) -> bool:
    if not m.check or m.check.writes != writes:
        return False
    first, second = m.suspects
    return bool((first if fine else ~first) & (second if coarse else ~second) & m.watched)


def _judged(m: _Model) -> int:
    return m.speculative & ~m.watched & ~m.doomed


def _meets_old_masks(m: _Model, *, wrapped: bool) -> bool:
    """The check's fine entry has blocks that an earlier episode left there."""
    if not m.check:
        return False
    entry = m.signatures[0][m.places(m.check.row)[0]]
    return bool(entry.readers | entry.writers) and (entry.epoch == m.epoch) == wrapped


_POINTS: Mapping[str, Callable[[_Model], object]] = {
    "a read and then a write": lambda m: _finds(m, writes=True),
    "a write and then a read": lambda m: _finds(m, writes=False),
    "a write matches in the fine signature only": lambda m: _finds(m, writes=True, coarse=False),
    "a write matches in the coarse signature only": lambda m: _finds(m, writes=True, fine=False),
    "a read matches in the fine signature only": lambda m: _finds(m, writes=False, coarse=False),
    "a read matches in the coarse signature only": lambda m: _finds(m, writes=False, fine=False),
    "a write holds up a read": lambda m: m.snooping and m.queue.o,
    "a write while nothing is watched lets a read by": lambda m: (
        m.written is not None and not m.watching and m.queue.o
    ),
    "a block overflows": lambda m: m.overflowing,
    "a block that is not watched looks": lambda m: m.looked and not m.read,
    "a read in the cycle of its commit": lambda m: m.read and m.commit,
    "a write in the cycle of a commit": lambda m: m.snooping and m.commit,
    "a block is doomed in the cycle of its commit": lambda m: m.commit and m.faulted & m.watched,
    "a judged block conflicts": lambda m: m.conflicting & _judged(m),
    "a judged block faults as the judging ends": lambda m: m.ending and m.faulted & _judged(m),
    "a firm block is in `faulted`": lambda m: m.faulted & ~m.speculative,
    "a firm block is closed": lambda m: m.closed is not None and not m.doomed >> m.closed & 1,
    "a block is closed before its commit": lambda m: m.used & ~m.speculative,
    "a doomed block outlasts the judging": lambda m: m.ending and m.doomed,
    "a commit without a used block": lambda m: m.commit and not m.used and not m.busy,
    "a commit while judging": lambda m: m.commit and m.judging,
    "an entry of another epoch": lambda m: _meets_old_masks(m, wrapped=False),
    "the epoch wraps": lambda m: m.ending and m.epoch == EPOCHS - 1,
}


class ConflictDetectorBench(SpeculationBench):
    cases = {
        "seer": SPECULATING["seer"],
        "least": SPECULATING["wide_seer"].updated({"signature_slots": 4, "blocks_per_sm": 1}),
        "small": PRESETS["small"].updated(SEER),
    }
    cycles = 5000

    def make_design(self) -> ConflictDetector:
        return ConflictDetector(self.case)

    def make_model(self) -> _Model:
        return _Model(self.case)

    def setup(self) -> None:
        self.lead_in = self.case.signature_slots
        self._attempts: dict[int, _Attempt] = {}
        self._commit_at: int | None = None
        self._recent = [self.rng.getrandbits(row_bits(self.case))]
        self._last_check: Record | None = None
        self._born: dict[int, int] = {}
        """For each fine entry, the number of the judgings before its last check."""
        self._judgings = 0
        self._flood: int | None = None
        """In an episode that fills the queue, the row that is read in every cycle."""
        self._looking, self._writing = (self.pace([0.03, 0.1, 0.4, 1], 20) for _ in range(2))
        self._faulting, self._closing = self.pace([0, 0, 0.02, 0.2], 20), self.pace([0.1, 1], 20)
        self.drive("commit", self._commit)
        self.drive("opened", self._open)
        self.drive("closed", self._close)
        self.drive("looked", self._look)
        self.drive("written", self._write)
        self.drive("faulted", self._fault)

        for name, when in _POINTS.items():
            self.cover(name, when)
        self.cover("checks of one entry in a row", self._follows_in_its_entry)
        self.cover(
            "an entry of the same epoch before the wrap",
            lambda m: (
                _meets_old_masks(m, wrapped=True)
                and self._born[m.places(m.check.row)[0]] < self._judgings
            ),
            waive="each entry is soon used again" if self.case.signature_slots < 2048 else None,
        )
        self.cover(
            "blocks of one episode fare differently",
            lambda m: m.ending and _judged(m) and m.doomed,
            waive="an SM holds one block" if self.case.blocks_per_sm == 1 else None,
        )
        self.cover(_LAST_CHECK, lambda m: m.conflicting & _judged(m) and len(m.findings) == 1)
        self.cover(_HONEST)
        self.cover(_RESET)

    @property
    def _blocks(self) -> range:
        return range(self.case.blocks_per_sm)

    def observe(self, ports: _Model) -> None:
        for block, attempt in list(self._attempts.items()):
            self._follow(ports, block, attempt)
        if ports.opened is not None:
            self._attempts[ports.opened] = _Attempt()

        self._last_check = ports.check
        if ports.check:
            self._born[ports.places(ports.check.row)[0]] = self._judgings
        self._judgings += ports.ending
        if ports.watching and self._judgings > EPOCHS and self.coverage.missed() == [_RESET]:
            self.hit(_RESET)
            self.reset()

    def _follow(self, ports: _Model, block: int, attempt: _Attempt) -> None:
        """The safety of the rules, from the ports alone."""
        if not ports.speculative >> block & 1:
            stale = attempt.reads & attempt.writes
            self.require(attempt.committed, f"block {block} is firm before its commit")
            self.require(not stale, f"block {block} is firm, but read the written rows {stale}")
            self.require(not attempt.faulted, f"block {block} is firm after a fault")
            if attempt.reads and attempt.writes:
                self.hit(_HONEST)
            del self._attempts[block]
            return
        attempt.faulted |= bool(ports.faulted >> block & 1)
        if ports.closed == block:
            del self._attempts[block]
        elif attempt.committed:
            late = self.now > attempt.committed + self.case.watch_slots + _PATIENCE
            self.require(not late or ports.doomed >> block & 1, f"block {block} is never judged")
        else:
            if ports.looked and ports.looked.block == block:
                attempt.reads.add(ports.looked.row)
            if ports.written is not None:
                attempt.writes.add(ports.written)
            attempt.committed = self.now if ports.commit else None

    def _follows_in_its_entry(self, m: _Model) -> bool:
        last = self._last_check
        return bool(last and m.check and last.writes != m.check.writes and last.row == m.check.row)

    def _commit(self) -> bool:
        if self._commit_at is None:
            return self.rng.random() < 0.03 and not self.model.used
        commit = self.now == self._commit_at
        if commit:
            self._commit_at = self._flood = None
        return commit

    def _open(self) -> int | None:
        rng, model = self.rng, self.model
        free = [
            b for b in self._blocks if model.states[b] is State.FIRM and not model.used >> b & 1
        ]
        if not free or model.busy or model.commit or rng.random() < 0.5 * bool(model.used):
            return None
        if self._commit_at is None:
            long = rng.randrange(EPOCHS) < _LONG_EPISODES
            self._commit_at = self.now + rng.randint(
                1, 40 + 3 * self.case.watch_slots if long else 6
            )
            if long and rng.random() < 0.2:
                self._flood = self._row()
                self._commit_at += 2 * self.case.watch_slots
        return rng.choice(free)

    def _close(self) -> int | None:
        model = self.model
        firm = as_set(b for b in self._blocks if b != model.opened) & ~model.speculative
        blocks = members_of(model.doomed | firm * (self.rng.random() < 0.1))
        return self.rng.choice(blocks) if blocks and self._closing() else None

    def _look(self) -> Record | None:
        block = self.rng.choice(
            [*members_of(self.model.watched) * 4, self.rng.choice(self._blocks)]
        )
        if self._flood is not None:
            return Record(block=block, row=self._flood)
        return Record(block=block, row=self._row()) if self._looking() else None

    def _write(self) -> int | None:
        if self._flood is not None:
            return self._flood ^ 1
        return self._row() if self._writing() else None

    def _fault(self) -> int:
        faults = self._flood is None and self._faulting()
        return faults * self.rng.getrandbits(len(self._blocks))

    def _row(self) -> int:
        """A recent row, one that shares an entry with such a one, or any."""
        rng, bits = self.rng, row_bits(self.case)
        row, piece = rng.choice(self._recent), self.case.signature_slots.bit_length() - 1
        match rng.randrange(8):
            case 0:
                pass
            case 1:
                row ^= rng.randrange(CHUNK_ROWS)
            case 2:  # both bits fall on one bit of the fine entry's number
                row ^= (1 | 1 << piece) << rng.randrange(rng.choice([4, bits - piece]))
            case 3:
                row ^= 1 << rng.randrange(bits)
            case _:
                row = rng.getrandbits(bits)
        self._recent = [*self._recent[-3:], row]
        return row
