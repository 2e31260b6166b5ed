"""The bench of the predictor."""

from itertools import cycle

from ....golden.model import Record
from ....golden.scheduler.seer import predictor as golden
from ....hw.scheduler.seer.predictor import Predictor
from ....spec.seer import CLASSES, FEATURES, LINE_WEIGHTS, TABLE_WEIGHTS
from ...lockstep import Bench

_SPACING = 6
_VALUES = ([-1, 0, 1], [127], range(-128, 128), [-128], [-128, 127])
"""Each is the weights of a spell: sums near zero, the widest sums, and any."""
_SPELL = 300


class PredictorBench(Bench):
    cases = {"ordinary": Record()}
    cycles = 1800

    def make_design(self) -> Predictor:
        return Predictor()

    def make_model(self) -> golden.Predictor:
        return golden.Predictor()

    def setup(self) -> None:
        self._written_at, self._line = -_SPACING, 0
        self._lines = cycle(self.rng.sample(range(golden.LINES), golden.LINES))
        self.sweep(golden.LEAST_SWEEP)
        self._writing, self._asking = self.pace([1, 1, 0.2]), self.pace([1, 1, 1, 0.3])
        self.drive("weights", self._weights)
        self.linger("weights", golden.LOAD_CYCLES - 1)
        self.drive("query", self._query)

        def scores(m: golden.Predictor) -> int | None:
            return m.score(m.query) if m.query and not m.loading else None

        self.cover("a score of zero", lambda m: scores(m) == 0 and m.table.any())
        self.cover("a score of one", lambda m: scores(m) == 1)
        self.cover("the highest score", lambda m: scores(m) == 127 * len(FEATURES))
        self.cover("the lowest score", lambda m: scores(m) == -128 * len(FEATURES))
        self.cover("a query after a reset", lambda m: m.query and m.now < self.now)
        for age in range(golden.LOAD_CYCLES + 1):
            self.cover(f"a safe bin's query {age} cycles after weights")
        self.cover("weights follow a query", lambda m: m.weights and m.verdicts.get(m.now + 2))

    def observe(self, ports: golden.Predictor) -> None:
        age = self.now - self._written_at
        if ports.query and age <= golden.LOAD_CYCLES and ports.score(ports.query) > 0:
            self.hit(f"a safe bin's query {age} cycles after weights")
        if ports.now > len(_VALUES) * _SPELL:
            self.reset()

    def _weights(self) -> Record | None:
        if self.now < self._written_at + _SPACING or not self._writing():
            return None
        self._written_at, self._line = self.now, next(self._lines)
        values = self.rng.choices(_VALUES[self.now // _SPELL % len(_VALUES)], k=LINE_WEIGHTS)
        bits = int.from_bytes(bytes(value % 256 for value in values), "little")
        return Record(line=self._line, bits=bits)

    def _query(self) -> Record | None:
        if not self._asking():
            return None
        classes = {name: self.rng.randrange(CLASSES) for name in ("distance", *FEATURES)}
        if self.rng.random() < 0.7:
            number = LINE_WEIGHTS * self._line + self.rng.randrange(LINE_WEIGHTS)
            feature, place = divmod(number, TABLE_WEIGHTS)
            classes[FEATURES[feature]], classes["distance"] = divmod(place, CLASSES)
        return Record(**classes)
