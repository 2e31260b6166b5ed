"""The core of docs/timing/scheduler.md, with and without BlockMaestro, SEER and the launcher."""

from typing import Any

from ...spec.config import Config
from ..bus.arbiter import Arbiter
from ..model import ANY, Input, Model, Record, wire
from .command_processor import CommandProcessor
from .dats.engine import Dats
from .grid_walker import GridWalker
from .launcher.engine import FAULTS, Launcher
from .maestro.engine import Maestro
from .placer import Placer
from .queues.engine import CommandQueues
from .seer.engine import Seer
from .seer.predictor import LEAST_SWEEP
from .tag_table import TagTable, queue_depth

_READ_CLIENTS = {"dats": 4, "maestro": 2}
_SHARED_STATUS = ("wants_memory", "wants_parents", "deferred", "spilled", "streamed", "bad_graph")
_NO_STATUS = Record(wants_space=0, voided=0, bad_shape=0, underflow=0).but(
    **dict.fromkeys(_SHARED_STATUS, 0)
)
_NO_DATS = Record(
    requests=[], write=None, block=None, retired_ready=True, busy=False, status=_NO_STATUS
)
_NO_MAESTRO = Record(requests=[], accepting=True, status=_NO_STATUS)
_REPORTS = ("held", "urgent", "peak", "admitted", "launching", "fetching", *FAULTS)
_NO_LAUNCHER = Record(block=None, resume=None, spawn_ready=False, **dict.fromkeys(_REPORTS, 0))
_SEER_REPORTS = ("commit", "squash_ready", "speculated", "squashed", "throttled", "bad_squash")
_NO_SEER = Record(child=None, idle=True, **dict.fromkeys(_SEER_REPORTS, False))


def narrow_clients(config: Config) -> list[bool]:
    """For each of the core's clients of the read port, whether it is narrow."""
    counts = [_READ_CLIENTS[engine] for engine in config.engines if engine in _READ_CLIENTS]
    engines = [client == count - 1 for count in counts for client in range(count)]
    return [False, *engines] + [False] * (config.device_slots > 0)


def sweep_cycles(config: Config) -> int:
    """The length of the sweep."""
    tables = [queue_depth(config), config.device_slots]
    if "dats" in config.engines:
        tables += [config.node_slots, config.pending_slots, 8 * config.spill_slots]
    if "maestro" in config.engines:
        tables += [config.launch_slots * config.scan_slots, config.list_slots]
    if "seer" in config.engines:
        tables.append(LEAST_SWEEP)
    return max(tables)


def _of_host_grid(ticket: Record) -> bool:
    return not ticket.from_graph and not ticket.from_device


class Core(Model):
    """The commands, the sources of blocks, the placer and the tag table."""

    settings = Input()
    doorbell = Input()
    halt = Input()
    requests_ready = Input()
    responses = Input()
    write_ready = Input()
    landed = Input()
    writes_idle = Input()
    dispatch_ready = Input()
    retire = Input()
    retire_ready = wire("tags.retire_ready")
    retirement = wire("tags.retirement")
    spawn = Input()
    spawn_ready = wire("launcher.spawn_ready")
    resume = wire("launcher.resume")
    peak = wire("launcher.peak")
    squash = Input()
    squash_ready = wire("seer.squash_ready")
    commit = wire("seer.commit")
    sweeping = wire("sweep.active")
    done = wire("commands.done")

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sweep_cycles = sweep_cycles(config)
        self.has_dats, self.has_maestro = "dats" in config.engines, "maestro" in config.engines
        self.has_launcher = config.device_slots > 0
        if not self.has_launcher:
            self.tie(spawn=None)
        self.has_seer = "seer" in config.engines
        if not self.has_seer:
            self.tie(squash=None)
        self.predicted: int | None = None
        self.commands: Any
        self.grids: Any
        """The source of the blocks of grids."""
        self.maestro: Any = _NO_MAESTRO
        common: dict[str, Any] = {
            "doorbell": "doorbell",
            "launch_latency": "settings.launch_latency",
            "request_ready": lambda: self.requests_ready[0],
            "response": lambda: self.responses[0],
        }
        if self.has_maestro:
            self._add_maestro(config, common)
        else:
            self.commands = self.part(
                CommandProcessor(config),
                working=lambda: self.working or bool(self.launcher.held),
                **common,
            )
            self.grids = self.part(GridWalker(), grid="commands.grid", block_ready="taking")
        self.dats: Any = self._add_dats(config) if self.has_dats else _NO_DATS
        self.launcher: Any = self._add_launcher(config) if self.has_launcher else _NO_LAUNCHER
        self.seer: Any = self._add_seer(config) if self.has_seer else _NO_SEER
        self.placer = self.part(
            Placer(config),
            sweep="sweep",
            most_room="settings.most_room",
            block=lambda: None if self.stopped else self.grids.block or self.dats.block,
            release="tags.release",
            withdraw="preempt",
            device_block=lambda: None if self.stopped else self.launcher.block,
            urgent=lambda: self.launcher.urgent,
        )
        self.tags = self.part(
            TagTable(config),
            sweep="sweep",
            placed="placer.placed",
            dispatch_ready="seer.first_ready" if self.has_seer else "dispatch_ready",
            retire="retire",
            ticket_ready=lambda: self.dats.retired_ready and self.maestro.accepting,
        )

    def _add_maestro(self, config: Config, common: dict[str, Any]) -> None:
        first = 1 + _READ_CLIENTS["dats"] * self.has_dats
        own = slice(first, first + _READ_CLIENTS["maestro"])
        self.commands = self.part(
            CommandQueues(config),
            write_ready=lambda: self.arbiter.requests_ready[-1],
            placed=lambda: self.taken and self.taken.slot,
            finished=lambda: self.maestro.finished & ~self.launcher.held,
            working="working",
            graph_working="graph_working",
            **common,
        )
        joined = "setup slot grid link leading started ranking preempt completed finishing"
        self.grids = self.maestro = self.part(
            Maestro(config),
            sweep="sweep",
            start=lambda: self.doorbell is not None,
            block_ready="taking",
            taken="taken",
            retired="retired_lineage",
            requests_ready=lambda: self.requests_ready[own],
            responses=lambda: self.responses[own],
            write_ready=lambda: self.arbiter.requests_ready[-2],
            writes_idle="writes_idle",
            vouched="seer.child",
            **{name: f"commands.{name}" for name in joined.split()},
        )
        writers = ["dats"] * self.has_dats + ["maestro", "commands"]
        self.arbiter = self.part(
            Arbiter(clients=len(writers)),
            requests=lambda: [getattr(self, name).write for name in writers],
            granted_ready="write_ready",
        )

    def _add_dats(self, config: Config) -> Model:
        own = slice(1, 1 + _READ_CLIENTS["dats"])
        return self.part(
            Dats(config),
            sweep="sweep",
            launch="commands.graph",
            level_bound="settings.level_bound",
            requests_ready=lambda: self.requests_ready[own],
            responses=lambda: self.responses[own],
            write_ready=lambda: (
                self.arbiter.requests_ready[0] if self.has_maestro else self.write_ready
            ),
            landed="landed",
            block_ready=lambda: self.taking and not self.grids.block,
            retired="retired_list",
        )

    def _add_launcher(self, config: Config) -> Model:
        return self.part(
            Launcher(config),
            sweep="sweep",
            elapsed=lambda: 1,
            start=lambda: self.doorbell is not None,
            halt="halt",
            starved="placer.starved",
            latency="settings.device_launch_latency",
            nesting_depth="settings.nesting_depth",
            finished=lambda: self.maestro.finished if self.has_maestro else int(not self.working),
            spawn="spawn",
            dispatched=self._dispatched,
            retired=self._retired,
            request_ready=lambda: self.requests_ready[-1],
            response=lambda: self.responses[-1],
            block_ready=lambda: self.placer.device_block_ready and not self.stopped,
        )

    def _add_seer(self, config: Config) -> Model:
        joined = "slot speculate weights completed started leading"
        return self.part(
            Seer(config),
            sweep="sweep",
            start=lambda: self.doorbell is not None,
            unplaced="maestro.unplaced",
            follows="commands.ranking.follows",
            first=self._first,
            retired=lambda: self.tags.release and self.retirement.tag,
            squash="squash",
            dispatch_ready="dispatch_ready",
            **{name: f"commands.{name}" for name in joined.split()},
        )

    def _first(self) -> Record | None:
        if not (block := self.tags.dispatch):
            return None
        from_grid = _of_host_grid(block.ticket)
        slot = block.ticket.lineage.slot if from_grid else ANY
        return Record(block=block, from_grid=from_grid, slot=slot)

    def _dispatched(self) -> Record | None:
        if not (block := self.tags.dispatch) or not self.tags.dispatch_ready:
            return None
        ticket = block.ticket
        root = ticket.lineage.slot if self.has_maestro and _of_host_grid(ticket) else 0
        return ticket.but(tag=block.tag, root=root)

    def _retired(self) -> Record | None:
        ticket = self.tags.ticket if self.tags.ticket_ready else None
        return ticket and ticket.but(tag=self.retirement.tag)

    @wire
    def dispatch(self) -> Record | None:
        return self.seer.dispatch if self.has_seer else self.tags.dispatch

    @wire
    def sweep(self) -> Record:
        return Record(active=self.now < self.sweep_cycles, index=self.now % self.sweep_cycles)

    @wire
    def requests(self) -> list[Record | None]:
        last = [self.launcher.request] if self.has_launcher else []
        return [self.commands.request, *self.dats.requests, *self.maestro.requests, *last]

    @wire
    def write(self) -> Record | None:
        return self.arbiter.granted if self.has_maestro else self.dats.write

    @wire
    def preempt(self) -> bool:
        return self.has_maestro and self.commands.preempt

    @wire
    def stopped(self) -> bool:
        return self.halt or self.preempt

    @wire
    def taking(self) -> bool:
        return self.placer.block_ready and not self.stopped

    @wire
    def taken(self) -> Record | None:
        placed = self.placer.placed if self.placer.taken and self.has_maestro else None
        ticket = placed and placed.block.ticket
        return ticket.lineage if ticket and _of_host_grid(ticket) else None

    @wire
    def retired_list(self) -> Record | None:
        ticket = self.tags.ticket if self.maestro.accepting else None
        return ticket.children if ticket and ticket.from_graph else None

    @wire
    def retired_lineage(self) -> Record | None:
        ticket = self.tags.ticket if self.tags.ticket_ready and self.has_maestro else None
        return ticket.lineage if ticket and _of_host_grid(ticket) else None

    @wire
    def graph_working(self) -> bool:
        return self.has_dats and (self.dats.busy or not self.writes_idle)

    @wire
    def working(self) -> bool:
        if self.has_maestro:
            return not (self.maestro.settled and self.writes_idle and self.seer.idle)
        blocks = bool(self.grids.block) or self.placer.holding or not self.tags.idle
        return blocks or self.graph_working

    @wire
    def status(self) -> Record:
        dats, maestro = self.dats.status, self.maestro.status
        shared = {name: getattr(dats, name) or getattr(maestro, name) for name in _SHARED_STATUS}
        return dats.but(voided=maestro.voided, **shared)

    @wire
    def faults(self) -> Record:
        launcher = self.launcher
        return Record(**{name: getattr(launcher, name) for name in FAULTS}).but(
            bad_command=self.commands.bad_command or launcher.bad_command,
            bad_shape=self.commands.bad_shape or self.status.bad_shape or launcher.bad_shape,
            bad_graph=self.status.bad_graph,
            underflow=self.status.underflow,
            bad_retire=self.tags.bad_retire,
            block_fault=self.tags.block_fault,
            bad_squash=self.seer.bad_squash,
            read_error=False,
            write_error=False,
            stall=False,
        )

    @wire
    def events(self) -> Record:
        commands, status, dispatched = self.commands, self.status, self.tags.fires("dispatch")
        block = self.tags.dispatch
        return Record(
            busy_cycles=commands.busy,
            dispatch_cycles=dispatched,
            room_cycles=self.placer.holding,
            launch_cycles=commands.launching or self.launcher.launching,
            memory_cycles=commands.fetching or status.wants_memory or self.launcher.fetching,
            buffer_cycles=status.wants_space,
            parent_cycles=commands.more or status.wants_parents,
            drain_cycles=True,
            dispatched=dispatched,
            retired=self.tags.release is not None,
            read_beats=False,
            write_beats=False,
            pending_updates=status.deferred,
            spills=status.spilled,
            streamed_lists=status.streamed,
            voided_lists=status.voided,
            device_launches=self.launcher.admitted,
            device_blocks=bool(dispatched and block and block.ticket.from_device),
            speculated=self.seer.speculated,
            squashes=self.seer.squashed,
            throttled=self.seer.throttled,
        )

    def tick(self) -> None:
        vouched = self.has_seer and self.seer.fires("child")
        self.predicted = self.seer.child.counter if vouched else None
