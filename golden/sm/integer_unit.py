"""The integer unit of docs/timing/sm.md."""

import numpy as np

from ..model import Input, Model, wire
from .arithmetic import evaluate


class IntegerUnit(Model):
    """One instruction of `Kind.SHORT` for one thread, in the same cycle."""

    opcode = Input()
    mode = Input()
    a = Input()
    b = Input()
    c = Input()

    @wire
    def result(self) -> int:
        a, b, c = np.array([[self.a], [self.b], [self.c]], np.uint32)
        return int(evaluate(self.opcode, self.mode, a, b, c).item())

    def tick(self) -> None:
        """It has no state."""
