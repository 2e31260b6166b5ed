"""The history of docs/timing/seer.md."""

from collections import defaultdict
from dataclasses import dataclass, field

from ....spec.seer import BINS, CLASSES, CONTEXTS, CREDITS, TALLIES, Standing, after_pass, saturated
from ...model import Input, Model, Record, wire

CLEARING_CYCLES = CONTEXTS * BINS


@dataclass
class Context:
    credit: int = 0
    tallies: list[int] = field(default_factory=lambda: [0] * CLASSES)
    standings: list[Standing] = field(default_factory=lambda: [Standing.UNSEEN] * BINS)
    failed_at: list[int] = field(default_factory=lambda: [0] * BINS)


class History(Model):
    """What became of the blocks that started early, since the last `start`."""

    start = Input()
    outcome = Input()
    ask = Input()

    def __init__(self) -> None:
        super().__init__()
        self.contexts: defaultdict[int, Context] = defaultdict(Context)
        self.clear_at = 0
        self.past: Record | None = None

    @wire
    def ask_ready(self) -> bool:
        return self.outcome is None

    @wire
    def clearing(self) -> bool:
        return self.now < self.clear_at

    def tick(self) -> None:
        self.past = self._answer(self.ask) if self.fires("ask") else None
        if self.outcome:
            self._learn(self.outcome)
        if self.start:
            self.contexts.clear()
            self.clear_at = self.now + 1 + CLEARING_CYCLES

    def _answer(self, ask: Record) -> Record:
        context = self.contexts[ask.context]
        past = Record(
            standing=context.standings[ask.bin],
            failed_at=context.failed_at[ask.bin],
            tallies=[tally % len(TALLIES) for tally in context.tallies],
            credit=context.credit % len(CREDITS),
        )
        context.credit = saturated(context.credit + ask.rest, CREDITS)
        return past

    def _learn(self, outcome: Record) -> None:
        context, change = self.contexts[outcome.context], -1 if outcome.squashed else 1
        context.credit = saturated(context.credit + change, CREDITS)
        tally = context.tallies[outcome.distance]
        context.tallies[outcome.distance] = saturated(tally + change, TALLIES)
        if outcome.squashed:
            context.standings[outcome.bin] = Standing.FAILED
            context.failed_at[outcome.bin] = outcome.distance
        else:
            context.standings[outcome.bin] = after_pass(context.standings[outcome.bin])
