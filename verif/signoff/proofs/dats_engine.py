"""DATS as a whole, on every graph up to a size, with any memory and any SMs."""

from functools import partial

from amaranth import Cat, Mux, Signal, Value

from ....hw.bits import member, pick
from ....hw.scheduler.dats.engine import Dats
from ....hw.scheduler.dats.level_gate import LevelGate
from ....hw.scheduler.dats.update_router import UpdateRouter
from ....hw.scheduler.layouts import GRAPH, ID_BITS
from ....hw.streams import fires, named
from ._dats_graph import BITS, LAYOUTS, SLOTS, Graph
from ._dats_readers import Edges, Run, records
from ._dats_units import Counting
from ._dats_window import finished_marks, nodes_advance, updates_arrive
from ._surroundings import (
    SMALLEST,
    brief,
    every,
    flag,
    implies,
    sweeping,
    wires,
)
from .harness import Harness
from .proof import Fault, Proof


def _blocks(h: Harness, run: Run, bound: Value) -> tuple[Signal, Signal]:
    """SMs that take blocks when they like, and retire them in any order.

    Give the nodes that have begun, and those that have ended.
    """
    m, graph, block, retired = h.m, run.graph, h.unit.block, h.unit.retired
    nodes = len(graph.nodes)
    begun, ended = Signal(nodes), Signal(nodes)
    leaving = h.free(BITS, "leaving")
    m.d.comb += retired.valid.eq((begun & ~ended).bit_select(leaving, 1))
    m.d.comb += retired.payload.eq(pick(leaving, graph.lists))
    joined = wires(h, "graph_buffer.joined", LAYOUTS.child_list)
    joining = named(
        m,
        "joining",
        Cat(joined.valid & run.has_slot(n) & (joined.payload.place == n % 8) for n in graph.nodes),
    )
    offered = named(m, "offered", Cat(block.valid & (block.payload.x == n) for n in graph.nodes))
    ending = member(fires(retired), leaving, nodes) | Mux(joined.ready, joining, 0)
    m.d.sync += begun.eq(Mux(run.start, 0, begun | Mux(block.ready, offered, 0)))
    m.d.sync += ended.eq(Mux(run.start, 0, ended | ending))

    followed = named(m, "followed", graph.edges_of(ended))
    h.check(
        "a block is a node of the graph",
        implies(block.valid, block.payload.x < graph.node_count, (offered & graph.joins) == 0),
    )
    h.check("no block starts twice", (offered & begun) == 0)
    for n in graph.nodes:
        h.check(
            "no block starts, and no join node ends, before its parents have ended",
            implies(offered[n] | joining[n], (graph.entering[n] & ~followed) == 0),
        )
        h.check(
            "a block's ticket has its list",
            implies(offered[n], block.payload.ticket.children == graph.lists[n]),
        )
    level = graph.small(pick(block.payload.x, graph.levels))
    near = (ended[n] | (graph.levels[n] + bound > level) for n in graph.nodes)
    h.check("no block starts beyond the level bound", implies(block.valid & bound.any(), *near))
    return begun, ended


def _engine(h: Harness, nodes: int, edges: int) -> None:
    m, unit, graph = h.m, h.unit, Graph(h, nodes, edges)
    active = sweeping(h, SLOTS)
    start, finish = h.probe("start", 1), h.probe("finish", 1)
    head, end = (h.probe(f"graph_buffer.window.{name}", ID_BITS) for name in ("head", "end_"))
    run = Run(graph, start, h.ever(start), head[:BITS], graph.small(end - SLOTS))
    bound = Signal(2)
    m.d.comb += [
        unit.level_bound.eq(h.free(2, "level_bound")),
        unit.launch.payload.eq(graph.command),
    ]
    m.d.sync += bound.eq(Mux(start, unit.level_bound, bound))

    counting = Counting(h, graph)
    begun, ended = _blocks(h, run, bound)
    h.assume(
        "`launch` comes after the sweep, while not busy, once all has landed",
        implies(unit.launch.valid, ~active, ~unit.busy, counting.scratch.open == 0),
    )
    status = unit.status
    h.check("no fault is reported", ~(status.underflow | status.bad_graph | status.bad_shape))
    over = run.launched & ~unit.busy
    h.check(
        "it is busy until all nodes have ended", implies(over, ended + 1 == 1 << graph.node_count)
    )

    h.lemma("the table finds no underflow", ~counting.table.underflow)
    walk = Edges(h, run, ended)
    readers = [records(h, run), *walk.readers]
    complete, routing = updates_arrive(h, run, counting, walk, bound)
    dirty, between = (
        h.probe("graph_buffer.window.dirty", 3),
        ~flag(h, "running", up=start, down=finish),
    )
    nodes_advance(h, run, counting, walk, complete, begun, ended, between | dirty.any())
    h.lemma(
        "the window is within the graph",
        every(
            head <= graph.node_count,
            end >= SLOTS,
            end <= head[:BITS] + SLOTS,
            head[:BITS] <= end[1:BITS] << 1,
        ),
    )
    h.lemma(
        "the graph is kept",
        h.probe("graph", GRAPH).as_value() == Mux(run.launched | start, graph.command, 0),
    )
    resting = Cat(
        run.tail == Mux(run.launched, graph.node_count, 0),
        counting.resting,
        walk.resting,
        ~routing,
        *(r.resting for r in readers),
    ).all()
    h.lemma("all rests between graphs", implies(between & run.launched | finish, resting))
    h.lemma(
        "nothing comes before the first graph",
        implies(~run.launched, between, dirty == 0, bound == 0, resting),
    )
    h.lemma(
        "`busy` follows the graph",
        Mux(
            start,
            unit.busy & between & ~finish & (counting.scratch.open == 0),
            unit.busy == (~between & ~finish),
        )
        & ~(finish & between),
    )
    h.lemma("no graph comes in the sweep", implies(active, ~start, ~run.launched))
    h.lemma(
        "no node loads while marks are cleared",
        every(dirty <= SLOTS, implies(dirty.any() & ~between, head == 0)),
    )
    for slot, word in enumerate(finished_marks(h)):
        h.lemma(
            "marks are cleared",
            implies(
                (between | dirty.any()) & (dirty <= slot) & (unit.sweep.index > slot), ~word.mark
            ),
        )

    memories = [counting.scratch.owed, *(reader.memory.owed for reader in readers)]
    owed = Cat(~unit.block.ready, unit.block.valid, begun & ~ended, *memories)
    moves = Cat(
        counting.works,
        walk.moves,
        dirty,
        h.probe("graph_buffer.window.advance", 1),
        *(r.moves for r in readers),
    )
    brief(h, h.check, "it never waits for nothing", unit.busy & ~owed.any() & ~moves.any(), 3)

    h.hint("prompt records and SMs", unit.block.ready & readers[0].memory.prompt)
    h.hint("a prompt launch", unit.launch.valid == (~active & ~unit.busy))
    h.hint("one parent", (graph.firsts[1] == graph.edge_count) & (graph.joins == 0))
    h.cover("a graph with an edge ends", over & (graph.edge_count != 0))
    h.cover("an update is deferred", status.deferred)
    h.cover("a list is streamed", status.streamed)
    h.cover("a second graph starts", start & run.launched)


PROOFS = [
    Proof(
        "dats",
        "Window of 4; any graph of up to 9 nodes and 9 edges",
        partial(Dats, SMALLEST),
        partial(_engine, nodes=9, edges=9),
        [
            Fault(
                "the router counts a child twice",
                UpdateRouter.elaborate,
                "update.amount.eq(1), update.void",
                "update.amount.eq(2), update.void",
                breaks="no fault is reported",
            ),
            Fault(
                "the gate opens one level too many",
                LevelGate.elaborate,
                "levels_left.eq(self.level_bound)",
                "levels_left.eq(self.level_bound + 1)",
                breaks="no block starts beyond",
            ),
        ],
        induction=3,
        searcher="bmc3 -g",
    )
]
