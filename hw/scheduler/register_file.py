"""The registers of `spec.registers`."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ...spec.config import Config
from ...spec.registers import (
    ADDRESS_BITS,
    COUNTER_BASE,
    COUNTER_BITS,
    REGISTERS,
    machine_value,
    registers_of,
)
from ..bus.layouts import REGISTER_ANSWER, REGISTER_WRITE, SPAN
from ..streams import Flow, copy_fields, data_register
from ..unit import Unit
from .layouts import PEAK_BITS, Layouts

_DOORBELL_BITS = REGISTERS["doorbell"].fields["commands"]


class RegisterFile(Unit):
    """Holds the settings, the first error and the interrupt, and rings the doorbell.

    An error raises `halt` until software asks for a restart. The `restart` pulse waits for
    `bus_idle`, so that no response reaches a core that has forgotten its request.
    """

    def __init__(self, config: Config) -> None:
        self._config, layouts = config, Layouts(config)
        self._all = registers_of(config)
        self._plain = {name: g for name, g in self._all.items() if g.offset < COUNTER_BASE}
        super().__init__(
            {
                "write": In(Flow(REGISTER_WRITE)),
                "write_ok": Out(1),
                "read": In(Flow(ADDRESS_BITS)),
                "answer": Out(Flow(REGISTER_ANSWER)),
                "counter": Out(Flow(layouts.counter_bits)),
                "total": In(Flow(COUNTER_BITS)),
                "settings": Out(layouts.settings),
                "doorbell": Out(Flow(SPAN)),
                "sweeping": In(1),
                "busy": In(1),
                "done": In(1),
                "faults": In(layouts.faults),
                "retirement": In(layouts.retire),
                "bus_idle": In(1),
                "halt": Out(1),
                "restart": Out(1),
                "irq": Out(1),
            }
            | ({"peak": In(PEAK_BITS)} if config.device_slots else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        r: dict[str, Any] = {}
        for name, register in self._plain.items():
            bits = Signal(sum(register.fields.values()), name=name, init=register.reset)
            r[name] = StructLayout(register.fields)(bits)
        data = self.write.payload.data
        writes = {
            name: self.write.valid & (self.write.payload.address == register.offset)
            for name, register in self._all.items()
            if register.access != "r"
        }
        for name, write in writes.items():
            if self._all[name].access == "rw":
                with m.If(write):
                    m.d.sync += r[name].eq(data)
        m.d.comb += [
            self.settings.launch_latency.eq(r["launch_latency"]),
            self.settings.stall_limit.eq(r["stall_limit"]),
            self.settings.most_room.eq(r["placement"]),
            self.settings.level_bound.eq(r["level_bound"]),
        ]
        if self._config.device_slots:
            m.d.comb += copy_fields(self.settings, r, "device_launch_latency", "nesting_depth")
            m.d.comb += r["device_peak"].eq(self.peak)

        # The doorbell is refused unless it can be obeyed.
        status, address = r["status"], r["command_address"].value
        commands = data[:_DOORBELL_BITS]
        rings = writes["doorbell"] & status.ready & commands.any() & (address[:5] == 0)
        doorbell = data_register(m, self.doorbell)
        m.d.sync += self.doorbell.valid.eq(rings)
        m.d.sync += [doorbell.first.eq(address[4:])]
        m.d.sync += doorbell.last.eq(Cat(1, (address[5:] + commands - 1)[:_DOORBELL_BITS]))
        others = Cat(write for name, write in writes.items() if name != "doorbell")
        m.d.comb += [
            self.write_ok.eq(rings | others.any()),
            status.busy.eq(self.busy | self.doorbell.valid),
            status.ready.eq(~status.busy & ~self.sweeping & ~self.halt),
        ]

        self._errors(m, r, writes)
        self._read(m, r)
        self.active_when(m, self.write.valid, self.restart, self.done)
        return m

    def _errors(self, m: Module, r: dict[str, Any], writes: dict[str, Value]) -> None:
        data = self.write.payload.data
        failed = Signal()
        restarting = Signal()
        fails = self.faults.as_value().any()
        had_failed = Signal()
        m.d.comb += [r["status"].error.eq(failed), self.halt.eq(failed | restarting)]
        last_retirement = Signal.like(self.retirement, reset_less=True)
        with m.If(~self.halt):
            m.d.sync += [r["error"].eq(self.faults), failed.eq(fails)]
            m.d.sync += last_retirement.eq(self.retirement)
        with m.If(r["error"].bad_retire | r["error"].block_fault):
            m.d.comb += copy_fields(r["error_retire"], last_retirement, "tag", "status")

        with m.If(writes["control"] & data[0]):
            m.d.sync += restarting.eq(1)
        m.d.sync += self.restart.eq(restarting & self.bus_idle & ~self.restart)
        with m.If(self.restart):
            m.d.sync += [restarting.eq(0), failed.eq(0), r["error"].eq(0)]

        events = r["irq_status"].as_value()
        kept = events & ~Mux(writes["irq_status"], data, 0)
        m.d.sync += events.eq(kept | Cat(self.done & ~self.halt, failed & ~had_failed))
        m.d.sync += had_failed.eq(failed)
        m.d.sync += self.irq.eq((events & r["irq_enable"].as_value()).any())

    def _read(self, m: Module, r: dict[str, Any]) -> None:
        """A counter is fetched from `Counters`; any other address is answered at once."""
        address, answer = self.read.payload, self.answer.payload
        is_counter = address.matches(*(g.offset for n, g in self._all.items() if n not in r))
        high = Signal()
        with m.If(self.read.valid):
            m.d.sync += high.eq(address[2])

        words = {g.offset: r[n].as_value() for n, g in self._plain.items() if g.access != "w"}
        readable = address.matches(*words)
        plain = Mux(readable, read_tree(words, address, ADDRESS_BITS - 1), 0)
        total = Mux(high, self.total.payload[32:], self.total.payload[:32])
        m.d.comb += [
            r["machine"].eq(machine_value(self._config)),
            self.counter.valid.eq(self.read.valid & is_counter),
            self.counter.payload.eq(address[3:]),
            self.answer.valid.eq(self.read.valid & ~is_counter | self.total.valid),
            answer.ok.eq(self.total.valid | readable),
            answer.data.eq(Mux(self.total.valid, total, plain)),
        ]


def read_tree(words: dict[int, Value], address: Value, bit: int) -> Value:
    """A tree of two-way choices on the address bits in which the registers differ."""
    if len(words) <= 1:
        return next(iter(words.values()), Const(0))
    low, high = ({a: v for a, v in words.items() if a >> bit & 1 == b} for b in (0, 1))
    if not low or not high:
        return read_tree(words, address, bit - 1)
    return Mux(address[bit], read_tree(high, address, bit - 1), read_tree(low, address, bit - 1))
