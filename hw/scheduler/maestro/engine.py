"""BlockMaestro as a whole."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ...bus.arbiter import Arbiter
from ...bus.layouts import LINE_BITS, READ, WRITE
from ...ram import SWEEP
from ...streams import Flow, Stream, fires
from ...unit import Unit
from ..layouts import Layouts
from ..queues.layouts import SETUP, QueueLayouts
from .backlog import Backlog
from .block_scanner import BlockScanner
from .block_table import BlockTable
from .counter_cache import CounterCache
from .dependency_lists import DependencyListBuffer
from .launch_arbiter import LaunchArbiter
from .layouts import MaestroLayouts
from .list_fetcher import ListFetcher
from .parent_counters import ParentCounters
from .pattern_expander import PatternExpander
from .ready_lists import ReadyLists

READERS = ("dependency_lists", "counters")
STATUS = StructLayout(
    dict.fromkeys(
        ("wants_memory", "wants_parents", "deferred", "spilled", "streamed", "voided", "bad_graph"),
        1,
    )
)


class Maestro(Unit):
    """Offers the blocks of every live grid that has started, each when its count is zero.

    `requests` and `responses` are in the order of `READERS`. It is `settled` once `finishing` has
    let it use up its backlog and empty its buffers.

    With SEER, a child on `vouched` lowers a count as a retired parent does.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = MaestroLayouts(config)
        slots = config.launch_slots
        self._has_seer = "seer" in config.engines
        seer = {"vouched": In(Stream(layouts.child)), "unplaced": Out(slots)}
        super().__init__(
            {
                "sweep": In(SWEEP),
                "start": In(1),
                "setup": In(SETUP),
                "slot": In(layouts.slot_bits),
                "grid": In(Flow(Layouts(config).grid)),
                "link": In(Flow(layouts.link)),
                "leading": In(slots),
                "started": In(slots),
                "ranking": In(QueueLayouts(config).ranking),
                "preempt": In(1),
                "finished": Out(slots),
                "completed": In(Flow(layouts.slot_bits)),
                "block": Out(Stream(Layouts(config).block)),
                "taken": In(Flow(layouts.lineage)),
                "retired": In(Flow(layouts.lineage)),
                "accepting": Out(1),
                "requests": Out(Stream(READ)).array(len(READERS)),
                "responses": In(Flow(LINE_BITS)).array(len(READERS)),
                "write": Out(Stream(WRITE)),
                "writes_idle": In(1),
                "finishing": In(1),
                "settled": Out(1),
                "status": Out(STATUS),
            }
            | (seer if self._has_seer else {})
        )
        self._scanner, self._counters = BlockScanner(config), ParentCounters(config)
        self._cache, self._table = CounterCache(config), BlockTable(config)
        self._ready, self._arbiter = ReadyLists(config), LaunchArbiter(config)
        self._backlog, self._lists = Backlog(config), DependencyListBuffer(config)
        self._fetcher, self._expander = ListFetcher(config), PatternExpander(config)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        units: dict[str, Any] = {
            "block_scanner": self._scanner,
            "parent_counters": self._counters,
            "counter_cache": self._cache,
            "block_table": self._table,
            "ready_lists": self._ready,
            "launch_arbiter": self._arbiter,
            "backlog": self._backlog,
            "dependency_lists": self._lists,
            "list_fetcher": self._fetcher,
            "pattern_expander": self._expander,
        }
        occupants = Signal(self._layouts.occupants)
        turns = Signal.like(occupants.turn)
        m.d.comb += [occupants.leading.eq(self.leading), occupants.turn.eq(turns)]
        for s, turn in enumerate(turns):
            with m.If(self.start):
                m.d.sync += turn.eq(0)
            with m.Elif(self.completed.valid & (self.completed.payload == s)):
                m.d.sync += turn.eq(turn + 1)

        levels = (
            "sweep",
            "start",
            "setup",
            "slot",
            "leading",
            "started",
            "ranking",
            "preempt",
            "writes_idle",
        )
        shared = {name: getattr(self, name) for name in levels} | {"occupants": occupants}
        for name, unit in units.items():
            m.submodules[name] = unit
            ports = unit.signature.members
            m.d.comb += [getattr(unit, port).eq(shared[port]) for port in shared if port in ports]
            for port in (port for port in ("grid", "link", "completed") if port in ports):
                m.d.comb += getattr(unit, port).valid.eq(getattr(self, port).valid)
                m.d.comb += getattr(unit, port).payload.eq(getattr(self, port).payload)
        for reader, request, response in zip(
            (self._fetcher, self._cache), self.requests, self.responses, strict=True
        ):
            connect(m, reader.request, flipped(request))
            connect(m, flipped(response), reader.response)
        connect(m, self._cache.write, flipped(self.write))

        self._issue(m)
        self._update(m)
        self._report(m)
        self.active_when(m, *(unit for unit in units.values() if isinstance(unit, Unit)))
        return m

    def _issue(self, m: Module) -> None:
        """From a launch, through its blocks' counts, to the placer."""
        scanner, counters, cache = self._scanner, self._counters, self._cache
        table, ready, arbiter = self._table, self._ready, self._arbiter
        connect(m, scanner.claim, counters.claim)
        connect(m, scanner.visit, counters.visit)
        connect(m, scanner.scanned, table.scanned)
        connect(m, counters.task, cache.task)
        connect(m, counters.wake, ready.wake)
        connect(m, ready.pick, table.pick)
        connect(m, table.block, flipped(self.block))
        m.d.comb += [
            scanner.parked.eq(counters.parked),
            *(seen.eq(kept) for seen, kept in zip(scanner.occupied, table.occupied, strict=True)),
            scanner.unloaded.eq(cache.unloaded),
            scanner.count.eq(cache.count),
            cache.peek.eq(scanner.peek),
            counters.settled.eq(scanner.settled),
            ready.due.eq(scanner.unscanned & (self.leading | ~scanner.gated)),
            ready.choice.eq(arbiter.choice),
            ready.pick_ready.eq(table.pick_ready),
            ready.taken.valid.eq(self.taken.valid),
            ready.taken.payload.eq(self.taken.payload.slot),
            arbiter.bid.eq(ready.bid),
            arbiter.consumer_first.eq(self.setup.consumer_first),
            table.retired.valid.eq(self.retired.valid),
            table.retired.payload.eq(self.retired.payload.slot),
            self.finished.eq(~scanner.unscanned & ~table.unfinished),
        ]
        for unit in (table, self._fetcher):
            m.d.comb += [
                unit.taken.valid.eq(self.taken.valid),
                unit.taken.payload.eq(self.taken.payload),
            ]

    def _update(self, m: Module) -> None:
        """From a retired block, through its list, to its children's counts."""
        backlog, lists, fetcher, expander = (
            self._backlog,
            self._lists,
            self._fetcher,
            self._expander,
        )
        connect(m, flipped(self.retired), backlog.retired)
        connect(m, backlog.fresh, lists.fresh)
        connect(m, backlog.span, lists.span)
        connect(m, lists.miss, fetcher.miss)
        connect(m, fetcher.fill, lists.fill)
        connect(m, fetcher.fetched, lists.fetched)
        connect(m, lists.line, expander.line)
        connect(m, expander.continuation, backlog.continuation)
        connect(m, self._join_seer(m) if self._has_seer else expander.child, self._counters.child)
        m.d.comb += [
            lists.may_miss.eq(fetcher.may_miss),
            backlog.stall.eq(self.setup.stall),
            backlog.fresh_ready.eq(lists.fresh_ready),
            self.accepting.eq(backlog.accepting),
        ]

    def _join_seer(self, m: Module) -> Any:
        """Give the stream of the lists' children and SEER's."""
        m.submodules.child_arbiter = arbiter = Arbiter(self._layouts.child, clients=2)
        connect(m, self._expander.child, arbiter.requests[0])
        connect(m, flipped(self.vouched), arbiter.requests[1])
        first_half, second_half = self._table.occupied
        m.d.comb += self.unplaced.eq(self._scanner.unscanned | first_half | second_half)
        return arbiter.granted

    def _report(self, m: Module) -> None:
        counters, lists = self._counters, self._lists
        parts = (self._backlog, lists, self._fetcher, self._expander, counters, self._cache)
        m.d.sync += lists.flush.eq(
            self.finishing & Cat(~self._scanner.claiming, *(part.idle for part in parts)).all()
        )
        m.d.comb += self.settled.eq(lists.flush & lists.clean)
        m.d.sync += [
            self.status.wants_memory.eq(self._cache.missing),
            self.status.wants_parents.eq((counters.parked | self._scanner.unscanned).any()),
            self.status.deferred.eq(fires(counters.task) & ~counters.task.payload.unload),
            self.status.spilled.eq(self._cache.evicted),
            self.status.streamed.eq(fires(lists.miss)),
            self.status.voided.eq(self._backlog.voided),
            self.status.bad_graph.eq(self._expander.bad_graph),
        ]
