"""blocks.csv, launches.csv and spawns.csv: where and when each happened."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...spec.image import STAMPS
from ...spec.nesting import Spawn
from ...spec.progress import Progress, silent
from ...spec.result import Run
from ...spec.workload import Workload
from .text import no_formula

_ROWS_AT_ONCE = 1 << 15
_KINDS = [kind.name.lower() for kind in Spawn]
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_blocks(workload: Workload, run: Run, path: Path, progress: Progress = silent) -> None:
    """One row per row of the log, in program order."""
    order = np.argsort(block_numbers(workload, run.log), kind="stable")
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write("launch,block,name,sm,start,end\n")
        for low in range(0, len(run.log), _ROWS_AT_ONCE):
            progress(f"Writing {run.scheduler}/{path.name}", low, len(run.log))
            log = run.log.take(order[low : low + _ROWS_AT_ONCE])
            # Formatting a million integers one by one takes longer than all the rest of a report.
            template = _joined(
                *(log["launch"], b",", log["block"], b",%s,"),
                *(log["sm"], b",", log["start"], b",", log["end"], b"\n"),
            )
            file.write(template % tuple(_cells(names_in(workload, log))))


def write_launches(workload: Workload, times: NDArray[np.void], path: Path) -> None:
    """One row per launch, with the times that the scheduler stamped."""
    issue, first = workload.issue.steps[workload.steps()[0]], workload.first_block
    columns = {
        "urgent": issue["urgent"].astype(np.uint8),
        "blocks": np.diff(first),
        **{name: times[name] for name in STAMPS},
    }
    cells = [part for column in columns.values() for part in (b",", column)]
    template = _joined(np.arange(len(times)), b",%s,%s", *cells, b"\n")
    names = _cells([workload.names[block] for block in first[:-1].tolist()])
    known = workload.issue.names
    streams = _cells([known[n] if known else str(n) for n in issue["stream"].tolist()])
    text = ",".join(["launch", "name", "stream", *columns]) + "\n"
    text += template % tuple(chain.from_iterable(zip(names, streams, strict=True)))
    path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_spawns(workload: Workload, times: NDArray[np.void], path: Path) -> None:
    """One row for each launch or wait that a block asked for."""
    assert workload.nested
    spawns, first = workload.nested.spawns, workload.flat.first_block
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("launch,block,kind,child,asked,taken,resumed\n")
        for low in range(0, len(spawns), _ROWS_AT_ONCE):
            rows, when = spawns[low : low + _ROWS_AT_ONCE], times[low : low + _ROWS_AT_ONCE]
            launch = np.searchsorted(first, rows["block"], "right") - 1
            template = _joined(
                *(launch, b",", rows["block"] - first[launch], b",%s,"),
                *(when["asked"], b",", when["taken"], b",", when["resumed"], b"\n"),
            )
            file.write(
                template
                % tuple(
                    "wait," if kind == Spawn.WAIT else f"{_KINDS[kind]},{child}"
                    for kind, child in rows[["kind", "launch"]].tolist()
                )
            )


def names_in(workload: Workload, log: NDArray[np.void]) -> list[str]:
    """The name of each row's block; empty where a faulty log names no block of the workload.

    It costs as much as the span of the blocks, because a workload spells names fastest by slice.
    """
    blocks = block_numbers(workload, log)
    low, high = int(blocks.min(initial=workload.blocks)), int(blocks.max(initial=0))
    span = np.array([*workload.names[low : high + 1], ""], object)
    return span[blocks - low].tolist()


def block_numbers(workload: Workload, log: NDArray[np.void]) -> NDArray[np.int64]:
    """Each row's block in program order; one past the last if the workload has no such block."""
    first = workload.first_block
    blocks = first.take(log["launch"], mode="clip") + log["block"]
    blocks[blocks >= first[1:].take(log["launch"], mode="clip")] = workload.blocks
    return blocks


def places_in(workload: Workload, log: NDArray[np.void]) -> NDArray[np.int64]:
    """Each block's place in `log`, or -1."""
    places = np.full(workload.blocks + 1, -1)
    places[block_numbers(workload, log)] = np.arange(len(log))
    return places


def _cells(names: list[str]) -> list[str]:
    together = "\0" + "\0".join(names)
    if _NEEDS_QUOTES.search(together) or re.search(r"\0['=+\-@]", together):
        return list(map(_cell, names))
    return names


def _cell(name: str) -> str:
    name = no_formula(name)
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name


def _joined(first: NDArray[np.integer], *rest: NDArray[np.integer] | bytes) -> str:
    """Row by row, each column's number in decimal or the given bytes."""
    planes: list[NDArray[np.uint8]] = []  # one per character of a row; 0 is no character
    for part in (first, *rest):
        if isinstance(part, bytes):
            planes += (np.full(len(first), byte, np.uint8) for byte in part)
        else:
            planes += _digits(part)
    return np.stack(planes).tobytes("F").replace(b"\0", b"").decode("ascii")


def _digits(column: NDArray[np.integer]) -> list[NDArray[np.uint8]]:
    rest = np.abs(column)
    most = int(rest.max())
    rest = rest.astype(np.min_scalar_type(most))
    planes: list[NDArray[np.uint8]] = []
    for place in range(len(str(most))):
        higher = rest // 10
        digit = (rest - higher * 10).astype(np.uint8) + np.uint8(ord("0"))
        planes.append(digit * (rest > 0) if place else digit)
        rest = higher
    if column.min() < 0:
        planes.append((column < 0) * np.uint8(ord("-")))
    return planes[::-1]
