"""What the analysis can tell of two launches in a row: whether data hides their dependencies."""

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..cuda.operations import Copy, Launch, Memset
from ..footprint import READ, WRITE
from ._analyst import Analyst
from ._contraction import Bundle, bundles
from ._graph import KINDS
from ._tracker import Tracker, transfer_boxes

GATHERS, SCATTERS, DEEP = 1, 2, 4
"""The bits of the feature `tree`."""

_NEARLY_ALL = 7 / 8
_MOST_ROWS = 1 << 22
_Boxes = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class Pair:
    """Those fields of a `Guess`."""

    tree: int
    known: NDArray[np.uint32]


def examine(analyst: Analyst, parent: Launch, child: Launch) -> Pair | None:
    """None unless the child waits for nearly all of the parent, and only because of data."""
    launches, parents = (parent, child), range(prod(parent.grid))
    boxes = [analyst.predict(launch).boxes for launch in launches]
    active = [len(np.unique(each["block"])) for each in boxes]
    if not all(active) or not _is_whole(_edges(analyst, launches, boxes).values(), parents, active):
        return None
    static = [analyst.predict(launch, static=True) for launch in launches]
    edges = _edges(analyst, launches, [each.boxes for each in static])
    reads = edges.get(KINDS["RAW"], [])
    tree = _tree_class(analyst, parent, child)
    # SEER holds stores back, so a flag that every block sets does not keep it from a gather.
    binding = [reads] if tree else edges.values()
    if _is_whole(binding, parents, active) or count_rows(reads, parents) > _MOST_ROWS:
        return None
    return Pair(tree, rows_of(reads, parents))


def likeness(analyst: Analyst, launch: Launch) -> Hashable:
    """Equal for launches that `examine` cannot tell apart, such as those of a loop's steps."""
    whole, static = analyst.predict(launch), analyst.predict(launch, static=True)
    digests = (hashlib.sha256(each.boxes.tobytes()).digest() for each in (whole, static))
    return launch.module, launch.kernel, launch.grid, *digests, frozenset(whole.covers.items())


def _edges(
    analyst: Analyst, launches: Sequence[Launch], boxes: Sequence[_Boxes]
) -> dict[int, list[Bundle]]:
    """By kind, those between two launches that have these footprints."""
    tracker = Tracker()
    for allocation in analyst.allocations.values():
        tracker.add(allocation)
    for launch, footprint in zip(launches, boxes, strict=True):
        tracker.add(launch, footprint)
    return [*bundles(tracker.graph())][-1]


def _is_whole(kinds: Iterable[list[Bundle]], parents: range, active: Sequence[int]) -> bool:
    """Whether nearly every child waits for nearly every parent, of those that touch memory."""
    found = [bundle for alike in kinds for bundle in alike]
    wide = [b for b in found if b.all_to_all and len(b.parents) >= _NEARLY_ALL * active[0]]
    waiting = np.unique(np.concatenate([np.zeros(0, np.int64), *(b.children for b in wide)]))
    rest = [b for b in found if not np.isin(b.children, waiting).all()]
    if count_rows(rest, parents) <= _MOST_ROWS:
        counts = np.bincount(rows_of(rest, parents)[:, 1])
        waiting = np.union1d(waiting, np.flatnonzero(counts >= _NEARLY_ALL * active[0]))
    return len(waiting) >= _NEARLY_ALL * active[1]


def _tree_class(analyst: Analyst, parent: Launch, child: Launch) -> int:
    found = 0
    sides = (GATHERS, child, READ, parent), (SCATTERS, parent, WRITE, child)
    for bit, launch, use, other in sides:
        tree, covers = analyst.analysis(launch).address_tree, analyst.predict(launch).covers
        boxes = analyst.predict(other).boxes
        boxes = boxes[boxes["use"] != use]
        for number, node in enumerate(tree.nodes):
            spans = covers.get(node.instruction.line, ())
            if node.loads and node.use & use and any(_touch(boxes, *span) for span in spans):
                found |= bit | DEEP * tree.is_deep(number)
    return found


def may_conflict(analyst: Analyst, launch: Launch, transfer: Copy | Memset) -> bool:
    """Whether the one writes within the span of something that the other touches."""
    boxes, ends = analyst.predict(launch).boxes, transfer_boxes(transfer)
    return any(
        _touch(boxes[(boxes["use"] | end["use"]) & WRITE > 0], int(end["address"]), int(extent))
        for end, extent in zip(ends, _extents(ends), strict=True)
    )


def _extents(boxes: _Boxes) -> NDArray[np.uint64]:
    extents: NDArray[np.uint64] = boxes["width"] + (boxes["rows"] - 1) * boxes["stride"]
    return extents


def _touch(boxes: _Boxes, start: int, size: int) -> bool:
    low = boxes["address"]
    return bool(((low < start + size) & (low + _extents(boxes) > start)).any())


def _from(found: Iterable[Bundle], parents: range) -> Iterator[Bundle]:
    """The edges from these blocks, which are numbered from 0."""
    for above, below, all_to_all in found:
        kept = (above >= parents.start) & (above < parents.stop)
        yield Bundle(above[kept] - parents.start, below if all_to_all else below[kept], all_to_all)


def count_rows(found: Iterable[Bundle], parents: range) -> int:
    """No fewer than `rows_of` would give."""
    return sum(
        len(above) * (len(below) if all_to_all else 1)
        for above, below, all_to_all in _from(found, parents)
    )


def rows_of(found: Iterable[Bundle], parents: range) -> NDArray[np.uint32]:
    """Distinct rows of one of these parents and its child, in the order of the children."""
    parts = [
        ((below[:, None] if all_to_all else below) << 32 | above).ravel()
        for above, below, all_to_all in _from(found, parents)
    ]
    pairs = np.concatenate([np.zeros(0, "<i8"), *parts])
    pairs.sort()
    return pairs[np.diff(pairs, prepend=-1) != 0].view("<u4").reshape(-1, 2)
