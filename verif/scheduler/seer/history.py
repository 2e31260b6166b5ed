"""The bench of the history."""

from ....golden.model import Record
from ....golden.scheduler.seer import history as golden
from ....hw.scheduler.seer.history import History
from ....spec.seer import BINS, CLASSES, CONTEXTS, CREDITS, TALLIES, Standing
from ...lockstep import Bench

_RUN_CYCLES = 700
_RECENT = 3
_FORGOTTEN = "a bin is asked for that failed before the last start"


class HistoryBench(Bench):
    cases = {"ordinary": Record()}
    cycles = 2500

    def make_design(self) -> History:
        return History()

    def make_model(self) -> golden.History:
        return golden.History()

    def setup(self) -> None:
        self._start_at, self._starts = self.now + self.rng.randrange(4), 0
        self._offered = False
        self._places = [(0, 0), (CONTEXTS - 1, BINS - 1)]
        self._outcomes: dict[int, Record] = {}
        self._failed, self._forgotten = set[tuple[int, int]](), set[tuple[int, int]]()
        self._ending, self._failing = self.pace([0.1, 0.5, 0.9]), self.pace([0, 0, 0.5, 1, 1])
        self._resting, self._crowding = self.pace([0, 0, 0.1, 0.5]), self.pace([0.2, 0.7, 1], 30)
        self.drive("start", lambda: self.now >= self._start_at and not self._offered)
        self.drive("outcome", self._outcome)
        self.source("ask", self._ask)

        def changes(m: golden.History, *, squashed: bool) -> golden.Context | None:
            met = m.outcome and m.outcome.squashed == squashed
            return m.contexts[m.outcome.context] if met else None

        for end, squashed, index in (("top", False, -1), ("bottom", True, 0)):

            def credit(m: golden.History, squashed: bool = squashed, index: int = index) -> bool:
                context = changes(m, squashed=squashed)
                return context is not None and context.credit == CREDITS[index]

            def tally(m: golden.History, squashed: bool = squashed, index: int = index) -> bool:
                context = changes(m, squashed=squashed)
                return context is not None and context.tallies[m.outcome.distance] == TALLIES[index]

            self.cover(f"a credit saturates at the {end}", credit)
            self.cover(f"a tally saturates at the {end}", tally)
        self.cover(
            "a rest saturates a credit",
            lambda m: (
                m.fires("ask") and m.ask.rest and m.contexts[m.ask.context].credit == CREDITS[-1]
            ),
        )
        self.cover("an outcome holds up an ask", lambda m: m.ask and m.outcome)
        self.cover("a start while clearing", lambda m: m.start and m.clearing)
        self.cover(_FORGOTTEN)
        for standing in Standing:
            self.cover(f"a bin is {standing.name}")
        for age in range(1, _RECENT + 1):
            self.cover(f"an ask {age} cycles after its bin's outcome")
            self.cover(f"an outcome {age} cycles after its bin's outcome")

    def observe(self, ports: golden.History) -> None:
        self._offered = not ports.free("ask")
        if ports.past:
            self.hit(f"a bin is {Standing(ports.past.standing).name}")
        if event := ports.outcome or ports.ask:
            place, kind = (event.context, event.bin), "outcome" if ports.outcome else "ask"
            for age in range(1, _RECENT + 1):
                earlier = self._outcomes.get(self.now - age)
                if earlier and (earlier.context, earlier.bin) == place:
                    self.hit(f"an {kind} {age} cycles after its bin's outcome")
            if ports.outcome:
                self._outcomes[self.now] = event
                self._failed |= {place} if event.squashed else set()
            elif place in self._forgotten - self._failed:
                self.hit(_FORGOTTEN)
        if ports.start:
            self._starts, self._forgotten = self._starts + 1, self._forgotten | self._failed
            self._failed = set()
            busy = golden.CLEARING_CYCLES + _RUN_CYCLES
            self._start_at = self.now + (busy if self._starts % 3 != 1 else self.rng.randint(1, 99))

    @property
    def _open(self) -> bool:
        return self._starts > 0 and not self.model.clearing and not self.model.start

    def _place(self) -> dict[str, int]:
        """Mostly one of the last few, so that changes meet in a pipeline."""
        rng = self.rng
        if not self._crowding():
            context = rng.choice([self._places[-1][0]] * 3 + [rng.randrange(CONTEXTS)])
            fresh = context, rng.randrange(BINS)
            self._places.append(rng.choice([fresh, rng.choice(self._places[:20])]))
        context, number = rng.choice(self._places[-2:])
        return {"context": context, "bin": number}

    def _outcome(self) -> Record | None:
        if not self._open or not self._ending():
            return None
        distance = self.rng.choice([self.now // 50 % CLASSES, self.rng.randrange(CLASSES)])
        return Record(**self._place(), distance=distance, squashed=self._failing())

    def _ask(self) -> Record | None:
        return Record(**self._place(), rest=self._resting()) if self._open else None
