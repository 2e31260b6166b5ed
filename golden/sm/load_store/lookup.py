"""The check and look up stages of docs/timing/load_store.md, with the L1's tags."""

from dataclasses import replace

from ....spec.config import Config
from ....spec.isa import Opcode
from ...model import Input, Model, Record, wire
from .lock import Lock
from .passes import Pass

_NUMBERS = 1 << 16


def set_count(config: Config) -> int:
    return config.l1_bytes // (4 * config.lanes)


def set_of(row: int, sets: int) -> int:
    folded = 0
    while row:
        row, piece = divmod(row, sets)
        folded ^= piece
    return folded


class Lookup(Model):
    """Takes passes from `next`, and gives the sound ones, marked as hits or misses, to `found`."""

    next = Input()
    found_ready = Input()
    landed = Input()
    invalidate = Input()
    lock_grant = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sets = set_count(config)
        self.checking: Pass | None = None
        self.looking: Pass | None = None
        self.valid: dict[int, int] = {}
        """The row of each valid set."""
        self.remembered = [Record(number=0, row=row, mixed=False) for row in range(self.sets)]
        self.issued = self.open = 0
        self.strong_ahead = 0
        """The stores that have yet to land, up to the last strong one."""
        self.lock = self.part(
            Lock(),
            grant="lock_grant",
            wanted=lambda: _is_strong(self.checking),
            admitting=lambda: self.moving and _is_strong(self.checking),
            needed=lambda: _is_strong(self.looking) or self.strong_ahead > 0,
        )

    def is_open(self, store: int) -> bool:
        return (self.issued - store) % _NUMBERS < self.open

    @wire
    def leaving(self) -> Pass | None:
        return self.looking if self.found_ready else None

    @wire
    def moving(self) -> bool:
        """From check to look up."""
        if not self.checking or self.now < self.sets or (self.looking and not self.leaving):
            return False
        return self.lock.allows or not self.checking.strong

    @wire
    def next_ready(self) -> bool:
        return not self.checking or self.moving

    @wire
    def fault(self) -> Record | None:
        if not self.leaving or not self.leaving.status:
            return None
        return self.leaving.access.beat.only("block", "pc").but(status=self.leaving.status)

    @wire
    def set(self) -> int | None:
        """That of a sound far pass with lanes, as it leaves."""
        leaving = self.leaving
        uses_tables = leaving and leaving.access.far and leaving.lanes and not leaving.status
        return set_of(leaving.row, self.sets) if leaving and uses_tables else None

    @wire
    def looked(self) -> Record | None:
        leaving = self.leaving
        if not leaving or self.set is None or leaving.access.beat.opcode != Opcode.LD_GLOBAL:
            return None
        return Record(block=leaving.access.beat.block, row=leaving.row)

    @wire
    def found(self) -> Pass | None:
        if not (leaving := self.leaving) or self.set is None:
            return None if self.fault else leaving
        access, last = leaving.access, self.remembered[self.set]
        hit = self.valid.get(self.set) == leaving.row and not (access.loads and access.volatile)
        miss = access.loads and not hit
        follows = miss and self.is_open(last.number) and (last.mixed or last.row == leaving.row)
        return replace(leaving, hit=hit, miss=miss, follows=last.number if follows else None)

    def tick(self) -> None:
        if self.found and self.set is not None:
            if self.found.miss:
                self.valid[self.set] = self.found.row
            if self.found.stores:
                self._store(self.found, self.set)
        if self.landed:
            self.open, self.strong_ahead = self.open - 1, max(0, self.strong_ahead - 1)
        if self.invalidate or self.lock.acquiring:
            self.valid = {}

        if self.moving or self.leaving:
            self.looking = self.checking if self.moving else None
        if self.next_ready:
            self.checking = self.next

    def _store(self, store: Pass, at: int) -> None:
        if store.hit and store.access.size < 4:
            del self.valid[at]
        last = self.remembered[at]
        mixed = self.is_open(last.number) and (last.mixed or last.row != store.row)
        self.issued, self.open = (self.issued + 1) % _NUMBERS, self.open + 1
        self.remembered[at] = Record(number=self.issued, row=store.row, mixed=mixed)
        if store.strong:
            self.strong_ahead = self.open


def _is_strong(stage: Pass | None) -> bool:
    return stage is not None and stage.strong
