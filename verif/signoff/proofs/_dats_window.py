"""Lemmas that follow each update and each node through DATS's window."""

from typing import Any

from amaranth import Cat, Mux, Signal, Value
from amaranth.lib.data import StructLayout

from ....hw.bits import pick
from ....hw.scheduler.layouts import ID_BITS
from ....hw.streams import fires, named
from ._dats_graph import BITS, LAYOUTS, SLOTS
from ._dats_readers import Edges, Run
from ._dats_units import Counting
from ._surroundings import (
    QueueProbe,
    count_of,
    every,
    implies,
    one_if,
    ram_words,
    wires,
)
from .harness import Harness


def _gate(h: Harness, run: Run, bound: Value) -> Value:
    """Give the number of nodes that have been opened."""
    graph, path = run.graph, "level_gate"
    gate, opened = wires(h, f"{path}.open", LAYOUTS.place_bits), Signal(BITS)
    h.m.d.sync += opened.eq(Mux(run.start, 0, opened + fires(gate)))
    queue, entering = (
        QueueProbe(h, f"{path}.ends_level", 1, SLOTS),
        wires(h, f"{path}.i", 1, ready=False),
    )
    h.lemma(
        "the gate follows the bound",
        every(h.probe(f"{path}.enabled", 1) == bound.any(), gate.payload == opened[:3]),
    )
    h.lemma(
        "the gate has each node",
        opened + queue.size + entering.valid == Mux(bound.any(), run.head, 0),
    )
    for (used, mark), ahead in zip(
        [*queue.items, (entering.valid, entering.payload)], [*queue.ahead, queue.size], strict=True
    ):
        h.lemma(
            "the gate has each mark",
            implies(used, mark == graph.ends_level.bit_select(opened + ahead, 1)),
        )
    left, lately = h.probe(f"{path}.levels_left", 16), h.probe("level_ended", 1)
    reach = named(h.m, "reach", bound + pick(run.tail, graph.levels))
    h.lemma(
        "the gate counts levels",
        implies(
            bound,
            left[2:] == 0,
            left[:2] + lately + pick(opened, graph.levels) == reach,
            h.probe(f"{path}.any_left", 1) == left.any(),
        ),
    )
    h.lemma(
        "opened nodes are within the bound", implies(opened, pick(opened - 1, graph.levels) < reach)
    )
    return opened


def updates_arrive(
    h: Harness, run: Run, counting: Counting, edges: Edges, bound: Value
) -> tuple[list[Value], Value]:
    """Each update is applied once. Give whether each node has had all, and any is routed."""
    m, graph, update = h.m, run.graph, counting.table.update
    opened, limit = _gate(h, run, bound), h.probe("limit", ID_BITS)[:BITS]
    local = wires(h, "update_router.local", ID_BITS)
    routed = [
        (local.valid, local.payload),
        (h.probe("update_router.held", 1), h.probe("update_router.child", ID_BITS)),
    ]
    for used, child in routed:
        h.lemma("a child exists", implies(used, child < graph.node_count))
    complete = []
    for n in graph.nodes:
        sent, applied = Signal(BITS, name=f"sent{n}"), Signal(BITS, name=f"applied{n}")
        its = (
            update.valid & ~update.payload.void & run.has_slot(n) & (update.payload.place == n % 8)
        )
        m.d.sync += sent.eq(
            Mux(run.start, 0, sent + count_of((e & graph.entering[n]).any() for e in edges.giving))
        )
        m.d.sync += applied.eq(
            Mux(run.start, 0, applied + Mux(its, update.payload.amount[:BITS], 0))
        )
        needed = graph.small(graph.parents[n] + bound.any())
        between = count_of(used & (child[:BITS] == n) for used, child in routed)
        h.lemma(
            "`sent` counts the edges given",
            every(sent == count_of(edges.given & graph.entering[n]), sent <= graph.parents[n]),
        )
        h.lemma(
            "every update is somewhere", sent + (opened > n) == applied + counting.away[n] + between
        )
        h.lemma("only what was sent is deferred", counting.deferred[n] + between <= sent)
        h.lemma("the table has no update from beyond the window", implies(limit <= n, applied == 0))
        count = counting.states.slots[n % SLOTS].count
        h.lemma(
            "a count is the parents less the updates",
            implies(run.has_slot(n), count == Mux(run.head > n, needed, 0) - applied),
        )
        complete.append(named(m, "complete", (run.head > n) & (applied == needed)))
    for n in range(len(graph.nodes), len(graph.nodes) + SLOTS):
        h.lemma(
            "a slot without a node has no count",
            implies(run.has_slot(n), counting.states.slots[n % SLOTS].count == 0),
        )
    return complete, routed[0][0] | routed[1][0]


def nodes_advance(
    h: Harness,
    run: Run,
    counting: Counting,
    edges: Edges,
    complete: list[Value],
    begun: Value,
    ended: Value,
    clean: Value,
) -> None:
    """A node that has had all its updates is in one place, from its wake until the tail passes."""
    graph, path = run.graph, "graph_buffer.local_nodes"
    stored = StructLayout({"node": LAYOUTS.node, "lap": 1})
    words, picked = (
        ram_words(h, f"{path}.nodes", stored, SLOTS),
        h.probe(f"{path}.read_data", stored),
    )
    marks = finished_marks(h)
    joined = wires(h, "graph_buffer.joined", LAYOUTS.child_list)
    done = wires(h, "graph_buffer.done", LAYOUTS.done, ready=False)
    for n in range(len(graph.nodes) + SLOTS):
        slot, lap, inside = n % SLOTS, n // SLOTS % 2, named(h.m, "inside", run.has_slot(n))
        found = h.probe(f"{path}.found", 1) & (h.probe(f"{path}.slot", 2) == slot)
        joins, walked, leaves = (
            used & (item.place[:-1] == slot)
            for used, item in (
                (joined.valid, joined.payload),
                (edges.walking, edges.rest),
                (done.valid, done.payload),
            )
        )
        marked = ~clean & (marks[slot].mark != lap)
        before = [counting.states.slots[slot].due, counting.ready.members[slot], found, joins]
        after = [walked, leaves, marked]
        if n not in graph.nodes:
            h.lemma("a slot without a node is empty", implies(inside, Cat(*before, *after) == 0))
            continue
        its, running = graph.lists[n], begun[n] & ~ended[n]
        h.lemma(
            "a complete node is in one place",
            implies(
                inside,
                one_if(complete[n], [*before, running, *after]),
                ended[n] == Cat(after).any(),
            ),
        )
        h.lemma(
            "nodes outside are untouched or ended",
            inside | Mux(run.tail > n, ended[n] & complete[n], ~ended[n] & ~begun[n]),
        )
        h.lemma(
            "only a join node ends without a block",
            Mux(graph.joins[n], ~begun[n], implies(ended[n], begun[n])),
        )
        for used, word in ((run.head > n, words[slot]), (found, picked)):
            same = [
                word.node[name] == its[name] for name in ("first", "last", "leaf", "ends_level")
            ]
            h.lemma(
                "a node is kept unchanged",
                implies(
                    inside & used,
                    *same,
                    word.node.x == n,
                    word.node.join == graph.joins[n],
                    word.lap == lap,
                ),
            )
        h.lemma(
            "a join node gives its list",
            implies(inside & joins, joined.payload == its, graph.joins[n]),
        )
        same = [edges.rest[name] == its[name] for name in ("place", "last", "leaf", "ends_level")]
        h.lemma(
            "a node's list is walked", implies(inside & walked, *same, edges.at >= graph.firsts[n])
        )
        h.lemma(
            "a node is marked in its lap", implies(inside & leaves, done.payload.place == its.place)
        )
        for used, word in ((leaves, done.payload), (marked, marks[slot])):
            h.lemma(
                "a mark has its list's end",
                implies(
                    inside & used,
                    word.line == its.last[2:],
                    word.leaf == its.leaf,
                    word.ends_level == its.ends_level,
                ),
            )


def finished_marks(h: Harness) -> list[Any]:
    entry = StructLayout({"mark": 1, "line": ID_BITS - 2, "leaf": 1, "ends_level": 1})
    return ram_words(h, "graph_buffer.window.finished", entry, SLOTS)
