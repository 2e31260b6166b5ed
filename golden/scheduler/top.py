"""The top of docs/timing/scheduler.md."""

from ...spec.config import Config
from ...spec.registers import counters_of
from ..bus.read_port import ReadPort
from ..bus.register_port import RegisterPort
from ..bus.write_port import WritePort
from ..model import Input, Model, Record, wire
from .core import Core, narrow_clients
from .counters import Counters
from .register_file import RegisterFile
from .watchdog import Watchdog

__all__ = ["Scheduler"]

_PROGRESS = ("dispatched", "retired", "read_beats", "write_beats", "launch_cycles")


class Scheduler(Model):
    """`gridloom_scheduler`, port for port."""

    s_axil_aw = Input()
    s_axil_aw_ready = wire("port.axi_aw_ready")
    s_axil_w = Input()
    s_axil_w_ready = wire("port.axi_w_ready")
    s_axil_b = wire("port.axi_b")
    s_axil_b_ready = Input()
    s_axil_ar = Input()
    s_axil_ar_ready = wire("port.axi_ar_ready")
    s_axil_r = wire("port.axi_r")
    s_axil_r_ready = Input()

    m_axi_ar = wire("reads.axi_ar")
    m_axi_ar_ready = Input()
    m_axi_r = Input()
    m_axi_r_ready = wire("reads.axi_r_ready")
    m_axi_aw = wire("writes.axi_aw")
    m_axi_aw_ready = Input()
    m_axi_w = wire("writes.axi_w")
    m_axi_w_ready = Input()
    m_axi_b = Input()
    m_axi_b_ready = wire("writes.axi_b_ready")

    dispatch = wire("core.dispatch")
    dispatch_ready = Input()
    retire = Input()
    retire_ready = wire("core.retire_ready")
    spawn = Input()
    spawn_ready = wire("core.spawn_ready")
    squash = Input()
    squash_ready = wire("core.squash_ready")
    commit = wire("core.commit")
    irq = wire("registers.irq")

    write_ok = wire("registers.write_ok")
    answer = wire("registers.answer")

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        if not config.device_slots:
            self.tie(spawn=None)
        if "seer" not in config.engines:
            self.tie(squash=None)
        self.port = self.part(
            RegisterPort(),
            axi_aw="s_axil_aw",
            axi_w="s_axil_w",
            axi_b_ready="s_axil_b_ready",
            axi_ar="s_axil_ar",
            axi_r_ready="s_axil_r_ready",
            write_ok="write_ok",
            answer="answer",
        )
        self.registers = self.part(
            RegisterFile(config),
            write="port.write",
            read="port.read",
            total="counters.total",
            sweeping="core.sweeping",
            busy="events.busy_cycles",
            done="core.done",
            faults="faults",
            retirement="core.retirement",
            bus_idle="bus.idle",
            peak="core.peak",
        )
        self.core = self.part(
            Core(config),
            settings="registers.settings",
            doorbell="registers.doorbell",
            halt="registers.halt",
            responses="reads.responses",
            landed="writes.landed",
            writes_idle="writes.idle",
            dispatch_ready="dispatch_ready",
            retire="retire",
            spawn="spawn",
            squash=lambda: self.squash and self.squash.tag,
        )
        self.reads = self.part(
            ReadPort(narrow=narrow_clients(config), beats=config.read_beats),
            requests="core.requests",
            halt="registers.halt",
            axi_ar_ready="m_axi_ar_ready",
            axi_r="m_axi_r",
        )
        self.writes = self.part(
            WritePort(),
            request="core.write",
            halt="registers.halt",
            axi_aw_ready="m_axi_aw_ready",
            axi_w_ready="m_axi_w_ready",
            axi_b="m_axi_b",
        )
        self.counters = self.part(
            Counters(counters_of(config)),
            events="events",
            clear="registers.doorbell",
            read="registers.counter",
        )
        self.watchdog = self.part(
            Watchdog(), limit="registers.settings.stall_limit", content="content"
        )

    @wire
    def resume(self) -> Record | None:
        return None if self.core.resume is None else Record(tag=self.core.resume)

    @wire
    def predicted(self) -> Record | None:
        return None if self.core.predicted is None else Record(counter=self.core.predicted)

    @wire
    def events(self) -> Record:
        return self.core.events.but(read_beats=bool(self.m_axi_r), write_beats=bool(self.m_axi_b))

    @wire
    def bus(self) -> Record:
        idle = self.reads.idle and self.writes.idle
        return Record(read_error=self.reads.failed, write_error=self.writes.failed, idle=idle)

    @wire
    def faults(self) -> Record:
        errors = vars(self.bus.only("read_error", "write_error"))
        return self.core.faults.but(**errors, stall=self.watchdog.stall)

    @wire
    def content(self) -> bool:
        at_rest = self.registers.halt or not self.events.busy_cycles
        return at_rest or any(getattr(self.events, name) for name in _PROGRESS)

    def tick(self) -> None:
        if self.registers.restart:
            self.core = self.replace(self.core, Core(self.config))
