"""The bench of the placer."""

from collections.abc import Callable
from typing import Any

from ...golden.model import Record
from ...golden.scheduler import placer as golden
from ...golden.scheduler.tag_table import queue_depth
from ...hw.scheduler.layouts import Layouts
from ...hw.scheduler.placer import Placer
from ..lockstep import Bench
from .machines import LAUNCHERS, MACHINES, TINY, random_needs, too_large_to_fill, without_maestro


def _breaks_a_tie(model: golden.Placer) -> bool:
    if model.chosen is None or model.staged is None or not model.most_room:
        return False
    rooms = model.resources.rooms(model.staged.needs)
    return bool((rooms == rooms.max()).sum() > 1)


def _could_place(model: golden.Placer) -> bool:
    if model.staged is None or model.recounting or not model.free("placed"):
        return False
    return bool(model.resources.rooms(model.staged.needs).any())


def _is_offered(model: golden.Placer) -> bool:
    return model.block is not None or model.device_block is not None


def _in_a_withdrawal(when: Callable[[Any], object]) -> Callable[[Any], object]:
    return lambda model: model.withdraw and when(model)


class PlacerBench(Bench):
    cases = {
        **MACHINES,
        "listed_ties": TINY.updated({"sms": 5, "tie_order": (3, 0, 4, 2, 1), "engines": "dats"}),
        "launcher": LAUNCHERS["tiny"],
        "smallest_launcher": LAUNCHERS["smallest"],
    }
    cycles = 3000

    def make_design(self) -> Placer:
        return Placer(self.case)

    def make_model(self) -> golden.Placer:
        return golden.Placer(self.case)

    def setup(self) -> None:
        config = self.case
        self._layout = Layouts(config).block
        self._resident: list[Record] = []
        self._needs = Record(warps=0, register_pages=0, shared_pages=0)
        self._reshaping = self.pace([0, 0, 0.05, 0.3, 1], phase=40)
        self._releasing = self.pace([0, 0.1, 0.3, 0.5, 1], phase=40)
        self._filling = False
        self.sweep(queue_depth(config))
        self.drive("most_room", self.pace([0, 1, 0, 1, 0.5]))
        # One block at a time, at times, so that one which is aside can be withdrawn.
        shy = self.pace([0, 1], phase=60) if config.device_slots else lambda: False
        self.source(
            "block",
            lambda: None if shy() and self.model.holding else self._block(),
            rates=[1, 1, 1, 0.5, 0.1],
        )
        self.sink("placed", rates=[1, 1, 1, 0.7, 0.2])
        self.drive("release", self._release)
        if config.device_slots:
            self._add_device()
        if "maestro" in config.engines:
            withdrawing = self.pace([0, 0, 0, 0.05, 0.3], phase=40)
            self.drive(
                "withdraw", lambda: not _is_offered(self.model) and (withdrawing() or self._hasty())
            )

        self.cover("every SM is full", lambda m: m.lacks_room, waive=too_large_to_fill(config))
        self.cover("round robin", lambda m: m.chosen is not None and not m.most_room)
        self.cover("most room", lambda m: m.chosen is not None and m.most_room)
        self.cover("a release in step", lambda m: m.give and not m.out_of_step)
        self.cover("a release of another shape", lambda m: m.out_of_step and not m.recounting)
        self.cover("a release during a recount", lambda m: m.give and m.recounting)
        single = "an SM holds one block" if config.blocks_per_sm == 1 else None
        for name, when in {
            "a new shape during a recount": lambda m: m.new_shape and m.stale,
            "a placement on an SM as it gains room": lambda m: m.give and m.give.sm == m.chosen,
        }.items():
            self.cover(name, when, waive=single)
        alone = "there is one SM" if config.sms == 1 else None
        self.cover("a tie for most room", _breaks_a_tie, waive=alone)
        for name, when in {
            "a withdrawal": lambda m: m.withdraw and m.staged and not m.staged.ticket.from_graph,
            "a node stays": lambda m: m.withdraw and m.staged and m.staged.ticket.from_graph,
            "a withdrawal in place of a placement": lambda m: m.withdraw and _could_place(m),
            "a withdrawal during a recount": lambda m: m.withdraw and m.staged and m.recounting,
        }.items():
            self.cover(name, when, waive=without_maestro(config))

    def _hasty(self) -> bool:
        return bool(self.model.aside) and self.rng.random() < 0.3

    def _add_device(self) -> None:
        config, hurrying = self.case, self.pace([0, 0, 0.3, 1], phase=15)
        self.source(
            "device_block", lambda: self._block(from_device=1), rates=[0, 0, 0.1, 0.3, 1], phase=15
        )
        self.drive("urgent", lambda: self.model.device_block is not None or hurrying())
        self.cover("a block goes aside", lambda m: m.aside)
        self.cover(
            "a block stays aside while urgent", lambda m: m.aside and not m.staged and m.urgent
        )
        self.cover("a block comes back", lambda m: m.aside and m.entering is m.aside)
        self.cover("starved", lambda m: m.starved, waive=too_large_to_fill(config))
        for name, when in {
            "a withdrawal of a block aside": lambda m: m.aside and not m.aside.ticket.from_graph,
            "a node stays aside": lambda m: m.aside and m.aside.ticket.from_graph,
            "a device's block stays": lambda m: m.holds_device_block,
        }.items():
            self.cover(name, _in_a_withdrawal(when), waive=without_maestro(config))

    def observe(self, ports: golden.Placer) -> None:
        # From time to time, one shape comes and nothing leaves until every SM is full.
        self._filling |= self.now % 1500 == 0 and not too_large_to_fill(self.case)
        self._filling &= not ports.lacks_room
        if ports.placed and ports.placed_ready:
            self._resident.append(Record(sm=ports.placed.sm, needs=ports.placed.block.needs))

    def _block(self, from_device: int = 0) -> Record:
        if self._reshaping() and not self._filling:
            # Often in one field only, which the comparison of shapes must notice.
            changes = list(vars(random_needs(self.rng, self.case)).items())
            self._needs = self._needs.but(**dict(self.rng.sample(changes, self.rng.choice([1, 3]))))
        block = self.random(self._layout)
        from_graph = block.ticket.from_graph and not from_device
        ticket = block.ticket.but(from_graph=from_graph, from_device=from_device)
        return block.but(needs=self._needs, ticket=ticket)

    def _release(self) -> Record | None:
        # A give then meets the first placement after a recount.
        recount_ends = self.model.recounting and not self.model.occupancy.answering
        wanted = self._releasing() or (recount_ends and self.rng.random() < 0.2)
        if self._filling or not (self._resident and wanted):
            return None
        return self._resident.pop(self.rng.randrange(len(self._resident)))
