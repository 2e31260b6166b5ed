"""The GPU's own registers, of docs/timing/gpu.md."""

from ...spec.config import Config
from ...spec.gpu import GPU_COUNTERS, GPU_REGISTERS, gpu_registers_of
from ...spec.registers import COUNTER_BITS
from ..model import Input, Model, Record, wire

_ADDRESSES = ("code_address", "local_address", "data_first", "data_last")
_NO_FAULT = {name: 0 for name in GPU_REGISTERS if name.startswith("fault")}


class Registers(Model):
    """The settings, the first `fault`, and the counters of the SMs' `activities`."""

    write = Input()
    read = Input()
    fault = Input()
    restart = Input()
    clear = Input()
    busy = Input()
    activities = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.registers = gpu_registers_of(config)
        self.names = {register.offset: name for name, register in self.registers.items()}
        self.values = {name: register.reset for name, register in self.registers.items()}
        self.values["sm"] = config.lanes | config.warps_per_sm << 8
        self.counts = dict.fromkeys(GPU_COUNTERS, 0)

    @wire
    def settings(self) -> Record:
        addresses = {name: self.values[name] for name in _ADDRESSES}
        return Record(round_robin=self.values["warp_scheduler"], **addresses)

    @wire
    def mailbox(self) -> int:
        return self.values.get("mailbox_address", 0)

    @wire
    def write_ok(self) -> bool:
        name = self.names.get(self.write.address) if self.write else None
        return name is not None and self.registers[name].access == "rw"

    @wire
    def answer(self) -> Record | None:
        if self.read is None:
            return None
        if self.read not in self.names:
            return Record(data=0, ok=0)
        name = self.names[self.read]
        counter, _, half = name.rpartition("_")
        if counter not in self.counts:
            return Record(data=self.values[name], ok=1)
        high, low = divmod(self.counts[counter] % (1 << COUNTER_BITS), 1 << 32)
        return Record(data=high if half == "high" else low, ok=1)

    def tick(self) -> None:
        if self.write_ok:
            name = self.names[self.write.address]
            self.values[name] = self.write.data % (1 << sum(self.registers[name].fields.values()))

        if self.restart:
            self.values |= _NO_FAULT
        elif (fault := self.fault) and not self.values["fault"]:
            self.values |= {
                "fault": fault.status | fault.sm << 8,
                "fault_pc": fault.pc,
                "fault_launch": fault.launch,
                "fault_x": fault.x,
                "fault_yz": fault.y | fault.z << 16,
            }

        for name in self.counts:
            if self.clear:
                self.counts[name] = 0
            elif self.busy:
                self.counts[name] += sum(getattr(activity, name) for activity in self.activities)
