"""Everything that a restart resets."""

from typing import Any

from amaranth import Const, Module, Signal, Value
from amaranth.lib.wiring import In, Out, connect, flipped
from amaranth.utils import ceil_log2

from ...spec.config import Config
from ..bus.arbiter import Arbiter
from ..bus.layouts import LINE_BITS, READ, SPAN, WRITE
from ..ram import SWEEP
from ..streams import Flow, Stream, copy_fields, data_register, fires
from ..unit import Unit
from .command_processor import CommandProcessor
from .dats import engine as dats_engine
from .dats.spill_order import order_slots
from .grid_walker import GridWalker
from .launcher import engine as launcher_engine
from .layouts import DATS_STATUS, PEAK_BITS, Layouts, from_host_grid
from .maestro import engine as maestro_engine
from .maestro.layouts import COUNTER_NUMBER_BITS
from .placer import Placer
from .queues.engine import CommandQueues
from .seer.engine import Seer
from .seer.predictor import TABLE_WORDS
from .tag_table import TagTable

_READERS = {"dats": dats_engine.READERS, "maestro": maestro_engine.READERS}
NARROW_READERS = ("scratch", "counters")


def readers(config: Config) -> tuple[str, ...]:
    """The clients of the read port, by AXI ID."""
    engines = (name for engine in config.engines for name in _READERS.get(engine, ()))
    return ("commands", *engines, *(["device_commands"] if config.device_slots else []))


def _sweep_cycles(config: Config) -> int:
    tables = [1 << max(1, ceil_log2(config.slots)), config.device_slots]
    if "dats" in config.engines:
        tables += [config.node_slots, config.pending_slots, order_slots(config)]
    if "maestro" in config.engines:
        tables += [config.launch_slots * config.scan_slots, config.list_slots]
    if "seer" in config.engines:
        tables.append(TABLE_WORDS)
    return max(tables)


class Core(Unit):
    """Commands in, blocks out: the command processor, the sources of blocks, placer and tags.

    With BlockMaestro, the command queues stand for the command processor, and that engine for the
    grid walker. With SEER, that engine stands between the tags and `dispatch`.
    """

    def __init__(self, config: Config, *, elapsed_bits: int = 1) -> None:
        self._config, layouts = config, Layouts(config)
        self._has_maestro = has_maestro = "maestro" in config.engines
        processor = CommandQueues if has_maestro else CommandProcessor
        self.commands: Any = processor(config, elapsed_bits=elapsed_bits)
        self._grids: Any = (maestro_engine.Maestro if has_maestro else GridWalker)(config)
        self._placer, self._tags = Placer(config), TagTable(config)
        self._dats = dats_engine.Dats(config) if "dats" in config.engines else None
        self._launcher: Any = None
        launches = {}
        if config.device_slots:
            self._launcher = launcher_engine.Launcher(config, elapsed_bits=elapsed_bits)
            launches = {
                "spawn": In(Stream(layouts.spawn)),
                "resume": Out(Flow(layouts.tag_bits)),
                "peak": Out(PEAK_BITS),
            }
        self._seer: Any = None
        speculation = {}
        if "seer" in config.engines:
            self._seer = Seer(config)
            speculation = {
                "commit": Out(1),
                "squash": In(Stream(layouts.tag_bits)),
                "predicted": Out(Flow(COUNTER_NUMBER_BITS)),
            }
        super().__init__(
            {
                "settings": In(layouts.settings),
                "doorbell": In(Flow(SPAN)),
                "elapsed": In(elapsed_bits),
                "halt": In(1),
                "requests": Out(Stream(READ)).array(len(readers(config))),
                "responses": In(Flow(LINE_BITS)).array(len(readers(config))),
                "write": Out(Stream(WRITE)),
                "landed": In(Flow(1)),
                "writes_idle": In(1),
                "dispatch": Out(Stream(layouts.dispatch)),
                "retire": In(Stream(layouts.retire)),
                "retirement": Out(layouts.retire),
                "sweeping": Out(1),
                "done": Out(1),
                "events": Out(layouts.events),
                "faults": Out(layouts.faults),
            }
            | launches
            | speculation
        )

    def timers(self) -> list[tuple[Value, Value]]:
        """For idle skipping: whether each timer runs, and the cycles that it has left."""
        return [*self.commands.timers(), *(self._launcher.timers() if self._launcher else [])]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        commands, grids, dats = self.commands, self._grids, self._dats
        m.submodules["queues" if self._has_maestro else "command_processor"] = commands
        m.submodules["maestro" if self._has_maestro else "grid_walker"] = grids
        m.submodules.placer = placer = self._placer
        m.submodules.tag_table = tags = self._tags

        sweep = Signal(SWEEP, init={"active": 1})
        with m.If(sweep.active):
            m.d.sync += sweep.index.eq(sweep.index + 1)
            m.d.sync += sweep.active.eq(sweep.index != _sweep_cycles(self._config) - 1)

        connect(m, flipped(self.doorbell), commands.doorbell)
        connect(m, commands.grid, grids.grid)
        connect(m, placer.placed, tags.placed)
        connect(m, tags.release, placer.release)
        if not self._seer:
            connect(m, tags.dispatch, flipped(self.dispatch))
        connect(m, flipped(self.retire), tags.retire)
        m.d.comb += [
            commands.launch_latency.eq(self.settings.launch_latency),
            commands.elapsed.eq(self.elapsed),
            placer.most_room.eq(self.settings.most_room),
            placer.sweep.eq(sweep),
            tags.sweep.eq(sweep),
            self.sweeping.eq(sweep.active),
            self.done.eq(commands.done),
            self.retirement.eq(tags.retirement),
        ]
        self._share_memory(m)
        self._arbitrate(m)
        if dats:
            self._add_dats(m, dats, sweep)
        graph_working = dats.busy | ~self.writes_idle if dats else Const(0)
        if self._has_maestro:
            self._add_maestro(m, sweep, graph_working)
        else:
            holding = grids.block.valid | placer.holding | ~tags.idle
            m.d.comb += commands.working.eq(holding | graph_working)
            if self._launcher:
                m.d.comb += self._launcher.finished.eq(~holding & ~graph_working)
                m.d.comb += commands.working.eq(~self._launcher.finished | self._launcher.held)

        self._report(m)
        if self._launcher:
            self._add_launcher(m, sweep)
        if self._seer:
            self._add_seer(m, sweep)
        optional = filter(None, [dats, self._launcher, self._seer])
        self.active_when(m, sweep.active, commands, grids, placer, tags, *optional)
        return m

    def _share_memory(self, m: Module) -> None:
        engines = [unit for unit in (self._dats, self._has_maestro and self._grids) if unit]
        clients = [(self.commands.request, self.commands.response)]
        clients += (
            pair for unit in engines for pair in zip(unit.requests, unit.responses, strict=True)
        )
        if self._launcher:
            clients.append((self._launcher.request, self._launcher.response))
        for (request, response), outer, answer in zip(
            clients, self.requests, self.responses, strict=True
        ):
            connect(m, request, flipped(outer))
            connect(m, flipped(answer), response)
        if self._has_maestro:
            writers = [*engines, self.commands]
            m.submodules.write_arbiter = arbiter = Arbiter(WRITE, clients=len(writers))
            for unit, port in zip(writers, arbiter.requests, strict=True):
                connect(m, unit.write, port)
            connect(m, arbiter.granted, flipped(self.write))
        elif self._dats:
            connect(m, self._dats.write, flipped(self.write))

    def _arbitrate(self, m: Module) -> None:
        """A grid's blocks go first, and none goes after an error or during a preemption."""
        grids, dats, block = self._grids, self._dats, self._placer.block
        stopped: Value = self.halt | self.commands.preempt if self._has_maestro else self.halt
        accepts = block.ready & ~stopped
        m.d.comb += [
            block.valid.eq(grids.block.valid & ~stopped),
            block.payload.eq(grids.block.payload),
            grids.block.ready.eq(accepts),
        ]
        if dats:
            with m.If(~grids.block.valid):
                m.d.comb += [
                    block.valid.eq(dats.block.valid & ~stopped),
                    dats.block.ready.eq(accepts),
                ]
                m.d.comb += block.payload.eq(dats.block.payload)
            m.d.comb += block.payload.ticket.children.eq(dats.block.payload.ticket.children)
        if self._has_maestro:
            m.d.comb += block.payload.ticket.lineage.eq(grids.block.payload.ticket.lineage)
        if self._launcher:
            offer, device = self._launcher.block, self._placer.device_block
            m.d.comb += [device.valid.eq(offer.valid & ~stopped), device.payload.eq(offer.payload)]
            m.d.comb += offer.ready.eq(device.ready & ~stopped)
        # Every ticket waits for both engines, which keeps the tag RAM's output off the ready path.
        dats_ready = dats.retired.ready if dats else 1
        m.d.comb += self._tags.ticket.ready.eq(
            dats_ready & (grids.accepting if self._has_maestro else 1)
        )

    def _add_dats(self, m: Module, dats: dats_engine.Dats, sweep: Signal) -> None:
        m.submodules.dats = dats
        connect(m, self.commands.graph, dats.launch)
        connect(m, flipped(self.landed), dats.landed)
        ticket = self._tags.ticket
        others_ready = self._grids.accepting if self._has_maestro else 1
        m.d.comb += [
            dats.sweep.eq(sweep),
            dats.level_bound.eq(self.settings.level_bound),
            dats.retired.valid.eq(ticket.valid & ticket.payload.from_graph & others_ready),
            dats.retired.payload.eq(ticket.payload.children),
        ]

    def _add_maestro(self, m: Module, sweep: Signal, graph_working: Value) -> None:
        commands, maestro, placer, ticket = (
            self.commands,
            self._grids,
            self._placer,
            self._tags.ticket,
        )
        connect(m, commands.link, maestro.link)
        connect(m, commands.completed, maestro.completed)
        shown = ("setup", "slot", "leading", "started", "ranking", "preempt", "finishing")
        placed = placer.placed.payload.block.ticket
        m.d.comb += [
            *(getattr(maestro, name).eq(getattr(commands, name)) for name in shown),
            maestro.sweep.eq(sweep),
            maestro.start.eq(self.doorbell.valid),
            maestro.writes_idle.eq(self.writes_idle),
            maestro.taken.valid.eq(placer.taken & from_host_grid(placed)),
            maestro.taken.payload.eq(placed.lineage),
            maestro.retired.valid.eq(fires(ticket) & from_host_grid(ticket.payload)),
            maestro.retired.payload.eq(ticket.payload.lineage),
            placer.withdraw.eq(commands.preempt),
            commands.placed.valid.eq(maestro.taken.valid),
            commands.placed.payload.eq(placed.lineage.slot),
            commands.finished.eq(maestro.finished),
            commands.graph_working.eq(graph_working),
            commands.working.eq(~maestro.settled | ~self.writes_idle),
        ]
        if self._launcher:
            m.d.comb += self._launcher.finished.eq(maestro.finished)
            m.d.comb += commands.finished.eq(maestro.finished & ~self._launcher.held)

    def _add_launcher(self, m: Module, sweep: Signal) -> None:
        m.submodules.launcher = launcher = self._launcher
        placer, tags, events = self._placer, self._tags, self.events
        came, went = launcher.dispatched, launcher.retired
        placed = placer.placed.payload.block.ticket
        connect(m, flipped(self.spawn), launcher.spawn)
        connect(m, launcher.resume, flipped(self.resume))
        m.d.comb += [
            launcher.sweep.eq(sweep),
            launcher.elapsed.eq(self.elapsed),
            launcher.start.eq(self.doorbell.valid),
            launcher.halt.eq(self.halt),
            launcher.starved.eq(placer.starved),
            launcher.latency.eq(self.settings.device_launch_latency),
            launcher.nesting_depth.eq(self.settings.nesting_depth),
            placer.urgent.eq(launcher.urgent),
            came.valid.eq(fires(tags.dispatch)),
            came.payload.tag.eq(tags.dispatch.payload.tag),
            came.payload.root.eq(placed.lineage.slot if self._has_maestro else 0),
            *copy_fields(came.payload, placed, "from_graph", "from_device", "device_slot"),
            went.valid.eq(fires(tags.ticket)),
            went.payload.tag.eq(tags.retirement.tag),
            *copy_fields(went.payload, tags.ticket.payload, "from_device", "device_slot"),
            self.peak.eq(launcher.peak),
            events.device_launches.eq(launcher.admitted),
            events.device_blocks.eq(came.valid & placed.from_device),
        ]
        reports = [(events.launch_cycles, "launching"), (events.memory_cycles, "fetching")]
        for bit, name in [*reports, *((self.faults[n], n) for n in launcher_engine.FAULTS)]:
            with m.If(getattr(launcher, name)):
                m.d.comb += bit.eq(1)

    def _add_seer(self, m: Module, sweep: Signal) -> None:
        m.submodules.seer = seer = self._seer
        commands, maestro, tags, events = self.commands, self._grids, self._tags, self.events
        placed = self._placer.placed.payload.block.ticket
        for name in ("speculate", "weights", "completed"):
            connect(m, getattr(commands, name), getattr(seer, name))
        connect(m, seer.child, maestro.vouched)
        connect(m, seer.dispatch, flipped(self.dispatch))
        connect(m, flipped(self.squash), seer.squash)
        m.d.comb += [
            *(getattr(seer, n).eq(getattr(commands, n)) for n in ("slot", "started", "leading")),
            seer.sweep.eq(sweep),
            seer.start.eq(self.doorbell.valid),
            seer.follows.eq(commands.ranking.follows),
            seer.unplaced.eq(maestro.unplaced),
            seer.first.valid.eq(tags.dispatch.valid),
            tags.dispatch.ready.eq(seer.first.ready),
            seer.first.payload.block.eq(tags.dispatch.payload),
            seer.first.payload.from_grid.eq(from_host_grid(placed)),
            seer.first.payload.slot.eq(placed.lineage.slot),
            seer.retired.valid.eq(fires(tags.ticket)),
            seer.retired.payload.eq(tags.retirement.tag),
            self.commit.eq(seer.commit),
            self.faults.bad_squash.eq(seer.bad_squash),
            events.speculated.eq(seer.speculated),
            events.squashes.eq(seer.squashed),
            events.throttled.eq(seer.throttled),
        ]
        with m.If(~seer.idle):
            m.d.comb += commands.working.eq(1)
        m.d.sync += self.predicted.valid.eq(fires(seer.child))
        m.d.sync += data_register(m, self.predicted).eq(seer.child.payload.counter)

    def _report(self, m: Module) -> None:
        commands, tags, events = self.commands, self._tags, self.events
        dats = self._dats.status if self._dats else Signal(DATS_STATUS)
        maestro = self._grids.status if self._has_maestro else Signal(maestro_engine.STATUS)
        m.d.comb += [
            events.busy_cycles.eq(commands.busy),
            events.dispatch_cycles.eq(fires(tags.dispatch)),
            events.room_cycles.eq(self._placer.holding),
            events.launch_cycles.eq(commands.launching),
            events.memory_cycles.eq(commands.fetching | dats.wants_memory | maestro.wants_memory),
            events.buffer_cycles.eq(dats.wants_space),
            events.parent_cycles.eq(commands.more | dats.wants_parents | maestro.wants_parents),
            events.drain_cycles.eq(1),
            events.dispatched.eq(fires(tags.dispatch)),
            events.retired.eq(tags.release.valid),
            events.pending_updates.eq(dats.deferred | maestro.deferred),
            events.spills.eq(dats.spilled | maestro.spilled),
            events.streamed_lists.eq(dats.streamed | maestro.streamed),
            events.voided_lists.eq(maestro.voided),
            self.faults.bad_command.eq(commands.bad_command),
            self.faults.bad_shape.eq(commands.bad_shape | dats.bad_shape),
            self.faults.bad_graph.eq(dats.bad_graph | maestro.bad_graph),
            self.faults.underflow.eq(dats.underflow),
            self.faults.bad_retire.eq(tags.bad_retire),
            self.faults.block_fault.eq(tags.block_fault),
        ]
