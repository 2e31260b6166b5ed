"""Why one block waits for another."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...spec.errors import InputError
from ..cuda.operations import Allocate, Capture, Copy, Launch, Memset
from ..footprint import READ, WRITE
from ..interpreter import kernel_name
from ..ptx import instruction_text
from ._analyst import Analyst
from ._foresee import why_widened
from ._graph import KINDS, DependencyGraph
from ._listing import EVERY_BLOCK, list_edges
from ._tracker import transfer_boxes

_KIND_OF_USES = {(WRITE, READ): "RAW", (READ, WRITE): "WAR", (WRITE, WRITE): "WAW"}
_VERBS = {READ: "reads", WRITE: "writes"}
_GUESSES = {"allocation": "its whole allocation", "anywhere": "all memory"}


@dataclass(frozen=True, eq=False)
class _Touch:
    """The bytes of one instruction or transfer, as ascending runs that do not meet."""

    use: int
    text: str
    low: NDArray[np.int64]
    high: NDArray[np.int64]


def explain_edge(
    capture: Capture, graph: DependencyGraph, parent: tuple[int, int], child: tuple[int, int]
) -> str:
    """In words, the bytes and the instructions behind an edge of `foresee`'s graph.

    Each end is a launch and a block. If there is no such edge, it says why not.
    """
    for launch, block in (parent, child):
        if not 0 <= launch < len(graph.launches):
            raise InputError(f"there is no launch {launch}; there are {len(graph.launches)}")
        if not 0 <= block < (size := prod(graph.launches[launch].grid)):
            raise InputError(f"launch {launch} has no block {block}; it has {size}")
    if parent[0] >= child[0]:
        raise InputError(f"a parent's launch must come before its child's, launch {child[0]}")

    rows = next(edges.rows for edges in list_edges(graph) if edges.launch == child[0])
    rows = rows[
        (rows["parent_launch"] == parent[0])
        & np.isin(rows["parent_block"], (parent[1], EVERY_BLOCK))
        & np.isin(rows["child_block"], (child[1], EVERY_BLOCK))
    ]
    first, second = (
        f"block {block} of launch {launch} ({kernel_name(graph.launches[launch].kernel)})"
        for launch, block in (parent, child)
    )
    if child[0] - parent[0] <= graph.launches[child[0]].wave:
        verb = "waits for" if len(rows) else "has no edge from"
        return f"{second} {verb} {first}, as declared with DepLink"
    above, between, below = _touches(capture, parent, child)
    allocations = [op for op in capture.operations if isinstance(op, Allocate)]
    if heap := graph.heap:
        allocations.append(
            Allocate(address=heap.start, size=len(heap), kind="device", name="the device heap")
        )
    reasons = list(_conflicts(above, below, allocations))
    if rows["through_copy"].any():
        reasons += [
            *_conflicts(above, between, allocations),
            *_conflicts(between, below, allocations),
        ]
    if len(rows):
        kinds = ", ".join(name for name, bit in KINDS.items() if (rows["kind"] == bit).any())
        return "\n".join([f"{second} waits for {first}: {kinds}", *reasons])
    if reasons:
        heading = f"{second} follows {first} through others, which wrote these bytes between them"
        return "\n".join([heading, *reasons])
    return f"{second} has no edge from {first}: neither writes a byte that the other touches"


def _touches(
    capture: Capture, parent: tuple[int, int], child: tuple[int, int]
) -> tuple[list[_Touch], list[_Touch], list[_Touch]]:
    """Those of the parent, of the transfers between the two, and of the child."""
    analyst, launch = Analyst(), 0
    ends: list[list[_Touch]] = []
    between: list[_Touch] = []
    for operation in analyst.follow(capture):
        if isinstance(operation, Launch):
            if launch in (parent[0], child[0]):
                who, block = ("the child", child[1]) if ends else ("the parent", parent[1])
                ends.append(list(_block_touches(analyst, operation, block, who)))
            launch += 1
        elif isinstance(operation, Copy | Memset) and len(ends) == 1:
            who = f"a {type(operation).__name__.lower()} before launch {launch}"
            for box in np.split(boxes := transfer_boxes(operation), len(boxes) or 1):
                between += [_touch(box, f"{who} {_VERBS[use]} them") for use in box["use"]]
    return ends[0], between, ends[1]


def _block_touches(analyst: Analyst, launch: Launch, block: int, who: str) -> Iterator[_Touch]:
    prediction = analyst.footprint(launch, [block], by_line=True)
    boxes = prediction.boxes
    analysis = analyst.analysis(launch)
    for line, use in sorted(set(boxes[["line", "use"]].tolist())):
        candidates = (*analysis.accesses, *analysis.accesses_at(line))
        access = next(a for a in candidates if a.instruction.line == line and a.use & use)
        instruction = access.instruction
        text = f"{who} {_VERBS[use]} them at {instruction.place}: {instruction_text(instruction)}"
        if access.is_launch:
            text += "\n      it launches a grid, so it stands for all memory"
        elif reach := prediction.fallbacks.get(line):
            text += f"\n      its address {why_widened(access)}, so it stands for {_GUESSES[reach]}"
        yield _touch(boxes[(boxes["line"] == line) & (boxes["use"] == use)], text)


def _touch(boxes: NDArray[np.void], text: str) -> _Touch:
    each = np.repeat(boxes, boxes["rows"])
    row = np.arange(len(each)) - np.repeat(
        np.cumsum(boxes["rows"], dtype=np.int64) - boxes["rows"], boxes["rows"]
    )
    low = each["address"].astype(np.int64) + row * each["stride"].astype(np.int64)
    order = np.argsort(low)
    low, high = low[order], np.maximum.accumulate((low + each["width"].astype(np.int64))[order])
    apart = np.append(True, low[1:] > high[:-1])
    return _Touch(int(boxes["use"][0]), text, low[apart], high[np.roll(apart, -1)])


def _conflicts(
    earlier: list[_Touch], later: list[_Touch], allocations: list[Allocate]
) -> Iterator[str]:
    for one, other in product(earlier, later):
        if not (kind := _KIND_OF_USES.get((one.use, other.use))):
            continue
        # Between two neighbouring bounds, each of the two has all of the bytes or none.
        bounds = np.unique(np.concatenate([one.low, one.high, other.low, other.high]))
        both = np.logical_and(*(_holds(touch, bounds[:-1]) for touch in (one, other)))
        for allocation in allocations if both.any() else ():
            offsets = (bounds - allocation.address).clip(0, allocation.size)
            if (sizes := np.diff(offsets) * both).any():
                where = f"{allocation.name}, from offset {offsets[np.argmax(sizes > 0)]:,}"
                heading = f"  {kind} on {sizes.sum():,} bytes of {where}"
                yield "\n    ".join([heading, one.text, other.text])


def _holds(touch: _Touch, addresses: NDArray[np.int64]) -> NDArray[np.bool_]:
    begun, ended = (np.searchsorted(edge, addresses, "right") for edge in (touch.low, touch.high))
    return begun > ended
