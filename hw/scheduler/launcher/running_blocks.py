"""Which block runs under each tag, and whether it waits."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ...ram import SWEEP, Ram
from ...streams import Flow, count, stage
from .layouts import STAMP_BITS, LauncherLayouts


class RunningBlocks(wiring.Component):
    """Follows one dispatch and one retirement a cycle. In the cycle after `ask`, `running` and
    `asker` describe that tag's block. `deserted` follows the retirement of a block that waited.
    """

    def __init__(self, config: Config) -> None:
        self._tags, self._layouts = config.slots, LauncherLayouts(config)
        layouts = self._layouts
        super().__init__(
            {
                "sweep": In(SWEEP),
                "dispatched": In(Flow(layouts.origin)),
                "retired": In(Flow(layouts.origin)),
                "ask": In(Flow(layouts.tag_bits)),
                "waits": In(1),
                "answered": In(Flow(layouts.tag_bits)),
                "running": Out(1),
                "asker": Out(layouts.asker),
                "deserted": Out(1),
                "total": Out(range(self._tags + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sweep, ask, origin = self.sweep, self.ask, self.dispatched.payload
        came, went = self._turn(m, "came", self.dispatched), self._turn(m, "went", self.retired)
        m.d.comb += self.running.eq(came != went)
        count(m, self.total, up=self.dispatched.valid, down=self.retired.valid)

        # A tag that is asked for as it is written is not running yet, so its entry goes unused.
        m.submodules.askers = askers = Ram(self._layouts.asker, self._tags)
        spawns = Signal(STAMP_BITS)
        with m.If(ask.valid):
            m.d.sync += spawns.eq(spawns + 1)
        entry = askers.write_data
        m.d.comb += [
            askers.write.eq(self.dispatched.valid),
            askers.write_address.eq(origin.tag),
            entry.grid.index.eq(Mux(origin.from_device, origin.device_slot, origin.root)),
            entry.grid.root.eq(~origin.from_device),
            entry.from_graph.eq(origin.from_graph),
            entry.stamp.eq(spawns),
            askers.read.eq(1),
            askers.read_address.eq(ask.payload),
            self.asker.eq(askers.read_data),
        ]

        m.submodules.waiting = waiting = Ram(1, self._tags, transparent=True)
        begins = ask.valid & self.waits
        tag = Mux(begins, ask.payload, self.answered.payload)
        leaving = Signal()
        m.d.sync += leaving.eq(self.retired.valid)
        m.d.comb += [
            waiting.write.eq(begins | self.answered.valid | sweep.active),
            waiting.write_address.eq(Mux(sweep.active, sweep.index, tag)),
            waiting.write_data.eq(begins),
            waiting.read.eq(1),
            waiting.read_address.eq(self.retired.payload.tag),
            self.deserted.eq(leaving & waiting.read_data),
        ]
        return m

    def _turn(self, m: Module, name: str, event: Any) -> Value:
        """A bit for each tag that flips after each event. Gives that of the tag asked for."""
        m.submodules[name] = own = Ram(1, self._tags)
        m.submodules[f"{name}_copy"] = copy = Ram(1, self._tags, transparent=True)
        sweep, flipping = self.sweep, Signal(name=f"{name}_flipping")
        tag = stage(m, name, event.valid, tag=event.payload.tag).tag
        m.d.sync += flipping.eq(event.valid)
        m.d.comb += [own.read.eq(1), own.read_address.eq(event.payload.tag)]
        m.d.comb += [copy.read.eq(1), copy.read_address.eq(self.ask.payload)]
        for ram in (own, copy):
            m.d.comb += [
                ram.write.eq(flipping | sweep.active),
                ram.write_address.eq(Mux(sweep.active, sweep.index, tag)),
                ram.write_data.eq(flipping & ~own.read_data),
            ]
        return copy.read_data
