"""The tables of a launch list, checked."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from ...spec.errors import InputError
from ...spec.workload import MAX_BLOCK_CYCLES, MAX_BLOCKS
from ..launch_limits import MAX_GRID, MAX_REGISTERS
from ..toml_file import parse, read_text

NULL_STREAM = "0"

_FORMAT = 1
_MAX_BYTES = 1 << 26
_WORD = (1 << 32) - 1
_KEYS = {
    "launch": (
        *("name", "stream", "time", "blocks", "threads", "registers", "shared_bytes", "cycles"),
        *("wait", "record"),
    ),
    "stream": ("name", "priority", "non_blocking"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """One `[[launch]]`, with what its `[[stream]]` says."""

    line: int | None
    name: str
    stream: str
    urgent: bool
    non_blocking: bool
    time: int
    grid: tuple[int, ...]
    shape: tuple[int, int, int]
    cycles: list[int]
    """For all blocks, or for each."""
    wait: list[str]
    record: list[str]


class _Table:
    def __init__(self, kind: str, values: dict[str, Any], path: Path, line: int | None) -> None:
        self._kind, self._values, self._path, self.line = kind, values, path, line
        for key in values.keys() - _KEYS[kind]:
            raise self.error(f"has the unknown key '{key}'; {_hint(key, _KEYS[kind])}")

    def error(self, cause: str) -> InputError:
        return InputError(f"this [[{self._kind}]] {cause}", self._path, self.line)

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self._values and default is None:
            raise self.error(f"lacks the key '{key}'")
        return self._values.get(key, default)

    def number(self, key: str, default: int, high: int = _WORD) -> int:
        return self._whole(key, self.get(key, default), 0, high)

    def numbers(self, key: str, high: int) -> list[int]:
        value = self.get(key)
        return [self._whole(key, n, 1, high) for n in (value if type(value) is list else [value])]

    def sizes(self, key: str) -> list[int]:
        sizes = self.numbers(key, MAX_GRID[0])
        if not 1 <= len(sizes) <= 3 or max(sizes[1:], default=0) > MAX_GRID[1]:
            raise self.error(f"has {key} = {sizes}; give x, or up to [x, y, z], y and z to 65535")
        return [*sizes, 1, 1][:3]

    def name(self, key: str, default: str | None = None) -> str:
        return self._name(key, self.get(key, default))

    def names(self, key: str) -> list[str]:
        value = self.get(key, [])
        return [self._name(key, name) for name in (value if type(value) is list else [value])]

    def is_set(self, key: str, off: str, on: str) -> bool:
        value = self.get(key, off)
        if (word := str(value).strip().lower()) not in (off, on):
            raise self.error(f"has {key} = {value!r}, which must be '{off}' or '{on}'")
        return word == on

    def _whole(self, key: str, value: object, low: int, high: int) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or not low <= value <= high:
            raise self.error(f"has {value!r} in '{key}'; give a whole number from {low} to {high}")
        return value

    def _name(self, key: str, value: object) -> str:
        if type(value) not in (str, int) or not str(value).strip():
            raise self.error(f"has {value!r} in '{key}'; give a name or a number")
        return str(value).strip()


def read_entries(path: Path) -> list[Entry]:
    """The launches in the file's order."""
    text = read_text(path, "a launch list", _MAX_BYTES)
    document = parse(text, path)
    if str(version := document.pop("format", _FORMAT)) != str(_FORMAT):
        raise InputError(f"format = {version!r} is not known; this version reads {_FORMAT}", path)
    for key in document.keys() - _KEYS:
        hint = _hint(key, ("format", *_KEYS))
        raise InputError(f"'{key}' is no key of a launch list; {hint}", path)

    streams: dict[str, _Table] = {}
    for table in _tables("stream", document, text, path):
        if table.name("name") in (NULL_STREAM, *streams):
            raise table.error(
                f"names the null stream, or one declared before: {table.name('name')}"
            )
        streams[table.name("name")] = table
    plain = _Table("stream", {}, path, None)
    entries: list[Entry] = []
    blocks = 0
    for number, table in enumerate(_tables("launch", document, text, path)):
        entries.append(_entry(table, streams.get(table.name("stream", NULL_STREAM), plain), number))
        if (blocks := blocks + prod(entries[-1].grid)) > MAX_BLOCKS:
            raise table.error(f"takes the list past {MAX_BLOCKS:,} blocks")
    if not entries:
        raise InputError("the file has no [[launch]]", path)
    for name in streams.keys() - {entry.stream for entry in entries}:
        raise streams[name].error(f"has no launch: none has stream = '{name}'")
    return entries


def _entry(table: _Table, stream: _Table, number: int) -> Entry:
    grid, cycles = table.sizes("blocks"), table.numbers("cycles", MAX_BLOCK_CYCLES)
    if len(cycles) not in (1, prod(grid)):
        raise table.error(f"has {prod(grid)} blocks, but {len(cycles)} values in 'cycles'")
    threads = min(prod(table.sizes("threads")), _WORD)
    return Entry(
        line=table.line,
        name=table.name("name", f"launch {number}"),
        stream=table.name("stream", NULL_STREAM),
        urgent=stream.is_set("priority", "low", "high"),
        non_blocking=stream.is_set("non_blocking", "false", "true"),
        time=table.number("time", 0),
        grid=tuple(grid),
        shape=(
            threads,
            table.number("registers", 0, MAX_REGISTERS),
            table.number("shared_bytes", 0),
        ),
        cycles=cycles,
        wait=table.names("wait"),
        record=table.names("record"),
    )


def _tables(kind: str, document: dict[str, Any], text: str, path: Path) -> Iterator[_Table]:
    tables = document.get(kind, [])
    if type(tables) is not list or any(type(table) is not dict for table in tables):
        raise InputError(f"each {kind} must be a table that begins with [[{kind}]]", path)
    header = re.compile(rf"\s*\[\[\s*{kind}\s*\]\]")
    lines = [n for n, line in enumerate(text.split("\n"), 1) if header.match(line)]
    for number, values in enumerate(tables):
        yield _Table(kind, values, path, lines[number] if len(lines) == len(tables) else None)


def _hint(key: str, known: tuple[str, ...]) -> str:
    near = difflib.get_close_matches(key.lower(), known, n=1)
    return f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(known)}"
