"""The write port."""

from amaranth import Signal

from ....hw.bus.layouts import WRITE
from ....hw.bus.write_port import WritePort
from ....hw.streams import fires
from . import _axi
from .harness import Harness
from .proof import Fault, Proof
from .protocols import tally

_MOST = 512


def _write_port(h: Harness) -> None:
    m, unit, axi = h.m, h.unit, h.unit.axi
    accepted = fires(unit.request)

    # The write that AW and W are due to offer.
    write = Signal(WRITE, name="write")
    with m.If(accepted):
        m.d.sync += write.eq(unit.request.payload)
    address = tally(h, "address_due", 1, up=accepted, down=_axi.taken(axi, "aw"))
    data = tally(h, "data_due", 1, up=accepted, down=_axi.taken(axi, "w"))
    unanswered = tally(h, "unanswered", _MOST, up=accepted, down=axi.bvalid)
    sending = address.any() | data.any()
    h.assume(
        "B answers only a write whose AW and W were taken", ~axi.bvalid | (unanswered > sending)
    )

    _axi.channels(h, h.check, axi, "aw", "w")
    _axi.bursts(h, axi, "aw")
    _axi.single_writes(h, axi)
    h.check("each request is on AW and W once", (axi.awvalid == address) & (axi.wvalid == data))
    same = (axi.awid == write.id) & (axi.awaddr == write.word << 2) & (axi.awsize == 2)
    lanes = (axi.wdata == write.data.replicate(4)) & (axi.wstrb == 0xF << (write.word[:2] << 2))
    h.check("AW and W have the request's word, in its lanes alone", ~sending | same & lanes)
    h.check("nothing is accepted during `halt`", ~(unit.halt & accepted))
    h.check(f"at most {_MOST} writes are open", unanswered <= _MOST)
    h.check("B is always ready", axi.bready)
    landed, its_id = unit.landed.valid, unit.landed.payload == h.past(axi.bid[0])
    h.check("each response lands, with its ID", (landed == h.past(axi.bvalid)) & (~landed | its_id))
    h.check("`failed` shows each error", unit.failed == h.past(axi.bvalid & axi.bresp[1]))
    h.check("`idle` is exact", unit.idle == ((unanswered == 0) & ~landed))

    in_flight = h.probe("in_flight", range(_MOST + 1))
    h.lemma("the count", (in_flight == unanswered + landed) & (in_flight <= _MOST))
    h.lemma("the count", unanswered >= sending)

    h.then()
    fair = [axi.awready, axi.wready, axi.bvalid | (unanswered == sending)]
    h.progress("every request is accepted", ~unit.request.ready & ~unit.halt, fair=fair, rounds=3)

    h.cover("AW goes before W", axi.wvalid & ~axi.awvalid)
    h.cover("W goes before AW", axi.awvalid & ~axi.wvalid)
    h.cover(
        "a halted port drains after an error",
        unit.halt & unit.idle & h.ever(unit.failed & (unanswered == 2)),
    )


PROOFS = [
    Proof(
        "write_port",
        "as shipped",
        WritePort,
        _write_port,
        [
            Fault("overwrites W", WritePort.elaborate, " & (~axi.wvalid | axi.wready)", ""),
            Fault(
                "forgets a failed write",
                WritePort.elaborate,
                "landed.valid)\n\n",
                "landed.valid & ~self.failed)\n\n",
            ),
        ],
        induction=1,
    )
]
