"""The line reader and the read port."""

from functools import partial

from amaranth import Cat, Mux, Signal

from ....hw.bus.layouts import LINE_BITS, MAX_BURST, READ, SPAN
from ....hw.bus.line_reader import LineReader
from ....hw.bus.read_port import ReadPort
from ....hw.streams import fires
from . import _axi
from ._queues import QueueInside
from .harness import Harness
from .proof import Fault, Proof
from .protocols import Follower, stream, tally

_NARROW = (False, False, True)
_BEATS = 4
_NARROW_READS = 3


def _line_reader(h: Harness, depth: int, burst: int) -> None:
    m, unit = h.m, h.unit
    request, response, lines = unit.request, unit.response, unit.lines
    beats = request.payload.beats

    # What is left of the span, as rule 1 cuts it.
    walking, rest = Signal(name="walking"), Signal(SPAN, name="rest")
    beyond = (rest.last - rest.first)[: len(rest.first)]
    to_boundary = burst - rest.first % burst
    with m.If(fires(unit.span)):
        m.d.sync += [walking.eq(1), rest.eq(unit.span.payload)]
    with m.Elif(fires(request)):
        m.d.sync += [walking.eq(beyond >= to_boundary), rest.first.eq(rest.first + to_boundary)]

    owed = tally(h, "owed", depth, up=beats * fires(request), down=response.valid)
    inside = tally(h, "inside", depth, up=response.valid, down=fires(lines))
    one = Follower(
        h, "one", inside, enters=response.valid, leaves=fires(lines), item=response.payload
    )
    h.assume("a response comes only for a line that was asked for", ~response.valid | (owed != 0))

    stream(h, h.check, "request", request)
    stream(h, h.check, "lines", lines)
    h.check("a span is taken just when no burst is left", unit.span.ready == ~walking)
    with m.If(request.valid):
        cut = Mux(beyond < to_boundary, beyond + 1, to_boundary)
        exact = walking & (request.payload.word == rest.first << 2) & (beats == cut)
        h.check("the bursts are the span, in order", exact)
        h.check("no burst crosses 4 KB", request.payload.word[2:10] + beats <= 256)
    h.check("no more lines are asked for than fit", owed + inside <= depth)
    h.check("no line is offered that has not come", ~lines.valid | (inside != 0))
    h.check("lines leave in order, unchanged", ~(one.is_next & lines.valid) | (lines.p == one.item))
    h.check("`idle` is exact", unit.idle == (~walking & (owed == 0) & (inside == 0)))

    QueueInside(h, "buffer", LINE_BITS, depth, inside).holds(one)
    h.lemma(
        "reserved", h.probe("reserved", range(depth + 1)) == owed + inside + h.probe("freed", 1)
    )
    h.lemma("reserved", h.probe("reserved", range(depth + 1)) <= depth)
    h.lemma("span", ~walking | (Cat(h.probe(f"span__{n}", 28) for n, _ in SPAN) == rest.as_value()))

    h.then(using=["reserved", "buffer counts", "a span is taken just when no burst is left"])
    fair = [request.ready, lines.ready, response.valid | (owed == 0)]
    h.progress(
        "the next burst is asked for", walking & ~fires(request), fair=fair, rounds=3 * depth
    )
    h.progress("every line leaves", one.held, fair=[lines.ready], rounds=depth + 1)

    h.cover("a span runs on to line 0", fires(request) & (rest.first == 0) & h.past(fires(request)))
    h.cover("the buffer is full", inside == depth)
    h.cover("idle again", unit.idle & h.ever(fires(lines) & walking))


def _read_port(h: Harness) -> None:
    m, unit, axi = h.m, h.unit, h.unit.axi
    most = _BEATS + MAX_BURST - 1
    owed = [
        _axi.OwedReads(h, axi, n, most=_NARROW_READS if narrow else most)
        for n, narrow in enumerate(_NARROW)
    ]
    granted = Cat(fires(port) for port in unit.requests)

    # The request that AR is due to offer.
    due, client, request = Signal(name="due"), Signal(2, name="client"), Signal(READ, name="read")
    m.d.sync += due.eq(granted.any() | due & ~axi.arready)
    for n, (port, narrow) in enumerate(zip(unit.requests, _NARROW, strict=True)):
        with m.If(granted[n]):
            m.d.sync += [client.eq(n), request.eq(port.payload)]
        word, beats = port.payload.word, port.payload.beats
        lines = (word[:2] == 0) & (beats != 0) & (beats <= MAX_BURST) & (word[2:10] + beats <= 256)
        with m.If(port.valid):
            h.assume(
                "a request is a word, or 1 to 8 lines within 4 KB", beats == 1 if narrow else lines
            )
            if narrow:
                few = owed[n].bursts + (due & (client == n)) < _NARROW_READS
                h.assume(f"a narrow client has at most {_NARROW_READS} reads open", few)

    _axi.channels(h, h.check, axi, "ar")
    _axi.bursts(h, axi, "ar")
    once = (axi.arvalid == due) & (sum(granted) + (due & ~axi.arready) <= 1)
    h.check("each granted request is on AR once", once)
    size = Mux(Cat(_NARROW).bit_select(client, 1), 2, 4)
    same = (axi.arid == client) & (axi.araddr == request.word << 2) & (axi.arsize == size)
    h.check("AR has its request's fields", ~due | same & (axi.arlen + 1 == request.beats))
    h.check("nothing is granted during `halt`", ~(unit.halt & granted.any()))
    wide = sum(o.beats for o, narrow in zip(owed, _NARROW, strict=True) if not narrow)
    h.check("wide beats in flight stay within the limit and one burst", wide <= most)

    bad, data = axi.rresp[1] | (axi.rid >= len(_NARROW)), h.past(axi.rdata)
    h.check("R is always ready", axi.rready)
    h.check("`failed` shows each error and stray beat", unit.failed == h.past(axi.rvalid & bad))
    for o, port in zip(owed, unit.responses, strict=True):
        exact = (port.valid == h.past(o.beat & ~bad)) & (~port.valid | (port.payload == data))
        h.check("each good beat reaches its client alone", exact)
    under_way = due | Cat(o.bursts for o in owed).any()
    h.check("`idle` is exact", unit.idle == ~(under_way | h.past(Cat(o.ends for o in owed).any())))

    ended = h.past(Cat(o.ends for o in owed).any())
    wide_beat = h.past(owed[0].beat | owed[1].beat)
    just_granted, pause = h.past(granted.any()), h.past(granted[:2].any())
    bursts = sum(o.bursts for o in owed) + (due & ~just_granted) + ended
    booked = wide + Mux(due & (client < 2), request.beats, 0) + wide_beat
    counted = h.probe("beats_in_flight", range(most + 1)) + Mux(pause, request.beats, 0)
    h.lemma("bursts", h.probe("bursts_in_flight", 12) == bursts)
    h.lemma("beats", (counted == booked) & (booked <= most))
    h.lemma(
        "grant", (due | ~just_granted) & (pause == (just_granted & (client < 2))) & (client < 3)
    )
    h.lemma("turn", h.probe("turn", 3).matches(1, 2, 4))
    h.lemma("request", ~due | (request.beats <= Mux(client < 2, MAX_BURST, 1)))
    for o in owed:
        h.lemma("owed", (o.bursts <= o.beats) & (o.bursts.any() == o.beats.any()))
    h.lemma(
        "narrow",
        (owed[2].beats == owed[2].bursts)
        & (owed[2].bursts + (due & (client == 2)) <= _NARROW_READS),
    )

    h.then(using=["bursts", "beats", "grant", "turn", "request", "owed", "narrow"])
    memory = [~unit.halt & axi.arready, Cat(o.beat for o in owed[:2]).any() | (wide == 0)]
    asking = Cat(port.valid for port in unit.requests)
    waiting = asking & ~granted
    h.progress("the narrow client never starves", waiting[2], fair=memory[:1], rounds=6)
    kept = (asking & h.past(waiting)) == h.past(waiting)
    stuck = asking.any() & ~granted.any() & kept
    h.progress("while any client asks, one is granted", stuck, fair=memory, rounds=MAX_BURST + 6)

    # The limit of the above: no assertion says that each wide client gets its share.
    overtaken = Signal(2, name="overtaken")
    m.d.sync += overtaken.eq(Mux(waiting[1], overtaken + granted[0], 0))
    h.cover("a wide client is overtaken three times by another", overtaken == 3)
    h.cover("the most beats are in flight", wide == most)
    h.cover(
        "IDs are answered out of order", owed[1].ends & h.ever(granted[1] & owed[0].bursts.any())
    )
    h.cover(
        "a halted port drains after an error",
        unit.halt & unit.idle & h.ever(unit.failed & ~unit.idle),
    )
    h.cover("a grant is held up by the limit", waiting[0] & granted[2] & (wide >= _BEATS))


PROOFS = [
    Proof(
        "line_reader",
        "4 lines, bursts of 2",
        partial(LineReader, depth=4, burst=2),
        partial(_line_reader, depth=4, burst=2),
        [
            Fault(
                "takes a span round all memory for one burst",
                LineReader.elaborate,
                " & (span.first[:low] <= span.last[:low])",
                "",
                "no burst crosses",
            ),
            Fault("asks for too much", LineReader.elaborate, "== most + 1", "> most"),
            Fault("ignores the boundary", LineReader.elaborate, " - span.first[:low])", ")"),
        ],
        induction=1,
    ),
    Proof(
        "read_port",
        f"2 wide clients and a narrow one, {_BEATS} beats",
        partial(ReadPort, narrow=_NARROW, beats=_BEATS),
        _read_port,
        [
            Fault(
                "overwrites AR", ReadPort.elaborate, "(~axi.arvalid | axi.arready) & ~self", "~self"
            ),
            Fault("counts a stray burst", ReadPort.elaborate, "axi.rlast & known", "axi.rlast"),
            Fault("does not pause", ReadPort.elaborate, " & ~pause", ""),
        ],
        induction=2,
    ),
]
