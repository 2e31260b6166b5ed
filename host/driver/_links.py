"""BlockMaestro's dependencies: the links, lists and counters of launches that overlap."""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spec import image
from ...spec.config import Config
from ...spec.errors import InputError
from ...spec.workload import Waypoint, Workload
from ..native.library import load_library
from ._builder import ImageBuilder
from ._queues import Plan

# The structs of links.cpp and lists.h.
_ROW_FIELDS = ("node", "size", "x", "y", "reach", "step", "guess", "known_end")
_LINK_FIELDS = ("overlap", "gated", "listed", "shared", "size", "line", "last")
_PATTERN_FIELDS = ("period", "rows", "step", "jump", "pad_before", "pad_after")
_ROW = np.dtype([(name, "<i8") for name in _ROW_FIELDS])
_LINK = np.dtype([(name, "<i8") for name in (*_LINK_FIELDS, *_PATTERN_FIELDS)])
_ITEM = np.dtype([(name, "<i4") for name in ("half", "row", "child", "stride", "count", "skip")])

_LIST_ALIGNMENT = 8 * image.LINE_BYTES
_COUNTERS = 1 << image.RANGE_ITEM["child"]
_MOST_COUNT = 255


@dataclass(frozen=True, eq=False, kw_only=True)
class Links:
    overlap: NDArray[np.int64]
    """For each row of the plan."""
    rows: NDArray[np.int64]
    commands: NDArray[np.uint32]
    """A `LINK` for each of `rows`."""
    counters: int
    """Their address."""
    first_counter: NDArray[np.int64]
    """For each row that is gated."""


def add_links(
    builder: ImageBuilder,
    workload: Workload,
    config: Config,
    plan: Plan,
    grids: Mapping[str, NDArray[np.integer]],
    guessed: Mapping[int, int],
) -> Links:
    """Place the lists and counters of a plan, whose rows have these `grids`.

    `guessed` has the launch of each row on which SEER speculates. None of its blocks retires before
    it leads, so to later rows it is like one that overlaps nothing.
    """
    rows = np.zeros(len(plan.step), _ROW)
    nodes = np.append(workload.first_block[:-1], workload.nodes_of(Waypoint.TRANSFER))
    rows["node"], rows["x"], rows["y"] = nodes[grids["launch"]], grids["x"], grids["y"]
    rows["size"] = rows["x"] * rows["y"] * grids["z"]
    rows["reach"], rows["step"] = plan.reach, plan.step
    guesses = {
        row: _counted(workload.guesses[guessed[row]].known, rows["size"][row])
        for row in sorted(guessed)
    }
    known = np.concatenate([np.zeros((0, 2), np.uint32), *(edges for edges, _ in guesses.values())])
    rows["guess"][[*guesses]], rows["reach"][[*guesses]] = 1, 0
    rows["known_end"][[*guesses]] = [len(edges) for edges, _ in guesses.values()]
    rows["known_end"] = rows["known_end"].cumsum()
    links, counts, items, lines = _link(workload, rows, known, config.encoding == "patterns")
    first = np.cumsum(rows["size"]) - rows["size"]
    for row, (_, own) in guesses.items():
        counts[first[row] :][: len(own)] = own

    counter = _number_counters(links, rows["size"], config.scan_slots // 2)
    gated = np.repeat(links["gated"] > 0, rows["size"])
    shift = np.repeat(counter - first, rows["size"])
    end = int(((counter + rows["size"] + links["pad_after"]) * links["gated"]).max())
    if end > _COUNTERS:
        raise InputError(f"maestro has {_COUNTERS:,} parent counters, and this needs {end:,}")
    counters = np.zeros(-(-end // 4), "<u4")
    counters.view(np.uint8)[np.flatnonzero(gated) + shift[gated]] = counts[gated]

    first_line = builder.next_address(_LIST_ALIGNMENT) // image.LINE_BYTES
    builder.add_array(_lists(items, lines, first_line, counter, plan), _LIST_ALIGNMENT)
    (linked,) = np.nonzero(links["gated"] | links["listed"])
    link = links[linked]
    commands = image.command(
        image.Opcode.LINK,
        slot=plan.slot[linked],
        counter=counter[linked],
        lists=(first_line + link["line"]) * image.LINE_BYTES,
        last_slot=plan.slot[link["last"]],
        last_turn=plan.turn[link["last"]] % 4,
        **{name: link[name] for name in ("gated", "listed", "shared", "size")},
        **{
            name: link[name] % (1 << image.LINK_COMMAND[name])
            for name in ("period", "rows", "step", "jump")
        },
    )
    address = builder.add_array(counters, image.COUNTER_ALIGNMENT) if end else 0
    return Links(
        overlap=links["overlap"],
        rows=linked,
        commands=commands,
        counters=address,
        first_counter=counter,
    )


def _counted(
    known: NDArray[np.uint32], blocks: int
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The edges of a guess that lists follow, in the children's order, and its blocks' counts.

    SEER takes 1 from each. A block with too many parents keeps another until its launch leads.
    """
    pairs = np.ascontiguousarray(known, "<u4").reshape(-1).view("<u8")
    if (pairs[1:] <= pairs[:-1]).any():  # the analysis gives them in order
        pairs = np.unique(pairs)
    edges = pairs.view("<u4").reshape(-1, 2)
    parents = np.bincount(edges[:, 1], minlength=blocks)
    crowded = parents >= _MOST_COUNT
    return edges[~crowded[edges[:, 1]]], np.where(crowded, 1, parents) + 1


def _link(
    workload: Workload, rows: NDArray[np.void], known: NDArray[np.uint32], patterns: bool
) -> tuple[Any, ...]:
    """Each row's `_LINK`, each of their blocks' counts, the lists' items, and their lines."""
    native = load_library(Path(__file__).with_name("links.cpp"))
    native.links_make.restype = ctypes.c_void_p
    links, counts = np.zeros(len(rows), _LINK), np.zeros(rows["size"].sum(), np.uint8)
    sizes = np.array([len(rows), workload.nodes, patterns, 0, 0], np.int64)
    arrays = (
        np.ascontiguousarray(workload.child_start, np.int64),
        np.ascontiguousarray(workload.children, np.uint32),
        np.ascontiguousarray(known),
    )
    made = native.links_make(*(a.ctypes for a in (sizes, rows, *arrays, links, counts)))
    if not made:
        raise MemoryError
    items = np.zeros(sizes[3], _ITEM)
    native.links_take(ctypes.c_void_p(made), items.ctypes)
    return links, counts, items, int(sizes[4])


def _number_counters(
    links: NDArray[np.void], sizes: NDArray[np.int64], group: int
) -> NDArray[np.int64]:
    """Each gated row's first counter. One that would straddle two groups begins with the second."""
    first, end = np.zeros(len(links), np.int64), 0
    (gated,) = np.nonzero(links["gated"])
    columns = (gated, links["pad_before"][gated], sizes[gated], links["pad_after"][gated])
    for row, before, size, after in zip(*(column.tolist() for column in columns), strict=True):
        end += before
        if end % group + size > group:
            end += -end % group
        first[row], end = end, end + size + after
    return first


def _lists(
    items: NDArray[np.void], lines: int, first_line: int, counter: NDArray[np.int64], plan: Plan
) -> NDArray[np.uint32]:
    halves = np.zeros((2 * lines, 2), "<u4")
    ranges, rest = items[items["row"] >= 0], items[items["row"] < 0]
    has_second = np.zeros(2 * lines + 1, bool)
    has_second[items["half"]] = items["half"] % 2
    halves[ranges["half"]] = image.pack(
        image.RANGE_ITEM,
        child=(counter[ranges["row"]] + ranges["child"]) % _COUNTERS,
        turn=plan.turn[ranges["row"]] % 4,
        slot=plan.slot[ranges["row"]],
        flag=has_second[ranges["half"] + 1],
        **{name: ranges[name] for name in ("stride", "count", "skip")},
    )
    halves[rest["half"]] = image.pack(
        image.CONTINUATION_ITEM, line=first_line + rest["child"], lines=rest["count"], flag=1
    )
    return halves
