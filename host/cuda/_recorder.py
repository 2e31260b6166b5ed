"""An executor that also chooses the addresses and numbers which new operations need."""

from collections.abc import Callable, Mapping
from typing import Literal, TypeAlias

from ..ptx import Module
from ..ptx.contraction import contracted
from ..rounding import round_up
from ._executor import Bytes, Executor
from ._ledger import ADDRESSES, stored_variables
from ._refusal import Code, RefusalError
from .operations import Allocate, CreateStream, Free, Load

Kind: TypeAlias = Literal["device", "managed", "pinned", "symbol"]
Backing: TypeAlias = Callable[[Allocate], Bytes]
"""Provides the zeroed memory of an allocation that the host can reach too."""

CAPACITY = 85_017_493_504
GAP = 1 << 16
"""Unmapped bytes between allocations, in which an overrun is caught. A multiple of any page."""

_ALIGNMENT = 512
# The RTL GPU sees only a pointer's low 32 bits, which must not make a null pointer a valid one.
_NULL_GUARD = 1 << 24
# Managed and pinned memory may exceed the device's.
_LARGEST = 1 << 38


class Recorder(Executor):
    used = 0
    """Bytes of the device's own memory."""
    allocated = 0
    """How many allocations have been made, less those of variables."""
    _next = ADDRESSES.start + _NULL_GUARD
    _streams = 0
    _events = 0

    def allocate(self, size: int, kind: Kind, name: str, backing: Backing | None = None) -> int:
        address = round_up(self._next, GAP if backing else _ALIGNMENT)
        on_device = kind in ("device", "symbol")
        room = min(CAPACITY - self.used if on_device else _LARGEST, ADDRESSES.stop - address)
        if size > room:
            cause = f"{size:,} bytes cannot be allocated: {max(room, 0):,} are left"
            raise RefusalError(cause, Code.MEMORY_ALLOCATION)
        allocation = Allocate(address=address, size=size, kind=kind, name=name)
        if backing:
            self.memory.map(address, backing(allocation), name)
            self.note(allocation)
        else:
            self.execute(allocation)
        self._next = address + size + GAP
        self.used += size * on_device
        return address

    def next_name(self, place: str = "") -> str:
        """What to call the next allocation that is no variable."""
        self.allocated += 1
        return f"allocation {self.allocated}" + (f" ({place})" if place else "")

    def free(self, allocation: Allocate) -> None:
        self.execute(Free(address=allocation.address))
        self.used -= allocation.size * (allocation.kind in ("device", "symbol"))

    def load(
        self,
        text: str,
        module: Module,
        registers: Mapping[str, int],
        backing: Backing | None = None,
        *,
        fused: bool,
    ) -> tuple[int, Mapping[str, int]]:
        """Returns its number and its variables' addresses. `backing` is for managed ones."""
        symbols = {
            variable.name: self.allocate(
                max(variable.size, 1),
                "managed" if variable.managed else "symbol",
                variable.name,
                backing if variable.managed else None,
            )
            for variable in stored_variables(module)
        }
        module = contracted(module) if fused else module
        self.execute(
            Load(text=text, module=module, symbols=symbols, registers=registers, fused=fused)
        )
        return self.ledger.modules - 1, symbols

    def create_stream(self, *, priority: int = 0, waits_for_null: bool = True) -> int:
        self._streams += 1
        stream = self._streams
        self.execute(CreateStream(stream=stream, priority=priority, waits_for_null=waits_for_null))
        return stream

    def create_event(self) -> int:
        self._events += 1
        return self._events
