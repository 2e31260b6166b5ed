"""The squashed blocks that have not been dispatched again."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ...ram import Ram
from ...streams import Flow


class ReissueLine(wiring.Component):
    """A ring of tags that grows at both ends. One that is `held` joins at the back, and stays until
    `release`. Any other joins at the front: it may be a parent of those that are held.

    It has room for every tag, since a squash that had to wait could keep its SM from taking the
    reissue. `tag` shows the one that left from the cycle after `leaves`, until the next does.
    """

    def __init__(self, *, tag_bits: int) -> None:
        self._bits = tag_bits
        super().__init__(
            {
                "joins": In(Flow(StructLayout({"tag": tag_bits, "held": 1}))),
                "release": In(1),
                "wanted": In(1),
                "leaves": Out(1),
                "tag": Out(tag_bits),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.tags = ram = Ram(self._bits, 1 << self._bits)
        # Each has a lap bit above its address.
        front, held, back = (Signal(self._bits + 1, name=n) for n in ("front", "held", "back"))
        new = self.joins.payload
        m.d.comb += [
            ram.write.eq(self.joins.valid),
            ram.write_address.eq(Mux(new.held, back, front - 1)),
            ram.write_data.eq(new.tag),
            self.leaves.eq(self.wanted & ~self.joins.valid & (front != held)),
            ram.read.eq(self.leaves),
            ram.read_address.eq(front),
            self.tag.eq(ram.read_data),
            self.empty.eq(front == back),
        ]
        next_back = back + (self.joins.valid & new.held)
        m.d.sync += back.eq(next_back)
        with m.If(self.release):
            m.d.sync += held.eq(next_back)
        with m.If(self.joins.valid & ~new.held):
            m.d.sync += front.eq(front - 1)
        with m.Elif(self.leaves):
            m.d.sync += front.eq(front + 1)
        return m
