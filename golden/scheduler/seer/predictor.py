"""The predictor of docs/timing/seer.md."""

import numpy as np

from ....spec.seer import FEATURES, LINE_WEIGHTS, WEIGHTS, weight_numbers
from ...model import Input, Model, Record, wire

LEAST_SWEEP = 16
LINES = WEIGHTS // LINE_WEIGHTS
QUERY_CYCLES = 3
_WORD_WEIGHTS = 4


class Predictor(Model):
    """Adds up one weight for each feature."""

    sweep = Input()
    weights = Input()
    query = Input()

    def __init__(self) -> None:
        super().__init__()
        self.table = np.zeros(WEIGHTS, np.int8)
        self.words: dict[int, tuple[int, bytes]] = {}
        """The first weight's number and the word, by the last cycle that does not see them."""
        self.verdicts: dict[int, bool] = {}

    @wire
    def verdict(self) -> bool | None:
        return self.verdicts.get(self.now)

    def numbers(self, query: Record) -> list[int]:
        return weight_numbers(query.distance, [getattr(query, name) for name in FEATURES])

    def score(self, query: Record) -> int:
        return int(self.table[self.numbers(query)].sum())

    def tick(self) -> None:
        self.verdicts.pop(self.now, None)
        if self.query:
            self.verdicts[self.now + QUERY_CYCLES] = self.score(self.query) > 0
        if due := self.words.pop(self.now, None):
            number, word = due
            self.table[number : number + _WORD_WEIGHTS] = np.frombuffer(word, np.int8)
        if self.weights:
            line = self.weights.bits.to_bytes(LINE_WEIGHTS, "little")
            for k, first in enumerate(range(0, LINE_WEIGHTS, _WORD_WEIGHTS)):
                number = LINE_WEIGHTS * self.weights.line + first
                self.words[self.now + 1 + k] = number, line[first : first + _WORD_WEIGHTS]
