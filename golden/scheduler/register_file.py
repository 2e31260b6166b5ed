"""The register file of docs/timing/scheduler.md."""

from ...spec import image
from ...spec.config import Config
from ...spec.registers import COUNTER_BASE, machine_value, registers_of
from ..bus.line_reader import LINES
from ..model import Input, Model, Record, wire

_COMMAND_LINES = 2
_SETTINGS = (
    "launch_latency",
    "stall_limit",
    "level_bound",
    "device_launch_latency",
    "nesting_depth",
)


class RegisterFile(Model):
    """The registers' values by name, and what writing them sets off."""

    write = Input()
    read = Input()
    total = Input()
    sweeping = Input()
    busy = Input()
    done = Input()
    faults = Input()
    retirement = Input()
    bus_idle = Input()
    peak = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        if not config.device_slots:
            self.tie(peak=0)
        self.registers = registers_of(config)
        self.names = {register.offset: name for name, register in self.registers.items()}
        self.values = {name: register.reset for name, register in self.registers.items()}
        self.values["machine"] = machine_value(config)
        self.doorbell: Record | None = None
        self.restart_wanted = self.restart = self.irq = False
        self.error_is_new = False
        self.high_half = False

    @wire
    def settings(self) -> Record:
        same = {n: self.values[n] for n in _SETTINGS if n in self.values}
        return Record(most_room=self.values["placement"], **same)

    @wire
    def halt(self) -> bool:
        return self.restart_wanted or self.values["error"] != 0

    @wire
    def status(self) -> Record:
        busy = bool(self.busy or self.doorbell)
        ready = not (busy or self.sweeping or self.halt)
        return Record(ready=ready, busy=busy, error=self.values["error"] != 0)

    @wire
    def written(self) -> tuple[str, int] | None:
        """The register and the value of a write that is accepted."""
        name = self.write and self.names.get(self.write.address)
        if not name or self.registers[name].access == "r":
            return None
        value = self.write.data % (1 << sum(self.registers[name].fields.values()))
        aligned = self.values["command_address"] % (_COMMAND_LINES * image.LINE_BYTES) == 0
        refused = name == "doorbell" and not (self.status.ready and value and aligned)
        return None if refused else (name, value)

    @wire
    def write_ok(self) -> bool:
        return self.written is not None

    @wire
    def counter(self) -> int | None:
        is_counter = self.read in self.names and self.read >= COUNTER_BASE
        return (self.read - COUNTER_BASE) // 8 if is_counter else None

    @wire
    def answer(self) -> Record | None:
        if self.total is not None:
            return Record(data=self.total >> 32 if self.high_half else self.total % 2**32, ok=1)
        if self.read is None or self.counter is not None:
            return None
        name = self.names.get(self.read)
        if name is None or self.registers[name].access == "w":
            return Record(data=0, ok=0)
        live = {"status": self._pack("status", self.status), "device_peak": self.peak}
        return Record(data=live.get(name, self.values[name]), ok=1)

    def tick(self) -> None:
        name, value = self.written or ("", 0)
        if self.counter is not None:
            self.high_half = self.names[self.read].endswith("_high")
        self._tick_interrupt(cleared=value if name == "irq_status" else 0)
        self._tick_error(wanted=name == "control" and value == 1)

        self.doorbell = None
        if name == "doorbell":
            first = self.values["command_address"] // image.LINE_BYTES
            self.doorbell = Record(first=first, last=(first + _COMMAND_LINES * value - 1) % LINES)
        elif name and self.registers[name].access == "rw":
            self.values[name] = value

    def _tick_interrupt(self, *, cleared: int) -> None:
        values = self.values
        self.irq = values["irq_status"] & values["irq_enable"] != 0
        events = Record(done=self.done and not self.halt, error=self.error_is_new)
        values["irq_status"] = values["irq_status"] & ~cleared | self._pack("irq_status", events)

    def _tick_error(self, *, wanted: bool) -> None:
        causes = 0 if self.halt else self._pack("error", self.faults)
        self.error_is_new = causes != 0
        if causes:
            self.values["error"] = causes
            if self.faults.bad_retire or self.faults.block_fault:
                self.values["error_retire"] = self._pack("error_retire", self.retirement)
        if self.restart:
            self.restart = self.restart_wanted = False
            self.values |= {"error": 0, "error_retire": 0}
        else:
            self.restart = self.restart_wanted and bool(self.bus_idle)
            self.restart_wanted |= wanted

    def _pack(self, register: str, fields: Record) -> int:
        value, offset = 0, 0
        for name, width in self.registers[register].fields.items():
            value |= int(getattr(fields, name)) << offset
            offset += width
        return value
