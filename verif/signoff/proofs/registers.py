"""The AXI4-Lite slave."""

from typing import Any

from amaranth import Mux, Signal

from ....hw.bus.layouts import OKAY, SLVERR
from ....hw.bus.register_port import RegisterPort
from . import _axi
from .harness import Harness
from .proof import Fault, Proof
from .protocols import tally


def lite_slave(h: Harness, axi: Any, *, answers: list[Any], rounds: int) -> None:
    """AXI4-Lite's rules. A read is answered in so many rounds of `rready` and of `answers`."""
    _axi.channels(h, h.assume, axi, "aw", "w", "ar")
    _axi.channels(h, h.check, axi, "b", "r")
    owed = {
        name: tally(h, f"{name}_owed", 1, up=_axi.taken(axi, name), down=_axi.taken(axi, answer))
        for name, answer in (("aw", "b"), ("w", "b"), ("ar", "r"))
    }
    h.check("one write and one read are open at most", sum(n > 1 for n in owed.values()) == 0)
    h.check("B follows its AW and W", ~axi.bvalid | owed["aw"].any() & owed["w"].any())
    h.check("R follows its AR", ~axi.rvalid | owed["ar"].any())
    h.check("a response is never EXOKAY", ~(axi.bvalid & axi.bresp[0] | axi.rvalid & axi.rresp[0]))
    offered = axi.awvalid & axi.wvalid & ~(axi.awready & axi.wready)
    h.progress("every write is accepted", offered, fair=[axi.bready], rounds=2)
    h.progress("B does not wait for `bready`", owed["aw"].any() & ~axi.bvalid, fair=[], rounds=0)
    h.progress(
        "every read is accepted", ~axi.arready, fair=[axi.rready, *answers], rounds=rounds + 1
    )
    unanswered = owed["ar"].any() & ~axi.rvalid
    h.progress("R does not wait for `rready`", unanswered, fair=answers, rounds=rounds)

    h.cover("a write is refused", _axi.taken(axi, "b") & (axi.bresp == SLVERR))
    both = _axi.taken(axi, "b") & _axi.taken(axi, "r")
    h.cover("a write and a read end together", both & (axi.bresp == OKAY) & (axi.rresp == OKAY))


def _register_port(h: Harness) -> None:
    m, unit, axi = h.m, h.unit, h.unit.axi
    write, read, answer = unit.write, unit.read, unit.answer
    asked = tally(h, "asked", 1, up=read.valid, down=answer.valid)
    h.assume("one `answer` follows each `read`", ~answer.valid | read.valid | asked.any())
    lite_slave(h, axi, answers=[answer.valid | ~(read.valid | asked.any())], rounds=1)

    h.check("AW and W are taken together", _axi.taken(axi, "aw") == _axi.taken(axi, "w"))
    whole = _axi.taken(axi, "w") & axi.wstrb.all()
    same = (write.payload.address == axi.awaddr) & (write.payload.data == axi.wdata)
    h.check("each whole write is passed on once", (write.valid == whole) & (~whole | same))
    accepted, same = h.past(_axi.taken(axi, "ar")), read.payload == h.past(axi.araddr)
    h.check("each read is passed on once", (read.valid == accepted) & (~accepted | same))

    went_well, answered = Signal(name="went_well"), Signal.like(answer.payload, name="answered")
    with m.If(_axi.taken(axi, "w")):
        m.d.sync += went_well.eq(write.valid & unit.write_ok)
    with m.If(answer.valid):
        m.d.sync += answered.eq(answer.payload)
    h.check("B has the write's verdict", ~axi.bvalid | (axi.bresp == Mux(went_well, OKAY, SLVERR)))
    same = (axi.rdata == answered.data) & (axi.rresp == Mux(answered.ok, OKAY, SLVERR))
    h.check("R has the read's answer", ~axi.rvalid | same & ~asked.any() & ~read.valid)


PROOFS = [
    Proof(
        "register_port",
        "as shipped",
        RegisterPort,
        _register_port,
        [
            Fault("overwrites B", RegisterPort.elaborate, " & ~axi.bvalid", ""),
            Fault("takes part of a word", RegisterPort.elaborate, "wstrb.all()", "wstrb.any()"),
        ],
    )
]
