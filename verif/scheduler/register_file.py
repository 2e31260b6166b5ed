"""The bench of the register file."""

from ...golden.model import Record
from ...golden.scheduler import register_file as golden
from ...hw.scheduler.layouts import Layouts
from ...hw.scheduler.register_file import RegisterFile
from ...spec.registers import (
    ADDRESS_BITS,
    COUNTER_BASE,
    COUNTER_BITS,
    REGISTERS,
    errors_of,
    registers_of,
)
from ..lockstep import Bench
from .machines import LAUNCHERS, MACHINES, WITH_SEER

_OFTEN_WRITTEN = [REGISTERS[name].offset for name in ("doorbell", "control", "irq_status")]
_TOTAL_DELAY = 3


class RegisterFileBench(Bench):
    cases = {
        "smallest": MACHINES["smallest"],
        "ordinary": MACHINES["ordinary"],
        "launcher": LAUNCHERS["tiny"],
        **WITH_SEER,
    }
    cycles = 3000

    def make_design(self) -> RegisterFile:
        return RegisterFile(self.case)

    def make_model(self) -> golden.RegisterFile:
        return golden.RegisterFile(self.case)

    def setup(self) -> None:
        self._writing, self._reading = self.pace([1, 0.5, 0.1]), self.pace([1, 1, 0.3])
        self._failing, self._total_at = self.pace([0, 0.02, 0.2]), -1
        self._offsets = [register.offset for register in registers_of(self.case).values()]
        self._plain = [offset for offset in self._offsets if offset < COUNTER_BASE]
        retire = Layouts(self.case).retire
        self.drive("write", self._write)
        self.drive("read", self._read)
        self.drive("total", self._total)
        self.drive("sweeping", self.pace([0, 0, 0, 0.5]))
        self.drive("busy", self.pace([0, 0, 0.5]))
        self.drive("done", self.pace([0, 0.05, 0.5]))
        self.drive("faults", self._faults)
        self.drive("retirement", lambda: self.random(retire))
        self.drive("bus_idle", self.pace([1, 1, 0.3]))

        if self.case.device_slots:
            self.drive("peak", lambda: self.rng.getrandbits(16))
            peak = registers_of(self.case)["device_peak"]
            self.cover("the peak is read", lambda m: m.read == peak.offset)

        def writes(name: str, m: golden.RegisterFile) -> bool:
            return m.write is not None and m.write.address == REGISTERS[name].offset

        def reads(name: str, m: golden.RegisterFile) -> bool:
            return bool(m.read == REGISTERS[name].offset and m.values[name])

        self.cover("a doorbell", lambda m: m.doorbell)
        self.cover("a doorbell behind another", lambda m: m.doorbell and writes("doorbell", m))
        self.cover(
            "a doorbell with a bad count or address",
            lambda m: writes("doorbell", m) and m.status.ready and not m.write_ok,
        )
        self.cover("an error is read", lambda m: reads("error", m))
        self.cover("a bad retirement is read", lambda m: reads("error_retire", m))
        self.cover("a second fault", lambda m: m.status.error and any(vars(m.faults).values()))
        self.cover("a restart waits", lambda m: m.restart_wanted and not m.bus_idle)
        self.cover("a restart written in a restart", lambda m: m.restart and writes("control", m))
        self.cover("setting meets clearing", lambda m: m.done and writes("irq_status", m))
        self.cover("an interrupt", lambda m: m.irq)
        self.cover("a counter's high half", lambda m: m.total is not None and m.high_half)
        self.cover("a refused read", lambda m: m.answer and not m.answer.ok)

    def observe(self, ports: golden.RegisterFile) -> None:
        if ports.counter is not None:
            self._total_at = self.now + _TOTAL_DELAY
        if ports.now > 1000:
            self.reset()

    def _address(self, *favourites: list[int]) -> int:
        address = self.rng.choice(
            self.rng.choice([self._plain, self._plain, self._offsets, *favourites])
        )
        return address ^ (self.rng.random() < 0.15) << self.rng.randrange(ADDRESS_BITS)

    def _write(self) -> Record | None:
        if not self._writing():
            return None
        bits = self.rng.getrandbits(32)
        data = self.rng.choice([bits, bits & -32, bits & -32, bits & 3, 1 << bits % 32])
        return Record(address=self._address(_OFTEN_WRITTEN, _OFTEN_WRITTEN), data=data)

    def _read(self) -> int | None:
        return self._address() if self.now > self._total_at and self._reading() else None

    def _total(self) -> int | None:
        return self.rng.getrandbits(COUNTER_BITS) if self.now == self._total_at else None

    def _faults(self) -> Record:
        errors = list(errors_of(self.case))
        causes = self.rng.sample(errors, self.rng.randint(1, 2)) if self._failing() else []
        return Record(**{name: name in causes for name in errors})
