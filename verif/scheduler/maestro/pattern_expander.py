"""The bench of the pattern expander."""

from ....golden.model import Record
from ....golden.scheduler.maestro import pattern_expander as golden
from ....hw.scheduler.maestro.pattern_expander import PatternExpander
from ....spec.image import CONTINUATION_ITEM, RANGE_ITEM, Format, pack
from ._bench import BRISK, MaestroBench


class PatternExpanderBench(MaestroBench):
    def make_design(self) -> PatternExpander:
        return PatternExpander(self.case)

    def make_model(self) -> golden.PatternExpander:
        return golden.PatternExpander(self.case)

    def setup(self) -> None:
        # No `source`, which would look at `line_ready` while that is left open.
        self._line: Record | None = None
        self._offers = self.pace(BRISK)
        self.drive("line", self._offer)
        self.sink("child", rates=BRISK)
        self.sink("continuation", rates=[1, 0.5, 0.05])

        def taken(model: golden.PatternExpander, *, continues: bool) -> Record | None:
            item = model.item
            return item if item and model.takes and item.continues == continues else None

        self.cover_all(
            {
                "a range follows another without a gap": lambda m: (
                    taken(m, continues=False) and m.child and m.item.count and not m.item.skip
                ),
                "an empty range": lambda m: taken(m, continues=False) and not m.item.count,
                "a border skips a range": lambda m: (
                    taken(m, continues=False) and m.item.skip & m.line.note.context.borders
                ),
                "a long range": lambda m: len(m.children) > 32,
                "a continuation waits for another": lambda m: (
                    m.item and m.item.continues and m.continuation
                ),
                "a continuation of no lines": lambda m: (
                    taken(m, continues=True) and m.line.note.may_continue and not m.item.lines
                ),
                "a continuation out of place": lambda m: (
                    taken(m, continues=True) and not m.line.note.may_continue and m.item.lines
                ),
            }
        )
        every = "every slot exists" if len(self.slots) == 1 << RANGE_ITEM["slot"] else None
        self.cover("a slot that does not exist", lambda m: m.bad_graph and m.child, waive=every)

    def observe(self, ports: golden.PatternExpander) -> None:
        if ports.fires("line"):
            self._line = None

    def _offer(self) -> Record | None:
        if not self._line and self._offers():
            second = self._continuation() if self.chance(0.4) else self._range(flag=0)
            note = self.random(self.layouts.note).but(may_continue=self.chance(0.8))
            self._line = Record(bits=second << 64 | self._range(self.chance(0.7)), note=note)
        return self._line

    def _range(self, flag: int) -> int:
        rng = self.rng
        beyond = len(self.slots) % (1 << RANGE_ITEM["slot"])
        return self._item(
            RANGE_ITEM,
            slot=rng.choice(self.slots if self.chance(0.9) else [beyond, self.random(5)]),
            count=rng.randint(33, 70) if self.chance(0.02) else rng.choice([0, 1, 1, 1, 2, 3]),
            skip=rng.choice([0, 0, 1 << rng.randrange(4)]),
            flag=flag,
        )

    def _continuation(self) -> int:
        return self._item(CONTINUATION_ITEM, lines=self.rng.choice([0, 1, self.random(16)]), flag=1)

    def _item(self, layout: Format, **given: int) -> int:
        fields = {name: self.random(width) for name, width in layout.items()} | given
        return int.from_bytes(pack(layout, **fields).tobytes(), "little")
