"""The predictor of docs/timing/seer.md."""

import numpy as np

from ....spec.seer import FEATURES, LINE_WEIGHTS, WEIGHTS, weight_numbers
from ...model import Input, Model, Record, wire

LEAST_SWEEP = 16
LINES = WEIGHTS // LINE_WEIGHTS
QUERY_CYCLES = 3
LOAD_CYCLES = 4


class Predictor(Model):
    """Adds up one weight for each feature."""

    sweep = Input()
    weights = Input()
    query = Input()

    def __init__(self) -> None:
        super().__init__()
        self.table = np.zeros(WEIGHTS, np.int8)
        self.loaded_at = 0
        self.verdicts: dict[int, bool] = {}

    @wire
    def verdict(self) -> bool | None:
        return self.verdicts.get(self.now)

    @wire
    def loading(self) -> bool:
        return self.weights is not None or self.now < self.loaded_at

    def score(self, query: Record) -> int:
        features = [getattr(query, name) for name in FEATURES]
        return int(self.table[weight_numbers(query.distance, features)].sum())

    def tick(self) -> None:
        self.verdicts.pop(self.now, None)
        if self.query:
            self.verdicts[self.now + QUERY_CYCLES] = not self.loading and self.score(self.query) > 0
        if self.weights:
            line = np.frombuffer(self.weights.bits.to_bytes(LINE_WEIGHTS, "little"), np.int8)
            self.table.reshape(LINES, LINE_WEIGHTS)[self.weights.line] = line
            self.loaded_at = self.now + LOAD_CYCLES
