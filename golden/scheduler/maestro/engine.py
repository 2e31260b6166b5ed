"""The engine of docs/timing/maestro.md."""

from collections.abc import Callable
from typing import Any

from ....spec.config import Config
from ...bus.arbiter import Arbiter
from ...model import Input, Model, Record, wire
from .backlog import Backlog
from .block_scanner import BlockScanner
from .block_table import BlockTable
from .counter_cache import CounterCache
from .dependency_lists import DependencyListBuffer
from .launch_arbiter import LaunchArbiter
from .launches import TURNS
from .list_fetcher import ListFetcher
from .parent_counters import ParentCounters
from .pattern_expander import PatternExpander
from .ready_lists import ReadyLists


def _joined(*names: str) -> dict[str, str]:
    return {name: name for name in names}


class Maestro(Model):
    """Offers each block of a started launch when its parents have retired, or the launch leads."""

    sweep = Input()
    start = Input()
    setup = Input()
    slot = Input()
    grid = Input()
    link = Input()
    leading = Input()
    started = Input()
    ranking = Input()
    preempt = Input()
    completed = Input()
    block = wire("table.block")
    block_ready = Input()
    taken = Input()
    retired = Input()
    accepting = wire("backlog.accepting")
    requests_ready = Input()
    responses = Input()
    write = wire("cache.write")
    write_ready = Input()
    writes_idle = Input()
    finishing = Input()
    vouched = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.turns = [0] * config.launch_slots
        self.flush = False
        self.has_seer = "seer" in config.engines
        if not self.has_seer:
            self.tie(vouched=None)
        self._add_blocks(config)
        self._add_counts(config)
        self._add_lists(config)
        self.status = Record(
            wants_memory=0,
            wants_parents=0,
            deferred=0,
            spilled=0,
            streamed=0,
            voided=0,
            bad_graph=0,
        )

    def _add_blocks(self, config: Config) -> None:
        """From a launch to the offer of its blocks."""
        self.scanner: BlockScanner = self.part(
            BlockScanner(config),
            parked="counters.parked",
            occupied="table.occupied",
            unloaded="cache.unloaded",
            count="cache.count",
            **_joined("slot", "grid", "link", "completed", "leading"),
        )
        self.ready = self.part(
            ReadyLists(config),
            wake="counters.wake",
            due=lambda: self.scanner.unscanned & (self.leading | ~self.scanner.gated),
            choice="arbiter.choice",
            taken=lambda: self.taken and self.taken.slot,
            **_joined("started", "preempt"),
        )
        self.arbiter = self.part(
            LaunchArbiter(),
            ranking="ranking",
            consumer_first="setup.consumer_first",
            bid="ready.bid",
        )
        self.table = self.part(
            BlockTable(config),
            scanned="scanner.scanned",
            pick="ready.pick",
            retired=lambda: self.retired and self.retired.slot,
            **_joined("slot", "grid", "link", "completed", "preempt", "block_ready", "taken"),
        )

    def _add_counts(self, config: Config) -> None:
        """From a child to its wake."""
        if self.has_seer:
            self.children = self.part(
                Arbiter(clients=2), requests=lambda: [self.expander.child, self.vouched]
            )
        self.counters = self.part(
            ParentCounters(config),
            child="children.granted" if self.has_seer else "expander.child",
            claim="scanner.claim",
            settled="scanner.settled",
            visit="scanner.visit",
            **_joined("sweep", "occupants", "completed"),
        )
        self.cache = self.part(
            CounterCache(config),
            task="counters.task",
            peek="scanner.peek",
            **_joined("start", "setup", "write_ready", "writes_idle"),
            **self._client(1),
        )

    def _add_lists(self, config: Config) -> None:
        """From a retirement to its children."""
        self.backlog = self.part(
            Backlog(config),
            stall="setup.stall",
            retired="retired",
            continuation="expander.continuation",
        )
        self.lists = self.part(
            DependencyListBuffer(config),
            fresh="backlog.fresh",
            span="backlog.span",
            may_miss="fetcher.may_miss",
            fill="fetcher.fill",
            fetched="fetcher.fetched",
            **_joined("occupants", "flush"),
        )
        self.fetcher = self.part(
            ListFetcher(config),
            miss="lists.miss",
            **_joined("slot", "link", "taken", "completed"),
            **self._client(0),
        )
        self.expander = self.part(
            PatternExpander(config), line="lists.line", child_ready=lambda: self._child_ready(0)
        )

    def _child_ready(self, client: int) -> bool:
        return self.children.requests_ready[client] if self.has_seer else self.counters.child_ready

    def _client(self, index: int) -> dict[str, Callable[[], Any]]:
        return {
            "request_ready": lambda: self.requests_ready[index],
            "response": lambda: self.responses[index],
        }

    @wire
    def occupants(self) -> Record:
        return Record(leading=self.leading, turn=tuple(self.turns))

    @wire
    def finished(self) -> int:
        every = (1 << len(self.turns)) - 1
        return every & ~(self.scanner.unscanned | self.table.unfinished)

    @wire
    def vouched_ready(self) -> bool:
        return self.has_seer and self._child_ready(1)

    @wire
    def unplaced(self) -> int:
        return self.scanner.unscanned | self.table.occupied[0] | self.table.occupied[1]

    @wire
    def requests(self) -> list[Record | None]:
        return [self.fetcher.request, self.cache.request]

    @wire
    def settled(self) -> bool:
        return self.flush and self.lists.clean

    @wire
    def at_rest(self) -> bool:
        units = (self.backlog, self.lists, self.fetcher, self.expander, self.counters, self.cache)
        return not self.scanner.claiming and all(unit.idle for unit in units)

    def tick(self) -> None:
        task = self.counters.task if self.counters.fires("task") else None
        self.status = Record(
            wants_memory=self.cache.missing,
            wants_parents=bool(self.counters.parked or self.scanner.unscanned),
            deferred=bool(task and not task.unload),
            spilled=self.cache.evicted,
            streamed=self.lists.fires("miss"),
            voided=self.backlog.voided,
            bad_graph=self.expander.bad_graph,
        )
        self.flush = bool(self.finishing) and self.at_rest
        if self.start:
            self.turns = [0] * len(self.turns)
        elif self.completed is not None:
            self.turns[self.completed] = (self.turns[self.completed] + 1) % TURNS
