"""The queue and the arbiter."""

from functools import partial

from ....hw.fifo import Fifo
from ....hw.streams import fires
from .harness import Harness
from .proof import Fault, Proof
from .protocols import Follower, stream, tally


def _queue(h: Harness, depth: int) -> None:
    i, o = h.unit.i, h.unit.o
    inside = tally(h, "inside", depth + 1, up=fires(i), down=fires(o))
    one = Follower(h, "one", inside, enters=fires(i), leaves=fires(o), item=i.payload)

    stream(h, h.check, "o", o)
    h.check("nothing is offered that has not entered", ~o.valid | (inside != 0))
    h.check("items leave in order, unchanged", ~(one.is_next & o.valid) | (o.payload == one.item))
    h.check("`level` counts the store", h.unit.level + o.valid == inside)
    h.check("`empty` is exact", h.unit.empty == (inside == 0))
    h.check("`i` is ready unless the store is full", i.ready == (h.unit.level < depth))
    h.progress("every item leaves", one.held, fair=[o.ready], rounds=depth + 2)

    h.cover("an offer to a full store", i.valid & ~i.ready)
    h.cover("a full queue drains", h.ever(one.ahead == depth) & h.unit.empty)


_EARLY_READ = Fault(
    "reads a word as it is written",
    Fifo.elaborate,
    "stored = newest != oldest",
    "stored = (newest != oldest) | fires(self.i)",
)
_OVERWRITES = Fault(
    "writes while full", Fifo.elaborate, "ram.write.eq(fires(self.i))", "ram.write.eq(self.i.valid)"
)

PROOFS = [
    Proof(
        "queue_fast_ready" if fast else "queue",
        "4 items of 2 bits",
        partial(Fifo, 2, depth=4, fast_ready=fast),
        partial(_queue, depth=4),
        [_OVERWRITES if fast else _EARLY_READ],
    )
    for fast in (False, True)
]
