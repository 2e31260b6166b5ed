"""Sharing a stream."""

from amaranth import Cat, Module, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..bits import next_after, select
from ..streams import Stream, is_free


class Arbiter(wiring.Component):
    """Joins `granted` to the client whose turn it is. A turn passes on, round robin, while another
    client asks and no offer is left standing.
    """

    def __init__(self, shape: ShapeLike, *, clients: int) -> None:
        super().__init__(
            {"requests": In(Stream(shape)).array(clients), "granted": Out(Stream(shape))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        turn = Signal(len(self.requests), init=1)
        asking = Cat(port.valid for port in self.requests)
        chosen = select(turn, (port.payload.as_value() for port in self.requests))
        for has_turn, port in zip(turn, self.requests, strict=True):
            m.d.comb += port.ready.eq(has_turn & self.granted.ready)
        m.d.comb += [self.granted.valid.eq((asking & turn).any()), self.granted.payload.eq(chosen)]
        with m.If(is_free(self.granted) & asking.any()):
            m.d.sync += turn.eq(next_after(m, asking, turn))
        return m
