"""The bench of the engine: whole programs, from the driver's images."""

from collections.abc import Sequence
from dataclasses import replace

from ....golden.model import Record
from ....golden.scheduler.maestro import engine as golden
from ....golden.scheduler.maestro.launches import COUNTERS, TURNS
from ....golden.sets import members_of
from ....host.driver import build_image
from ....hw.scheduler.maestro.engine import READERS, Maestro
from ....spec.config import ENCODINGS, PRIORITIES, Config
from ....spec.image import COUNTER_ALIGNMENT, RANGE_ITEM, pack
from ._bench import BRISK, SMALLEST, MaestroBench
from ._engine_points import AT_EVERY_SIZE, WITH_SMALL_BUFFERS
from ._ledger import Ledger
from ._memory import PortedMemory
from ._programs import PROGRAMS
from ._queues import Queues

_PATIENCE = 5000
_STRAY_SLOT = 16
_STILL = 8
"""Cycles without any work after which none is on its way."""
_SMALL_PLAN = [
    ("stencils", "patient"),
    ("hubs", "patient"),
    ("crowd", "frozen"),
    ("streams", "void"),
    ("turns", "stall"),
    ("crowd", "patient"),
    ("stencils", "void"),
    ("crowd", "void"),
    ("mixed", "void"),
    ("mixed", "patient"),
]
_LARGE_PLAN = [
    ("stencils", "patient"),
    ("streams", "frozen"),
    ("hubs", "patient"),
    ("turns", "void"),
    ("streams", "stall"),
]


class MaestroEngineBench(MaestroBench):
    """Plays the queues, the placer and memory.

    A run's *manner* is a value of `overflow`, or one of two more. If `patient`, it stalls, and
    launches complete only while the engine is still. Leading then hides no lost update, since a
    block that waits at such a time must have a count left. If `frozen`, it voids, and memory
    answers nothing until every launch has completed.
    """

    cases = {**MaestroBench.cases, "seer": SMALLEST.updated({"engines": "maestro,seer"})}
    cycles = 4000

    def __init__(
        self, case: Config, seed: int = 0, *, plan: Sequence[tuple[str, str]] = ()
    ) -> None:
        """`plan` names the programs to run, round and round, each with its manner."""
        super().__init__(case, seed)
        self._small = max(case.counter_slots, case.backlog_slots) <= 16
        self._plan = plan or (_SMALL_PLAN if self._small else _LARGE_PLAN)

    def make_design(self) -> Maestro:
        return Maestro(self.case)

    def make_model(self) -> golden.Maestro:
        return golden.Maestro(self.case)

    def setup(self) -> None:
        config, clients = self.case, range(len(READERS))
        self._memory = PortedMemory(self, len(clients))
        self._ledger: Ledger | None = None
        self._staged: Record | None = None
        self._placed: Record | None = None
        self._running: list[Record] = []
        self._still = self._runs = self._moved_at = 0
        self._patient = self._frozen = self._finishing = False
        self._places, self._retires = self.pace(BRISK), self.pace([1, 1, 0.5, 0.1], 30)

        self.sweep(max(config.launch_slots * config.scan_slots, config.list_slots))
        self._queues = Queues(self, config, lambda: not self._patient or self._still > _STILL)
        self.drive("start", lambda: not (self._ledger or self.sweeping))
        self.drive("finishing", lambda: self._finishing)
        self.drive("retired", self._retire)
        self.drive("taken", lambda: self._placed and self._placed.ticket.lineage)
        self.drive("block_ready", self._place)
        self.sink("requests", count=len(clients), rates=BRISK)
        self.drive("responses", lambda: [self._response(client) for client in clients])
        self.sink("write", rates=BRISK)
        self.drive("writes_idle", lambda: self._memory.settled)
        if "seer" in config.engines:
            self.source("vouched", self._vouch, rates=[0, 0.1, 1])
            self.cover("a child meets SEER's", lambda m: m.vouched and m.expander.child)
            self.cover("SEER's child is taken", lambda m: m.fires("vouched"))

        self.cover_all(AT_EVERY_SIZE)
        for name, when in WITH_SMALL_BUFFERS.items():
            self.cover(name, when, waive=None if self._small else "left to the smallest buffers")
        every = "every slot exists" if config.launch_slots > _STRAY_SLOT else None
        self.cover("a list names no slot", lambda m: m.status.bad_graph, waive=every)
        self.cover("a patient run holds a child", lambda m: self._patient and m.counters.held)
        self.cover("every program has run")
        self.cover("a follower is checked for lost updates")

    def may_end(self) -> bool:
        return self._ledger is None

    def observe(self, ports: golden.Maestro) -> None:
        self._serve(ports)
        self._queues.step(ports.finished)
        if ports.start:
            self._begin_run()
        elif self._ledger:
            self._follow_blocks(ports, self._ledger)
            self._check(ports, self._ledger)
            done = ports.finishing and ports.settled and ports.writes_idle
            self._finishing = self._queues.over and not done
            if done:
                self._end_run(self._ledger)

    def _begin_run(self) -> None:
        rng, (program, manner) = self.rng, self._plan[self._runs % len(self._plan)]
        self._patient, self._frozen = manner == "patient", manner == "frozen"
        config = replace(
            self.case,
            overflow="stall" if manner in ("stall", "patient") else "void",
            priority=rng.choice(PRIORITIES),
            encoding=rng.choice(ENCODINGS) if self._runs else "patterns",
        )
        workload = PROGRAMS[program](rng, config)
        # Runs share a few addresses, so that what a buffer kept from the last would be found.
        if not self._runs or self.chance(0.3):
            self._address = 64 * self.near_carry(25, 16)
        image = build_image(workload, config, "maestro", address=self._address)
        self._words = range(image.address // 4, image.address // 4 + len(image.words))
        self._memory.words = dict(zip(self._words, image.words.tolist(), strict=True))
        self._queues.ring(image)
        self._ledger, self._moved_at = Ledger(workload, image), self.now
        self._spoiled = program == "turns" and config.launch_slots <= _STRAY_SLOT

    def _end_run(self, ledger: Ledger) -> None:
        self.require(ledger.complete and not self._running, "a launch finished too early")
        self._ledger, self._runs = None, self._runs + 1
        if self._runs == len(self._plan):
            self.hit("every program has run")

    def _serve(self, ports: golden.Maestro) -> None:
        self._memory.landed()
        for client, request in enumerate(ports.requests):
            if request and ports.requests_ready[client]:
                last = request.word + 4 * (request.beats - 1)
                self.require(request.word in self._words and last in self._words, "a stray read")
                self._memory.read(request, client)
        if ports.fires("write"):
            counters = range(COUNTER_ALIGNMENT // 4 * ports.setup.counters, self._words.stop)
            self.require(ports.write.word in counters, "a stray write")
            self._memory.write(ports.write)

    def _response(self, client: int) -> int | None:
        return None if self._frozen and not self._finishing else self._memory.response(client)

    def _vouch(self) -> Record | None:
        """A child that changes nothing, as its launch is void."""
        slots = members_of(self.model.leading & self.model.started & ~self.model.finished)
        if not slots or self._frozen:
            return None
        slot = self.rng.choice(slots)
        turn = (self.model.turns[slot] - 1) % TURNS
        return Record(counter=self.rng.randrange(COUNTERS), slot=slot, turn=turn)

    def _retire(self) -> Record | None:
        self._retiring: Record | None = None
        if self._running and self.model.accepting and self._retires():
            which = self.rng.choice([0, self.rng.randrange(len(self._running))])
            self._retiring = self._running.pop(which)
        return self._retiring and self._retiring.ticket.lineage

    def _place(self) -> bool:
        has_room = len(self._running) + bool(self._placed) < self.case.slots
        self._placing = has_room and not self.model.preempt and self._places()
        return not self.model.preempt and (self._placing or not self._staged)

    def _follow_blocks(self, ports: golden.Maestro, ledger: Ledger) -> None:
        if self._spoiled and ports.link and ports.link.listed:
            # The low bits of the slot still count, so the run goes on as it would have.
            self._memory.words[4 * ports.link.lists] |= int(
                pack(RANGE_ITEM, slot=_STRAY_SLOT)[0, 0]
            )
        if ports.grid:
            ledger.admit(ports.grid)
        if ports.block:
            self.require(ports.started >> ports.block.ticket.lineage.slot & 1, "an early start")
            ledger.offer(ports.block)
        if self._retiring:
            ledger.retire(self._retiring)
        if self._placed:
            self._running.append(self._placed)
        self._placed = self._staged if self._placing else None
        if self._placed:
            ledger.take(self._placed)
        if ports.block_ready or ports.preempt:
            self._staged = ports.block if ports.block_ready else None

    def _check(self, ports: golden.Maestro, ledger: Ledger) -> None:
        backlog, scanner = ports.backlog, ports.scanner
        self.require(self._spoiled or not ports.status.bad_graph, "a sound image is refused")
        self.require(not (ports.status.voided and ports.setup.stall), "`stall` loses a list")
        self.require(not backlog.continuation or backlog.queue.i_ready, "a continuation is stuck")
        if ports.retired or ports.counters.fires("child") or ports.completed is not None:
            self._moved_at = self.now
        self.require(self.now - self._moved_at < _PATIENCE, "the engine hangs")

        blocks = ports.block or ports.ready.bid or self._staged or self._placed or self._running
        launches = ports.grid or ports.completed is not None or scanner.wishes
        self._still = 0 if blocks or launches or not ports.at_rest else self._still + 1
        if self._still == _STILL and ports.setup.stall:
            for slot in members_of(ports.started & scanner.gated & ~ports.leading):
                launch, counters = scanner.launches[slot], COUNTER_ALIGNMENT * ports.setup.counters
                ledger.check_waits(launch.grid, launch.link.counter, counters, self.group)
                self.hit("a follower is checked for lost updates")
