"""The counts that say when a launch leads, and when a grid from the device has ended."""

from dataclasses import replace
from functools import partial

from amaranth import Mux, Signal

from ....hw.bits import member
from ....hw.scheduler.launcher.block_tally import BlockTally
from ....hw.scheduler.queues.launch_table import LaunchTable
from ....hw.streams import fires, named
from ._surroundings import (
    SMALLEST,
    QueueProbe,
    ago,
    brief,
    count_of,
    every,
    flag,
    implies,
    ram_words,
    sweeping,
)
from .harness import Harness
from .proof import Fault, Proof
from .protocols import stream

_SLOTS = 4
_HELD = SMALLEST.slots + 2
"""The blocks that the SMs and the placer hold."""


def _launch_table(h: Harness) -> None:
    m, unit, admit, passed = h.m, h.unit, h.unit.admit, h.unit.passed
    coming = named(m, "coming", member(admit.valid, admit.payload.slot, _SLOTS))
    leaving = named(m, "leaving", member(unit.completed.valid, unit.completed.payload.slot, _SLOTS))
    live, queues = Signal(_SLOTS), Signal(_SLOTS)
    staying = live & ~leaving
    m.d.sync += live.eq(staying | coming)
    m.d.sync += queues.eq(queues & ~coming | Mux(admit.payload.queue, coming, 0))
    h.assume("only a free slot is admitted", (coming & live) == 0)
    h.check("`live` is exact", unit.live == live)
    ready = unit.leading & unit.started & unit.finished
    h.check(
        "only a leader that has started and finished completes", (leaving & ~h.past(ready)) == 0
    )
    may = ready.any() & unit.may_complete & ~unit.completed.valid
    h.check("if any may complete, one does", unit.completed.valid == h.past(may))

    aheads = [Signal(_SLOTS, name=f"ahead{s}") for s in range(_SLOTS)]
    for s, ahead in enumerate(aheads):
        overlap = Signal.like(admit.payload.overlap)
        kin = Mux(admit.payload.queue, queues, ~queues)
        m.d.sync += ahead.eq(Mux(coming[s], staying & kin, ahead & ~leaving))
        m.d.sync += overlap.eq(Mux(coming[s], admit.payload.overlap, overlap))
        passes = passed.valid & (passed.payload == s)
        waited = flag(h, "waited", up=passes, down=leaving[s])
        h.assume(
            "a launch's latency passes once, after its admission", implies(passes, live[s], ~waited)
        )
        leads = staying[s] & ((ahead & ~leaving) == 0)
        h.check("a launch leads just when none is ahead of it", unit.leading[s] == h.past(leads))
        starts = staying[s] & waited & (count_of(ahead) <= overlap)
        h.check("it starts just when at most `overlap` are", unit.started[s] == h.past(starts))
        for state in (unit.leading[s], unit.started[s]):
            h.check(
                "a live launch that leads or has started stays so",
                every(implies(state, live[s]), implies(h.past(state & ~leaving[s]), state)),
            )

        own = h.probe(f"ahead{s}", 2) == count_of(ahead), h.probe(f"queue{s}", 1) == queues[s]
        h.lemma(
            "the table has the launch",
            implies(live[s], *own, h.probe(f"overlap{s}", 2) == Mux(overlap > 3, 3, overlap)),
        )
        h.lemma(
            "only its queue is ahead",
            implies(live[s], (ahead & ~(live & Mux(queues[s], queues, ~queues))) == 0, ~ahead[s]),
        )
        h.lemma("the latency is kept", h.probe("waited", _SLOTS)[s] == waited)
        h.lemma("a free slot has not waited", implies(waited, live[s]))
    for s in range(_SLOTS):
        for t in range(s):
            kin = live[s] & live[t] & (queues[s] == queues[t])
            h.lemma("a queue is in order", implies(kin, aheads[s][t] != aheads[t][s]))
    h.cover(
        "the last of four launches comes to lead", h.ever(aheads[3][:3].all()) & unit.leading[3]
    )


def _block_tally(h: Harness) -> None:
    m, unit, retired, drained = h.m, h.unit, h.unit.retired, h.unit.drained
    active = sweeping(h, 2)
    walked, issued_last = h.past(unit.walking), h.past(unit.issued)
    h.assume(
        "a walk ends with a block, and its slot stays a cycle longer",
        implies(walked, unit.slot == h.past(unit.slot), unit.walking | issued_last),
    )
    queue, outs, dues = QueueProbe(h, "queue", 1, 2), [], []
    records = ram_words(h, "issues", 4, 2)
    newest = h.probe("newest", 3)
    for s, (record, counted) in enumerate(zip(records, ram_words(h, "ends", 3, 2), strict=True)):
        walks, ends = unit.walking & (unit.slot == s), retired.valid & (retired.payload == s)
        issues, retirements = Signal(3), Signal(3)
        out = named(m, "out", (issues - retirements)[:3])
        last = named(m, "last", ends & ~walks & (out == 1))
        m.d.sync += issues.eq(Mux(last, 0, issues + (walks & unit.issued)))
        m.d.sync += retirements.eq(Mux(last, 0, retirements + ends))
        offered = drained.valid & (drained.payload == s)
        live = flag(h, "live", up=walks, down=last)
        due = flag(h, "due", up=last, down=offered & drained.ready)
        h.assume(
            "a walk begins after the sweep, in a free slot",
            implies(walks & ~walked, h.past(~active), ~live, ~due),
        )
        h.assume("only a block that was issued retires", implies(ends, out))
        h.check(
            "a slot drains once, after its grid's last block has retired", implies(offered, due)
        )
        outs.append(out)
        dues.append(due)

        was = h.past(walks)
        coming = h.past(last) + ago(h, last, 2) + offered + queue.count(s)
        h.lemma("a drained slot is on its way", every(due == coming, ~(due & live)))
        h.lemma(
            "a free slot has no blocks",
            Mux(live, was | out.any(), ~was & (issues == 0) & (retirements == 0)),
        )
        h.lemma("the walk is counted", implies(was, (newest + 1)[:3] == issues))
        h.lemma(
            "the last block is noted",
            implies(live, Mux(was, ~record[3], record[3] & ((record[:3] + 1)[:3] == issues))),
        )
        h.lemma(
            "retirements are counted",
            implies(unit.sweep.index > s, counted == ago(h, retirements, 2)),
        )
        h.lemma("nothing comes in the sweep", implies(active, ~live, ~due))
    h.assume("the machine holds only so many blocks", outs[0] + outs[1] <= _HELD)
    stream(h, h.check, "drained", drained)
    brief(h, h.check, "a grid that has ended is offered", (dues[0] | dues[1]) & ~drained.valid, 3)
    h.cover("two grids end together", dues[0] & dues[1])
    h.cover(
        "a grid of more blocks than the counts hold ends",
        h.ever(walked & (newest == 7) & h.past(newest == 6)) & fires(drained),
    )


PROOFS = [
    Proof(
        "launch_table",
        "4 slots, 2 queues",
        partial(LaunchTable, replace(SMALLEST, launch_slots=_SLOTS, queues=2)),
        _launch_table,
        [
            Fault(
                "counts a launch that is leaving",
                LaunchTable.elaborate,
                "kin = staying &",
                "kin = self.live &",
            )
        ],
        induction=2,
    ),
    Proof(
        "launcher_block_tally",
        "2 slots, 4 running blocks; grids of any size",
        partial(BlockTally, SMALLEST),
        _block_tally,
        [
            Fault(
                "misses a retirement after another",
                BlockTally.elaborate,
                "(slot == retired.payload)",
                "(slot != retired.payload)",
            )
        ],
        induction=4,
    ),
]
