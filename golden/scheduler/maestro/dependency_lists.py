"""The dependency list buffer of docs/timing/maestro.md."""

from ....spec.config import Config
from ...model import Input, Model, Record, wire
from .launches import LINES, is_void


class DependencyListBuffer(Model):
    """Looks up each line of a span in a direct-mapped cache."""

    occupants = Input()
    fresh = Input()
    span = Input()
    miss_ready = Input()
    may_miss = Input()
    fill = Input()
    fetched = Input()
    line_ready = Input()
    flush = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.places = self.flushed_at = config.list_slots
        self.fills: dict[int, Record] = {}
        """By place. The buffer is used while there are any."""
        self.lookup: Record | None = None
        """What is left of a span, and its first line's `bits` if that hit."""
        self.line: Record | None = None
        self.miss: Record | None = None

    @wire
    def fetched_ready(self) -> bool:
        return self.free("line") and self.free("miss")

    @wire
    def moves(self) -> bool:
        return not self.lookup or bool(self.fetched_ready and not self.fetched and self.may_miss)

    @wire
    def void(self) -> bool:
        span = self.lookup
        return span is not None and is_void(self.occupants, span.last_slot, span.last_turn)

    @wire
    def span_ready(self) -> bool:
        return self.moves and not (self.lookup and self.lookup.more)

    fresh_ready = wire("span_ready")

    @wire
    def flushing(self) -> bool:
        return self.now < self.flushed_at

    @wire
    def clean(self) -> bool:
        return not self.fills and not self.flushing

    @wire
    def idle(self) -> bool:
        return not (self.lookup or self.line or self.miss)

    def tick(self) -> None:
        if self.fetched_ready:
            self.line, self.miss = self.fetched, None
        span = self.lookup
        if span and self.moves and not self.void:
            note = span.only("context", "last_slot", "last_turn")
            note = note.but(may_continue=span.head and not span.more)
            if span.bits is None:
                self.miss = Record(line=span.line, note=note)
            else:
                self.line = Record(bits=span.bits, note=note)

        if self.span_ready:
            self._look_up(self.span or self.fresh)
        elif span and self.moves:
            more = 0 if self.void else span.more - 1
            self._look_up(span.but(line=(span.line + 1) % LINES, more=more))

        if self.fill:
            self.fills[self.fill.line % self.places] = self.fill
        elif self.flush and self.fills:
            self.fills, self.flushed_at = {}, self.now + 1 + self.places

    def _look_up(self, span: Record | None) -> None:
        if span:
            place = span.line % self.places
            held = (
                None
                if self.fill and self.fill.line % self.places == place
                else self.fills.get(place)
            )
            span = span.but(bits=held.bits if held and held.line == span.line else None)
        self.lookup = span
