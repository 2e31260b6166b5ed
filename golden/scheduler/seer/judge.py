"""The judge of docs/timing/seer.md."""

from ....spec import seer
from ...fifo import Fifo
from ...model import ANY, Input, Model, Record, wire
from ...sets import members_of
from ..maestro.launches import COUNTERS

QUERY_AT, VERDICT_AT = 3, 6
"""Cycles after a bin of the walk fired."""

_NO_EPISODE = Record(open=False, slot=ANY, context=ANY, own=ANY, parent=ANY, ahead=ANY)


def centre_of(command: Record, number: int) -> int:
    """The bin of the launches ahead that this one is compared with."""
    return int(command.origin + number * command.step >> seer.CENTRE_FRACTION) % seer.BINS


def _signed(value: int, limits: range) -> int:
    return (value - limits.start) % len(limits) + limits.start


class Judge(Model):
    """Opens an episode for one launch at a time, and vouches for the bins that seem safe."""

    start = Input()
    slot = Input()
    speculate = Input()
    completed = Input()
    started = Input()
    leading = Input()
    unplaced = Input()
    follows = Input()
    clearing = Input()
    past = Input()
    census = Input()
    surveyed = Input()
    verdict = Input()
    first_free = Input()
    changed = Input()
    ask_ready = Input()
    child_ready = Input()

    def __init__(self) -> None:
        super().__init__()
        self.state, self.since = "idle", 0
        self.commands: dict[int, Record] = {}
        self.armed, self.wanting = set[int](), set[int]()
        self.command: Record = ANY
        """That of the last pick, with its `slot`."""
        self.episode = _NO_EPISODE
        self.over = self.stale = False
        self.bin = 0
        self.walked: dict[int, Record] = {}
        """Each bin on its way to a verdict, by the cycle in which it fired."""
        self.safe: set[int] = set()
        self.in_hand: range | None = None
        self.child: Record | None = None
        self.queue = self.part(
            Fifo(depth=seer.BINS),
            i=lambda: self.cleared and self.cleared.bin,
            o_ready=lambda: not self.in_hand,
        )

    @wire
    def pick(self) -> int | None:
        if self.state != "idle" or self.clearing:
            return None
        return min(self.armed & self.wanting - {*members_of(self.leading)}, default=None)

    @wire
    def idle(self) -> bool:
        return self.state == "idle" and self.pick is None

    @wire
    def ask(self) -> Record | None:
        if self.state not in ("ask", "rest", "walk"):
            return None
        return Record(context=self.command.context, bin=self.bin, rest=self.state == "rest")

    @wire
    def throttled(self) -> bool:
        return self.state == "rest" and bool(self.ask_ready)

    @wire
    def survey(self) -> bool:
        return self.state == "survey"

    @wire
    def query(self) -> Record | None:
        return self.walked.get(self.now - QUERY_AT)

    @wire
    def judged(self) -> Record | None:
        return self.walked.get(self.now - VERDICT_AT)

    @wire
    def cleared(self) -> Record | None:
        judged = self.judged
        if not judged or not self.verdict or judged.bin in self.safe or self.over:
            return None
        return judged.only("bin", "distance")

    @wire
    def next_state(self) -> str:
        match self.state:
            case "idle":
                return "idle" if self.pick is None else "load"
            case "ask":
                return "weigh" if self.ask_ready else "ask"
            case "weigh":
                poor = _signed(self.past.credit, seer.CREDITS) < seer.LEAST_CREDIT
                return "rest" if self.command.throttled and poor else "begin"
            case "rest":
                return "idle" if self.ask_ready else "rest"
            case "begin":
                return "idle" if self.over else "survey" if self.first_free else "begin"
            case "count":
                return "walk" if self.surveyed else "count"
            case "walk":
                return "settle" if self.ask_ready and self.bin == self.command.last_bin else "walk"
            case "settle":
                return "watch" if self.now + 1 - self.since == VERDICT_AT else "settle"
            case "watch":
                return "end" if not self.episode.open else "survey" if self.stale else "watch"
            case "end":
                return "end" if self.child or self.in_hand or not self.queue.empty else "idle"
        return {"load": "ask", "survey": "count"}[self.state]

    def tick(self) -> None:
        self._tick_ranges()
        self._tick_walk()
        self._tick_episode()
        self._tick_slots()
        self.stale = bool(self.changed) or (self.stale and not self.survey)
        if self.next_state != self.state:
            self.state, self.since = self.next_state, self.now + 1

    def _tick_slots(self) -> None:
        self.wanting = {
            slot
            for slot in self.armed & {*members_of(self.started & ~self.leading)}
            if not self.follows[slot] & self.unplaced
        }
        self.armed = set() if self.start else self.armed - {self.pick, self.completed}
        if self.speculate:
            self.armed.add(self.slot)
            self.commands[self.slot] = self.speculate.but(slot=self.slot)

    def _tick_episode(self) -> None:
        if self.state == "idle":
            self.episode, self.over = _NO_EPISODE, False
            if self.pick is not None:
                self.command = self.commands[self.pick]
            return
        command, is_open = self.command, self.episode.open and not (self.over and self.first_free)
        if self.state == "begin" and self.next_state == "survey":
            is_open, self.safe = True, set()
        self.episode = command.only("slot", "context", "own", "parent").but(
            open=is_open, ahead=self.follows[command.slot]
        )
        self.over |= command.slot in members_of(self.leading)

    def _tick_walk(self) -> None:
        if self.cleared:
            self.safe.add(self.cleared.bin)
        self.walked.pop(self.now - VERDICT_AT, None)
        if asked := self.walked.get(self.now - 1):
            self.walked[self.now - 1] = self._query_of(asked.bin)
        if self.state == "walk" and self.ask_ready:
            self.walked[self.now] = Record(bin=self.bin)
            self.bin = 0 if self.bin == self.command.last_bin else self.bin + 1

    def _query_of(self, number: int) -> Record:
        past, census = self.past, self.census
        distance = seer.distance_class(centre_of(self.command, number), members_of(census.busy))
        return self.command.only("tree", "size").but(
            bin=number,
            distance=distance,
            running=census.running,
            tally=seer.tally_class(_signed(past.tallies[distance], seer.TALLIES)),
            record=seer.record_class(past.standing, past.failed_at, distance),
            credit=seer.credit_class(_signed(past.credit, seer.CREDITS)),
        )

    def _tick_ranges(self) -> None:
        command, in_hand = self.command, self.in_hand
        if self.free("child"):
            self.child = self.in_hand = None
            if in_hand and not self.over:
                self.child = command.only("turn", "slot").but(counter=in_hand[0] % COUNTERS)
                self.in_hand = in_hand[1:]
        if not in_hand and (number := self.queue.o) is not None:
            blocks = command.last_blocks if number == command.last_bin else command.bin_blocks
            first = command.counter + number * command.bin_blocks
            self.in_hand = range(first, first + (blocks or COUNTERS))
