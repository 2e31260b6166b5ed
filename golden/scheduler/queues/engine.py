"""The command queues of docs/timing/queues.md."""

from ....spec.config import Config
from ...model import Input, Model, Record, wire
from ...sets import members_of
from .command_fetcher import CommandFetcher
from .launch_counters import LaunchCounters
from .launch_table import LaunchTable
from .launch_timer import LaunchTimer
from .sequencer import Sequencer


class CommandQueues(Model):
    """Runs the commands of every queue, and says which launches may go on."""

    doorbell = Input()
    launch_latency = Input()
    request = wire("fetcher.request")
    request_ready = Input()
    response = Input()
    write = wire("counters.write")
    write_ready = Input()
    setup = wire("sequencer.setup")
    slot = wire("sequencer.slot")
    grid = wire("sequencer.grid")
    link = wire("sequencer.link")
    speculate = wire("sequencer.speculate")
    weights = wire("sequencer.weights")
    leading = wire("table.leading")
    started = wire("table.started")
    ranking = wire("table.ranking")
    preempt = wire("table.preempt")
    placed = Input()
    finished = Input()
    graph_working = Input()
    working = Input()
    bad_shape = wire("sequencer.bad_shape")

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.graph: Record | None = None
        self.admitted_graph: Record | None = None
        self.graph_ran = self.stranded = False
        self.linked_slots: set[int] = set()
        self.busy = self.finishing = self.launching = self.fetching = self.more = False
        self.fetcher = self.part(
            CommandFetcher(config),
            fork="sequencer.fork",
            request_ready="request_ready",
            response="response",
            read="sequencer.read",
            pop="sequencer.pop",
        )
        self.sequencer = self.part(
            Sequencer(config),
            doorbell="doorbell",
            clock="timer.clock",
            available="fetcher.available",
            open="fetcher.open",
            line="fetcher.line",
            live="table.live",
            graph_live=lambda: self.table.graph != 0,
            completed="table.completed",
        )
        self.timer = self.part(
            LaunchTimer(config),
            restart=lambda: self.doorbell is not None,
            launch_latency="launch_latency",
            elapsed=lambda: 1,
            begin=lambda: self.slot if self.sequencer.admit else None,
        )
        self.table = self.part(
            LaunchTable(config),
            admit="sequencer.admit",
            passed="timer.passed",
            finished=lambda: self.finished & ~(0 if self.graph_over else self.table.graph),
            may_complete=lambda: not self.counters.writing,
        )
        self.counters = self.part(
            LaunchCounters(),
            setup="setup",
            clock=lambda: self.timer.clock % (1 << 32),
            admitted=lambda: self.grid and Record(slot=self.slot, launch=self.grid.launch),
            placed="placed",
            completed="completed",
            write_ready="write_ready",
        )

    @wire
    def completed(self) -> int | None:
        return self.table.completed.slot if self.table.completed else None

    @wire
    def graph_over(self) -> bool:
        return self.graph_ran and not self.graph and not self.graph_working

    @wire
    def done(self) -> bool:
        return self.finishing and not self.working

    @wire
    def bad_command(self) -> bool:
        return self.sequencer.bad_command or self.stranded

    def tick(self) -> None:
        table, is_open = self.table, self.fetcher.open != 0
        graph_runs = table.graph & table.started != 0
        self.graph = self.admitted_graph if graph_runs and not self.graph_ran else None
        self.graph_ran = graph_runs
        self.admitted_graph = self.sequencer.graph or self.admitted_graph

        going_on = self.busy and not self.done
        self.busy = going_on or self.doorbell is not None
        ran_out = going_on and not (is_open or table.live or self.counters.writing)
        self.finishing = ran_out and not self.linked_slots
        self.stranded = ran_out and bool(self.linked_slots)
        self.linked_slots.difference_update(members_of(table.live))
        if self.link:
            self.linked_slots.add(self.slot)
        self.launching = (self.timer.timing or self.sequencer.alarmed) and not table.started
        self.fetching = is_open and not table.live
        self.more = is_open or table.live & ~table.started != 0
