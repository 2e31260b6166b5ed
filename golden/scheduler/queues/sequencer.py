"""The sequencer of docs/timing/queues.md."""

from collections import Counter
from dataclasses import dataclass, field

from ....spec import image
from ....spec.config import Config
from ....spec.image import COUNTER_ALIGNMENT, LINE_BYTES, SEER_OPCODES, Opcode
from ...model import ANY, Input, Model, Record, wire
from ...sets import members_of
from ..commands import as_graph, as_grid, can_run, decode, fits, has_blocks
from ..seer.predictor import LINES as WEIGHT_LINES

COMMAND_BYTES = 2 * LINE_BYTES
JUDGING, ACTING = 4, 5
"""Cycles after a pick."""

_NO_SETUP = Record(counters=0, stamps=0, stamped=0, consumer_first=0, stall=0)
_COUNTS = 1 << image.WAIT_COMMAND["count"]


@dataclass
class _Hand:
    """The command in hand, and what has been found out about it."""

    queue: int
    picked: int
    lines: list[int] = field(default_factory=list)
    command: Record = ANY
    sound: bool = False
    goes: bool = False


class Sequencer(Model):
    """Picks a queue, and judges and carries out its oldest command."""

    doorbell = Input()
    clock = Input()
    available = Input()
    open = Input()
    line = Input()
    live = Input()
    graph_live = Input()
    completed = Input()

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.hand: _Hand | None = None
        self.last_picked = -1
        self.asleep: set[int] = set()
        self.completions: Counter[int] = Counter()
        self.last_completion = self.last_wake = -ACTING
        self.alarm: int | None = None
        self.rings = self.late = self.has_admitted = False
        self.slot: int = ANY
        self.setup = _NO_SETUP

    @wire
    def age(self) -> int:
        """Cycles since the pick of the command in hand, or 0."""
        return self.now - self.hand.picked if self.hand else 0

    @wire
    def acting(self) -> _Hand | None:
        return self.hand if self.age == ACTING else None

    def _going(self, opcode: Opcode) -> Record | None:
        hand = self.acting
        return hand.command if hand and hand.goes and hand.command.opcode == opcode else None

    @wire
    def read(self) -> Record | None:
        if self.hand and self.age in (1, 2):
            return Record(queue=self.hand.queue, second=self.age - 1)
        return None

    @wire
    def pop(self) -> int | None:
        return self.acting.queue if self.acting and self.acting.goes else None

    @wire
    def fork(self) -> Record | None:
        if self.doorbell:
            return Record(queue=0, first=self.doorbell.first // 2, last=self.doorbell.last // 2)
        fork = self._going(Opcode.FORK)
        return fork and fork.but(first=fork.first // COMMAND_BYTES, last=fork.last // COMMAND_BYTES)

    @wire
    def grid(self) -> Record | None:
        command = self._going(Opcode.GRID)
        return command and as_grid(command)

    @wire
    def graph(self) -> Record | None:
        command = self._going(Opcode.GRAPH)
        return command and as_graph(command)

    @wire
    def link(self) -> Record | None:
        command = self._going(Opcode.LINK)
        return command and command.but(lists=command.lists // LINE_BYTES)

    @wire
    def speculate(self) -> Record | None:
        command = self._going(Opcode.SPECULATE)
        return command and command.but(
            own=command.only("axis", "shift"),
            parent=Record(axis=command.parent_axis, shift=command.parent_shift),
        )

    @wire
    def weights(self) -> Record | None:
        command, hand = self._going(Opcode.WEIGHTS), self.acting
        return Record(line=command.line, bits=hand.lines[1]) if command and hand else None

    @wire
    def admit(self) -> Record | None:
        launch = self.grid or self.graph
        return launch and launch.but(queue=self.pop, graph=self.graph is not None)

    @wire
    def bad_command(self) -> bool:
        return self.acting is not None and not self.acting.sound

    @wire
    def bad_shape(self) -> bool:
        hand = self.acting
        if not hand or not hand.sound or hand.command.opcode != Opcode.GRID:
            return False
        return not fits(hand.command, self.config)

    @wire
    def alarmed(self) -> bool:
        return self.alarm is not None

    def tick(self) -> None:
        awake = [queue for queue in members_of(self.available) if queue not in self.asleep]
        due = self.alarm is not None and not self.rings and self.alarm <= self.clock
        if self.completed or self.rings:
            self.last_wake, self.asleep = self.now, set()
        if self.hand:
            self._tick_hand(self.hand)
        elif awake:
            self.last_picked = next((q for q in awake if q > self.last_picked), awake[0])
            self.hand = _Hand(self.last_picked, self.now)
        if self.rings:
            self.alarm = None
        self.rings = due

        self.late |= self.clock >> 32 == 1
        if self.completed:
            self.completions[self.completed.queue] += 1
            self.last_completion = self.now
        self.has_admitted |= self.admit is not None
        if self.doorbell:
            self.setup, self.late, self.has_admitted = _NO_SETUP, False, False
            self.completions.clear()

    def _tick_hand(self, hand: _Hand) -> None:
        if self.age in (2, 3):
            hand.lines.append(self.line)
            slot = image.unpack(image.GRID_COMMAND, hand.lines[0])["slot"]
            self.slot = slot % self.config.launch_slots
        elif self.age == JUDGING:
            hand.command = decode(*hand.lines)
            hand.sound = self._is_sound(hand.command)
            hand.goes = hand.sound and self._goes(hand.command, hand.picked)
        elif self.age == ACTING:
            self.hand = None
            if setup := self._going(Opcode.SETUP):
                counters = setup.counters // COUNTER_ALIGNMENT
                self.setup = setup.but(counters=counters, stamps=setup.stamps // LINE_BYTES)
            if not hand.goes and self.last_wake < hand.picked + 2:
                self.asleep.add(hand.queue)
            if hand.sound and not hand.goes and hand.command.opcode == Opcode.UNTIL:
                self.alarm = min(c for c in (self.alarm, hand.command.cycle) if c is not None)

    def _is_sound(self, command: Record) -> bool:
        slots, queues = self.config.launch_slots, self.config.queues
        for name, limit in (("slot", slots), ("last_slot", slots), ("queue", queues)):
            if getattr(command, name, 0) >= limit:
                return False
        if command.opcode in SEER_OPCODES and "seer" not in self.config.engines:
            return False
        match command.opcode:
            case Opcode.GRID:
                return has_blocks(command)
            case Opcode.GRAPH:
                return can_run(command, self.config)
            case Opcode.LINK:
                return command.lists % LINE_BYTES == 0
            case Opcode.SETUP:
                misaligned = command.counters % COUNTER_ALIGNMENT or command.stamps % LINE_BYTES
                return not misaligned and not self.has_admitted
            case Opcode.FORK:
                misaligned = command.first % COMMAND_BYTES or command.last % COMMAND_BYTES
                return not misaligned and command.queue not in members_of(self.open)
            case Opcode.WEIGHTS:
                return command.line < WEIGHT_LINES
        return command.opcode is not None

    def _goes(self, command: Record, picked: int) -> bool:
        if getattr(command, "slot", None) in members_of(self.live):
            return False
        match command.opcode:
            case Opcode.GRID:
                return fits(command, self.config)
            case Opcode.GRAPH:
                return not self.graph_live
            case Opcode.WAIT:
                enough = self.completions[command.queue] % _COUNTS >= command.count
                return enough and self.last_completion < picked + 2
            case Opcode.UNTIL:
                return self.late or self.clock >= command.cycle
        return True
