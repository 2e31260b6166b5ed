"""The bench of the tag table."""

from ...golden.model import Record
from ...golden.scheduler import tag_table as golden
from ...hw.scheduler.layouts import Layouts
from ...hw.scheduler.tag_table import TagTable
from ..lockstep import Bench
from .machines import LAUNCHERS, MACHINES, too_large_to_fill


class TagTableBench(Bench):
    cases = {**MACHINES, "launcher": LAUNCHERS["tiny"]}
    cycles = 2500

    def make_design(self) -> TagTable:
        return TagTable(self.case)

    def make_model(self) -> golden.TagTable:
        return golden.TagTable(self.case)

    def setup(self) -> None:
        self._layouts = Layouts(self.case)
        self._wrong = self.pace([0, 0, 0.3])
        self._filling = self.now == 0 and not too_large_to_fill(self.case)
        self.sweep(golden.queue_depth(self.case))
        self.source("placed", lambda: self.random(self._layouts.placed))
        self.sink("dispatch")
        self.source("retire", self._retirement, during_sweep=True)
        self.sink("ticket", during_sweep=True)

        def retires(tag: int, m: golden.TagTable) -> bool:
            return m.fires("retire") and m.retire.tag == tag

        self.cover(
            "every tag in use",
            lambda m: m.placed and len(m.running) == m.tags,
            waive=too_large_to_fill(self.case),
        )
        self.cover("a ticket held up", lambda m: m.ticket and m.retire and not m.ticket_ready)
        self.cover("a fault", lambda m: m.block_fault)
        self.cover(
            "a tag that does not exist",
            lambda m: m.bad_retire and m.retirement.tag >= m.tags,
            waive="all tags exist" if self.case.slots == 1 << self._layouts.tag_bits else None,
        )
        self.cover("a retirement during the sweep", lambda m: m.bad_retire and m.sweep.active)
        self.cover("a tag twice in a row", lambda m: m.release and retires(m.retirement.tag, m))
        self.cover(
            "a retirement in the cycle of the dispatch",
            lambda m: m.fires("dispatch") and retires(m.dispatch.tag, m),
        )
        self.cover("idle again", lambda m: m.idle and m.now > 500)

    def observe(self, ports: golden.TagTable) -> None:
        self._filling &= len(ports.running) < ports.tags or not ports.placed
        if ports.now > 1200 + 2 * ports.tags and ports.running and not self._filling:
            self.reset()

    def _retirement(self) -> Record | None:
        model, anything = self.model, self.random(self._layouts.retire)
        if self.sweeping:
            return anything
        if self._wrong() and not self._filling:
            near = [model.queue.o, model.retirement.tag if model.retiring else None]
            return anything.but(
                tag=self.rng.choice([t for t in near if t is not None] + [anything.tag])
            )
        if not model.running or self._filling:
            return None
        tags = list(model.running)
        tag = self.rng.choice([tags[-1], self.rng.choice(tags)])
        return Record(tag=tag, status=1 << anything.status % 4 if self.rng.random() < 0.1 else 0)
