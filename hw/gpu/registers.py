"""The registers of `spec.gpu`."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ...spec.gpu import GPU_COUNTERS, gpu_registers_of
from ...spec.registers import ADDRESS_BITS, COUNTER_BITS
from ..bus.layouts import REGISTER_PAGE
from ..ram import Ram
from ..scheduler.layouts import Layouts
from ..scheduler.register_file import read_tree
from ..sm.layouts import SM_SETTINGS, SmLayouts
from ..streams import Flow, copy_fields, stage

_NAME = StructLayout({"launch": 32, "x": 32, "y": 16, "z": 16, "sm": 8})


class GpuRegisters(wiring.Component):
    """The SMs' settings, the record of the first block fault, and the SMs' counters."""

    def __init__(self, config: Config, *, elapsed_bits: int = 1) -> None:
        self._config, layouts = config, SmLayouts(config)
        super().__init__(
            {
                "page": In(REGISTER_PAGE),
                "settings": Out(SM_SETTINGS),
                "dispatched": In(Flow(Layouts(config).dispatch)),
                "retired": In(Flow(layouts.end)),
                "activities": In(layouts.activity).array(config.sms),
                "elapsed": In(elapsed_bits),
                **dict.fromkeys(("doorbell", "busy", "restart"), In(1)),
            }
            | ({"mailbox": Out(32)} if config.device_slots else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, page = self._config, self.page
        values = {"sm": Const(config.lanes | config.warps_per_sm << 8)}
        values |= self._fault(m) | self._counters(m)

        registers = gpu_registers_of(config)
        for name, register in registers.items():
            if register.access == "rw":
                values[name] = Signal(sum(register.fields.values()), name=name, init=register.reset)
                with m.If(page.write.valid & (page.write.payload.address == register.offset)):
                    m.d.sync += values[name].eq(page.write.payload.data)
                    m.d.comb += page.write_ok.eq(1)
                field = "round_robin" if name == "warp_scheduler" else name
                output = self.mailbox if name == "mailbox_address" else self.settings[field]
                m.d.comb += output.eq(values[name])

        words = {registers[name].offset: value for name, value in values.items()}
        address, answer = page.read.payload, page.answer
        readable = address.matches(*words)
        m.d.comb += answer.ok.eq(readable)
        m.d.comb += answer.data.eq(Mux(readable, read_tree(words, address, ADDRESS_BITS - 1), 0))
        return m

    def _fault(self, m: Module) -> dict[str, Value]:
        m.submodules.names = names = Ram(_NAME, self._config.slots)
        dispatched, retired = self.dispatched.payload, self.retired.payload
        recorded = Signal()
        m.d.comb += [
            names.write.eq(self.dispatched.valid),
            names.write_address.eq(dispatched.tag),
            *copy_fields(names.write_data, dispatched, *_NAME.members),
            names.read.eq(~recorded),
            names.read_address.eq(retired.tag),
        ]
        m.d.sync += recorded.eq(
            (recorded | self.retired.valid & retired.status.any()) & ~self.restart
        )
        fault, name = stage(m, "fault", names.read, end=retired).end, names.read_data
        values = {
            "fault": fault.status | name.sm.shift_left(8),
            "fault_pc": fault.pc,
            "fault_launch": name.launch,
            "fault_x": name.x,
            "fault_yz": Cat(name.y, name.z),
        }
        return {register: Mux(recorded, value, 0) for register, value in values.items()}

    def _counters(self, m: Module) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for name in GPU_COUNTERS:
            counter = Signal(COUNTER_BITS, name=name)
            gain = sum(activity[name] for activity in self.activities)
            with m.If(self.doorbell):
                m.d.sync += counter.eq(0)
            with m.Elif(self.busy):
                m.d.sync += counter.eq(
                    counter + (gain * self.elapsed if len(self.elapsed) > 1 else gain)
                )
            values |= {f"{name}_low": counter[:32], f"{name}_high": counter[32:]}
        return values
