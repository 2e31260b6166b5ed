"""The bench of the sequencer. Its inputs change on every cycle, to show when each one counts."""

from ....golden.model import ANY, Record
from ....golden.scheduler.queues import sequencer as golden
from ....golden.scheduler.queues.launch_timer import CLOCK_CYCLES
from ....golden.scheduler.queues.sequencer import ACTING
from ....golden.sets import as_set
from ....hw.bus.layouts import SPAN
from ....hw.scheduler.queues.sequencer import Sequencer
from ....spec.image import SEER_OPCODES, Opcode
from ...lockstep import Bench
from ..machines import SEQUENCED, without_dats
from ..random_commands import flaws, lines_of, opcodes_of, sound_fields

_FAVOURED = [Opcode.GRID, Opcode.WAIT, Opcode.UNTIL, Opcode.UNTIL]
_RUN_CYCLES = 500


class SequencerBench(Bench):
    cases = SEQUENCED
    cycles = 8000

    def make_design(self) -> Sequencer:
        return Sequencer(self.case)

    def make_model(self) -> golden.Sequencer:
        return golden.Sequencer(self.case)

    def setup(self) -> None:
        queues, slots = self.case.queues, self.case.launch_slots
        self._clock = self._rest_from = 0
        self._just_completed = False
        self._line, self._lines, self._flaw = ANY, (0, 0), ""
        self._completing, self._offering = self.pace([0.02, 0.1, 0.5]), self.pace([0.1, 1, 1])
        opening, living = self.pace([0, 0.5]), self.pace([0, 0.5])
        self.drive("doorbell", self._doorbell)
        self.drive("clock", lambda: self._clock)
        self.drive("available", lambda: self._mask(queues) if self._offering() else 0)
        self.drive("open", lambda: self.model.available | self._mask(queues) * opening())
        self.drive("line", lambda: self._line)
        self.drive("live", lambda: self._mask(slots) * living())
        self.drive("graph_live", lambda: self._mask(1))
        self.drive("completed", self._completion)
        self._declare_points()

    def _declare_points(self) -> None:
        for opcode in opcodes_of(self.case):
            waiver = without_dats(self.case) if opcode == Opcode.GRAPH else None
            self.cover(f"{opcode.name} goes", waive=waiver)
            if opcode not in (Opcode.SETUP, Opcode.FORK, Opcode.WEIGHTS):
                self.cover(f"{opcode.name} waits", waive=waiver)
            for name in flaws(self.rng, self.case, sound_fields(self.rng, self.case, opcode)):
                self.cover(f"a flaw in `{name}`")
        for opcode in SEER_OPCODES if "seer" not in self.case.engines else ():
            self.cover(f"{opcode.name} is unknown")
        self.cover("SETUP comes at a wrong time")
        self.cover("FORK comes at a wrong time")
        for age in range(1, ACTING + 1):
            self.cover(f"a wake {age} cycles after the pick of one that waits")

        def waits_for_time(m: golden.Sequencer) -> bool:
            hand = m.acting
            return bool(hand and not hand.goes and hand.command.opcode == Opcode.UNTIL)

        for name, when in {
            "an earlier alarm": lambda m: (
                waits_for_time(m) and m.alarmed and m.acting.command.cycle < m.alarm
            ),
            "a later alarm": lambda m: (
                waits_for_time(m) and m.alarmed and m.acting.command.cycle > m.alarm
            ),
            "the alarm rings as it is to be set": lambda m: waits_for_time(m) and m.rings,
            "a sleeper is passed over": lambda m: not m.hand and m.available & as_set(m.asleep),
            "late, with the clock wrapped": lambda m: m.late and m.acting and m.clock >> 32 == 0,
            "a doorbell after completions": lambda m: m.doorbell and m.completions,
            "a doorbell when late": lambda m: m.doorbell and m.late,
        }.items():
            self.cover(name, when)

    def observe(self, ports: golden.Sequencer) -> None:
        if ports.age == 1:
            self._lines = self._command()
        self._line = self._lines[ports.read.second] if ports.read else ANY
        if hand := ports.acting:
            name = Opcode(hand.command.opcode).name if hand.command.opcode else ""
            if self._flaw:
                self.require(ports.bad_command or ports.bad_shape, f"a bad `{self._flaw}` passes")
                self.hit(f"a flaw in `{self._flaw}`")
            elif hand.command.opcode not in opcodes_of(self.case):
                self.require(ports.bad_command, f"{name} passes without SEER")
                self.hit(f"{name} is unknown")
            elif hand.sound:
                self.hit(f"{name} {'goes' if hand.goes else 'waits'}")
            elif name != "GRAPH":
                self.hit(f"{name} comes at a wrong time")
            age = ACTING if ports.completed or ports.rings else ports.last_wake - hand.picked
            if age > 0 and not hand.goes:
                self.hit(f"a wake {age} cycles after the pick of one that waits")

        self._just_completed = ports.completed is not None
        self._clock = 0 if ports.doorbell else (self._clock + 1) % CLOCK_CYCLES
        if self.rng.random() < 3 / _RUN_CYCLES:
            # Shortly before a carry into one of its higher bits, or before it wraps.
            bits = self.rng.choice([self.rng.randrange(33), 32, 33])
            self._clock = max(self._clock, (1 << bits) - 40)

    @property
    def _resting(self) -> bool:
        return self.now >= self._rest_from

    def _mask(self, bits: int) -> int:
        return 0 if self._resting or self.model.doorbell else self.rng.getrandbits(bits)

    def _doorbell(self) -> Record | None:
        if self.now < self._rest_from + 2 or self.model.hand or self.rng.random() < 0.5:
            return None
        self._rest_from = self.now + self.rng.randint(1, _RUN_CYCLES)
        return self.random(SPAN)

    def _completion(self) -> Record | None:
        if self._resting or self.model.doorbell or self._just_completed or not self._completing():
            return None
        queue = self.rng.choice([0, self.rng.randrange(self.case.queues)])
        return Record(slot=self.rng.randrange(self.case.launch_slots), queue=queue)

    def _command(self) -> tuple[int, int]:
        rng = self.rng
        opcode = rng.choice(
            [*opcodes_of(self.case), *_FAVOURED, *[Opcode.UNTIL] * 6 * self.model.alarmed]
        )
        if not self.model.has_admitted and rng.random() < 0.5:
            opcode = Opcode.SETUP
        if rng.random() < 0.05:
            opcode = rng.choice(SEER_OPCODES)
        fields = sound_fields(rng, self.case, opcode)
        if opcode == Opcode.WAIT and rng.random() < 0.9:
            fields["queue"] *= rng.getrandbits(1)
            fields["count"] = self.model.completions[fields["queue"]] + rng.getrandbits(1)
        if opcode == Opcode.UNTIL and rng.random() < 0.9:
            # The next command is acted on ten cycles from now, at the earliest.
            ahead = rng.choice([rng.randint(2, 5), rng.randint(9, 10), rng.randint(2, 30)])
            fields["cycle"] = (self._clock + ahead) % (1 << 32)
        self._flaw = ""
        late = opcode == Opcode.SETUP and self.model.has_admitted
        if rng.random() < 0.35 and not late and opcode in opcodes_of(self.case):
            choices, missed = flaws(rng, self.case, fields), self.coverage.missed()
            needed = [name for name in choices if f"a flaw in `{name}`" in missed]
            self._flaw = rng.choice(needed or list(choices))
            fields[self._flaw] = choices[self._flaw]
        return lines_of(opcode, fields)
