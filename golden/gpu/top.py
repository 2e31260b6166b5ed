"""The GPU of docs/timing/gpu.md."""

from collections.abc import Callable
from typing import Any

from ...spec.config import Config
from ...spec.gpu import TRANSFER, check_gpu
from ...spec.nesting import Spawn
from ...spec.seer import SQUASHED
from ..bus.arbiter import Arbiter
from ..model import Input, Model, Record, wire
from ..sets import as_set
from ..sm.top import Sm
from .interconnect import Interconnect
from .lock import Lock
from .mailbox import Mailbox
from .registers import Registers
from .scheduler import InnerScheduler
from .write_log import WriteLog

__all__ = ["Gpu"]

_TRACED_TAG_BITS = 16
_HOST_INPUTS = ("s_axil_aw", "s_axil_w", "s_axil_b_ready", "s_axil_ar", "s_axil_r_ready")
_MEMORY_INPUTS = ("axi_ar_ready", "axi_r", "axi_aw_ready", "axi_w_ready", "axi_b")
_FROM_INTERCONNECT = ("ar_ready", "r", "aw_ready", "w_ready", "b")
_TO_SMS = ("code_request_ready", "code_response", "read_ready", "response", "landed")


class Gpu(Model):
    """`gridloom_gpu`, port for port. Raises `InputError` for a machine that cannot be one."""

    s_axil_aw = Input()
    s_axil_aw_ready = wire("scheduler.s_axil_aw_ready")
    s_axil_w = Input()
    s_axil_w_ready = wire("scheduler.s_axil_w_ready")
    s_axil_b = wire("scheduler.s_axil_b")
    s_axil_b_ready = Input()
    s_axil_ar = Input()
    s_axil_ar_ready = wire("scheduler.s_axil_ar_ready")
    s_axil_r = wire("scheduler.s_axil_r")
    s_axil_r_ready = Input()
    irq = wire("scheduler.irq")

    m_axi_ar = wire("interconnect.axi_ar")
    m_axi_ar_ready = Input()
    m_axi_r = Input()
    m_axi_r_ready = wire("interconnect.axi_r_ready")
    m_axi_aw = wire("interconnect.axi_aw")
    m_axi_aw_ready = Input()
    m_axi_w = wire("interconnect.axi_w")
    m_axi_w_ready = Input()
    m_axi_b = Input()
    m_axi_b_ready = wire("interconnect.axi_b_ready")

    transfer_ready = Input()
    transferred = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        check_gpu(config)
        self.config = config
        self.dispatched: dict[int, Record] = {}
        """The last dispatch under each tag."""
        self.offered = [False] * config.sms
        """Each SM's `end` was offered in the last cycle, and did not fire."""
        self.trace: Record | None = None
        self.trace_ended = self.trace_ended_tags = 0
        self.trace_retired = False
        self.trace_spawn: Record | None = None
        self.trace_resume: Record | None = None
        self.trace_commit = False
        self.trace_squash: Record | None = None
        self.trace_predicted: Record | None = None

        self.scheduler = self.part(
            InnerScheduler(config),
            **{name: name for name in _HOST_INPUTS},
            **{f"m_axi_{name}": f"interconnect.scheduler_{name}" for name in _FROM_INTERCONNECT},
            dispatch_ready="dispatch_ready",
            retire="retirement",
            squash="squash",
            spawn="mailbox.spawn",
            page_write_ok="registers.write_ok",
            page_answer="registers.answer",
            read_failed="interconnect.read_failed",
            write_failed="interconnect.write_failed",
            interconnect_idle="interconnect.idle",
        )
        self.registers = self.part(
            Registers(config),
            write="scheduler.page_write",
            read="scheduler.page_read",
            fault="fault",
            restart="scheduler.registers.restart",
            clear="doorbell",
            busy="scheduler.events.busy_cycles",
            activities=self._of_each_sm("activity"),
        )
        self.interconnect = self.part(
            Interconnect(config),
            **{name: f"m_{name}" for name in _MEMORY_INPUTS},
            **{f"scheduler_{name}": f"scheduler.m_axi_{name}" for name in ("ar", "aw", "w")},
            halt="scheduler.registers.halt",
            sms_code_request=self._of_each_sm("code_request"),
            sms_read=self._of_each_sm("read"),
            sms_write="mailbox.writes",
        )
        # Without a launcher there is no mailbox, which is the same as one that never opens.
        self.mailbox = self.part(
            Mailbox(config),
            address="registers.mailbox",
            stores=self._of_each_sm("write"),
            tags=self._of_each_sm("write_tag"),
        )
        self.lock = self.part(Lock(), requests=self._of_each_sm("lock_request"))
        self.retirements = self.part(
            Arbiter(clients=config.sms + 1),
            requests="ends",
            granted_ready=lambda: (
                self.scheduler.squash_ready if self.squash else self.scheduler.retire_ready
            ),
        )
        self.log = None
        if "seer" in config.engines:
            self.log = self.part(WriteLog(config), sent="sent", landed="interconnect.sms_landed")
        self.sms = [self._add_sm(index) for index in range(config.sms)]

    def _of_each_sm(self, port: str) -> Callable[[], list[Any]]:
        return lambda: [getattr(sm, port) for sm in self.sms]

    def _add_sm(self, index: int) -> Sm:
        def from_interconnect(port: str) -> Callable[[], Any]:
            return lambda: getattr(self.interconnect, port)[index]

        return self.part(
            Sm(self.config),
            **{name: from_interconnect(f"sms_{name}") for name in _TO_SMS},
            index=lambda: index,
            settings="registers.settings",
            flush="doorbell",
            block=lambda: self.block if self.block and self.block.sm == index else None,
            write_ready=lambda: self.mailbox.stores_ready[index],
            suspend="suspend",
            wake=lambda: self.trace_resume and self.trace_resume.tag,
            commit="scheduler.commit",
            written=lambda: self.log and self.log.written,
            end_ready=lambda: self.retirements.requests_ready[index],
            lock_grant=lambda: self.lock.holder == index,
        )

    @wire
    def doorbell(self) -> bool:
        return self.scheduler.registers.doorbell is not None

    @wire
    def transfer(self) -> Record | None:
        dispatch = self.scheduler.dispatch
        return dispatch if dispatch and dispatch.parameters & TRANSFER else None

    @wire
    def block(self) -> Record | None:
        return None if self.transfer else self.scheduler.dispatch

    @wire
    def dispatch_ready(self) -> bool:
        return self.sms[self.block.sm].block_ready if self.block else self.fires("transfer")

    @wire
    def suspend(self) -> int | None:
        spawn = self.trace_spawn
        return spawn.tag if spawn and spawn.kind == Spawn.WAIT else None

    @wire
    def ends(self) -> list[Record | None]:
        return [*(sm.end for sm in self.sms), self.transferred and self.transferred.but(status=0)]

    @wire
    def transferred_ready(self) -> bool:
        return self.retirements.requests_ready[-1]

    @wire
    def squash(self) -> Record | None:
        end = self.retirements.granted
        return end.only("tag") if end and end.status == SQUASHED else None

    @wire
    def retirement(self) -> Record | None:
        return None if self.squash else self.retirements.granted

    @wire
    def sent(self) -> list[Record | None]:
        row_lines = self.config.lanes // 4
        writes = zip(self.mailbox.writes, self.interconnect.sms_write_ready, strict=True)
        return [
            Record(row=write.line // row_lines, changes=bool(write.strobes))
            if write and ready
            else None
            for write, ready in writes
        ]

    @wire
    def fault(self) -> Record | None:
        end = self.retirement
        if not end or not end.status or not self.scheduler.retire_ready:
            return None
        return self.dispatched[end.tag].but(sm=self.retirements.turn, status=end.status, pc=end.pc)

    def tick(self) -> None:
        self.trace = self.scheduler.dispatch if self.scheduler.fires("dispatch") else None
        if self.trace:
            self.dispatched[self.trace.tag] = self.trace
        ends = {n: sm.end for n, sm in enumerate(self.sms) if sm.end and not self.offered[n]}
        new = {n: end.tag for n, end in ends.items() if end.status != SQUASHED}
        self.trace_ended = as_set(new)
        self.trace_ended_tags = sum(tag << _TRACED_TAG_BITS * n for n, tag in new.items())
        self.trace_retired = self.scheduler.fires("retire")
        self.trace_spawn = self.scheduler.spawn if self.scheduler.fires("spawn") else None
        self.trace_resume = self.scheduler.resume
        self.trace_commit, self.trace_predicted = self.scheduler.commit, self.scheduler.predicted
        self.trace_squash = self.squash if self.scheduler.squash_ready else None
        self.offered = [not sm.free("end") for sm in self.sms]

        if self.scheduler.registers.restart:
            self.sms = [self.replace(sm, Sm(self.config)) for sm in self.sms]
            self.mailbox = self.replace(self.mailbox, Mailbox(self.config))
            self.lock = self.replace(self.lock, Lock())
            self.retirements = self.replace(self.retirements, Arbiter(clients=len(self.sms) + 1))
            self.log = self.log and self.replace(self.log, WriteLog(self.config))
