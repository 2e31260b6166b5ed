"""What the hardware remembers of one context, for the trainer's model."""

from ...spec import seer
from ...spec.seer import Standing


class History:
    def __init__(self) -> None:
        self._credit = 0
        self._tallies = [0] * seer.CLASSES
        self._records = [(Standing.UNSEEN, 0)] * seer.BINS

    def classes(self, number: int, distance: int) -> tuple[int, int, int]:
        """A bin's features `tally`, `record` and `credit`."""
        return (
            seer.tally_class(self._tallies[distance]),
            seer.record_class(*self._records[number], distance),
            seer.credit_class(self._credit),
        )

    def note(self, number: int, distance: int, squashed: bool) -> None:
        step = -1 if squashed else 1
        self._credit = seer.saturated(self._credit + step, seer.CREDITS)
        self._tallies[distance] = seer.saturated(self._tallies[distance] + step, seer.TALLIES)
        standing, failed_at = self._records[number]
        passed = seer.after_pass(standing), failed_at
        self._records[number] = (Standing.FAILED, distance) if squashed else passed

    def rests(self) -> bool:
        """Whether the throttle lets this launch go by, which earns a credit."""
        resting = self._credit < seer.LEAST_CREDIT
        self._credit += resting
        return resting
