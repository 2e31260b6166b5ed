"""The launcher as a whole."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out, connect, flipped

from ....spec.config import Config
from ....spec.nesting import Spawn
from ....spec.registers import LAUNCHER_ERRORS
from ...bus.layouts import LINE_BITS, READ
from ...ram import SWEEP
from ...streams import Flow, Stream, fires, named
from ...unit import Unit
from ..layouts import PEAK_BITS
from .block_tally import BlockTally
from .family_table import FamilyTable
from .grid_starter import GridStarter
from .layouts import DEPTH_BITS, LauncherLayouts
from .running_blocks import RunningBlocks

FAULTS = (*LAUNCHER_ERRORS, "bad_command", "bad_shape")
_PATIENCE = 8
"""Cycles in which a retirement has reached both the placer's rooms and the family table."""


class Launcher(Unit):
    """Takes a spawn in every fourth cycle, and offers the blocks of device grids one a cycle.

    A root is `held` from its first spawn until all its descendants are complete. Nothing here waits
    for a free slot, so the one deadlock is that of blocks whose children have no room: an error.
    """

    def __init__(self, config: Config, *, elapsed_bits: int = 1) -> None:
        layouts = LauncherLayouts(config)
        self._blocks, self._table = RunningBlocks(config), FamilyTable(config)
        self._starter = GridStarter(config, elapsed_bits=elapsed_bits)
        self._tally = BlockTally(config)
        super().__init__(
            {
                "sweep": In(SWEEP),
                "elapsed": In(elapsed_bits),
                **dict.fromkeys(("start", "halt", "starved"), In(1)),
                "latency": In(32),
                "nesting_depth": In(DEPTH_BITS),
                "finished": In(layouts.roots),
                "spawn": In(Stream(layouts.spawn)),
                "resume": Out(Flow(layouts.tag_bits)),
                "dispatched": In(Flow(layouts.origin)),
                "retired": In(Flow(layouts.origin)),
                "request": Out(Stream(READ)),
                "response": In(Flow(LINE_BITS)),
                "block": Out(Stream(layouts.block)),
                "held": Out(layouts.roots),
                "peak": Out(PEAK_BITS),
                **dict.fromkeys(("urgent", "admitted", "launching", "fetching", *FAULTS), Out(1)),
            }
        )

    def timers(self) -> list[tuple[Value, Value]]:
        """For idle skipping: whether each timer runs, and the cycles that it has left."""
        return self._starter.timers()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.running_blocks = blocks = self._blocks
        m.submodules.family_table = table = self._table
        m.submodules.grid_starter = starter = self._starter
        m.submodules.block_tally = tally = self._tally
        connect(m, flipped(self.dispatched), blocks.dispatched)
        connect(m, flipped(self.retired), blocks.retired)
        connect(m, flipped(self.spawn), table.spawn)
        connect(m, table.resume, flipped(self.resume))
        connect(m, table.answered, blocks.answered)
        connect(m, table.eligible, starter.eligible)
        connect(m, tally.drained, table.drained)
        connect(m, starter.request, flipped(self.request))
        connect(m, flipped(self.response), starter.response)
        connect(m, starter.block, flipped(self.block))
        for source, sink, names in (
            (self, table, ("halt", "nesting_depth", "finished")),
            (self, starter, ("latency", "elapsed")),
            (blocks, table, ("running", "asker")),
            (table, self, ("held", "admitted", "too_deep", "launch_queue_full")),
            (starter, self, ("urgent", "fetching", "bad_command", "bad_shape")),
        ):
            m.d.comb += [getattr(sink, name).eq(getattr(source, name)) for name in names]
        m.d.comb += [
            *(part.sweep.eq(self.sweep) for part in (blocks, table, tally)),
            blocks.ask.valid.eq(fires(self.spawn)),
            blocks.ask.payload.eq(self.spawn.payload.tag),
            blocks.waits.eq(self.spawn.payload.kind == Spawn.WAIT),
            tally.slot.eq(self.block.payload.ticket.device_slot),
            tally.walking.eq(self.block.valid),
            tally.issued.eq(self.block.ready),
            tally.retired.valid.eq(self.retired.valid & self.retired.payload.from_device),
            tally.retired.payload.eq(self.retired.payload.device_slot),
            self.bad_spawn.eq(table.bad_spawn | blocks.deserted),
            self.launching.eq(starter.timing | table.examining),
        ]
        most = Mux(table.live > self.peak, table.live, self.peak)
        m.d.sync += self.peak.eq(Mux(self.start, 0, most))

        all_wait = blocks.total <= table.waiting
        stuck = named(m, "stuck", self.starved & ~self.halt & ~table.working & all_wait)
        stuck_for = Signal(range(_PATIENCE))
        too_long = stuck_for == _PATIENCE - 1
        m.d.sync += stuck_for.eq(Mux(stuck, stuck_for + ~too_long, 0))
        m.d.sync += self.parents_fill_gpu.eq(stuck & too_long)

        self.active_when(m, table, starter, tally, stuck)
        return m
