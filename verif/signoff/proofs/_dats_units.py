"""The four units that the proof of DATS cuts out.

Each stands for any logic that keeps the rules which its own proof asserts. What that proof assumes
is asserted here.
"""

from functools import partial
from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Const, Mux, Value

from ....hw.bus.layouts import LINE_BITS, READ, WRITE
from ....hw.ram import SWEEP
from ....hw.scheduler.layouts import GRAPH, ID_BITS, SPILL
from ....hw.streams import fires
from ._dats_graph import BITS, LAYOUTS, SCRATCH, SLOTS, Graph
from ._surroundings import (
    every,
    implies,
    wires,
)
from .dats_counts import ReadyRules, StateRules
from .dats_pending import PendingRules
from .dats_spills import Scratch, SpillRules
from .harness import Harness


def _ports(h: Harness, path: str, **ports: Any) -> Any:
    """A unit's ports. Each is given as a shape, or as what `wires` found."""
    h.cut(path)
    shapes = {"sweep": SWEEP, **ports}
    return SimpleNamespace(
        **{
            name: port if isinstance(port, SimpleNamespace) else h.probe(f"{path}.{name}", port)
            for name, port in shapes.items()
        }
    )


def _stream(h: Harness, path: str, name: str, shape: Any, ready: str) -> Any:
    """A stream whose `ready` has another name in the Verilog."""
    stream = wires(h, f"{path}.{name}", shape, ready=False)
    stream.ready = h.probe(f"{path}.{ready}", 1)
    return stream


class Counting:
    """The four units that are cut out. `away[n]` is what they hold of node n's updates."""

    def __init__(self, h: Harness, graph: Graph) -> None:
        flow, slot, unit = partial(wires, h, ready=False), LAYOUTS.slot_bits, h.unit
        self.table = table = _ports(
            h,
            "node_states",
            head=LAYOUTS.place_bits,
            idle=1,
            underflow=1,
            insert=wires(h, "node_states.insert", LAYOUTS.new_state),
            update=flow("node_states.update", LAYOUTS.update),
            wake=flow("node_states.wake", slot),
        )
        ready = _ports(
            h, "ready_set", wake=flow("ready_set.wake", slot), pick=wires(h, "ready_set.pick", slot)
        )
        pending = _ports(
            h,
            "pending_updates",
            start=1,
            limit=ID_BITS,
            can_defer=1,
            idle=1,
            defer=flow("pending_updates.defer", ID_BITS),
            credit=flow("pending_updates.credit", LAYOUTS.credit),
            spill=_stream(h, "pending_updates", "spill", SPILL, "o__ready"),
        )
        spills = _ports(
            h,
            "spill_unit",
            start=1,
            idle=1,
            graph=GRAPH,
            spill=_stream(h, "spill_unit", "i", SPILL, "spill__ready"),
            credit=wires(h, "spill_unit.credit", LAYOUTS.credit),
        )
        spills.request, spills.response = unit.requests[3], unit.responses[3]
        spills.write, spills.landed = unit.write, unit.landed
        joints = [
            (pending.spill, spills.spill),
            (spills.write, wires(h, "spill_unit.write", WRITE)),
        ]
        joints += [(spills.request, wires(h, "spill_unit.request", READ))]
        joints += [(spills.response, flow("spill_unit.response", LINE_BITS))]
        joints += [(spills.landed, flow("spill_unit.landed", 1))]
        same = [
            Value.cast(getattr(a, part)) == Value.cast(wire)
            for a, b in joints
            for part, wire in vars(b).items()
        ]
        h.check(
            "the spill unit is joined to memory and to the buffer",
            every(*same, implies(~spills.idle, spills.graph.scratch == SCRATCH)),
        )

        self.scratch = Scratch(h, spills)
        self.states = StateRules(
            h, table, [Const(s, slot) for s in range(SLOTS)], h.check, h.assume
        )
        self.ready = ReadyRules(h, ready, SLOTS, h.check, h.assume)
        buffer = PendingRules(h, pending, h.check, h.assume)
        spiller = SpillRules(h, spills, self.scratch, h.check, h.assume)
        h.assume(
            "a credit is only for a node that was deferred",
            implies(pending.credit.valid, buffer.claimed < len(graph.nodes)),
        )
        words = [4 * SCRATCH + n for n in graph.nodes]
        h.assume(
            "a credit is only for a node that was deferred",
            implies(spills.credit.valid, spiller.word.matches(*words)),
        )
        self.deferred: list[Value] = []
        self.away: list[Value] = []
        for n, word in zip(graph.nodes, words, strict=True):
            one = buffer.account(Const(n, BITS), BITS)
            back = spiller.returned(Const(n, BITS), Const(word), one.spills)
            h.lemma("a credit follows a refill", implies(back, one.spills.refilled))
            self.deferred.append(one.deferred)
            self.away.append(
                graph.small(one.deferred - one.credited - Mux(back, one.spills.total, 0))
            )
        self.resting = table.idle & pending.idle & spills.idle
        self.works = Cat(
            *(rules.waits for rules in (self.states, self.ready, buffer, spiller)),
            table.update.valid,
            fires(table.insert),
            table.wake.valid,
            fires(ready.pick),
            buffer.claims,
            fires(spills.spill),
        ).any()
