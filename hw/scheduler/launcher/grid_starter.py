"""From a device grid that is eligible to its blocks."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec import image
from ....spec.config import Config
from ...bus.layouts import LINE_BITS, READ
from ...fifo import Fifo
from ...streams import Flow, Stream, copy_fields, count, fires, named, stage
from ...unit import Unit
from ..commands import grid_is_sound, unpack_grid
from ..grid_walker import GridWalker
from ..queues.layouts import CLOCK_BITS
from .layouts import COMMAND_SHIFT, LauncherLayouts


class GridStarter(Unit):
    """Starts grids in the order in which they became eligible, each once its `latency` has passed.

    All latencies are equal, so any number overlap behind one comparison. A grid waits as the
    address of its command: only the oldest `command_slots` commands are on chip.
    """

    def __init__(self, config: Config, *, elapsed_bits: int = 1) -> None:
        self._config, self._layouts = config, LauncherLayouts(config)
        self._depth = max(2, config.command_slots)
        self._overdue = Signal(CLOCK_BITS, name="overdue")
        super().__init__(
            {
                "latency": In(32),
                "elapsed": In(elapsed_bits),
                "eligible": In(Flow(self._layouts.eligible)),
                "request": Out(Stream(READ)),
                "response": In(Flow(LINE_BITS)),
                "block": Out(Stream(self._layouts.block)),
                **dict.fromkeys(("urgent", "timing", "fetching"), Out(1)),
                **dict.fromkeys(("bad_command", "bad_shape"), Out(1)),
            }
        )

    def timers(self) -> list[tuple[Value, Value]]:
        """For idle skipping: whether each timer runs, and the cycles that it has left."""
        return [(self.timing, -self._overdue.as_signed())]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.grid_walker = walker = GridWalker(self._config)
        clock = Signal(CLOCK_BITS)
        starting = Signal()
        m.d.sync += clock.eq(clock + self.elapsed)
        head, command = self._fetch(m, clock, starting), self._receive(m)

        ripe = Signal()
        ripens = named(m, "ripens", head.valid & ~self._overdue[-1] & ~starting)
        ready = named(m, "ready", ripe & command.valid & ~starting)
        m.d.sync += [ripe.eq(ripens), starting.eq(ready & ~walker.block.valid)]
        m.d.comb += [
            self._overdue.eq(clock - head.payload.due),
            head.ready.eq(starting),
            command.ready.eq(starting),
            walker.grid.valid.eq(starting),
            walker.grid.payload.eq(command.payload),
            self.urgent.eq(ready | starting | walker.block.valid),
            self.timing.eq(head.valid & ~ripe),
            self.fetching.eq(ripe & ~command.valid),
        ]

        slot = stage(m, "walked", starting, slot=head.payload.slot).slot
        connect(m, walker.block, flipped(self.block))
        ticket = self.block.payload.ticket
        m.d.comb += [ticket.from_device.eq(1), ticket.device_slot.eq(slot)]

        moves = (self.eligible.valid, fires(self.request), self.response.valid)
        self.active_when(m, walker, *moves, ripens != ripe, starting)
        return m

    def _fetch(self, m: Module, clock: Signal, starting: Signal) -> Any:
        """Give each grid its due time and ask for its command. Gives the oldest that has asked."""
        layouts, asking = self._layouts, self.request.payload
        timed = StructLayout({"slot": layouts.device_slot_bits, "due": CLOCK_BITS})
        entry = StructLayout(layouts.eligible.members | timed.members)
        m.submodules.unread = unread = Fifo(entry, depth=layouts.queue_depth)
        m.submodules.fetched = fetched = Fifo(timed, depth=self._depth)
        held = Signal(range(self._config.command_slots + 1))
        has_room = ~held[-1]
        count(m, held, up=fires(self.request), down=starting)
        m.d.comb += [
            unread.i.valid.eq(self.eligible.valid),
            *copy_fields(unread.i.payload, self.eligible.payload, "slot", "command"),
            unread.i.payload.due.eq(clock + self.latency),
            self.request.valid.eq(unread.o.valid & has_room),
            asking.word.eq(unread.o.payload.command.shift_left(COMMAND_SHIFT - 2)),
            asking.beats.eq(2),
            unread.o.ready.eq(self.request.ready & has_room),
            fetched.i.valid.eq(fires(self.request)),
            *copy_fields(fetched.i.payload, unread.o.payload, "slot", "due"),
        ]
        return fetched.o

    def _receive(self, m: Module) -> Any:
        """Judge each command as its second line comes. Gives the oldest; none passes a bad one."""
        m.submodules.commands = commands = Fifo(self._layouts.grid, depth=self._depth)
        response, second, failed = self.response, Signal(name="second"), Signal(name="failed")
        first = stage(m, "first", response.valid, line=response.payload).line
        grid: Any = StructLayout(image.GRID_COMMAND)(Cat(first, response.payload))
        known = (grid.version == image.VERSION) & (grid.opcode == image.Opcode.GRID)
        sound = named(m, "sound", known & grid_is_sound(grid))
        fits = named(m, "fits", ~self._layouts.never_fits(grid))
        whole = response.valid & second
        m.d.sync += [
            second.eq(second ^ response.valid),
            self.bad_command.eq(whole & ~sound),
            self.bad_shape.eq(whole & sound & ~fits),
            failed.eq(failed | self.bad_command | self.bad_shape),
        ]
        m.d.comb += commands.i.valid.eq(whole & sound & fits & ~failed)
        m.d.comb += unpack_grid(commands.i.payload, grid)
        return commands.o
