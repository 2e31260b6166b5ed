"""Matrix Market: the lower-triangular solve of a square matrix, one task per row.

Only the structure matters, so values are counted and never parsed. That is also why this does not
use scipy's reader, which would hold them all, and takes longer to import than most files to read.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from ....spec.errors import InputError
from .._graph import Graph, check_size
from .._names import Numbers, quoted
from .._text import chunks, lines
from ..levels import sorted_pairs

_VALUE_WORDS = {
    "pattern": 0,
    "real": 1,
    "double": 1,
    "integer": 1,
    "unsigned-integer": 1,
    "complex": 2,
}
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
_Edges = tuple[NDArray[np.uint32], NDArray[np.uint32]]


class _Header(NamedTuple):
    line: int
    """The line that gives the size."""
    dense: bool
    mirrored: bool
    value_words: int
    size: int
    entries: int


def read(stream: TextIO) -> Graph:
    header = _read_header(stream)
    parents, children = (_dense_edges if header.dense else _sparse_edges)(stream, header)
    return Graph(
        names=Numbers(header.size, first=1),
        # One multiply-add for each entry left of the diagonal, and one division.
        weights=np.bincount(children, minlength=header.size).astype(np.float64) + 1,
        parents=parents,
        children=children,
    )


def _read_header(stream: TextIO) -> _Header:
    rows = ((line, text.strip()) for line, text in enumerate(lines(stream), 1) if text.strip())
    line, banner = next(rows, (1, ""))
    words = banner.lstrip("%").lower().split()
    if words[:1] != ["matrixmarket"]:
        raise InputError("a Matrix Market file must start with '%%MatrixMarket'", line=line)
    words += [""] * (4 - len(words)) + ["general"]
    choices = (("matrix",), ("coordinate", "array"), _VALUE_WORDS, _SYMMETRIES)
    for word, allowed in zip(words[1:], choices, strict=False):
        if word not in allowed:
            raise InputError(
                f"the banner has {quoted(word)} where it needs {' or '.join(allowed)}", line=line
            )
    dense, field, symmetry = words[2] == "array", words[3], words[4]

    line, text = next((row for row in rows if not row[1].startswith("%")), (line, ""))
    if not text:
        raise InputError("the file ends before the matrix's size; is it truncated?", line=line)
    sizes = text.partition("%")[0].split()
    if len(sizes) != 3 - dense or not all(word.isdecimal() and len(word) < 30 for word in sizes):
        wanted = "rows and columns" if dense else "rows, columns and entries"
        raise InputError(f"expected the numbers of {wanted}, but found {quoted(text)}", line=line)
    size, columns = int(sizes[0]), int(sizes[1])
    if size != columns:
        raise InputError(f"the matrix is {size} x {columns}, not square", line=line)
    if dense:
        edges = size * (size - 1) // 2
        entries = {"general": size * size, "skew-symmetric": edges}.get(symmetry, edges + size)
    else:
        edges = entries = int(sizes[2])
    check_size(size, edges, line)
    return _Header(line, dense, symmetry != "general", _VALUE_WORDS[field], size, entries)


def _dense_edges(stream: TextIO, header: _Header) -> _Edges:
    words, line = 0, header.line
    for line, text in enumerate(lines(stream), header.line + 1):  # noqa: B007
        words += len(text.partition("%")[0].split())
    _check_count(words // max(header.value_words, 1), header, line)
    children, parents = np.tril_indices(header.size, -1)
    return parents.astype(np.uint32), children.astype(np.uint32)


def _sparse_edges(stream: TextIO, header: _Header) -> _Edges:
    parents, children = [np.empty(0, np.uint32)], [np.empty(0, np.uint32)]
    count, line = 0, header.line
    for text in chunks(stream):
        batch = text.removesuffix("\n").split("\n")
        entries = _entries(batch, header)
        if entries is None:
            raise next(_bad_entries(batch, header, line + 1))
        count, line = count + len(entries), line + len(batch)
        if count > header.entries:
            break
        row, column = entries.T
        if header.mirrored:
            row, column = np.maximum(row, column), np.minimum(row, column)
        below = row > column
        parents.append(column[below] - 1)
        children.append(row[below] - 1)
    _check_count(count, header, line)
    # A repeated entry must not add to its row's weight.
    tails, heads = sorted_pairs(np.concatenate(parents), np.concatenate(children))
    return tails, heads


def _entries(batch: list[str], header: _Header) -> NDArray[np.uint32] | None:
    """The row and column on each line, or None if any line is wrong."""
    layout = np.dtype([("at", np.int64, 2), ("values", "S1", header.value_words)])
    try:
        with warnings.catch_warnings(action="ignore"):  # numpy warns if all lines are blank
            table = np.loadtxt(batch, layout, "%", usecols=range(2 + header.value_words), ndmin=1)
    except ValueError:
        return None
    at = table["at"]
    return at.astype(np.uint32) if ((at >= 1) & (at <= header.size)).all() else None


def _bad_entries(batch: list[str], header: _Header, first_line: int) -> Iterator[InputError]:
    for line, text in enumerate(batch, first_line):
        if _entries([text], header) is None:
            short = len(text.split()) < 2 + header.value_words
            cause = (
                "is incomplete; is the file truncated?"
                if short
                else f"needs a row and a column from 1 to {header.size}"
            )
            yield InputError(f"the entry {quoted(text.strip())} {cause}", line=line)


def _check_count(count: int, header: _Header, last_line: int) -> None:
    if count > header.entries:
        raise InputError(
            f"more entries follow than the {header.entries:,} declared", line=header.line
        )
    if count < header.entries:
        raise InputError(
            f"the file ends after {count:,} of {header.entries:,} entries; is it truncated?",
            line=last_line,
        )
