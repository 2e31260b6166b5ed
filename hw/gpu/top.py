"""`gridloom_gpu`."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out, connect, flipped

from ...spec.config import Config
from ...spec.gpu import TRANSFER, check_gpu
from ...spec.nesting import Spawn
from ...spec.seer import SQUASHED
from ..bits import next_after
from ..bus.arbiter import Arbiter
from ..bus.layouts import AXI_LITE, axi_master
from ..scheduler.layouts import Layouts
from ..scheduler.top import Scheduler
from ..sm.layouts import SmLayouts
from ..sm.top import Sm
from ..streams import fires, flat_flow, flat_stream, is_free
from ..unit import unsettled
from .interconnect import GPU_ID_BITS, Interconnect
from .mailbox import Mailbox
from .registers import GpuRegisters
from .write_log import WriteLog

_TRACED = ("launch", "x", "y", "z", "sm", "tag")
_TRACE_TAG_BITS = 16


class Gpu(wiring.Component):
    """The scheduler with its SMs, on one AXI4 master. Copies and memsets go out on `transfer`.

    `skipping` is as for `Scheduler`. Raises `InputError` for a machine that this cannot be.
    """

    def __init__(self, config: Config, *, skipping: bool = False) -> None:
        check_gpu(config)
        self._skipping, bits = skipping, 32 if skipping else 1
        self._scheduler = Scheduler(config, skipping=skipping, embedded=True)
        self._sms = [Sm(config, elapsed_bits=bits) for _ in range(config.sms)]
        self._interconnect = Interconnect(config)
        self._registers = GpuRegisters(config, elapsed_bits=bits)
        self._ends = Arbiter(SmLayouts(config).end, clients=config.sms + 1)
        self._mailbox = Mailbox(config) if config.device_slots else None
        self._write_log = WriteLog(config) if "seer" in config.engines else None
        self._traced = (*_TRACED, "speculative") if self._write_log else _TRACED

        fields = Layouts(config).dispatch.members
        transfer = StructLayout({name: fields[name] for name in ("launch", "parameters", "tag")})
        members = {
            "s_axil": In(AXI_LITE),
            "m_axi": Out(axi_master(GPU_ID_BITS)),
            "transfer": Out(flat_stream(transfer)),
            "transferred": In(flat_stream(StructLayout({"tag": fields["tag"]}))),
            "trace": Out(flat_flow({name: fields[name] for name in self._traced})),
            "trace_ended": Out(config.sms),
            "trace_ended_tags": Out(config.sms * _TRACE_TAG_BITS),
            "trace_retired": Out(1),
            "irq": Out(1),
        }
        if self._mailbox:
            members["trace_spawn"] = Out(flat_flow(Layouts(config).spawn.members))
            members["trace_resume"] = Out(flat_flow({"tag": fields["tag"]}))
        if self._write_log:
            counter = self._scheduler.predicted.counter.shape()
            members["trace_commit"] = Out(1)
            members["trace_squash"] = Out(flat_flow({"tag": fields["tag"]}))
            members["trace_predicted"] = Out(flat_flow({"counter": counter}))
        super().__init__(members | ({"elapsed": In(32), "quiet": Out(32)} if skipping else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.scheduler = scheduler = self._scheduler
        m.submodules.interconnect = bus = self._interconnect
        m.submodules.registers = registers = self._registers
        outer = scheduler.outer
        connect(m, flipped(self.s_axil), scheduler.s_axil)
        connect(m, scheduler.m_axi, bus.scheduler)
        connect(m, bus.axi, flipped(self.m_axi))
        connect(m, outer.page, registers.page)
        m.d.comb += [
            self.irq.eq(scheduler.irq),
            bus.halt.eq(outer.halt),
            *(
                getattr(outer, n).eq(getattr(bus, n))
                for n in ("idle", "read_failed", "write_failed")
            ),
            *(getattr(registers, n).eq(getattr(outer, n)) for n in ("doorbell", "busy", "restart")),
        ]

        for index, (sm, ports) in enumerate(zip(self._sms, bus.sms, strict=True)):
            m.submodules[f"sm{index}"] = ResetInserter(outer.restart)(sm)
            for name in ("code_request", "code_response", "read", "response"):
                connect(m, getattr(sm, name), getattr(ports, name))
            connect(m, sm.write, self._mailbox.stores[index] if self._mailbox else ports.write)
            m.d.comb += [
                sm.index.eq(index),
                sm.settings.eq(registers.settings),
                sm.flush.eq(outer.doorbell),
                sm.landed.eq(ports.landed),
                registers.activities[index].eq(sm.activity),
            ]
        self._dispatch(m)
        self._retire(m)
        self._lock(m)
        if self._mailbox:
            self._spawn(m, self._mailbox)
        if self._write_log:
            self._watch(m, self._write_log)
            self._squash(m)
        if self._skipping:
            self._report_quiet(m)
        return m

    def _dispatch(self, m: Module) -> None:
        dispatch, transfer = self._scheduler.dispatch, self.transfer
        leaves = (dispatch.parameters & TRANSFER).any()
        for index, sm in enumerate(self._sms):
            m.d.comb += sm.block.valid.eq(dispatch.valid & ~leaves & (dispatch.sm == index))
            m.d.comb += [sm.block.p[n].eq(getattr(dispatch, n)) for n, _ in sm.block.p.shape()]
        noted = self._registers.dispatched
        m.d.comb += [
            transfer.valid.eq(dispatch.valid & leaves),
            *(
                getattr(transfer, n).eq(getattr(dispatch, n))
                for n in ("launch", "parameters", "tag")
            ),
            # An SM's queue has room for all that the placer can send it.
            dispatch.ready.eq(~leaves | transfer.ready),
            noted.valid.eq(fires(dispatch)),
            *(noted.payload[name].eq(getattr(dispatch, name)) for name in _TRACED),
        ]
        m.d.sync += self.trace.valid.eq(fires(dispatch))
        with m.If(fires(dispatch)):
            m.d.sync += [getattr(self.trace, n).eq(getattr(dispatch, n)) for n in self._traced]

    def _retire(self, m: Module) -> None:
        retire, restart, ends = self._scheduler.retire, self._scheduler.outer.restart, self._ends
        m.submodules.ends = ResetInserter(restart)(ends)
        *clients, link = ends.requests
        standing = Signal(len(clients))
        for index, (sm, client) in enumerate(zip(self._sms, clients, strict=True)):
            connect(m, sm.end, client)
            is_new = sm.end.valid & ~standing[index]
            if self._write_log:
                is_new &= sm.end.payload.status != SQUASHED
            tag = self.trace_ended_tags.word_select(index, _TRACE_TAG_BITS)
            m.d.sync += [
                standing[index].eq(~is_free(sm.end)),
                self.trace_ended[index].eq(is_new),
                tag.eq(Mux(is_new, sm.end.payload.tag, 0)),
            ]
        m.d.comb += [
            link.valid.eq(self.transferred.valid),
            link.payload.tag.eq(self.transferred.tag),
            self.transferred.ready.eq(link.ready),
            retire.valid.eq(ends.granted.valid),
            retire.tag.eq(ends.granted.payload.tag),
            retire.status.eq(ends.granted.payload.status),
            ends.granted.ready.eq(retire.ready),
            self._registers.retired.valid.eq(fires(retire)),
            self._registers.retired.payload.eq(ends.granted.payload),
        ]
        m.d.sync += self.trace_retired.eq(fires(retire))

    def _spawn(self, m: Module, mailbox: Mailbox) -> None:
        """The registers that trace a wait and its answer also take them to the SMs."""
        scheduler, offer = self._scheduler, mailbox.spawn
        m.submodules.spawn_mailbox = ResetInserter(scheduler.outer.restart)(mailbox)
        spawned, resumed, fields = self.trace_spawn, self.trace_resume, offer.p.shape().members
        m.d.comb += [
            mailbox.address.eq(self._registers.mailbox),
            scheduler.spawn.valid.eq(offer.valid),
            offer.ready.eq(scheduler.spawn.ready),
            *(getattr(scheduler.spawn, name).eq(offer.payload[name]) for name in fields),
        ]
        m.d.sync += [spawned.valid.eq(fires(offer)), resumed.valid.eq(scheduler.resume.valid)]
        with m.If(fires(offer)):
            m.d.sync += [getattr(spawned, name).eq(offer.payload[name]) for name in fields]
        with m.If(scheduler.resume.valid):
            m.d.sync += resumed.tag.eq(scheduler.resume.tag)
        for index, (sm, ports) in enumerate(zip(self._sms, self._interconnect.sms, strict=True)):
            connect(m, mailbox.writes[index], ports.write)
            m.d.comb += [
                mailbox.tags[index].eq(sm.write_tag),
                sm.suspend.valid.eq(spawned.valid & (spawned.kind == Spawn.WAIT)),
                sm.suspend.payload.eq(spawned.tag),
                sm.wake.valid.eq(resumed.valid),
                sm.wake.payload.eq(resumed.tag),
            ]

    def _watch(self, m: Module, log: WriteLog) -> None:
        scheduler, predicted = self._scheduler, self._scheduler.predicted
        m.submodules.write_log = ResetInserter(scheduler.outer.restart)(log)
        for index, (sm, ports) in enumerate(zip(self._sms, self._interconnect.sms, strict=True)):
            sent, write = log.sent[index], ports.write.payload
            m.d.comb += [
                sent.valid.eq(fires(ports.write)),
                sent.payload.row.eq(write.line[-len(sent.payload.row) :]),
                sent.payload.changes.eq(write.strobes.any()),
                log.landed[index].eq(ports.landed),
                sm.commit.eq(scheduler.commit),
            ]
        connect(m, log.written, *(sm.written for sm in self._sms))
        m.d.sync += self.trace_commit.eq(scheduler.commit)
        m.d.sync += self.trace_predicted.valid.eq(predicted.valid)
        with m.If(predicted.valid):
            m.d.sync += self.trace_predicted.counter.eq(predicted.counter)

    def _squash(self, m: Module) -> None:
        """Takes the ends of undone blocks away from `retire`."""
        squash, end = self._scheduler.squash, self._ends.granted
        m.d.comb += squash.tag.eq(end.payload.tag)
        with m.If(end.payload.status == SQUASHED):
            m.d.comb += [squash.valid.eq(end.valid), end.ready.eq(squash.ready)]
            m.d.comb += self._scheduler.retire.valid.eq(0)
        m.d.sync += self.trace_squash.valid.eq(fires(squash))
        with m.If(fires(squash)):
            m.d.sync += self.trace_squash.tag.eq(squash.tag)

    def _lock(self, m: Module) -> None:
        """The SMs' lock for atomics goes round robin, when its holder no longer asks for it."""
        asking = Cat(sm.lock_request for sm in self._sms)
        holder = Signal(len(asking))
        last = Signal(len(asking))
        chosen = next_after(m, asking, last)
        m.d.comb += Cat(sm.lock_grant for sm in self._sms).eq(holder)
        with m.If(self._scheduler.outer.restart):
            m.d.sync += [holder.eq(0), last.eq(0)]
        with m.Elif((holder & asking) == 0):
            m.d.sync += [holder.eq(chosen), last.eq(Mux(asking.any(), chosen, last))]

    def _report_quiet(self, m: Module) -> None:
        timed: list[wiring.Component] = [self._scheduler, self._registers, *self._sms]
        m.d.comb += [unit.elapsed.eq(self.elapsed) for unit in timed]
        active = Cat(self.transferred.valid, *(u.active for u in (self._interconnect, *self._sms)))
        m.d.comb += self.quiet.eq(Mux(unsettled(m, active.any()), 0, self._scheduler.quiet))
