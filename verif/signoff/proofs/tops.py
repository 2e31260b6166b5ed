"""The pins of `gridloom_scheduler`."""

from functools import partial

from amaranth import Cat

from ....hw.scheduler.core import readers
from ....hw.scheduler.tag_table import TagTable
from ....hw.scheduler.top import Scheduler
from ....hw.streams import fires
from ...scheduler.machines import SMALLEST
from ...sizes import LEAST_DATS
from . import _axi
from .harness import Harness
from .proof import Fault, Proof
from .protocols import offer_stays, tally
from .registers import lite_slave

_WITH_WRITES = SMALLEST.updated(LEAST_DATS | {"engines": "dats"})
_MOST_READS, _MOST_WRITES = 4095, 512


def _around_any_core(h: Harness) -> None:
    """Whatever the core does, and whenever errors and restarts come."""
    axi = h.unit.m_axi
    h.cut("core")
    _axi.channels(h, h.check, axi, "ar", "aw", "w")
    _axi.bursts(h, axi, "aw")
    address_went, data_went, written = _axi.single_writes(h, axi)
    h.check("R and B are always ready", axi.rready & axi.bready)

    ends = axi.rvalid & axi.rlast & (axi.rid < len(readers(_WITH_WRITES)))
    reads = tally(h, "reads", _MOST_READS, up=_axi.taken(axi, "ar"), down=ends)
    writes = tally(h, "writes", _MOST_WRITES, up=written, down=axi.bvalid)
    h.assume("memory ends only what it has been sent", (ends <= reads) & (axi.bvalid <= writes))
    h.assume(f"fewer than {_MOST_READS - 1} bursts are open", reads < _MOST_READS - 1)
    restart, sending = h.probe("register_file.restart", 1), axi.awvalid | axi.wvalid
    is_open = Cat(axi.arvalid, sending, reads, writes).any()
    h.check("the core restarts only once the bus is quiet", ~(restart & is_open))

    counted = h.probe("read_port.bursts_in_flight", 12) + h.probe("read_port.just_granted", 1)
    h.lemma("reads", counted == reads + axi.arvalid + h.past(ends))
    in_flight = h.probe("write_port.in_flight", range(_MOST_WRITES + 1))
    h.lemma("writes", in_flight == writes + sending + h.past(axi.bvalid))
    h.lemma("writes", (in_flight <= _MOST_WRITES) & ~(address_went & data_went))
    h.lemma("restart", ~restart | h.probe("register_file.restarting", 1))

    halt = h.probe("register_file.restarting", 1)
    h.cover(
        "a restart waits for a read and a write",
        restart & h.ever(halt & reads.any() & writes.any()),
    )

    h.then(using=[])
    lite_slave(h, h.unit.s_axil, answers=[], rounds=4)


def _smallest(h: Harness) -> None:
    """With any data from memory, any register accesses and any retirements."""
    axi, dispatch = h.unit.m_axi, h.unit.dispatch
    names = [name for name in dispatch.signature.members if name not in ("valid", "ready")]
    goes = dispatch.ready | h.probe("register_file.restart", 1)
    offer = Cat(getattr(dispatch, name) for name in names)
    offer_stays(h, h.check, "`dispatch`, short of a restart,", dispatch.valid, goes, offer)
    _axi.channels(h, h.check, axi, "ar")
    _axi.bursts(h, axi, "ar")
    h.check("nothing is written", ~axi.awvalid & ~axi.wvalid)

    reader = "core.command_processor.reader"
    first = h.probe(f"{reader}.span__first", 28)
    h.lemma("whole commands", ~h.probe(f"{reader}.walking", 1) | ~first[0])

    h.cover("a command is read", _axi.taken(axi, "ar"))
    h.cover("a dispatch waits, and fires", fires(dispatch) & h.past(dispatch.valid & ~goes))


PROOFS = [
    Proof(
        "scheduler_buses",
        "the top with DATS, around any core",
        partial(Scheduler, _WITH_WRITES),
        _around_any_core,
        [
            Fault(
                "restarts while a write is open",
                Scheduler.elaborate,
                "reads.idle & writes.idle",
                "reads.idle",
                "the core restarts",
            )
        ],
        induction=2,
        searcher="bmc3 -c",
    ),
    Proof(
        "scheduler_smallest",
        "the whole top, 1 SM of 1 slot, no engine",
        partial(Scheduler, SMALLEST),
        _smallest,
        [
            Fault(
                "drops a tag while `dispatch` waits",
                TagTable.elaborate,
                "eq(self.dispatch.ready & self.placed.valid)",
                "eq(self.placed.valid)",
                "an offer on `dispatch`",
            )
        ],
        induction=2,
        searcher="bmc3 -c",
    ),
]
