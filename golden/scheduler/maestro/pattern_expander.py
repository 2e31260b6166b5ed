"""The pattern expander of docs/timing/maestro.md."""

from collections import deque
from typing import Any

from ....spec.config import Config
from ....spec.image import CONTINUATION_ITEM, RANGE_ITEM, unpack
from ...model import ANY, Input, Model, Record, wire
from .launches import COUNTERS


class PatternExpander(Model):
    """Turns the items of a list into children, one a cycle."""

    line = Input()
    child_ready = Input()
    continuation_ready = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.slots = config.launch_slots
        self.second = self.bad_graph = False
        self.children: deque[Record] = deque()
        """The one on offer, and those that are yet to be."""
        self.continuation: Record | None = None

    @wire
    def child(self) -> Record | None:
        return self.children[0] if self.children else None

    @wire
    def item(self) -> Record | None:
        """The item in hand."""
        if not self.line:
            return None
        bits = self.line.bits >> 64 * self.second
        item = Record(**unpack(RANGE_ITEM, bits))
        if self.second and item.flag:
            return Record(**unpack(CONTINUATION_ITEM, bits), continues=True, last=True)
        return item.but(continues=False, last=self.second or not item.flag)

    @wire
    def takes(self) -> bool:
        if not self.item or (self.item.continues and self.continuation):
            return False
        return self.free("child") and len(self.children) <= 1

    @wire
    def line_ready(self) -> Any:
        return self.takes and self.item.last if self.item else ANY

    @wire
    def idle(self) -> bool:
        return not self.child and not self.continuation

    def tick(self) -> None:
        self.bad_graph = False
        if self.fires("child"):
            self.children.popleft()
        if self.continuation_ready:
            self.continuation = None
        if self.item and self.takes:
            self.second = not self.item.last
            (self._continue if self.item.continues else self._expand)(self.item, self.line.note)

    def _expand(self, item: Record, note: Record) -> None:
        if item.count and not item.skip & note.context.borders:
            first, slot = item.child + note.context.offset, item.slot % self.slots
            self.children.extend(
                Record(counter=(first + n * item.stride) % COUNTERS, turn=item.turn, slot=slot)
                for n in range(item.count)
            )
            self.bad_graph = item.slot >= self.slots

    def _continue(self, item: Record, note: Record) -> None:
        self.bad_graph = not (note.may_continue and item.lines)
        if not self.bad_graph:
            span = note.only("context", "last_slot", "last_turn")
            self.continuation = span.but(line=item.line, more=item.lines - 1, head=0)
