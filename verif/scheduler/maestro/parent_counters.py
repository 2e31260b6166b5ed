"""The bench of the parent counters."""

from ....golden.model import Record
from ....golden.scheduler.maestro import parent_counters as golden
from ....golden.scheduler.maestro.launches import TURNS, is_present, is_void
from ....hw.scheduler.maestro.parent_counters import ParentCounters
from ._bench import BRISK, MaestroBench


class ParentCountersBench(MaestroBench):
    cycles = 1200

    def make_design(self) -> ParentCounters:
        return ParentCounters(self.case)

    def make_model(self) -> golden.ParentCounters:
        return golden.ParentCounters(self.case)

    def setup(self) -> None:
        self._move_on()
        self._turns, self._leading = [0] * len(self.slots), 0
        self._claiming = False
        self._recent = Record(slot=0, index=0)
        self._settles, self._visits = self.delay([0, 2, 8, 20]), self.pace([0, 0.1, 0.3, 0.6], 20)
        self.sweep(len(self.slots) * self.ring)
        self.drive("occupants", lambda: Record(leading=self._leading, turn=tuple(self._turns)))
        self.source("claim", self._claim, rates=[0.02, 0.2])
        self.drive("completed", self._completed)
        self.source("child", self._child, rates=BRISK)
        self.drive("settled", lambda: bool(self._settles.get()))
        self.drive("visit", self._visit)
        self.sink("task", rates=BRISK)
        self._cover()

    def _move_on(self) -> None:
        """Few entries and groups are in use, so that they meet. Some groups differ in one bit."""
        rng, bits = self.rng, self.layouts.claim["group"].width
        group, flips = rng.getrandbits(bits), (0, 2, 1 << rng.randrange(2, bits))
        self._groups = [group ^ flip ^ half for flip in flips for half in (0, 1)]
        self._places = [0, self.group - 1, rng.randrange(self.group)]
        self._busy_slots = [self.slots[0], self.slots[-1], rng.choice(self.slots)]

    def _cover(self) -> None:
        def count(model: golden.ParentCounters, entry: Record | None) -> int | None:
            return model.counts[entry.slot].get(entry.index, 0) if entry else None

        def stands(model: golden.ParentCounters, *, present: bool, void: bool) -> bool:
            if not model.fires("child"):
                return False
            launch = model.occupants, model.child.slot, model.child.turn
            return is_present(*launch) == present and is_void(*launch) == void

        self.cover_all(
            {
                "a count falls to zero": lambda m: count(m, m.lowered) == 1,
                "a count of zero is lowered": lambda m: count(m, m.lowered) == 0,
                "one entry changes in adjacent cycles": lambda m: (
                    m.changed and m.lowered == self._recent and count(m, m.lowered)
                ),
                "a release wakes": lambda m: count(m, m.visit),
                "a visit delays a child": lambda m: m.visit and m.near and not m.held,
                "a child is held until settled": lambda m: m.held and m.settled,
                "a child is held until its slot leads": lambda m: (
                    m.held and not m.settled and m.occupants.leading >> m.near.slot & 1
                ),
                "a child fires with settled": lambda m: m.fires("child") and m.settled,
                "a claim follows a far child": lambda m: m.fires("claim") and m.task,
                "a child of the next launch": lambda m: stands(m, present=False, void=False),
                "a child of a past launch": lambda m: stands(m, present=False, void=True),
                "a child of a leader": lambda m: stands(m, present=True, void=True),
                "a completion ends a tag": lambda m: (m.completed, 0) in m.tags,
            }
        )

    def observe(self, ports: golden.ParentCounters) -> None:
        if ports.fires("claim"):
            self._settles.put(True)
        self._claiming &= not ports.settled
        if entry := ports.visit or ports.lowered:
            self._recent = entry.only("slot", "index")
        if self.chance(0.01):
            self._move_on()
        if self.chance(0.03):
            self._leading ^= 1 << self.rng.choice(self._busy_slots)
        if ports.completed is not None:
            self._turns[ports.completed] = (self._turns[ports.completed] + 1) % TURNS
            self._leading &= ~(1 << ports.completed)

    def _claim(self) -> Record | None:
        if self._claiming:
            return None
        self._claiming = True
        return Record(slot=self.rng.choice(self._busy_slots), group=self.rng.choice(self._groups))

    def _completed(self) -> int | None:
        slot, claim = self.rng.choice(self._busy_slots), self.model.claim
        return slot if self.chance(0.02) and not (claim and claim.slot == slot) else None

    def _child(self) -> Record:
        rng, tags = self.rng, self.model.tags
        slot, group = rng.choice(self._busy_slots), rng.choice(self._groups)
        if tags and self.chance(0.7):
            (slot, _), group = self.any_of(tags.items())
        turn = self._turns[slot] if self.chance(0.8) else rng.randrange(TURNS)
        return Record(counter=group * self.group + rng.choice(self._places), slot=slot, turn=turn)

    def _visit(self) -> Record | None:
        if not self._visits():
            return None
        rng = self.rng
        slot, index = rng.choice(self._busy_slots), rng.choice(self._places)
        index += rng.choice([0, self.group])
        release = index in self.model.counts[slot] or self.chance(0.1)
        count = rng.choice([0, 1, 1, 2, 2, 3, self.random(8)])
        return Record(slot=slot, index=index, count=count, release=release)
