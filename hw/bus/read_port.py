"""The read half of the AXI4 master."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ..bits import encode, next_after
from ..streams import Flow, Stream, count
from ..unit import Unit
from .layouts import AXI_READ, CACHE, INCREMENTING, LINE_BITS, MAX_BURST, READ


class ReadPort(Unit):
    """Shares AR and R among clients, round robin. A client's index is its AXI ID.

    Clients reserve space before they ask, so R is never held up and no client can block another.
    A `narrow` client reads single 32-bit words; the others read bursts of whole lines, while
    fewer than `beats` of those are in flight, and at most every other cycle.
    Requests and responses each pass one register.
    """

    def __init__(self, *, narrow: Sequence[bool], beats: int) -> None:
        self._narrow = Const(sum(flag << i for i, flag in enumerate(narrow)), len(narrow))
        self._beats = beats
        super().__init__(
            {
                "requests": In(Stream(READ)).array(len(narrow)),
                "responses": Out(Flow(LINE_BITS)).array(len(narrow)),
                "axi": Out(AXI_READ),
                "halt": In(1),
                "idle": Out(1),
                "failed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi, clients = self.axi, len(self.requests)
        beats_in_flight = Signal(range(self._beats + MAX_BURST))
        bursts_in_flight = Signal(12)

        # Grant. Whose turn it is was settled in the last cycle.
        turn = Signal(clients, init=1)
        within_limit = beats_in_flight < self._beats
        asking = Cat(r.valid for r in self.requests) & Mux(within_limit, -1, self._narrow)[:clients]
        is_narrow = (turn & self._narrow).any()
        request = Signal(READ)
        can_grant = Signal()
        granted = Signal()
        pause = Signal()
        chosen: Value = Const(0)
        for index, port in enumerate(self.requests):
            chosen |= Mux(turn[index], port.payload.as_value(), 0)
            m.d.comb += port.ready.eq(
                turn[index] & can_grant & (self._narrow[index] | within_limit)
            )
        m.d.comb += [
            request.eq(chosen),
            can_grant.eq((~axi.arvalid | axi.arready) & ~self.halt & ~pause),
            granted.eq(can_grant & (asking & turn).any()),
        ]
        with m.If(can_grant & asking.any()):
            m.d.sync += turn.eq(next_after(m, asking, turn))

        # AR
        m.d.comb += [axi.arburst.eq(INCREMENTING), axi.arcache.eq(CACHE), axi.rready.eq(1)]
        with m.If(~axi.arvalid | axi.arready):
            m.d.sync += axi.arvalid.eq(granted)
        with m.If(granted):
            m.d.sync += [
                axi.arid.eq(encode(turn)),
                axi.araddr.eq(request.word << 2),
                axi.arlen.eq((request.beats - 1)[:3]),
                axi.arsize.eq(Mux(is_narrow, 2, 4)),
            ]

        # R
        line = Signal(LINE_BITS, reset_less=True)
        arrived = Signal()
        wide_beat = Signal()
        burst_ended = Signal()
        known = axi.rid < clients
        m.d.sync += [
            arrived.eq(axi.rvalid),
            wide_beat.eq(axi.rvalid & known & ~self._narrow.bit_select(axi.rid, 1)),
            burst_ended.eq(axi.rvalid & axi.rlast & known),
            self.failed.eq(axi.rvalid & (axi.rresp[1] | ~known)),
        ]
        with m.If(axi.rvalid):
            m.d.sync += line.eq(axi.rdata)
        for index, port in enumerate(self.responses):
            m.d.sync += port.valid.eq(axi.rvalid & ~axi.rresp[1] & (axi.rid == index))
            m.d.comb += port.payload.eq(line)

        # Accounting. A grant is counted from AR's registers, which keeps it off the grant's path.
        just_granted = Signal()
        m.d.sync += [just_granted.eq(granted), pause.eq(granted & ~is_narrow)]
        count(m, bursts_in_flight, up=just_granted, down=burst_ended)
        more = Mux(pause, axi.arlen[:3] + 1, 0) - wide_beat
        m.d.sync += beats_in_flight.eq(beats_in_flight + more)
        m.d.comb += self.idle.eq((bursts_in_flight == 0) & ~just_granted)

        self.active_when(m, granted, axi.arvalid, arrived)
        return m
