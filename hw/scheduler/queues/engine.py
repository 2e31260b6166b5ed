"""The command processor of a scheduler with several queues."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ...bits import member
from ...bus.layouts import LINE_BITS, READ, SPAN, WRITE
from ...streams import Flow, Stream, data_register
from ...unit import Unit
from ..layouts import GRAPH, Layouts
from ..maestro.layouts import MaestroLayouts
from .command_fetcher import CommandFetcher
from .launch_counters import LaunchCounters
from .launch_table import LaunchTable
from .launch_timer import LaunchTimer
from .layouts import CLOCK_BITS, SETUP, QueueLayouts
from .sequencer import Sequencer, seer_ports


class CommandQueues(Unit):
    """Runs the commands of all queues, with up to `launch_slots` launches live at once.

    A grid is shown to its engine when it is admitted, so that the engine can prepare during the
    latency. A graph is handed over when it starts, and is finished once `graph_working` is low.
    """

    def __init__(self, config: Config, *, elapsed_bits: int = 1) -> None:
        layouts, slots = QueueLayouts(config), config.launch_slots
        self._fetcher, self._sequencer = CommandFetcher(config), Sequencer(config)
        self._timer = LaunchTimer(config, elapsed_bits=elapsed_bits)
        self._table, self._counters = LaunchTable(config), LaunchCounters(config)
        self._seer_ports = seer_ports(config)
        super().__init__(
            {
                "doorbell": In(Flow(SPAN)),
                "launch_latency": In(32),
                "elapsed": In(elapsed_bits),
                "request": Out(Stream(READ)),
                "response": In(Flow(LINE_BITS)),
                "write": Out(Stream(WRITE)),
                "setup": Out(SETUP),
                "slot": Out(layouts.slot_bits),
                "grid": Out(Flow(Layouts(config).grid)),
                "link": Out(Flow(MaestroLayouts(config).link)),
                "graph": Out(Flow(GRAPH)),
                "leading": Out(slots),
                "started": Out(slots),
                "ranking": Out(layouts.ranking),
                "preempt": Out(1),
                "placed": In(Flow(layouts.slot_bits)),
                "finished": In(slots),
                "graph_working": In(1),
                "completed": Out(Flow(layouts.slot_bits)),
                "finishing": Out(1),
                "working": In(1),
                "busy": Out(1),
                "done": Out(1),
                "launching": Out(1),
                "fetching": Out(1),
                "more": Out(1),
                "bad_command": Out(1),
                "bad_shape": Out(1),
            }
            | self._seer_ports
        )

    def timers(self) -> list[tuple[Value, Value]]:
        """For idle skipping: whether each timer runs, and the cycles that it has left."""
        timer, sequencer = self._timer, self._sequencer
        return [
            (timer.timing, (timer.due - timer.clock)[:CLOCK_BITS].as_signed()),
            (sequencer.alarmed, sequencer.alarm - timer.clock),
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.command_fetcher = fetcher = self._fetcher
        m.submodules.sequencer = sequencer = self._sequencer
        m.submodules.launch_timer = timer = self._timer
        m.submodules.launch_table = table = self._table
        m.submodules.launch_counters = counters = self._counters
        connect(m, flipped(self.doorbell), sequencer.doorbell)
        connect(m, fetcher.request, flipped(self.request))
        connect(m, flipped(self.response), fetcher.response)
        connect(m, counters.write, flipped(self.write))
        connect(m, flipped(self.placed), counters.placed)
        for name in ("fork", "read", "pop"):
            connect(m, getattr(sequencer, name), getattr(fetcher, name))
        for name in ("grid", "link", *self._seer_ports):
            connect(m, getattr(sequencer, name), flipped(getattr(self, name)))
        connect(m, sequencer.admit, table.admit)
        connect(m, timer.passed, table.passed)
        connect(m, table.completed, sequencer.completed)
        for port in (self.completed, counters.completed):
            m.d.comb += [
                port.valid.eq(table.completed.valid),
                port.payload.eq(table.completed.payload.slot),
            ]
        m.d.comb += [
            *(getattr(sequencer, n).eq(getattr(fetcher, n)) for n in ("available", "open", "line")),
            *(getattr(self, n).eq(getattr(sequencer, n)) for n in ("setup", "slot", "bad_shape")),
            *(
                getattr(self, n).eq(getattr(table, n))
                for n in ("leading", "started", "ranking", "preempt")
            ),
            sequencer.clock.eq(timer.clock),
            sequencer.live.eq(table.live),
            sequencer.graph_live.eq(table.graph.any()),
            timer.restart.eq(self.doorbell.valid),
            timer.launch_latency.eq(self.launch_latency),
            timer.elapsed.eq(self.elapsed),
            timer.begin.valid.eq(sequencer.admit.valid),
            timer.begin.payload.eq(sequencer.slot),
            table.may_complete.eq(~counters.writing),
            counters.setup.eq(sequencer.setup),
            counters.clock.eq(timer.clock),
            counters.admitted.valid.eq(sequencer.grid.valid),
            counters.admitted.payload.slot.eq(sequencer.slot),
            counters.admitted.payload.launch.eq(sequencer.grid.payload.launch),
        ]
        self._run_graph(m)
        self._report(m, self._await_grids(m))
        self.active_when(m, fetcher, sequencer, timer, table, counters, self.graph.valid)
        return m

    def _run_graph(self, m: Module) -> None:
        table, admitted = self._table, self._sequencer.graph
        graph = data_register(m, self.graph)
        with m.If(admitted.valid):
            m.d.sync += graph.eq(admitted.payload)
        begun = Signal()
        started = (table.graph & table.started).any()
        m.d.sync += [begun.eq(started), self.graph.valid.eq(started & ~begun)]
        unfinished = ~begun | self.graph.valid | self.graph_working
        m.d.comb += table.finished.eq(self.finished & ~Mux(unfinished, table.graph, 0))

    def _await_grids(self, m: Module) -> Value:
        """Give whether a link waits for its grid. Only a completion or a restart makes the engine
        forget it, so a run that ended now would hand it on to the next.
        """
        sequencer, slots = self._sequencer, len(self.started)
        linked = Signal(slots)
        kept = linked & ~self._table.live
        m.d.sync += linked.eq(kept | member(sequencer.link.valid, sequencer.slot, slots))
        return linked.any()

    def _report(self, m: Module, linked: Value) -> None:
        table, pending = self._table, self._fetcher.open.any()
        timing = self._timer.timing | self._sequencer.alarmed
        ran_out = self.busy & ~self.done & ~pending & ~table.live.any() & ~self._counters.writing
        stranded = Signal()
        m.d.comb += self.bad_command.eq(self._sequencer.bad_command | stranded)
        m.d.sync += [
            self.finishing.eq(ran_out & ~linked),
            stranded.eq(ran_out & linked),
            self.launching.eq(timing & ~table.started.any()),
            self.fetching.eq(pending & ~table.live.any()),
            self.more.eq(pending | (table.live & ~table.started).any()),
        ]
        m.d.comb += self.done.eq(self.finishing & ~self.working)
        m.d.sync += self.busy.eq(self.doorbell.valid | self.busy & ~self.done)
