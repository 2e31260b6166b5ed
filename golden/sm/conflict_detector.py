"""The conflict detector of docs/timing/speculation.md."""

from enum import Enum, auto

from ...spec.config import Config
from ...spec.seer import CHUNK_ROWS
from ..fifo import Fifo
from ..model import Input, Model, Record, wire
from ..sets import as_set
from .load_store.lookup import set_of

EPOCHS = 256
_CHECK_CYCLES = 2


class State(Enum):
    FIRM = auto()
    WATCHED = auto()
    JUDGED = auto()
    DOOMED = auto()


class ConflictDetector(Model):
    """Dooms each block that may have read a row which was written while it was watched."""

    opened = Input()
    closed = Input()
    looked = Input()
    written = Input()
    faulted = Input()
    commit = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.slots = config.signature_slots
        self.states = [State.FIRM] * config.blocks_per_sm
        self.used = self.epoch = 0
        self.judging = False
        self.signatures = [[Record(epoch=0, readers=0, writers=0)] * self.slots for _ in range(2)]
        """The fine one, and the coarse one."""
        self.findings: dict[int, int] = {}
        """What each check under way has found, by the cycle in which that conflicts."""
        self.queue = self.part(
            Fifo(depth=config.watch_slots), i="read", o_ready=lambda: not self.snooping
        )

    def places(self, row: int) -> tuple[int, int]:
        """The number of its entry in each signature."""
        return set_of(row, self.slots), set_of(row // CHUNK_ROWS, self.slots)

    def _mask(self, state: State) -> int:
        return as_set(block for block, own in enumerate(self.states) if own is state)

    @wire
    def watched(self) -> int:
        return self._mask(State.WATCHED)

    @wire
    def doomed(self) -> int:
        return self._mask(State.DOOMED)

    @wire
    def speculative(self) -> int:
        return self.watched | self._mask(State.JUDGED) | self.doomed

    @wire
    def watching(self) -> bool:
        return bool(self.watched)

    @wire
    def busy(self) -> bool:
        return self.now < self.slots or self.judging

    @wire
    def read(self) -> Record | None:
        return self.looked if self.looked and self.watched >> self.looked.block & 1 else None

    @wire
    def overflowing(self) -> int:
        return 1 << self.read.block if self.read and not self.queue.i_ready else 0

    @wire
    def snooping(self) -> bool:
        return self.written is not None and self.watching

    @wire
    def check(self) -> Record | None:
        """The one that begins: whether it `writes`, its `row` and the `blocks` that it concerns."""
        if self.snooping:
            return Record(writes=True, row=self.written, blocks=self.watched)
        read = self.queue.o
        return read and Record(writes=False, row=read.row, blocks=1 << read.block)

    @wire
    def entries(self) -> list[Record]:
        """Those of the check, as it sees them."""
        if not self.check:
            return []
        places = zip(self.signatures, self.places(self.check.row), strict=True)
        empty = Record(epoch=self.epoch, readers=0, writers=0)
        return [table[at] if table[at].epoch == self.epoch else empty for table, at in places]

    @wire
    def suspects(self) -> list[int]:
        """The blocks that each signature would find alone."""
        check = self.check
        if not check:
            return [0, 0]
        return [e.readers if check.writes else e.writers & check.blocks for e in self.entries]

    @wire
    def conflicting(self) -> int:
        return self.findings.get(self.now, 0)

    @wire
    def ending(self) -> bool:
        """The judging ends."""
        return self.judging and self.queue.empty and not self.findings

    def tick(self) -> None:
        self.states = [self._next(block, state) for block, state in enumerate(self.states)]
        self.findings.pop(self.now, None)
        if self.check:
            self._record(self.check)
        if self.ending:
            self.judging, self.epoch = False, (self.epoch + 1) % EPOCHS
        if self.commit:
            self.judging, self.used = self.judging or bool(self.used), 0
        if self.opened is not None:
            self.used |= 1 << self.opened

    def _next(self, block: int, state: State) -> State:
        if state is State.FIRM:
            return State.WATCHED if self.opened == block else state
        if state is State.DOOMED:
            return State.FIRM if self.closed == block else state
        if (self.faulted | self.overflowing | self.conflicting) >> block & 1:
            return State.DOOMED
        if state is State.WATCHED:
            return State.JUDGED if self.commit else state
        return State.FIRM if self.ending else state

    def _record(self, check: Record) -> None:
        fine, coarse = self.suspects
        self.findings[self.now + _CHECK_CYCLES] = fine & coarse
        mask = "writers" if check.writes else "readers"
        for table, at, entry in zip(
            self.signatures, self.places(check.row), self.entries, strict=True
        ):
            table[at] = entry.but(**{mask: getattr(entry, mask) | check.blocks})
