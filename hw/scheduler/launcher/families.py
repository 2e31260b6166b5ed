"""The children and tails of every live grid."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ....spec.config import Config
from ...ram import SWEEP
from .late_ram import LateRam
from .layouts import LauncherLayouts


class Families(wiring.Component):
    """A `LateRam` whose address is a grid's name. The few roots have a RAM of their own, which
    the sweep clears; a device slot's entry is written when its grid is admitted.
    """

    def __init__(self, config: Config) -> None:
        self._layouts = layouts = LauncherLayouts(config)
        super().__init__(
            {
                "sweep": In(SWEEP),
                "write": In(1),
                "write_address": In(layouts.name),
                "write_data": In(layouts.family),
                "read": In(1),
                "read_address": In(layouts.name),
                "read_data": Out(layouts.family),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, layouts = Module(), self._layouts
        m.submodules.slots = slots = LateRam(layouts.family, layouts.device_slots)
        m.submodules.roots = roots = LateRam(layouts.family, layouts.roots)
        for is_root, ram in enumerate((slots, roots)):
            m.d.comb += [
                ram.write.eq(self.write & (self.write_address.root == is_root)),
                ram.write_address.eq(self.write_address.index),
                ram.write_data.eq(self.write_data),
                ram.read.eq(self.read),
                ram.read_address.eq(self.read_address.index),
            ]
        with m.If(self.sweep.active):
            m.d.comb += [roots.write.eq(1), roots.write_address.eq(self.sweep.index)]
            m.d.comb += roots.write_data.eq(0)

        read_root = Signal()
        with m.If(self.read):
            m.d.sync += read_root.eq(self.read_address.root)
        m.d.comb += self.read_data.eq(Mux(read_root, roots.read_data, slots.read_data))
        return m
