"""A RAM whose writes pass a register."""

from amaranth import Const, Module
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring

from ...ram import Ram
from ...streams import stage


class LateRam(wiring.Component):
    """A `Ram` that does each write a cycle after it is asked to. So no path leads from one RAM
    through a decision into another.
    """

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        self._ram = Ram(shape, depth)
        super().__init__(self._ram.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = ram = self._ram
        late = stage(m, "late", Const(1), address=self.write_address, data=self.write_data)
        m.d.sync += ram.write.eq(self.write)
        m.d.comb += [
            ram.write_address.eq(late.address),
            ram.write_data.eq(late.data),
            ram.read.eq(self.read),
            ram.read_address.eq(self.read_address),
            self.read_data.eq(ram.read_data),
        ]
        return m
