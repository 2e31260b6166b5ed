"""The bench of the judge. Its slots come and go in any order that the rules allow."""

from typing import Any

from ....golden.model import ANY, Record
from ....golden.scheduler.maestro.launches import COUNTERS, TURNS
from ....golden.scheduler.seer import judge as golden
from ....golden.scheduler.seer.predictor import QUERY_CYCLES
from ....golden.sets import as_set, members_of
from ....hw.scheduler.seer.judge import Judge
from ....spec.seer import BINS, CLASSES, CREDITS, LEAST_CREDIT, TALLIES, Standing
from ._bench import SeerBench, random_axis, random_features

_STATES = ("load", "ask", "weigh", "begin", "survey", "count", "walk", "settle", "watch")
_CENTRE_BITS = 14
_FULL = "nearly every bin waits in the queue"


def _weighs(m: golden.Judge, credit: int) -> bool:
    return m.state == "weigh" and m.past.credit == credit % len(CREDITS)


class JudgeBench(SeerBench):
    cycles = 3000

    def make_design(self) -> Judge:
        return Judge(self.case)

    def make_model(self) -> golden.Judge:
        return golden.Judge()

    def setup(self) -> None:
        rng = self.rng
        self._started, self._leading = set[int](), set[int]()
        self._led: set[int] = set()
        self._follows = [0] * len(self.slots)
        self._asked, self._verdicts = False, set[int]()
        self._census: Any = ANY
        self._surveys = self.delay([0, 2, 10])
        self._commanding, self._completing = self.pace([0.1, 0.5]), self.pace([0.05, 0.5])
        self._hasty, self._patience = self.pace([0, 0.002, 0.02], 300), 0
        hopeful, crowded = self.pace([0.1, 0.5, 1]), self.pace([0, 0.5, 1])
        self._flooding = False
        starting, taking = self.pace([0, 0, 0.1]), self.pace([1, 1, 1, 0.5, 0.15])

        self.drive("started", lambda: as_set(self._started))
        self.drive("leading", lambda: as_set(self._leading))
        self.drive("completed", self._completion)
        self.drive("slot", lambda: rng.choice(self.slots))
        self.drive("speculate", self._speculate)
        self.drive("unplaced", lambda: rng.getrandbits(len(self.slots)) * crowded())
        self.drive("follows", lambda: list(self._follows))
        self.drive("clearing", self.pace([0, 0, 0, 0.9], 20))
        self.drive("start", lambda: self.model.idle and starting())
        self.drive("past", lambda: self._past() if self._asked else None)
        self.drive("surveyed", self._surveyed)
        self.drive("census", lambda: self._census)
        self.drive(
            "verdict", lambda: self._flooding or hopeful() if self.now in self._verdicts else None
        )
        self.drive("first_free", self.pace([1, 1, 0.5, 0.1], 30))
        self.drive("changed", self.pace([0, 0.03, 0.3], 30))
        self.sink("ask", rates=[1, 1, 0.5])
        self.drive("child_ready", lambda: not self._flooding and taking())
        self._declare_points()

    def _declare_points(self) -> None:
        for state in _STATES:
            self.cover(f"a launch leads in the state {state}")
        for distance in range(CLASSES):
            self.cover(f"a bin at distance {distance}")
        self.cover_all(
            {
                "a rest": lambda m: m.throttled,
                "a rest is held up": lambda m: m.state == "rest" and not m.ask_ready,
                "the least credit that will do": lambda m: (
                    _weighs(m, LEAST_CREDIT) and m.command.throttled
                ),
                "one credit too few": lambda m: (
                    _weighs(m, LEAST_CREDIT - 1) and m.command.throttled
                ),
                "too few without the throttle": lambda m: (
                    _weighs(m, LEAST_CREDIT - 1) and not m.command.throttled
                ),
                "two slots want": lambda m: m.pick is not None and len(m.armed & m.wanting) > 1,
                "a slot leads as it would be picked": lambda m: (
                    m.state == "idle" and as_set(m.armed & m.wanting) & m.leading
                ),
                "clearing holds up a pick": lambda m: (
                    m.state == "idle" and m.clearing and m.armed & m.wanting
                ),
                "a start disarms a slot": lambda m: m.start and m.armed,
                "a completion disarms a slot": lambda m: m.completed in m.armed,
                "the episode's slot is armed again": lambda m: (
                    m.state != "idle" and m.command.slot in m.armed
                ),
                "an episode never opens": lambda m: m.state == "begin" and m.over,
                "a block holds up the opening": lambda m: m.state == "begin" and not m.first_free,
                "a block holds up the commit": lambda m: (
                    m.episode.open and m.over and not m.first_free
                ),
                "another survey": lambda m: m.state == "watch" and m.next_state == "survey",
                "a bin is called safe again": lambda m: m.verdict and m.judged.bin in m.safe,
                "a bin is called safe too late": lambda m: (
                    m.verdict and m.over and m.judged.bin not in m.safe
                ),
                "a range is dropped": lambda m: m.in_hand and m.over and m.free("child"),
                "a range of 2²⁵": lambda m: m.in_hand and len(m.in_hand) == COUNTERS,
                "counters wrap": lambda m: m.in_hand and m.in_hand[0] == COUNTERS,
                "a child holds up the end": lambda m: m.state == "end" and m.child,
                _FULL: lambda m: m.queue.level >= BINS - 3,
            }
        )

    def observe(self, ports: golden.Judge) -> None:
        self._asked = ports.fires("ask")
        if ports.query:
            self._verdicts.add(self.now + QUERY_CYCLES)
            self.hit(f"a bin at distance {ports.query.distance}")
        if ports.survey:
            self._census = ANY
            self._surveys.put(self._new_census())
        if ports.state in _STATES and not ports.over and ports.command.slot in self._leading:
            self.hit(f"a launch leads in the state {ports.state}")
        self._tick_slots(ports)

    def _tick_slots(self, ports: golden.Judge) -> None:
        rng, slot = self.rng, self.rng.choice(self.slots)
        self._started -= {ports.completed}
        self._leading -= {ports.completed}
        self._led = set(self._leading)
        if self.chance(0.3 if slot in ports.armed else 0.02):
            self._started.add(slot)
        if self._hasty() or (slot not in ports.armed and ports.idle and self.chance(0.05)):
            self._leading.add(slot)
        if ports.next_state == "idle" and self.chance(0.1):
            self._leading |= ports.armed & {*members_of(ports.started)}
        if self.chance(0.1):
            self._follows[slot] = rng.getrandbits(len(self.slots)) & ~(1 << slot)

        if ports.pick is not None:
            command = ports.commands[ports.pick]
            self._flooding = command.last_bin == BINS - 1 and self.chance(0.5)
            self._patience = 150 if self._flooding else rng.randrange(rng.choice([7, 30, 150]))
        if ports.next_state != "idle" and not ports.over and self._patience <= 0:
            self._leading.add(ports.command.slot if ports.pick is None else ports.pick)
            self._led &= self._leading
        self._patience -= 1
        self._flooding &= self._patience > 0

    def _completion(self) -> int | None:
        return self.rng.choice(sorted(self._led)) if self._led and self._completing() else None

    def _speculate(self) -> Record | None:
        rng = self.rng
        if self.model.slot in self._started | self._leading or not self._commanding():
            return None
        sizes = [rng.choice([1, 1, 1, 2, 3, 9, 0, rng.randrange(COUNTERS)]) for _ in range(2)]
        return Record(
            **random_features(rng),
            turn=rng.randrange(TURNS),
            counter=rng.choice([rng.randrange(COUNTERS), COUNTERS - rng.randint(1, 8)]),
            bin_blocks=sizes[0],
            last_blocks=sizes[1],
            last_bin=rng.choice([0, 1, 2, 5, 8, rng.randrange(BINS), BINS - 1]),
            own=random_axis(rng),
            parent=random_axis(rng),
            origin=rng.getrandbits(_CENTRE_BITS),
            step=rng.getrandbits(rng.choice([9, _CENTRE_BITS])),
        )

    def _past(self) -> Record:
        rng = self.rng
        return Record(
            standing=rng.choice(list(Standing)),
            failed_at=rng.randrange(CLASSES),
            tallies=[rng.randrange(len(TALLIES)) for _ in range(CLASSES)],
            credit=rng.choice([LEAST_CREDIT - 1, LEAST_CREDIT, *rng.sample(CREDITS, 2)])
            % len(CREDITS),
        )

    def _new_census(self) -> Record:
        busy = self.rng.sample(range(BINS), self.rng.choice([0, 1, 1, 1, 2, 3, 20]))
        return Record(busy=as_set(busy), running=self.rng.randrange(CLASSES))

    def _surveyed(self) -> bool:
        census = self._surveys.get()
        self._census = census or self._census
        return census is not None
