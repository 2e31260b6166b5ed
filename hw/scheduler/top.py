"""`gridloom_scheduler`."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out, connect, flipped

from ...spec.config import Config
from ...spec.gpu import GPU_PAGE
from ...spec.registers import counters_of
from ..bus.layouts import AXI_LITE, ID_BITS, REGISTER_PAGE, axi_master
from ..bus.read_port import ReadPort
from ..bus.register_port import RegisterPort
from ..bus.write_port import WritePort
from ..streams import fires, flat_flow, flat_stream
from ..unit import unsettled
from .core import NARROW_READERS, Core, readers
from .counters import Counters
from .layouts import Layouts
from .maestro.layouts import COUNTER_NUMBER_BITS
from .register_file import RegisterFile
from .watchdog import Watchdog

_OUTER = wiring.Signature(
    {"page": Out(REGISTER_PAGE)}
    | dict.fromkeys(("doorbell", "busy", "halt", "restart"), Out(1))
    | dict.fromkeys(("idle", "read_failed", "write_failed"), In(1))
)


class Scheduler(wiring.Component):
    """The scheduler: AXI4-Lite registers, an interrupt, an AXI4 master, dispatch and retire.

    With `skipping`, two more ports let a simulator merge cycles: while `quiet` is not zero and no
    port has a transfer on offer, one clock edge may stand for `elapsed` cycles, up to `quiet`.
    Without it, `elapsed` is tied to 1.

    With `device_slots` it has a launcher, and the ports `spawn` and `resume`. With SEER it has
    `commit`, `squash` and `predicted`.

    An `embedded` one has the port `outer`, through which the design around it gets the upper half
    of the registers, and takes part in errors and restarts.
    """

    def __init__(self, config: Config, *, skipping: bool = False, embedded: bool = False) -> None:
        self._skipping, self._embedded, layouts = skipping, embedded, Layouts(config)
        bits = 32 if skipping else 1
        self._core = Core(config, elapsed_bits=bits)
        self._register_port, self._registers = RegisterPort(), RegisterFile(config)
        narrow = [name in NARROW_READERS for name in readers(config)]
        self._reads, self._writes = ReadPort(narrow=narrow, beats=config.read_beats), WritePort()
        self._counters = Counters(counters=counters_of(config), elapsed_bits=bits)
        self._watchdog = Watchdog(elapsed_bits=bits)
        self._launches, self._has_seer = bool(config.device_slots), "seer" in config.engines

        members = {
            "s_axil": In(AXI_LITE),
            "m_axi": Out(axi_master(ID_BITS)),
            "dispatch": Out(flat_stream(layouts.dispatch)),
            "retire": In(flat_stream(layouts.retire)),
            "irq": Out(1),
        } | ({"outer": Out(_OUTER)} if embedded else {})
        if self._launches:
            members["spawn"] = In(flat_stream(layouts.spawn))
            members["resume"] = Out(flat_flow({"tag": layouts.tag_bits}))
        if self._has_seer:
            members["commit"] = Out(1)
            members["squash"] = In(flat_stream(StructLayout({"tag": layouts.tag_bits})))
            members["predicted"] = Out(flat_flow({"counter": COUNTER_NUMBER_BITS}))
        super().__init__(members | ({"elapsed": In(32), "quiet": Out(32)} if skipping else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core, registers = self._core, self._registers
        m.submodules.register_port = register_port = self._register_port
        m.submodules.register_file = registers
        m.submodules.read_port = reads = self._reads
        m.submodules.write_port = writes = self._writes
        m.submodules.core = ResetInserter(registers.restart)(core)
        m.submodules.counters = counters = self._counters
        m.submodules.watchdog = watchdog = self._watchdog
        self._connect_pins(m)

        connect(m, register_port.write, registers.write)
        connect(m, register_port.read, registers.read)
        connect(m, registers.answer, register_port.answer)
        connect(m, registers.counter, counters.read)
        connect(m, counters.total, registers.total)
        connect(m, registers.doorbell, core.doorbell)
        connect(m, core.write, writes.request)
        connect(m, writes.landed, core.landed)
        for index in range(len(core.requests)):
            connect(m, core.requests[index], reads.requests[index])
            connect(m, reads.responses[index], core.responses[index])

        write_ok, bus_idle = registers.write_ok, reads.idle & writes.idle
        read_failed, write_failed = reads.failed, writes.failed
        if self._embedded:
            self._embed(m)
            write_ok |= self.outer.page.write_ok
            bus_idle &= self.outer.idle
            read_failed |= self.outer.read_failed
            write_failed |= self.outer.write_failed
        m.d.comb += [
            register_port.write_ok.eq(write_ok),
            core.settings.eq(registers.settings),
            core.writes_idle.eq(writes.idle),
            *(unit.halt.eq(registers.halt) for unit in (core, reads, writes)),
            registers.sweeping.eq(core.sweeping),
            registers.busy.eq(core.events.busy_cycles),
            registers.done.eq(core.done),
            registers.retirement.eq(core.retirement),
            registers.bus_idle.eq(bus_idle),
            registers.faults.eq(core.faults),
            registers.faults.read_error.eq(read_failed),
            registers.faults.write_error.eq(write_failed),
            registers.faults.stall.eq(watchdog.stall),
            counters.clear.eq(registers.doorbell.valid),
            counters.events.eq(core.events),
            counters.events.read_beats.eq(self.m_axi.rvalid),
            counters.events.write_beats.eq(self.m_axi.bvalid),
            self.irq.eq(registers.irq),
        ]

        if self._launches:
            m.d.comb += registers.peak.eq(core.peak)

        events = counters.events
        progress = events.dispatched | events.retired | events.read_beats | events.write_beats
        resting = ~events.busy_cycles | registers.halt
        m.d.comb += [
            watchdog.limit.eq(registers.settings.stall_limit),
            watchdog.content.eq(progress | events.launch_cycles | resting),
        ]
        for unit in (core, counters, watchdog):
            m.d.comb += unit.elapsed.eq(self.elapsed if self._skipping else 1)
        if self._skipping:
            self._report_quiet(m)
        return m

    def _connect_pins(self, m: Module) -> None:
        connect(m, flipped(self.s_axil), self._register_port.axi)
        for half in (self._reads.axi, self._writes.axi):
            for name, member in half.signature.members.items():
                inner, pin = getattr(half, name), getattr(self.m_axi, name)
                m.d.comb += pin.eq(inner) if member.flow == Out else inner.eq(pin)
        dispatch, retire = self._core.dispatch, self._core.retire
        m.d.comb += [
            self.dispatch.valid.eq(dispatch.valid),
            dispatch.ready.eq(self.dispatch.ready),
            *(getattr(self.dispatch, n).eq(dispatch.p[n]) for n, _ in dispatch.p.shape()),
            retire.valid.eq(self.retire.valid),
            self.retire.ready.eq(retire.ready),
            *(retire.p[n].eq(getattr(self.retire, n)) for n, _ in retire.p.shape()),
        ]
        if self._launches:
            spawn, resume = self._core.spawn, self._core.resume
            m.d.comb += [
                spawn.valid.eq(self.spawn.valid),
                self.spawn.ready.eq(spawn.ready),
                *(spawn.p[n].eq(getattr(self.spawn, n)) for n, _ in spawn.p.shape()),
                self.resume.valid.eq(resume.valid),
                self.resume.tag.eq(resume.payload),
            ]
        if self._has_seer:
            squash, predicted = self._core.squash, self._core.predicted
            m.d.comb += [
                self.commit.eq(self._core.commit),
                squash.valid.eq(self.squash.valid),
                self.squash.ready.eq(squash.ready),
                squash.payload.eq(self.squash.tag),
                self.predicted.valid.eq(predicted.valid),
                self.predicted.counter.eq(predicted.payload),
            ]

    def _embed(self, m: Module) -> None:
        outer, page = self.outer, self.outer.page
        port, registers = self._register_port, self._registers
        m.d.comb += [
            outer.doorbell.eq(registers.doorbell.valid),
            outer.busy.eq(registers.busy),
            outer.halt.eq(registers.halt),
            outer.restart.eq(registers.restart),
        ]
        # The register file has nothing up there: it refuses such a write, and answers such a read.
        connect(m, port.write, flipped(page.write))
        connect(m, port.read, flipped(page.read))
        with m.If(port.read.valid & (port.read.payload & GPU_PAGE).any()):
            m.d.comb += port.answer.payload.eq(page.answer)

    def _report_quiet(self, m: Module) -> None:
        units = (self._register_port, self._registers, self._reads, self._writes, self._watchdog)
        axi = self.m_axi
        transfers = Cat(fires(self.dispatch), self.retire.valid, axi.rvalid, axi.bvalid)
        active = Cat(self._core.active, transfers, *(unit.active for unit in units)).any()

        # A timer's last cycle is never skipped.
        watchdog = self._watchdog
        quiet: Value = Const(0xFFFFFFFF)
        for running, left in [(watchdog.running, watchdog.timer), *self._core.timers()]:
            cycles, least = Signal(32, name="skippable"), Signal(32, name="least")
            m.d.comb += cycles.eq(Mux(left > 0, left - 1, 0))
            m.d.comb += least.eq(Mux(running & (cycles < quiet), cycles, quiet))
            quiet = least
        m.d.comb += self.quiet.eq(Mux(unsettled(m, active), 0, quiet))
