"""Hazards at the register file of a whole SM: fetch, scoreboard, issue, sequencer and lanes."""

from functools import partial

from amaranth import Cat, Mux, Signal

from ....hw.sm.lanes import Lanes
from ....hw.sm.layouts import SmLayouts
from ....hw.sm.top import Sm
from ....spec.isa import Kind
from ...sm.machines import NARROW
from . import _sm_lemmas
from ._sm_neighbours import REGISTERS, Loads, Waits, flow
from .harness import Harness
from .proof import Fault, Proof

_MACHINE = NARROW.updated(
    {"lanes": 16, "warps_per_sm": 2, "blocks_per_sm": 2, "registers_per_sm": 256}
)


def _hazards(h: Harness) -> None:
    m, layouts = h.m, SmLayouts(_MACHINE)
    h.cut("loader", "code_cache", "residents", "divergence", "barriers", "load_store")
    h.cut("lanes.*_unit*", "operands.registers_*", "operands.constants")
    steps, step = flow(h, "operands.step", layouts.step)
    writes, write = flow(h, "operands.write", layouts.write)
    control = step.control
    waits, loads = Waits(h, layouts, steps, control), Loads(h, layouts, steps, control)

    # One row of the register file. A beat owes it a write from the cycle after it has read.
    row = h.constant(layouts.row_bits, "row")
    beat, register = row[: layouts.beat_bits], row[layouts.beat_bits :]
    computing, loading = Signal(name="computing"), Signal(name="loading")
    written, arithmetic = writes & (write.target == row), ~loads.may_write
    aims = steps & control.writes & (control.target == row)
    is_load = control.opcode[5:] == Kind.MEMORY
    m.d.sync += computing.eq(computing & ~(written & arithmetic) | aims & ~is_load)
    m.d.sync += loading.eq(
        loading & ~(loads.releases & (loads.released == register)) | aims & is_load
    )

    reads = steps & Cat(~step[name].zero & (step[name].row == row) for name in "abc").any()
    h.check("RAW: no beat reads a register that is owed a write", ~(reads & (computing | loading)))
    h.check("WAW: no register is owed two writes", ~(aims & (computing | loading)))
    owed = Mux(arithmetic, computing, loading | (write.lanes == 0))
    h.check(
        "WAR: a beat writes only after it has read, and so after all before it", ~written | owed
    )

    _sm_lemmas.warps_wait(h, layouts, waits, steps, control)
    stages = _sm_lemmas.arithmetic_beats(h, layouts, steps, control)
    _sm_lemmas.slots_are_held(h, layouts, stages, loads)
    h.lemma("computing", computing == sum(valid & (its.target == row) for valid, its in stages))
    ours = [
        Mux(target == register, n, 0) for n, target in zip(loads.beats, loads.targets, strict=True)
    ]
    h.lemma(
        "loading",
        (loading == Cat(n > beat for n in ours).any()) & (sum(n.any() for n in ours) <= 1),
    )

    h.cover("a beat reads what was written in the last cycle", reads & h.past(written & arithmetic))
    h.cover("a beat reads what was loaded", reads & h.ever(loading))
    h.cover("a load waits for the write port", loading & arithmetic & loads.offers)


PROOFS = [
    Proof(
        "hazards",
        f"2 warps of {REGISTERS} registers, 2 slots, 2 beats",
        partial(Sm, _MACHINE),
        _hazards,
        [
            Fault(
                "releases the wrong slot",
                Lanes.elaborate,
                "due.eq(Mux(long[-2], labels[-2], labels[0]))",
                "due.eq(Mux(works, labels[0], labels[-2]))",
                "RAW",
            )
        ],
        induction=5,
        searcher="bmc3 -c",
    )
]
