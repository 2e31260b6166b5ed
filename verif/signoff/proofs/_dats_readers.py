"""Lemmas about the three parts of DATS that read a graph: its records, its edges and its lists."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.bits import member, pick
from ....hw.bus.layouts import LINE_ADDRESS_BITS, LINE_BITS
from ....hw.scheduler.layouts import EDGE_RANGE, ID_BITS
from ....hw.streams import fires, named
from ....spec import image
from ._dats_graph import BITS, EDGES, LAYOUTS, SLOTS, Graph
from ._surroundings import (
    Line,
    QueueProbe,
    Reads,
    every,
    implies,
    one_if,
    ram_words,
    wires,
)
from .harness import Harness

_WORD_BITS = BITS + 2


@dataclass(frozen=True)
class Run:
    """Where the engine stands in a graph. `launched` says that there has been a `start`."""

    graph: Graph
    start: Value
    launched: Value
    head: Value
    tail: Value

    def has_slot(self, n: int) -> Value:
        return (self.tail <= n) & (self.tail + SLOTS > n)


@dataclass(frozen=True)
class Reader:
    memory: Reads
    resting: Value
    moves: Value
    """It takes a step, of which a run has only so many."""


def _memory(h: Harness, client: int, content: Callable[[Value], Value], depth: int = 2) -> Reads:
    request, response = h.unit.requests[client], h.unit.responses[client]
    memory = Reads(h, f"client{client}", request, response, bits=_WORD_BITS, depth=depth)
    h.m.d.comb += response.payload.eq(content(memory.word[2:]))
    h.check("reads stay within the image", implies(request.valid, request.payload.word < 4 << BITS))
    return memory


class _LineReader:
    """For each line that may be reserved, `lines` has whether it is, its turn, and its number."""

    def __init__(
        self, h: Harness, path: str, client: int, content: Callable[[Value], Value]
    ) -> None:
        self.memory = memory = _memory(h, client, content)
        self.walking = h.probe(f"{path}.walking", 1)
        self.first, self.last = (
            h.probe(f"{path}.span__{n}", LINE_ADDRESS_BITS) for n in ("first", "last")
        )
        queue, line = QueueProbe(h, f"{path}.buffer", LINE_BITS, 2), memory.word[2:]
        self.offers, leaves = queue.offers, queue.offers & h.probe(f"{path}.o__ready", 1)
        arrives = h.unit.responses[client].valid
        here = Line(h, f"arrived{client}", 2, enters=arrives, leaves=leaves, item=line)
        h.lemma("the reader keeps each line", queue.size == here.size)
        for (used, bits), ahead in zip(queue.items, queue.ahead, strict=True):
            h.lemma(
                "a line is as in memory", implies(used, bits == content(pick(ahead, here.items)))
            )

        (one, two), bursts = memory.line.items, memory.line.used
        left = Mux(bursts[0], one.last + 1 - memory.beat, 0)
        self.count = named(h.m, "reserved", here.size + left + Mux(bursts[1], two.last + 1, 0))
        self.lines = [(here.used[n], Const(n), here.items[n]) for n in range(2)]
        self.lines += [(left > n, here.size + n, line + n) for n in range(2)]
        self.lines.append((bursts[1], Const(1), two.word[2:]))
        reserved = h.probe(f"{path}.reserved", 2)
        h.lemma(
            "`reserved` is exact",
            every(reserved == self.count + h.probe(f"{path}.freed", 1), reserved <= 2),
        )
        h.lemma("a beat is of its burst", memory.beat <= Mux(bursts[0], one.last, 0))


def records(h: Harness, run: Run) -> Reader:
    """The node insertion buffer offers the graph's nodes in order."""
    graph, path = run.graph, "node_insertion"
    reader = _LineReader(h, f"{path}.reader", 0, graph.record_line)
    held, taken = h.probe(f"{path}.held", 1), Signal(BITS)
    node = wires(h, f"{path}.node", LAYOUTS.new_node)
    takes = reader.offers & (~node.valid | node.ready)
    h.m.d.sync += taken.eq(Mux(run.start, 0, taken + takes))

    lines = Mux(run.launched, graph.command.record_lines[:BITS], 0)
    asked = taken[1:] + reader.count
    span = (reader.first == asked) & (asked <= reader.last) & (reader.last + 1 == lines)
    h.lemma("the records are asked for in order", Mux(reader.walking, span, asked == lines))
    for used, place, line in reader.lines:
        h.lemma("the records come in order", implies(used, line == taken[1:] + place))
    h.lemma(
        "a line has two records",
        every(h.probe(f"{path}.second_half", 1) == taken[0], implies(taken[0], reader.offers)),
    )
    bits = h.probe(f"{path}.bits", 64)
    h.lemma(
        "the stage has the last record",
        implies(held, taken, bits == pick(taken - 1, graph.records)),
    )

    gone = graph.small(taken - held)
    has_launch = h.probe(f"{path}.has_launch", 1)
    x = h.probe(f"{path}.index", StructLayout(image.POSITION_RECORD)).x
    h.lemma("the launch comes first", has_launch == gone.any())
    h.lemma(
        "`head` counts the nodes",
        run.head == Mux(gone > graph.node_count, graph.node_count, gone - has_launch),
    )
    h.lemma(
        "x counts the nodes", implies(has_launch & (run.head < graph.node_count), x == run.head)
    )
    h.lemma(
        "a list starts where the last ended",
        h.probe(f"{path}.edge_start", ID_BITS) == pick(run.head, graph.firsts),
    )
    h.lemma(
        "the parents are summed",
        h.probe(f"{path}.parents", ID_BITS) == pick(run.head, graph.parents_below),
    )
    return Reader(reader.memory, ~held & ~reader.walking & (reader.count == 0), takes)


def _span(graph: Graph, valid: Value, first: Value, last: Value) -> Value:
    return Cat(valid & (first[:BITS] <= e) & (last[:BITS] >= e) for e in range(len(graph.used)))


def _ring(h: Harness, run: Run) -> tuple[Reader, Value]:
    """The ring has each line from the tail's up to `loaded`, which this gives too."""
    graph, path, request = run.graph, "graph_buffer.local_edges", h.unit.requests[1]
    memory = _memory(h, 1, graph.edge_line, depth=3)
    wide = [h.probe(f"{path}.{name}", ID_BITS - 2) for name in ("tail_line", "loaded", "requested")]
    tail_line, loaded, requested = (value[:2] for value in wide)
    lines, first = Mux(run.launched, graph.edge_count + 3 >> 2, 0), pick(run.tail, graph.firsts)
    h.lemma("line numbers are small", Cat(value[2:] for value in wide) == 0)
    h.lemma(
        "`tail_line` has the last edge passed", tail_line == Mux(first.any(), first - 1 >> 2, 0)
    )
    h.lemma(
        "requests stay within the ring and the array",
        (requested <= tail_line + 2) & (requested <= lines),
    )
    h.lemma("each request is answered once", requested == loaded + memory.line.size + request.valid)
    h.lemma("the ring asks for single lines", memory.beat == 0)
    for n, burst in enumerate(memory.line.items):
        h.lemma(
            "edges come in order",
            implies(memory.line.used[n], burst.word == EDGES + loaded + n << 2, burst.last == 0),
        )
    h.lemma(
        "edges are asked for in order",
        implies(request.valid, request.payload.word + 4 == EDGES + requested << 2),
    )
    ring = ram_words(h, f"{path}.edges", LINE_BITS, 2)
    for n in range(len(graph.used) + 3 >> 2):
        there = ring[n % 2] == graph.edge_line(Const(n, 2))
        h.lemma("the ring is as memory", implies((tail_line <= n) & (loaded > n), there))
    return Reader(
        memory, (loaded == lines) & (requested == lines), requested != h.past(requested)
    ), loaded


def _streamer(h: Harness, run: Run, missed: Any) -> tuple[Reader, list[Value], Value]:
    """Give the edges of each list that is being streamed, and the one that is given."""
    m, graph, path = h.m, run.graph, "list_streamer"
    reader = _LineReader(h, f"{path}.reader", 2, graph.edge_line)
    child, walking = wires(h, f"{path}.child", ID_BITS), h.probe(f"{path}.walking", 1)
    new = Signal(StructLayout({"first": BITS, "last": BITS}))
    ends, walked = Signal(), Signal(BITS)
    lists = Line(h, "lists", 4, enters=fires(missed), leaves=ends, item=new)
    at = graph.small(lists.oldest.first + walked)
    m.d.comb += [new.first.eq(missed.payload.first), new.last.eq(missed.payload.last)]
    m.d.comb += ends.eq(fires(child) & (at == lists.oldest.last))
    m.d.sync += walked.eq(Mux(ends, 0, walked + fires(child)))

    extent = StructLayout({"lane": 2, "further": ID_BITS})
    queue, rest = QueueProbe(h, f"{path}.lists", extent, 2), h.probe(f"{path}.rest", extent)
    h.lemma("the streamer keeps each list", lists.size == queue.size + walking)
    h.lemma(
        "the streamer walks the oldest",
        Mux(walking, (rest.lane == at[:2]) & (rest.further + at == lists.oldest.last), walked == 0),
    )
    for (used, item), ahead in zip(queue.items, queue.ahead, strict=True):
        its = new.shape()(pick(ahead + walking, lists.items))
        h.lemma(
            "a list waits unchanged",
            implies(used, item.lane == its.first[:2], item.further + its.first == its.last),
        )

    spans, before = [], Const(0)
    for n, (used, its) in enumerate(zip(lists.used, lists.items, strict=True)):
        first = its.first if n else at
        low, high = first[2:] + EDGES, its.last[2:] + EDGES
        after = graph.small(before + Mux(used, its.last[2:] - first[2:] + 1, 0))
        h.lemma(
            "a list has edges that exist",
            implies(used, first <= its.last, its.last < graph.edge_count),
        )
        for reserved, place, line in reader.lines:
            of_it = reserved & (before <= place) & (place < after)
            h.lemma("lines come in the lists' order", implies(of_it, line + before == low + place))
        newest = reader.walking & (lists.size == n + 1)
        h.lemma(
            "the newest list is asked for",
            implies(newest, reader.last == high, reader.first >= low, reader.first <= high),
        )
        spans.append(_span(graph, used, first, its.last))
        before = after
    unasked = Mux(reader.walking, reader.last[:BITS] - reader.first[:BITS] + 1, 0)
    h.lemma(
        "the lists have just their lines",
        every(before == reader.count + unasked, implies(reader.walking, lists.some)),
    )
    given = member(fires(child), at, len(graph.used))
    return Reader(reader.memory, ~lists.some, fires(child) | fires(missed)), spans, given


class Edges:
    """Each edge of a node that has `ended` gives its child once. `given` has those that did."""

    def __init__(self, h: Harness, run: Run, ended: Value) -> None:
        m, graph, path = h.m, run.graph, "graph_buffer.local_edges"
        self.walking, step, on_chip = (
            h.probe(f"{path}.{n}", 1) for n in ("walking", "step", "on_chip")
        )
        self.rest = rest = h.probe(f"{path}.rest", LAYOUTS.child_list)
        finished = wires(h, f"{path}.finished", LAYOUTS.child_list)
        missed = wires(h, f"{path}.missed", EDGE_RANGE)
        self.at = at = Signal(BITS)
        """The next edge of the list in hand."""
        m.d.sync += at.eq(Mux(finished.ready, finished.payload.first, at + step))
        ring, loaded = _ring(h, run)
        streamer, spans, streamed = _streamer(h, run, missed)
        self.readers = [ring, streamer]
        self.resting = ~self.walking & ~missed.valid
        self.moves = step | fires(finished)

        walks = self.walking & ~rest.leaf
        where = Mux(on_chip, rest.last[2:BITS] < loaded, rest.first == at)
        h.lemma(
            "the walk is within its list",
            implies(walks, rest.first[:3] == at[:3], at <= rest.last[:BITS], where),
        )
        lost = missed.payload
        h.lemma(
            "a missed list has edges that exist",
            implies(missed.valid, lost.first <= lost.last, lost.last < graph.edge_count),
        )
        self.given = Signal.like(graph.used, name="given", reset_less=False)
        self.giving = (member(step, at, len(graph.used)), streamed)
        m.d.sync += self.given.eq(Mux(run.start, 0, self.given | self.giving[0] | streamed))
        spans += [
            _span(graph, walks, at, rest.last),
            _span(graph, missed.valid, lost.first, lost.last),
        ]
        places = [named(m, "span", span) for span in spans] + [self.given]
        due = named(m, "due", graph.edges_of(ended))
        for e in range(len(due)):
            h.lemma(
                "an edge of an ended node is in one place", one_if(due[e], (p[e] for p in places))
            )
