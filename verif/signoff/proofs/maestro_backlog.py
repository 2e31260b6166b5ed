"""BlockMaestro's backlog drops a parent only when it says so, and has room for continuations."""

from functools import partial

from ....hw.scheduler.maestro.backlog import Backlog
from ....hw.streams import fires, named
from ._surroundings import SMALLEST, brief, implies
from .harness import Harness
from .proof import Fault, Proof
from .protocols import tally


def _backlog(h: Harness) -> None:
    m, unit, continuation, span = h.m, h.unit, h.unit.continuation, h.unit.span
    m.d.comb += unit.stall.eq(h.constant(1, "stall"))
    comes = unit.retired.valid & unit.retired.payload.listed
    passes = named(m, "passes", unit.fresh.valid & unit.fresh_ready)
    arrives = h.past(comes & ~passes)
    most, ends = SMALLEST.fetch_slots + 3, h.free(1, "ends_without")
    leaves = passes | fires(span) & span.payload.head
    heads = tally(h, "heads", most, up=leaves, down=fires(continuation) + ends)
    h.assume("a parent retires only while `accepting`", implies(unit.retired.valid, unit.accepting))
    h.assume("a continuation stems from a head that has left", continuation.valid + ends <= heads)
    h.assume("at most `fetch_slots` + 3 heads are yet to give theirs", heads <= most)

    entered, left = comes + fires(continuation), passes + fires(span) + unit.voided
    inside = tally(h, "inside", 2 * SMALLEST.backlog_slots - 2, up=entered, down=left)
    h.check("no span is doubled", left <= inside + comes)
    h.check("no span is lost unless it is `voided`", unit.idle == (inside == unit.voided))
    h.check("with `stall`, none is voided", ~(unit.stall & unit.voided))
    h.check("a continuation always finds room", implies(heads.any() & ~arrives, continuation.ready))
    waits = ~(unit.idle & unit.accepting) & ~span.valid & (entered == 0)
    brief(h, h.check, "the backlog never waits for nothing", waits, 3)

    h.cover("a list is voided", unit.voided)
    h.cover("a continuation passes a full backlog", fires(continuation) & ~unit.accepting)


PROOFS = [
    Proof(
        "maestro_backlog",
        "8 spans",
        partial(Backlog, SMALLEST),
        _backlog,
        [Fault("voids a list without a word", Backlog.elaborate, "(self.stall | ~full)", "~full")],
    )
]
