"""Checking `irq` against the registers, and against the work that goes on."""

from collections.abc import Mapping

from ...golden.model import Record
from ...spec.errors import CheckError
from ...spec.registers import Register

LAG = 64
"""The cycles by which `irq` may trail the registers."""


class Interrupt:
    """It is high for an enabled event of `irq_status`, and otherwise low. `step` each cycle."""

    def __init__(self, registers: Mapping[str, Register]) -> None:
        self.announces = False
        """It has risen since the doorbell."""
        self._names = {register.offset: name for name, register in registers.items()}
        self._enabled = self._high = self._wrong_for = 0
        self._events: int | None = 0
        """Unknown from a doorbell until software has read an event."""

    def step(self, irq: int, written: Record | None, read: Record | None) -> None:
        """`written` and `read` are the register port's."""
        self.announces |= irq > self._high
        self._high = irq
        if read and read.data and self._names.get(read.addr) == "irq_status":
            self._events = read.data if self._events != 0 else 0
        match written and self._names.get(written.addr):
            case "irq_enable" if written:
                self._enabled = written.data
            case "irq_status":
                self._events = 0
            case "doorbell":
                self._events, self.announces = None, False
        due = bool(self._enabled & (self._events or 0))
        is_open = self._events is None and self._enabled
        self._wrong_for = (self._wrong_for + 1) * (irq != due and not is_open)
        if self._wrong_for > LAG:
            state = "high, but no enabled event is" if irq else "low, but an enabled event is"
            raise CheckError(f"irq is {state} set in `irq_status`")

    def forget(self) -> None:
        """A restart has been asked for, and the run's events may or may not have come."""
        self._events = None
