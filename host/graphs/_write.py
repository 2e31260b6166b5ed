"""Writing a workload as graph CSV."""

import csv
import gzip
import re
import warnings
from collections.abc import Sequence
from itertools import pairwise
from os import PathLike, fspath

from ...spec.errors import InputError, InputWarning
from ...spec.workload import Workload
from ._names import quoted
from .levels import child_lists

_BATCH = 1 << 14
_SEPARATORS = re.compile(r"[\s\0]")
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(workload: Workload, path: str | PathLike[str]) -> None:
    """Write `task,cycles,parents`, one row per block; gzipped if the path ends in `.gz`.

    Names that the format cannot hold, or that a spreadsheet would run, are changed with a warning.
    """
    if len(workload.waypoints):
        raise InputError("a graph CSV cannot hold this workload's joins, copies and waits", path)
    names = _writable(workload.names)
    start, parents = child_lists(workload.blocks, workload.children, workload.parent_of_edges())
    opener = gzip.open if fspath(path).lower().endswith(".gz") else open
    try:
        with opener(path, "wt", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, lineterminator="\n")
            writer.writerow(("task", "cycles", "parents"))
            for first in range(0, workload.blocks, _BATCH):
                rows = slice(first, first + _BATCH)
                bounds = start[first : first + _BATCH + 1]
                words = [names[parent] for parent in parents[bounds[0] : bounds[-1]].tolist()]
                cuts = (bounds - bounds[0]).tolist()
                lists = (" ".join(words[a:b]) for a, b in pairwise(cuts))
                writer.writerows(
                    zip(names[rows], workload.cycles[rows].tolist(), lists, strict=True)
                )
    except OSError as error:
        raise InputError(f"cannot write the file: {error.strerror or error}", path) from None


def _writable(given: Sequence[str]) -> list[str]:
    names = [_SEPARATORS.sub("_", name) or "_" for name in given]
    names = [f"'{name}" if name.startswith(_FORMULA_STARTS) else name for name in names]
    if len(set(names)) < len(names):
        names = [f"{name}.{block}" for block, name in enumerate(names)]
    for old, new in zip(given, names, strict=True):
        if old != new:
            warnings.warn(
                f"some names were changed to suit CSV, such as {quoted(old)} to {quoted(new)}",
                InputWarning,
                stacklevel=3,
            )
            break
    return names
