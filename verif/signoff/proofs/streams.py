"""The queue and the arbiter."""

from functools import partial

from amaranth import Cat
from amaranth.lib.data import StructLayout

from ....hw.bus.arbiter import Arbiter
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


def _arbiter(h: Harness) -> None:
    clients, granted = h.unit.requests, h.unit.granted
    winners = [fires(client) for client in clients]
    stream(h, h.check, "granted", granted)
    h.check("one request fires with each grant, and none without", sum(winners) == fires(granted))
    for n, client in enumerate(clients):
        stream(h, h.assume, "requests", client)
        h.check("a grant has its request's payload", ~winners[n] | (granted.p == client.p))
        waits = client.valid & ~client.ready
        h.progress("no client starves", waits, fair=[granted.ready], rounds=len(clients))
        h.cover(f"client {n} wins against all", winners[n] & Cat(c.valid for c in clients).all())


_QUEUE_FAULTS = [
    Fault(
        "reads a word as it is written",
        Fifo.elaborate,
        "stored = newest != oldest",
        "stored = (newest != oldest) | fires(self.i)",
    ),
    Fault("writes while full", Fifo.elaborate, "write.eq(fires(self.i))", "write.eq(self.i.valid)"),
]

PROOFS = [
    Proof("queue", "4 items", partial(Fifo, 2, depth=4), partial(_queue, depth=4), _QUEUE_FAULTS),
    Proof(
        "queue_fast_ready",
        "4 items",
        partial(Fifo, 2, depth=4, fast_ready=True),
        partial(_queue, depth=4),
        [Fault("stays full", Fifo.elaborate, "(full | fills) & ~ram.read", "full | fills")],
    ),
    Proof(
        "arbiter",
        "3 clients",
        partial(Arbiter, StructLayout({"word": 2}), clients=3),
        _arbiter,
        [
            Fault("drops an offer", Arbiter.elaborate, "is_free(self.granted) & ", ""),
            Fault(
                "has a favourite", Arbiter.elaborate, "(m, asking, turn)", "(m, asking, turn & 0)"
            ),
        ],
    ),
]
