"""What the untimed benches of both tops share."""

from collections.abc import Callable, Coroutine
from typing import Any, ClassVar

import cocotb
from cocotb.triggers import ClockCycles

from ...golden.model import Model
from ...golden.scheduler.core import sweep_cycles
from ...spec.errors import CheckError
from ...spec.registers import registers_of
from ..bus.axi_memory import ReadSlave, WriteSlave
from ..lockstep import Bench
from .interrupt import LAG, Interrupt
from .protocols import MemoryPort, Offers, RegisterPort

_ALL_STROBES = 0xF
_MEMORY = ("m_axi_ar", "m_axi_r", "m_axi_aw", "m_axi_w", "m_axi_b")
_WARY = "a run in which ready waits for valid"
_WARY_RUNS = 0.2


class Untimed(Bench):
    """Goes before a top's bench among the bases, and keeps its stimulus and its own checks.

    The model is then no more than the wires, on which the driver puts what the Verilog shows.
    """

    inside: ClassVar[frozenset[str]]
    """The cover points that take a model to see, beyond those with a condition."""
    outward: ClassVar[str]
    """The stream on which the top hands out work."""
    inward: ClassVar[str]
    """The one on which that comes back."""
    _reads: ReadSlave
    _writes: WriteSlave
    _software: Any

    def make_model(self) -> Any:
        return Model()

    def cover(
        self, name: str, when: Callable[[Any], object] | None = None, *, waive: str | None = None
    ) -> None:
        if when is None and name not in self.inside:
            super().cover(name, waive=waive)

    def cover_ports(
        self, name: str, when: Callable[[Any], object], *, waive: str | None = None
    ) -> None:
        """A cover point whose condition reads only the ports."""
        super().cover(name, when, waive=waive)

    def hit(self, name: str) -> None:
        if name in self.coverage.hits:
            super().hit(name)

    def watch_ports(self) -> None:
        """For `setup`, after the top's own."""
        self.registers = registers_of(self.case)
        self.memory_port, self.register_port = MemoryPort(), RegisterPort()
        self._offers, self._interrupt = Offers(self.outward), Interrupt(self.registers)
        self.state = "idle"
        """Or `running` from the doorbell, or `restarting` from a restart."""
        self.rung = self.is_sound = self._wary = self._offered = False
        self.still = self.started = self.ended = 0
        """The cycles since anything moved, and the run's blocks so far."""
        self._hang: str | None = None
        ready = self._drivers[f"{self.outward}_ready"]
        self.drive(f"{self.outward}_ready", lambda: self._is_ready(ready()))

        self.cover(_WARY)
        self.cover_ports("an interrupt", lambda ports: ports.irq)
        self.cover_ports("a read held up", lambda ports: not ports.free("m_axi_ar"))
        self.cover_ports(
            "a write's address and data are taken apart",
            lambda ports: ports.fires("m_axi_aw") != ports.fires("m_axi_w"),
            waive=None if self.case.engines or self.outward == "transfer" else "nothing is written",
        )

    def see_ports(self, ports: Any, *, started: int, ended: int, patience: int = 0) -> None:
        """For `observe`, before all else. So many blocks have `started` and `ended` in this cycle.

        Nothing need move for `patience` cycles, beyond what the scheduler may take.
        """
        if self._hang:
            raise CheckError(self._hang)
        self.memory_port.step(ports)
        self.register_port.step(ports)
        self._offers.step(ports, may_withdraw=self.state == "restarting")
        self._offered = not ports.free(self.outward)
        self._follow_software(ports)
        self._reads.held = self._wary and ports.free("m_axi_ar")
        self._writes.held = self._wary and not self.memory_port.offers_write

        if started and self.state == "idle":
            raise CheckError("a block is dispatched while no run is under way")
        if (started or ended) and self.is_sound and self._interrupt.announces:
            raise CheckError(f"irq rose before the run's end, after {self.ended} blocks had ended")
        self.started, self.ended = self.started + started, self.ended + ended
        moved = started or ended or any(map(ports.fires, (self.outward, self.inward, *_MEMORY)))
        self.still = 0 if moved or self.rung else self.still + 1
        limit = 1500 + sweep_cycles(self.case) + patience
        if self.state == "running" and self.still == limit:
            cocotb.start_soon(self._explain_hang(ports, limit))

    async def played(self, run: Coroutine[Any, Any, bool], dut: Any, *, sound: bool) -> bool:
        """Play a run of the top's bench, which gives False if a restart must follow."""
        self._next_is_sound = sound
        self._wary = sound and (self.rng.random() < _WARY_RUNS or self._lacks_wary_run())
        if completed := await run:
            self.state = "idle"
            self.memory_port.check_idle()
            if self._wary:
                self.hit(_WARY)
        self.is_sound = self._wary = False
        await ClockCycles(dut.clk, LAG + 2 if completed and self.rng.random() < 0.5 else 1)
        return completed

    def _lacks_wary_run(self) -> bool:
        return _WARY in self.coverage.missed() and self.started > 0

    def _is_ready(self, ready: bool) -> bool:
        """A restart empties whatever an edit has put between the scheduler and the pins."""
        return self.state == "restarting" or (ready and (self._offered or not self._wary))

    def _follow_software(self, ports: Any) -> None:
        written = self.register_port.written
        written = written if written and written.strb == _ALL_STROBES else None
        self._interrupt.step(ports.irq, written, self.register_port.read)
        self.rung = bool(written and written.addr == self.registers["doorbell"].offset)
        if self.rung:
            self.state, self.is_sound = "running", self._next_is_sound
            self.started = self.ended = 0
        elif written and written.addr == self.registers["control"].offset:
            self.state = "restarting"
            self._interrupt.forget()

    async def _explain_hang(self, ports: Any, cycles: int) -> None:
        lines = [
            f"the design hangs: nothing has moved for {cycles:,} cycles, and the run is not done",
            f"its ports have shown {self.started} blocks start and {self.ended} end",
        ]
        for stream in (self.inward, "m_axi_r", "m_axi_b"):
            lines += [f"it does not take the offer on {stream}"] * (not ports.free(stream))
        counts = []
        for name in ("dispatched", "retired"):
            answer = await self._software.host.read(self.registers[f"{name}_low"].offset, 4)
            counts.append(f"{int.from_bytes(answer.data, 'little')} {name}")
        lines.append(f"its counters have {' and '.join(counts)}")
        lines += [
            "in this run, ready waits for valid, so valid must not wait for ready"
        ] * self._wary
        self._hang = "\n  ".join(lines)
