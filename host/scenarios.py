"""Placement scenarios: a line of JSON each, with launches that are placed one after another."""

import gzip
import io
import json
import os
import warnings
import zlib
from collections import Counter
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ..spec.errors import InputError, InputWarning

_FORMAT = 1
_MAX_BYTES = 1 << 28
_MAX_NUMBER = (1 << 32) - 1


@dataclass(frozen=True, kw_only=True)
class ScenarioLaunch:
    """Blocks of one shape."""

    threads: int
    registers: int
    """Per thread."""
    shared_bytes: int
    blocks: int
    sm: tuple[int, ...] | None
    """Each block's SM, or None if the launch is yet to be placed."""
    then_finished: frozenset[int]
    """The blocks that end before the next launch."""


@dataclass(frozen=True)
class Scenario:
    """Launches on a machine that starts empty. Only the last may be unplaced."""

    line: int
    launches: tuple[ScenarioLaunch, ...]


def read_scenarios(path: str | os.PathLike[str]) -> list[Scenario]:
    """Read a file of scenarios, which may be gzipped.

    Raises `InputError`, naming the line and the field. Warns of each field that it does not know.
    """
    scenarios = []
    warned: set[str] = set()
    for line, text in enumerate(io.StringIO(_read(Path(path)), newline=None), 1):
        if not text.strip():
            continue
        unknown: set[str] = set()
        try:
            scenarios.append(Scenario(line, _launches(_parse(text.rstrip()), unknown)))
        except InputError as error:
            raise InputError(error.cause, path, line) from None
        finally:  # a misspelt field may be the error's cause
            for name in sorted(unknown - warned):
                warned.add(name)
                warnings.warn(f"{path}:{line}: ignoring the field {name!r}", InputWarning, 2)
    if not scenarios:
        raise InputError("the file holds no scenario", path)
    return scenarios


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(_MAX_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError("the gzip data are truncated or damaged", path) from None
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    if len(data) > _MAX_BYTES:
        raise InputError(f"a file of scenarios holds at most {_MAX_BYTES:,} bytes", path)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("not UTF-8 text; save the file as UTF-8", path, line) from None


def _parse(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.lower().removesuffix(' at')} at column {error.colno}"
    except (RecursionError, ValueError):
        cause = "a value is too large or too deeply nested"
    raise InputError(f"not valid JSON: {cause}; each line must be one whole scenario")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object's fields. Tables write an absent one as null."""
    for name in _repeated(name for name, _ in pairs):
        raise InputError(f"the field {name!r} is given twice")
    return {name: value for name, value in pairs if value is not None}


def _launches(scenario: Any, unknown: set[str]) -> tuple[ScenarioLaunch, ...]:
    if isinstance(scenario, dict) and (version := scenario.get("format", _FORMAT)) != _FORMAT:
        raise InputError(f"format = {_shown(version)} is not known; this version reads {_FORMAT}")
    if not isinstance(scenario, dict) or "launches" not in scenario:
        raise InputError("a scenario must be an object with the field 'launches'")
    unknown |= scenario.keys() - {"format", "launches"}
    if not isinstance(records := scenario["launches"], list) or not records:
        raise InputError(f"launches = {_shown(records)} must be a list of at least one launch")
    launches = []
    for index, record in enumerate(records):
        try:
            launches.append(_launch(record, index == len(records) - 1, unknown))
        except InputError as error:
            raise InputError(f"launch {index}: {error.cause}") from None
    return tuple(launches)


def _launch(record: Any, last: bool, unknown: set[str]) -> ScenarioLaunch:
    if not isinstance(record, dict):
        raise InputError(f"{_shown(record)} must be an object")
    unknown |= record.keys() - {field.name for field in fields(ScenarioLaunch)}
    if "threads" not in record:
        raise InputError("the field 'threads' is missing")
    if "sm" in record:
        sm = _numbers(record, "sm", _MAX_NUMBER)
        if (blocks := len(sm)) != record.get("blocks", blocks):
            raise InputError(f"blocks = {_shown(record['blocks'])}, but sm places {blocks}")
    elif not last:
        raise InputError("the field 'sm' is missing; only the last launch may go without it")
    elif "blocks" in record:
        sm, blocks = None, _number("blocks", record["blocks"], 1)
    else:
        raise InputError("give 'blocks', the number to place, or 'sm', where they are")
    finished = _numbers(record, "then_finished", blocks - 1)
    for block in _repeated(finished):
        raise InputError(f"then_finished names block {block} twice")
    return ScenarioLaunch(
        threads=_number("threads", record["threads"], 1),
        registers=_number("registers", record.get("registers", 0), 0),
        shared_bytes=_number("shared_bytes", record.get("shared_bytes", 0), 0),
        blocks=blocks,
        sm=sm,
        then_finished=frozenset(finished),
    )


def _numbers(record: dict[str, Any], name: str, high: int) -> tuple[int, ...]:
    if not isinstance(values := record.get(name, []), list):
        raise InputError(f"{name} = {_shown(values)} must be a list")
    if set(map(type, values)) == {int} and min(values) >= 0 and max(values) <= high:
        return tuple(values)
    return tuple(_number(f"{name}[{at}]", value, 0, high) for at, value in enumerate(values))


def _number(name: str, value: Any, low: int, high: int = _MAX_NUMBER) -> int:
    if type(value) is not int and not (isinstance(value, float) and value.is_integer()):
        raise InputError(f"{name} = {_shown(value)} must be a whole number")
    if not low <= value <= high:
        bound = f"at least {low}" if value < low else f"at most {high}"
        raise InputError(f"{name} = {_shown(value)} must be {bound}")
    return int(value)


def _repeated(items: Any) -> list[Any]:
    return [item for item, count in Counter(items).items() if count > 1]


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 40 else text[:37] + "..."
