"""The bench of the load-store unit."""

from collections import deque

from ....golden.model import Record
from ....golden.sm.load_store import engine as golden
from ....hw.sm.load_store.engine import LoadStore
from ....spec.isa import Space
from ..machines import MACHINES, NESTING, SPECULATING, GpuPartBench
from ..memory import Memory
from ._points import cover_load_store, see_pass
from ._traffic import Traffic

_MIXED = ("any", "any", "any", "global", "global", "near", "near and far")
_FLOODS = {
    "stores": {"512 writes are under way"},
    "loads": {"the far queue is full", "every line is reserved"},
    "strong": {"the lock is given up after 64 passes"},
}
"""Each mood comes when one of its points is missing, and lasts until the unit is stuck."""
_STUCK_CYCLES = 30
_QUIET_CYCLES = 100
_PATIENCE = 20_000


class LoadStoreBench(GpuPartBench):
    cases = {**MACHINES, "launcher": NESTING, **SPECULATING}
    cycles = 4000

    def make_design(self) -> LoadStore:
        return LoadStore(self.case)

    def make_model(self) -> golden.LoadStore:
        return golden.LoadStore(self.case)

    def setup(self) -> None:
        cover_load_store(self)
        self._traffic, self._memory = Traffic(self.rng, self.case), Memory(self)
        self._memory.words.update(dict.fromkeys(self._traffic.foreign, 0))
        self._beats: deque[Record] = deque()
        self._mood: str | None = "global"
        """None while everything is left to end, so that memory can be compared."""
        self._until, self._moved, self._checked = self.now + 100, self.now, -1
        self._issuing, pages = self.pace([1, 1, 1, 0.2]), self._traffic.pages

        index = self.rng.randrange(self.case.sms)
        self.drive("index", lambda: index)
        self.drive("settings", lambda: self._traffic.settings)
        self.drive("beat", self._beat)
        self.drive("reserve", self._reserve)
        self.drive("page", lambda: pages.pop() if pages else None)
        self.drive("invalidate", self.pace([0, 0, 0, 0.01, 0.2]))
        self.sink("result", rates=(1, 1, 1, 0.5, 0.2))

    def may_end(self) -> bool:
        return self.now == self._checked + 1

    def observe(self, ports: golden.LoadStore) -> None:
        sequential = self._traffic.sequential
        self._memory.step(ports)
        if ports.lookup.leaving and ports.lookup.leaving.lanes:
            see_pass(self, ports.lookup.leaving)
        if ports.fires("result"):
            sequential.see_result(ports.result)
        if ports.fault:
            sequential.see_fault(ports.fault)
        if ports.fenced is not None:
            self._traffic.fencing.remove(ports.fenced)
        if ports.invalidate or ports.data.invalidate:
            sequential.invalidated()
        if ports.write and ports.data.serving and ports.data.serving.strong:
            self.require(ports.lock_request and ports.lock_grant, "a strong write lacks the lock")
        if self.rng.random() < 0.1:
            sequential.count += 1
            self._memory.words.update(dict.fromkeys(self._traffic.foreign, sequential.count))
        self._change_mood(ports)

    def _reserve(self) -> bool:
        wanted = self._issuing() or self.model.now < self.model.lookup.sets
        if self._beats or not self._mood or not self.model.room or not wanted:
            return False
        self._beats += self._traffic.instruction(self._mood)
        return bool(self._beats)

    def _beat(self) -> Record | None:
        if not self._beats:
            return None
        beat = self._traffic.complete(self._beats.popleft())
        self._traffic.sequential.enter(beat)
        return beat

    def _change_mood(self, ports: golden.LoadStore) -> None:
        memory, missed = self._memory, self.coverage.missed()
        if ports.lookup.leaving or ports.send.taken or ports.landed:
            self._moved = self.now
        if self._mood is None:
            self.require(self.now < self._until + _PATIENCE, "the unit does not come to rest")
            busy = ports.split.booked or ports.send.reserved or ports.data.serving or memory.writes
            if busy or self.now < self._moved + _QUIET_CYCLES:
                return
            self._compare()
        elif memory.stalled or memory.reader.stalled:
            if self.now < max(self._moved, self._until) + _STUCK_CYCLES:
                return
        elif self.now < self._until:
            return

        floods = [mood for mood, points in _FLOODS.items() if points.intersection(missed)]
        ripe = self.now > max(self._checked + 1000, self.cycles / 2 * (self._checked < 0))
        self._mood = self.rng.choice([*_MIXED, *floods * 3, *[None] * 3 * ripe])
        self._until = self.now + self.rng.randint(50, 300)
        memory.stalled, memory.reader.stalled = self._mood == "stores", self._mood == "loads"

    def _compare(self) -> None:
        sequential, self._checked = self._traffic.sequential, self.now
        self.require(not sequential.awaited, "a load has no result")
        self.require(all(sequential.faults.values()), "a bad access has no fault")
        self.require(not self._traffic.fencing, "a fence has not ended")
        for word, value in sequential.memories[(Space.GLOBAL,)].items():
            self.require(self._memory.words[word] == value, f"memory is wrong at {4 * word:#x}")
