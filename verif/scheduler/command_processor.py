"""The bench of the command processor."""

from ...golden.bus.line_reader import LINES
from ...golden.model import Record
from ...golden.scheduler import command_processor as golden
from ...golden.scheduler.shapes import SHAPE_FIELDS
from ...hw.scheduler.command_processor import CommandProcessor
from ...spec.image import GRID_COMMAND, Opcode
from ..lockstep import Bench
from .machines import UNQUEUED, without_dats
from .random_commands import flaws, lines_of, sound_fields


class CommandProcessorBench(Bench):
    cases = UNQUEUED
    cycles = 3000

    def make_design(self) -> CommandProcessor:
        return CommandProcessor(self.case)

    def make_model(self) -> golden.CommandProcessor:
        return golden.CommandProcessor(self.case)

    def setup(self) -> None:
        self._lines: dict[int, int] = {}
        self._memory, self._ringing = self.delay([0, 0, 2, 20]), self.pace([1, 0.2])
        self._refusals = 0
        self.drive("doorbell", self._doorbell)
        self.drive("launch_latency", self.latency([0, 0, 2, 12]))
        self.drive("elapsed", lambda: 1)
        self.sink("request", rates=[1, 1, 0.3])
        self.drive("response", self._memory.get)
        self.drive("working", self.pace([0, 0.5, 0.9]))

        self._dats = "dats" in self.case.engines
        self.cover("a grid", lambda m: m.grid)
        self.cover("a graph", lambda m: m.graph, waive=without_dats(self.case))
        self.cover("a bad command", lambda m: m.bad_command)
        self.cover("a bad shape", lambda m: m.bad_shape)
        self.cover("waiting for a command", lambda m: m.fetching)
        self.cover("a command waits for the timer", lambda m: m.launching and len(m.held) == 2)
        self.cover("the reader is full", lambda m: m.reader.reserved == m.reader.depth)
        self.cover("several commands", lambda m: m.ending and m.more)
        self.cover("the last command ends", lambda m: m.done)

    def observe(self, ports: golden.CommandProcessor) -> None:
        if ports.fires("request"):
            for beat in range(ports.request.beats):
                self._memory.put(self._lines[ports.request.word // 4 + beat])
        self._refusals += ports.bad_command or ports.bad_shape
        if self._refusals > 2:
            self.reset()

    def _doorbell(self) -> Record | None:
        if self.model.busy or not self._ringing():
            return None
        first = 2 * self.rng.randrange(LINES // 2)
        count = self.rng.choice([1, 2, 2 * self.case.command_slots + 2])
        for line in range(first, first + 2 * count, 2):
            low, high = self._command()
            self._lines |= {line % LINES: low, (line + 1) % LINES: high}
        return Record(first=first, last=(first + 2 * count - 1) % LINES)

    def _command(self) -> tuple[int, int]:
        """At times it has a flaw, or is one that only the command queues know."""
        rng, is_graph = self.rng, self.rng.random() < (0.5 if self._dats else 0.03)
        opcode = Opcode.GRAPH if is_graph else Opcode.GRID
        fields = sound_fields(rng, self.case, opcode)
        if rng.random() < 0.3:
            foreign = ("opcode", rng.randint(Opcode.LINK, max(Opcode)))
            name, value = rng.choice([foreign, *flaws(rng, self.case, fields).items()])
            fields[name] = value
        elif not is_graph and rng.random() < 0.3:  # any one bit may make a shape too large
            name = rng.choice(SHAPE_FIELDS)
            fields[name] |= 1 << rng.randrange(GRID_COMMAND[name])
        return lines_of(opcode, fields)
