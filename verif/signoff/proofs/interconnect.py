"""The GPU's interconnect, and so its `m_axi`."""

from functools import partial
from typing import Any

from amaranth import Cat, Mux, Signal, Value

from ....hw.gpu.interconnect import _QUEUE, _READ, _WRITE, Interconnect
from ...sm.machines import NARROW
from . import _axi
from ._queues import QueueInside
from .harness import Harness
from .proof import Fault, Proof
from .protocols import Follower, tally

_MACHINE = NARROW.updated({"lanes": 8})
_FIRST_ID = 16
_CODE_LINES, _ROW_LINES = 16, _MACHINE.lanes // 4
_MOST = 2048 * _MACHINE.sms - 1

_Client = tuple[Value, Value, dict[str, Any]]
"""It asks, it is ready, and the fields that AXI should get."""


def _readers(unit: Any) -> list[_Client]:
    own = unit.scheduler
    clients = [(own.arvalid, own.arready, {n: getattr(own, f"ar{n}") for n, _ in _READ})]
    for sm in unit.sms:
        for port, lines in ((sm.code_request, _CODE_LINES), (sm.read, _ROW_LINES)):
            fields = {"addr": port.payload << 4, "id": _FIRST_ID + len(clients) - 1}
            clients.append((port.valid, port.ready, fields | {"len": lines - 1, "size": 4}))
    return clients


def _writers(unit: Any) -> list[_Client]:
    own = unit.scheduler
    clients = [(own.awvalid & own.wvalid, own.awready, _write_pins(own))]
    for n, sm in enumerate(unit.sms):
        write = sm.write.payload
        fields = {"addr": write.line << 4, "id": _FIRST_ID + 2 * n + 1, "size": 4}
        fields |= {"data": write.data, "strb": write.strobes}
        clients.append((sm.write.valid, sm.write.ready, fields))
    return clients


def _write_pins(axi: Any) -> dict[str, Any]:
    return {n: getattr(axi, f"w{n}" if n in ("data", "strb") else f"aw{n}") for n, _ in _WRITE}


def _is_legal(item: Any) -> Value:
    length = item.len if "len" in item.shape().members else Value.cast(0)
    return _axi.is_legal(item.addr, length, item.size)


def _way(
    h: Harness, name: str, clients: list[_Client], pins: Any, offered: Any, leaves: Any
) -> Any:
    """Requests reach `pins`. Gives whether one of an SM's fires, and how many are queued."""
    m, layout = h.m, pins.shape()
    item, went = Signal(layout, name=name), [valid & ready for valid, ready, _ in clients]
    for fired, (_, _, fields) in zip(went, clients, strict=True):
        with m.If(fired):
            m.d.comb += [item[field].eq(value) for field, value in fields.items()]
    enters, from_sm = Cat(went).any(), Cat(went[1:]).any()
    inside = tally(h, f"{name}s_inside", _QUEUE + 1, up=enters, down=leaves)
    one = Follower(h, name, inside, enters=enters, leaves=leaves, item=item)
    h.assume("each request is aligned and within 4 KB", ~enters | _is_legal(item))

    h.check(f"one {name} is taken at a time", sum(went) <= 1)
    h.check(f"no {name} of an SM is taken during `halt`", ~(h.unit.halt & from_sm))
    h.check(f"no {name} is made up or doubled", ~offered | (inside != 0))
    h.check(f"{name}s leave in order, unchanged", ~(one.is_next & offered) | (pins == one.item))
    h.progress(f"the oldest {name} is offered", (inside != 0) & ~offered, fair=[], rounds=1)

    queue = QueueInside(h, f"{name}_queue", layout, _QUEUE, inside)
    queue.holds(one)
    queue.each(f"queued {name}s are legal", _is_legal)
    sms_ids = [fields["id"] for _, _, fields in clients[1:]]
    queue.each(
        f"queued {name}s have known IDs", lambda q: q.id.matches(*range(_FIRST_ID), *sms_ids)
    )
    h.lemma(f"the {name} queue", h.probe(f"{name}_queue.full", 1) == (queue.level == _QUEUE))
    turns = [1 << n for n in range(len(clients))]
    h.lemma(f"the {name} queue", h.probe(f"{name}_arbiter.turn", len(clients)).matches(*turns))
    h.cover(f"the {name} queue is full", inside > _QUEUE)
    return from_sm, queue.count(lambda q: q.id >= _FIRST_ID)


def _responses(h: Harness) -> None:
    unit, axi, own = h.unit, h.unit.axi, h.unit.scheduler
    h.check("R and B are always ready", axi.rready & axi.bready)
    for channel in "rb":
        valid, axi_id = (getattr(axi, channel + name) for name in ("valid", "id"))
        names = ["resp", *(["data", "last"] if channel == "r" else [])]
        sent = Cat(axi_id[:4], *(getattr(axi, channel + name) for name in names))
        got = Cat(getattr(own, channel + name) for name in ["id", *names])
        due = h.past(valid & (axi_id < _FIRST_ID))
        exact = (getattr(own, f"{channel}valid") == due) & (~due | (got == h.past(sent)))
        h.check("the scheduler gets its responses unchanged", exact)
    data = h.past(axi.rdata)
    for n, port in enumerate(p for sm in unit.sms for p in (sm.code_response, sm.response)):
        due = h.past(axi.rvalid & (axi.rid == _FIRST_ID + n) & ~axi.rresp[1])
        exact = (port.valid == due) & (~due | (port.payload == data))
        h.check("each good beat reaches its SM alone", exact)
    for n, sm in enumerate(unit.sms):
        due = h.past(axi.bvalid & (axi.bid == _FIRST_ID + 2 * n + 1))
        h.check("each write lands at its SM alone", sm.landed == due)


def _interconnect(h: Harness) -> None:
    m, unit, axi, own = h.m, h.unit, h.unit.axi, h.unit.scheduler
    readers, writers = _readers(unit), _writers(unit)
    h.assume("the scheduler's bursts are short", (own.arlen < 16) & (own.awlen == 0))
    _axi.channels(h, h.check, axi, "ar", "aw", "w")
    _axi.bursts(h, axi, "ar")
    _axi.bursts(h, axi, "aw")
    address_went, data_went, written = _axi.single_writes(h, axi)
    h.lemma(
        "halves",
        Cat(address_went, data_went) == Cat(h.probe(f"{n}_taken", 1) for n in ("address", "data")),
    )
    h.lemma("halves", ~(address_went & data_went))
    h.check(
        "the scheduler's AW and W are taken together", _axi.taken(own, "aw") == _axi.taken(own, "w")
    )

    ar, aw = Signal(_READ, name="ar"), Signal(_WRITE, name="aw")
    m.d.comb += [ar[n].eq(getattr(axi, f"ar{n}")) for n, _ in _READ]
    m.d.comb += [aw[n].eq(pin) for n, pin in _write_pins(axi).items()]
    h.check("reads leave in order, unchanged", ~axi.arvalid | (axi.arlen < 16))
    reads, queued_reads = _way(h, "read", readers, ar, axi.arvalid, _axi.taken(axi, "ar"))
    writes, queued_writes = _way(h, "write", writers, aw, axi.awvalid | axi.wvalid, written)
    _responses(h)

    # What the SMs have under way. A response of an unknown ID may come at any time.
    known_read = axi.rid.matches(*(fields["id"] for _, _, fields in readers[1:]))
    known_write = axi.bid.matches(*(fields["id"] for _, _, fields in writers[1:]))
    ends = (axi.rvalid & axi.rlast & known_read) + (axi.bvalid & known_write)
    sent = (_axi.taken(axi, "ar") & (ar.id >= _FIRST_ID)) + (written & (aw.id >= _FIRST_ID))
    under_way = tally(h, "under_way", _MOST, up=reads + writes, down=ends)
    waiting = tally(h, "not_sent", 2 * _QUEUE + 2, up=reads + writes, down=sent)
    ended = h.past(ends)
    h.assume("memory ends only what it has been sent", ends + waiting <= under_way)
    h.assume(f"the SMs have at most {_MOST} under way", under_way + ended + reads + writes <= _MOST)
    h.check("`idle` is exact", unit.idle == ((under_way == 0) & (ended == 0)))
    bad_read = axi.rvalid & (axi.rid >= _FIRST_ID) & (axi.rresp[1] | ~known_read)
    bad_write = axi.bvalid & (axi.bid >= _FIRST_ID) & (axi.bresp[1] | ~known_write)
    shown = Cat(unit.read_failed, unit.write_failed) == h.past(Cat(bad_read, bad_write))
    h.check("the flags show each error and stray response", shown)
    h.lemma("under way", h.probe("under_way", range(_MOST + 1)) == under_way + ended)
    h.lemma("under way", (waiting == queued_reads + queued_writes) & (waiting <= under_way))

    h.cover("W goes before AW", data_went)
    h.cover("AW goes before W", address_went)
    drained = unit.halt & unit.idle & h.ever(unit.read_failed & ~unit.idle & writes)
    h.cover("a halted GPU drains after an error", drained)

    h.then(
        using=[
            "halves",
            "the read queue",
            "the write queue",
            "read_queue counts",
            "write_queue counts",
        ]
    )
    for name, clients, fair in (
        ("read", readers, [axi.arready]),
        ("write", writers, [axi.awready, axi.wready]),
    ):
        for n, (valid, ready, _) in enumerate(clients):
            waits = valid & ~ready & Mux(n, ~unit.halt, 1)
            h.progress(f"no {name} starves", waits, fair=fair, rounds=2 * len(clients) + 1)


PROOFS = [
    Proof(
        "interconnect",
        f"{_MACHINE.sms} SMs",
        partial(Interconnect, _MACHINE),
        _interconnect,
        [
            Fault(
                "repeats AW", Interconnect._writes, "offer.valid & ~address_taken", "offer.valid"
            ),
            Fault("ignores `halt`", Interconnect._share, "port.valid & ~self.halt", "port.valid"),
            Fault(
                "ends a stray burst", Interconnect._read_responses, "theirs & known &", "theirs &"
            ),
        ],
        induction=2,
        searcher="bmc3 -c",
    )
]
