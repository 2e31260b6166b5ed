"""Carrying out the commands at the heads of the queues."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Member, Out

from ....spec import image
from ....spec.config import Config
from ....spec.image import Opcode
from ...bits import below, encode, next_after
from ...bus.layouts import LINE_BITS, SPAN
from ...ram import Ram
from ...streams import Flow, copy_fields
from ...unit import Unit
from ..commands import (
    graph_is_sound,
    grid_is_sound,
    unpack_graph,
    unpack_grid,
    unpack_speculate,
    unpack_weights,
)
from ..layouts import GRAPH, Layouts
from ..maestro.layouts import MaestroLayouts
from ..seer.layouts import SPECULATE, WEIGHT_LINES, WEIGHTS
from .layouts import CLOCK_BITS, COMPLETIONS_BITS, SETUP, QueueLayouts

_STEPS = ("first", "second", "hold", "judge", "act")


def seer_ports(config: Config) -> dict[str, Member]:
    """The flows of SEER's commands, if there is that engine."""
    ports = {"speculate": Out(Flow(SPECULATE)), "weights": Out(Flow(WEIGHTS))}
    return ports if "seer" in config.engines else {}


class Sequencer(Unit):
    """Takes the queues in turn, and spends six cycles on a command.

    A command that cannot go yet puts its queue to sleep until the next completion or alarm.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._layouts = config, Layouts(config)
        queues, maestro = QueueLayouts(config), MaestroLayouts(config)
        self.alarm = Signal(32, reset_less=True)
        super().__init__(
            {
                "doorbell": In(Flow(SPAN)),
                "clock": In(CLOCK_BITS),
                "available": In(config.queues),
                "open": In(config.queues),
                "read": Out(Flow(queues.command_line)),
                "line": In(LINE_BITS),
                "pop": Out(Flow(queues.queue_bits)),
                "fork": Out(Flow(queues.fork)),
                "live": In(config.launch_slots),
                "graph_live": In(1),
                "completed": In(Flow(queues.completion)),
                "admit": Out(Flow(queues.admission)),
                "slot": Out(queues.slot_bits),
                "grid": Out(Flow(self._layouts.grid)),
                "graph": Out(Flow(GRAPH)),
                "link": Out(Flow(maestro.link)),
                "setup": Out(SETUP),
                "alarmed": Out(1),
                "bad_command": Out(1),
                "bad_shape": Out(1),
            }
            | seer_ports(config)
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step = {name: Signal(name=name) for name in _STEPS}
        turn = Signal(self._config.queues)
        asleep = Signal(self._config.queues)
        queue = Signal(range(self._config.queues))

        # Pick a queue, and gather its command.
        awake = self.available & ~asleep
        picks = ~Cat(step.values()).any() & awake.any()
        m.d.sync += Cat(step.values()).eq(Cat(picks, *step.values()))
        chosen = next_after(m, awake, turn)
        with m.If(picks):
            m.d.sync += [turn.eq(chosen), queue.eq(encode(chosen))]
        lines = [Signal(LINE_BITS, name=f"line{i}", reset_less=True) for i in range(2)]
        m.d.comb += [
            self.read.valid.eq(step["first"] | step["second"]),
            self.read.payload.eq(Cat(queue, step["second"])),
        ]
        for line, arrives in zip(lines, ("second", "hold"), strict=True):
            with m.If(step[arrives]):
                m.d.sync += line.eq(self.line)
        command = {
            opcode: data.View(data.StructLayout(layout), Cat(lines))
            for opcode, layout in image.COMMANDS.items()
        }

        # Judge it. Each verdict is a register, and is high only in the step that acts.
        sound = self._soundness(m, command)
        grid = command[Opcode.GRID]
        known = {
            op: (grid.version == image.VERSION) & (grid.opcode == op) & sound[op] for op in sound
        }
        never_fits = self._layouts.never_fits(grid)
        may_go = self._conditions(m, command, never_fits)
        goes = {op: Signal(name=f"{op.name.lower()}_goes") for op in sound}
        early = Signal()
        m.d.sync += [goes[op].eq(step["judge"] & known[op] & may_go[op]) for op in sound]
        m.d.sync += [
            early.eq(step["judge"] & known[Opcode.UNTIL] & ~may_go[Opcode.UNTIL]),
            self.bad_command.eq(step["judge"] & ~Cat(known.values()).any()),
            self.bad_shape.eq(step["judge"] & known[Opcode.GRID] & never_fits),
        ]
        m.d.comb += [self.pop.valid.eq(Cat(goes.values()).any()), self.pop.payload.eq(queue)]
        self._act(m, command, goes, queue)

        # A wake-up that the verdict may not have seen keeps the queue awake.
        wakes = self.completed.valid | self._alarm(m, early, command[Opcode.UNTIL].cycle)
        woken = Signal(3)
        m.d.sync += woken.eq(Cat(wakes, woken))
        with m.If(wakes):
            m.d.sync += asleep.eq(0)
        with m.Elif(step["act"] & ~self.pop.valid & ~woken.any()):
            m.d.sync += asleep.eq(asleep | turn)

        self.active_when(m, self.doorbell.valid, wakes, *step.values())
        return m

    def _soundness(self, m: Module, command: dict[Opcode, Any]) -> dict[Opcode, Value]:
        config = self._config
        launched = Signal()
        m.d.sync += launched.eq((launched | self.admit.valid) & ~self.doorbell.valid)
        has_slot = command[Opcode.GRID].slot < config.launch_slots
        link, setup, fork = (command[op] for op in (Opcode.LINK, Opcode.SETUP, Opcode.FORK))
        forks = (fork.queue < config.queues) & ~self.open.bit_select(fork.queue, 1)
        graph = graph_is_sound(command[Opcode.GRAPH]) & ("dats" in config.engines)
        sound = {
            Opcode.GRID: has_slot & grid_is_sound(command[Opcode.GRID]),
            Opcode.GRAPH: has_slot & graph,
            Opcode.LINK: has_slot & (link.lists[:4] == 0) & (link.last_slot < config.launch_slots),
            Opcode.SETUP: ~Cat(setup.counters[:10], setup.stamps[:4], launched).any(),
            Opcode.FORK: forks & ~Cat(fork.first[:5], fork.last[:5]).any(),
            Opcode.WAIT: command[Opcode.WAIT].queue < config.queues,
            Opcode.UNTIL: Value.cast(1),
        }
        if "seer" in config.engines:
            sound[Opcode.SPECULATE] = has_slot
            sound[Opcode.WEIGHTS] = command[Opcode.WEIGHTS].line < WEIGHT_LINES
        return sound

    def _conditions(
        self, m: Module, command: dict[Opcode, Any], never_fits: Value
    ) -> dict[Opcode, Value]:
        """When each command may go."""
        reached = self._count_completions(m, command[Opcode.WAIT])
        free = ~self.live.bit_select(self.slot, 1)
        late = Signal()
        m.d.sync += late.eq((late | self.clock[-1]) & ~self.doorbell.valid)
        return dict.fromkeys(Opcode, Value.cast(1)) | {
            Opcode.GRID: free & ~never_fits,
            Opcode.GRAPH: free & ~self.graph_live,
            Opcode.LINK: free,
            Opcode.SPECULATE: free,
            Opcode.WAIT: reached,
            Opcode.UNTIL: late | ~below(self.clock, command[Opcode.UNTIL].cycle),
        }

    def _count_completions(self, m: Module, wait: Any) -> Value:
        """Give whether a wait is met. One that meets a completion at the RAM is tried again."""
        m.submodules.counts = counts = Ram(COMPLETIONS_BITS, self._config.queues)
        completed = self.completed
        counted = Signal(self._config.queues)
        adding, known, spoilt = Signal(), Signal(), Signal()
        queue = Signal.like(completed.payload.queue, reset_less=True)
        count = Mux(known, counts.read_data, 0)
        m.d.comb += [
            counts.read.eq(1),
            counts.read_address.eq(Mux(completed.valid, completed.payload.queue, wait.queue)),
            counts.write.eq(adding),
            counts.write_address.eq(queue),
            counts.write_data.eq(count + 1),
        ]
        m.d.sync += [adding.eq(completed.valid), queue.eq(completed.payload.queue)]
        m.d.sync += known.eq(counted.bit_select(counts.read_address, 1))
        m.d.sync += spoilt.eq(completed.valid | adding)
        m.d.sync += counted.eq(Mux(self.doorbell.valid, 0, counted | Mux(adding, 1 << queue, 0)))
        return ~spoilt & ~below(count, wait.count)

    def _alarm(self, m: Module, early: Signal, cycle: Value) -> Signal:
        """Remember the soonest cycle that a queue waits for; give the pulse that it has come."""
        rings = Signal()
        sooner = Signal()
        m.d.sync += sooner.eq(below(cycle, self.alarm))
        m.d.sync += rings.eq(self.alarmed & ~rings & ~below(self.clock, self.alarm))
        with m.If(rings):
            m.d.sync += self.alarmed.eq(0)
        with m.Elif(early & (sooner | ~self.alarmed)):
            m.d.sync += [self.alarmed.eq(1), self.alarm.eq(cycle)]
        return rings

    def _act(
        self, m: Module, command: dict[Opcode, Any], goes: dict[Opcode, Signal], queue: Signal
    ) -> None:
        grid, link, setup, fork = (
            command[op] for op in (Opcode.GRID, Opcode.LINK, Opcode.SETUP, Opcode.FORK)
        )
        admit, doorbell = self.admit.payload, self.doorbell.payload
        m.d.comb += [
            self.slot.eq(grid.slot),
            self.admit.valid.eq(goes[Opcode.GRID] | goes[Opcode.GRAPH]),
            *copy_fields(admit, grid, "slot", "overlap", "urgent"),
            admit.queue.eq(queue),
            admit.graph.eq(goes[Opcode.GRAPH]),
            self.grid.valid.eq(goes[Opcode.GRID]),
            *unpack_grid(self.grid.payload, grid),
            self.graph.valid.eq(goes[Opcode.GRAPH]),
            *unpack_graph(self.graph.payload, command[Opcode.GRAPH]),
            self.link.valid.eq(goes[Opcode.LINK]),
            *copy_fields(self.link.payload, link, *(name for name, _ in self.link.payload.shape())),
            self.link.payload.lists.eq(link.lists[4:]),
            self.fork.valid.eq(goes[Opcode.FORK] | self.doorbell.valid),
            self.fork.payload.queue.eq(Mux(self.doorbell.valid, 0, fork.queue)),
            self.fork.payload.first.eq(
                Mux(self.doorbell.valid, doorbell.first[1:], fork.first[5:])
            ),
            self.fork.payload.last.eq(Mux(self.doorbell.valid, doorbell.last[1:], fork.last[5:])),
        ]
        if Opcode.SPECULATE in goes:
            m.d.comb += [
                self.speculate.valid.eq(goes[Opcode.SPECULATE]),
                *unpack_speculate(self.speculate.payload, command[Opcode.SPECULATE]),
                # The predictor reads this for three more cycles, before the next command arrives.
                self.weights.valid.eq(goes[Opcode.WEIGHTS]),
                *unpack_weights(self.weights.payload, command[Opcode.WEIGHTS]),
            ]
        with m.If(self.doorbell.valid):
            m.d.sync += self.setup.eq(0)
        with m.Elif(goes[Opcode.SETUP]):
            m.d.sync += copy_fields(self.setup, setup, "stamped", "consumer_first", "stall")
            m.d.sync += [self.setup.counters.eq(setup.counters[10:])]
            m.d.sync += [self.setup.stamps.eq(setup.stamps[4:])]
