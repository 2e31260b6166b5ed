"""The bench of the dependency list buffer."""

from ....golden.model import Record
from ....golden.scheduler.maestro import dependency_lists as golden
from ....golden.scheduler.maestro.launches import LINES, TURNS
from ....hw.scheduler.maestro.dependency_lists import DependencyListBuffer
from ._bench import BRISK, MaestroBench


class DependencyListBufferBench(MaestroBench):
    def make_design(self) -> DependencyListBuffer:
        return DependencyListBuffer(self.case)

    def make_model(self) -> golden.DependencyListBuffer:
        return golden.DependencyListBuffer(self.case)

    def setup(self) -> None:
        places = self.case.list_slots
        self.lead_in = places
        first = self.near_carry(28, 3)
        # A few neighbours, and lines that have the same places.
        apart = [near + far for near in range(4) for far in (0, 0, 0, places, LINES // 2)]
        self._lines = [(first + distance) % LINES for distance in apart]
        self._turns = [self.rng.randrange(TURNS) for _ in self.slots]
        self._flush_at, self._flushes = places + 400, 0
        self._freshes, self._fills = self.pace([0.5, 0.1]), self.pace([0.5, 0.2, 0.05])
        self.drive("occupants", self._occupants)
        self.source("span", self._span, rates=[1, 0.2, 0.05])
        self.drive("fresh", lambda: self._span() if self._freshes() else None)
        self.drive("fill", self._fill)
        self.source("fetched", lambda: self.random(self.layouts.list_line), rates=[0, 0.1, 0.3])
        self.drive("may_miss", self.pace(BRISK))
        self.drive("flush", self._flush)
        self.sink("miss", rates=BRISK)
        self.sink("line", rates=BRISK)

        def moves(model: golden.DependencyListBuffer) -> Record | None:
            return model.lookup if model.moves else None

        self.cover_all(
            {
                "a hit": lambda m: moves(m) and m.lookup.bits is not None and not m.void,
                "a miss": lambda m: m.fires("miss"),
                "a fill meets a lookup of its line": lambda m: (
                    m.fires("span") and m.fill and m.fill.line == m.span.line
                ),
                "a fill evicts a line that waits in the stage": lambda m: (
                    m.fill
                    and not m.moves
                    and m.lookup.bits is not None
                    and (m.fill.line - m.lookup.line) % places == 0
                ),
                "a span is cut short": lambda m: moves(m) and m.void and m.lookup.more > 1,
                "a fetched line goes first": lambda m: m.fires("fetched") and m.lookup,
                "a span goes before a fresh one": lambda m: m.fires("span") and m.fresh,
                "a line may continue": lambda m: m.miss and m.miss.note.may_continue,
                "a lookup after a flush": lambda m: self._flushes and moves(m),
            }
        )

    def observe(self, ports: golden.DependencyListBuffer) -> None:
        if ports.flush and ports.fills and not ports.fill:
            self._flush_at, self._flushes = self.now + self.case.list_slots + 400, 1

    def _occupants(self) -> Record:
        leading = self.random(len(self.slots)) * self.chance(0.2)
        return Record(leading=leading, turn=self._turns)

    def _span(self) -> Record | None:
        if self.model.flushing or self.now >= self._flush_at:
            return None
        span: Record = self.random(self.layouts.span)
        more = self.rng.choice([0, 0, 1, 3, 7, span.more if self.chance(0.3) else 2])
        # A long span ends only when its launch leads.
        ahead = self.rng.choice([0, 0, 0, 1, 1, 2, 3]) if more < 8 else 0
        turn = (self._turns[span.last_slot] + ahead) % TURNS
        return span.but(line=self.rng.choice(self._lines), more=more, last_turn=turn)

    def _fill(self) -> Record | None:
        if self.model.flushing or not self._fills():
            return None
        return Record(line=self.rng.choice(self._lines), bits=self.random(128))

    def _flush(self) -> bool:
        model = self.model
        return bool(model.idle and not (model.span or model.fresh) and self.now >= self._flush_at)
