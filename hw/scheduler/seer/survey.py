"""Finding the bins in which blocks of the launches ahead still run."""

from amaranth import Module, Mux, Signal
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ....spec.seer import BINS, CLASSES
from ...bits import by_highest, member
from ...ram import Ram
from ...streams import Flow, delayed, stage
from ...unit import Unit
from ..maestro.layouts import POSITION
from .layouts import CENSUS, SeerLayouts, bin_of, index_on


class Survey(Unit):
    """Visits a tag in each cycle in which it is not `paused`, and is shown its block in the next.

    A tag's block runs while the turn bit that `came` with it is not the one that last `went`.
    """

    def __init__(self, config: Config) -> None:
        self._tags, layouts = config.slots, SeerLayouts(config)
        turn = StructLayout({"tag": layouts.tag_bits, "turn": 1})
        super().__init__(
            {
                "came": In(Flow(turn)),
                "went": In(Flow(turn)),
                "episode": In(layouts.episode),
                "start": In(1),
                "paused": In(1),
                "visit": Out(Flow(layouts.tag_bits)),
                "block": In(StructLayout({**POSITION, "from_grid": 1, "slot": layouts.slot_bits})),
                "census": Out(CENSUS),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        visit, episode, block = self.visit, self.episode, self.block

        # Visit.
        surveying = Signal()
        last = visit.valid & (visit.payload == self._tags - 1)
        m.d.comb += visit.valid.eq(surveying & ~self.paused)
        m.d.sync += surveying.eq(self.start | surveying & ~last)
        with m.If(visit.valid):
            m.d.sync += visit.payload.eq(Mux(last, 0, visit.payload + 1))
        turns = []
        for name, port in (("came", self.came), ("went", self.went)):
            m.submodules[f"{name}_turns"] = ram = Ram(1, self._tags, transparent=True)
            m.d.comb += [
                ram.write.eq(port.valid),
                ram.write_address.eq(port.payload.tag),
                ram.write_data.eq(port.payload.turn),
                ram.read.eq(visit.valid),
                ram.read_address.eq(visit.payload),
            ]
            turns.append(ram.read_data)

        # Take the block's index, and then its bin.
        visited = delayed(m, "visited", visit.valid, 1)[1]
        ahead = block.from_grid & episode.ahead.bit_select(block.slot, 1)
        counts = delayed(m, "counts", visited & (turns[0] != turns[1]) & ahead, 2)
        found = stage(m, "found", visited, index=index_on(episode.parent, block))
        binned = stage(m, "binned", counts[1], bin=bin_of(episode.parent, found.index))

        # Count it. The count stops where its class does.
        running = Signal(CLASSES - 1)
        busy = self.census.busy
        m.d.sync += busy.eq(Mux(self.start, 0, busy | member(counts[2], binned.bin, BINS)))
        m.d.sync += running.eq(Mux(self.start, 0, running + (counts[2] & ~running[-1])))
        m.d.comb += self.census.running.eq(by_highest(running << 1, range(CLASSES)))
        m.d.comb += self.done.eq(delayed(m, "ending", last, 4)[4])

        self.active_when(m, self.start, visit.valid, visited, self.done)
        return m
