"""SEER as a whole."""

from amaranth import Module
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ...ram import SWEEP
from ...streams import Flow, Stream, fires, is_free
from ...unit import Unit
from .attempt_table import AttemptTable
from .history import History
from .judge import Judge
from .layouts import SPECULATE, WEIGHTS, SeerLayouts
from .predictor import Predictor


class Seer(Unit):
    """Lowers, on `child`, the counts of the blocks that it predicts to be safe. It stands between
    the tag table and the dispatch port, where it adds no cycle.
    """

    def __init__(self, config: Config) -> None:
        layouts, slots = SeerLayouts(config), config.launch_slots
        self._judge, self._attempts = Judge(config), AttemptTable(config)
        super().__init__(
            {
                "sweep": In(SWEEP),
                "start": In(1),
                "slot": In(layouts.slot_bits),
                "speculate": In(Flow(SPECULATE)),
                "weights": In(Flow(WEIGHTS)),
                "completed": In(Flow(layouts.slot_bits)),
                "started": In(slots),
                "leading": In(slots),
                "unplaced": In(slots),
                "follows": In(layouts.follows),
                "first": In(Stream(layouts.first)),
                "retired": In(Flow(layouts.tag_bits)),
                "squash": In(Stream(layouts.tag_bits)),
                "dispatch": Out(Stream(layouts.dispatch)),
                "commit": Out(1),
                "child": Out(Stream(layouts.child)),
            }
            | dict.fromkeys(("speculated", "squashed", "throttled", "bad_squash", "idle"), Out(1))
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.judge = judge = self._judge
        m.submodules.attempt_table = attempts = self._attempts
        m.submodules.history = history = History()
        m.submodules.predictor = predictor = Predictor()
        for unit, names in (
            (judge, ("speculate", "completed", "child")),
            (attempts, ("first", "retired", "squash", "dispatch")),
            (predictor, ("weights",)),
        ):
            for name in names:
                connect(m, flipped(getattr(self, name)), getattr(unit, name))
        connect(m, judge.ask, history.ask)
        connect(m, history.past, judge.past)
        connect(m, judge.query, predictor.query)
        connect(m, predictor.verdict, judge.verdict)
        connect(m, judge.cleared, attempts.cleared)
        connect(m, attempts.outcome, history.outcome)

        shown = ("start", "slot", "started", "leading", "unplaced", "follows")
        told = ("commit", "speculated", "squashed", "bad_squash")
        m.d.sync += judge.changed.eq(fires(self.first) | self.retired.valid)
        m.d.comb += [
            *(getattr(judge, name).eq(getattr(self, name)) for name in shown),
            *(getattr(self, name).eq(getattr(attempts, name)) for name in told),
            judge.clearing.eq(history.clearing),
            judge.census.eq(attempts.census),
            judge.surveyed.eq(attempts.surveyed),
            judge.first_free.eq(is_free(self.first)),
            attempts.sweep.eq(self.sweep),
            attempts.episode.eq(judge.episode),
            attempts.survey.eq(judge.survey),
            history.start.eq(self.start),
            predictor.sweep.eq(self.sweep),
            self.throttled.eq(judge.throttled),
            self.idle.eq(judge.idle & attempts.idle),
        ]
        self.active_when(m, judge, attempts, history, predictor)
        return m
