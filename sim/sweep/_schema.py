"""What a study's file may hold. Errors name the line and the key."""

import difflib
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NoReturn

from ...host.graphs import FORMATS
from ...spec.config import TOPS, Config, check_key
from ...spec.errors import InputError
from ...spec.fusion import STRATEGIES
from ...spec.schedulers import SCHEDULERS
from ._results import is_reserved

FORMAT = 1
CONFIG_KEYS = frozenset(key.name for key in fields(Config))
VARIED_OPTIONS = ("config", "sm", "scale", "keep_synchronize", "fuse")
"""The keys of a table that may also be axes."""


@dataclass(frozen=True)
class Place:
    """A value's position in the file."""

    path: Path
    text: str
    keys: tuple[str | int, ...] = ()

    def __truediv__(self, key: str | int) -> "Place":
        return Place(self.path, self.text, (*self.keys, key))

    def refuse(self, cause: str) -> NoReturn:
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        raise InputError(f"{name[1:]}: {cause}" if name else cause, self.path, self._line())

    def _line(self) -> int | None:
        # tomllib keeps no positions, so each key is looked for after the one that holds it.
        at = None
        for key in self.keys:
            pattern = rf"""^[^#\n]*?(?<![\w-])({re.escape(str(key))})["' \t]*[=.\]]"""
            start = self.text.rfind("\n", 0, at or 0) + 1
            if isinstance(key, str) and (
                found := re.compile(pattern, re.M).search(self.text, start)
            ):
                at = found.start(1)
        return None if at is None else self.text.count("\n", 0, at) + 1


_Check = Callable[[Any, Place], None]


def check_study(study: dict[str, Any], place: Place) -> None:
    if not study:
        place.refuse('the file is empty; a study needs at least workloads = ["FILE"]')
    version = study.get("format", FORMAT)
    if type(version) is not int or version != FORMAT:
        (place / "format").refuse(f"{_shown(version)} is not known; this version reads {FORMAT}")
    _scope(_STUDY, droppable=False)(study, place)


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"{'a' if value else 'an empty'} {'table' if isinstance(value, dict) else 'list'}"
    return str(value).lower() if isinstance(value, bool) else repr(value)[:60]


def _that(holds: Callable[[Any], object], what: str) -> _Check:
    def check(value: Any, place: Place) -> None:
        if not holds(value):
            place.refuse(f"must be {what}, not {_shown(value)}")

    return check


def _is_number(value: Any) -> bool:
    return (type(value) is int and abs(value) < 2**63) or (
        type(value) is float and math.isfinite(value)
    )


def _is_scalar(value: Any) -> bool:
    return isinstance(value, bool) or _is_number(value) or _is_text(value)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_plain(value: Any) -> bool:
    return _is_scalar(value) or (isinstance(value, list) and all(map(_is_scalar, value)))


_text = _that(_is_text, "text in quotes")
_name = _that(lambda value: _is_text(value) and value.strip(), "a name in quotes")
_flag = _that(lambda value: isinstance(value, bool), "true or false")
_count = _that(lambda value: type(value) is int and 0 < value < 2**63, "a whole number above 0")
_positive = _that(lambda value: _is_number(value) and value > 0, "a number above 0")
_scalar = _that(_is_scalar, "text, a number, true or false")
_plain = _that(_is_plain, "text, a number, true, false or a list of these")
_is_table = _that(lambda value: isinstance(value, dict), "a table")


def _one_of(choices: Collection[str]) -> _Check:
    return _that(lambda v: isinstance(v, str) and v in choices, f"one of {', '.join(choices)}")


def _list(item: _Check, *, distinct: bool = False) -> _Check:
    """With `distinct`, it holds a study's alternatives, so it cannot be empty either."""

    def check(values: Any, place: Place) -> None:
        if not isinstance(values, list):
            place.refuse(f"must be a list in [brackets], not {_shown(values)}")
        if distinct and not values:
            place.refuse("is empty, which leaves no point to run")
        seen = set()
        for index, value in enumerate(values):
            item(value, place / index)
            if distinct and repr(value) in seen:
                place.refuse(f"has {_shown(value)} twice")
            seen.add(repr(value))

    return check


def _table(keys: Mapping[str, _Check]) -> _Check:
    def check(table: Any, place: Place) -> None:
        _is_table(table, place)
        for key, value in table.items():
            if key in keys:
                keys[key](value, place / key)
            elif key in CONFIG_KEYS and "set" in keys:
                (place / key).refuse("is a configuration key; put it under [set] or [vary]")
            else:
                near = difflib.get_close_matches(key.lower(), keys, n=1, cutoff=0.7)
                hint = f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(keys)}"
                (place / key).refuse(f"unknown key; {hint}")

    return check


def _scope(keys: Mapping[str, _Check], *, droppable: bool = True) -> _Check:
    """A study, a section, a workload or a case."""

    def quick(value: Any, place: Place) -> None:
        if not (droppable and (value is False or value == "only")):
            _table({key: keys[key] for key in keys if key not in ("format", "sections")})(
                value, place
            )

    def check(table: Any, place: Place) -> None:
        _table({**keys, "quick": quick})(table, place)
        if "input" in table and "generator" in table:
            place.refuse("has both an input and a generator; give one")
        for name in table.get("vary", {}):
            if name in table.get("set", {}) or name in table.get("labels", {}):
                (place / "vary" / name).refuse("is also given a single value in the same table")

    return check


def _named(item: _Check) -> _Check:
    def check(table: Any, place: Place) -> None:
        _is_table(table, place)
        if not table:
            place.refuse("is empty, which leaves no point to run")
        for name, value in table.items():
            _name(name, place)
            item(value, place / name)

    return check


def _settings(table: Any, place: Place) -> None:
    _is_table(table, place)
    for key, value in table.items():
        try:
            check_key(key)
        except InputError as error:
            (place / key).refuse(error.cause)
        _plain(value, place / key)


def _column(name: str, place: Place) -> None:
    if name in _STUDY and name not in ("name", "title", "input"):
        place.refuse(
            f"'{name}' cannot be varied or be a label here; put it above the first [table]"
        )
    if name == "scheduler":
        place.refuse("list the schedulers as `schedulers`, above the first [table]")
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        place.refuse("a column's name is a letter, and then letters, digits and underscores")
    if is_reserved(name):
        place.refuse(f"the results have a column '{name}' already; choose another name")


def _labels(table: Any, place: Place) -> None:
    _is_table(table, place)
    for name, value in table.items():
        _column(name, place / name)
        _scalar(value, place / name)


def _axes(table: Any, place: Place) -> None:
    _is_table(table, place)
    for name, values in table.items():
        if name in CONFIG_KEYS:
            _list(_plain, distinct=True)(values, place / name)
        elif name in VARIED_OPTIONS:
            _list(_CASE[name], distinct=True)(values, place / name)
        else:
            _column(name, place / name)
            cases = isinstance(values, dict)
            (_named(_scope(_CASE)) if cases else _list(_scalar, distinct=True))(
                values, place / name
            )


def _input(value: Any, place: Place) -> None:
    (_list(_name, distinct=True) if isinstance(value, list) else _name)(value, place)


def _arguments(value: Any, place: Place) -> None:
    if not isinstance(value, dict):
        return _list(_plain)(value, place)
    for name, item in value.items():
        _plain(item, place / name)


def _workload(value: Any, place: Place) -> None:
    (_scope(_CASE | {"name": _name}) if isinstance(value, dict) else _name)(value, place)


def _fuse(value: Any, place: Place) -> None:
    if isinstance(value, dict):
        _table({"slice": _flag, "weave": _flag})(value, place)
    elif not isinstance(value, bool):
        _one_of(STRATEGIES)(value, place)


def _synthesize(value: Any, place: Place) -> None:
    target = _one_of(("ecp5", "xc7", "asic"))
    seed = _that(lambda value: type(value) is int and 0 <= value < 2**31, "from 0 to 2**31 - 1")
    if value is False:
        return
    table = value if isinstance(value, dict) else {"target": value}
    keys = {"target": target, "top": _one_of(TOPS), "liberty": _name, "seeds": _list(seed)}
    _table(keys | {"route": _flag})(table, place)
    if "target" not in table:
        place.refuse("needs a target: ecp5, xc7 or asic")
    if (table["target"] == "asic") != ("liberty" in table):
        place.refuse('the target asic, and no other, needs liberty = "FILE"')
    if table.get("seeds") and table["target"] != "ecp5":
        place.refuse("seeds are only for the target ecp5")
    if table.get("route") is False and (table.get("seeds") or table["target"] != "ecp5"):
        place.refuse("only the target ecp5 can go without routing, and then takes no seeds")


_CASE: dict[str, _Check] = {
    "input": _input,
    "generator": _that(
        lambda value: _is_text(value) and re.fullmatch(r".+:\w+", value),
        '"MODULE:FUNCTION" or "FILE.py:FUNCTION"',
    ),
    "arguments": _arguments,
    "nvcc_flags": _list(_text),
    "launches": _count,
    "budget": _count,
    "any_status": _flag,
    "keep_synchronize": _flag,
    "fuse": _fuse,
    "data": _list(_name),
    "expect": _text,
    "scale": _positive,
    "input_format": _one_of(FORMATS),
    "schedulers": _list(_one_of(SCHEDULERS), distinct=True),
    "sm": _one_of(("timed", "rtl")),
    "config": _name,
    "set": _settings,
    "labels": _labels,
    "vary": _axes,
    "synthesize": _synthesize,
    "timeout": _that(lambda value: _is_number(value) and 0 < value <= 1e6, "seconds, up to 1e6"),
}
_SECTION = {"workloads": _list(_workload, distinct=True), **_CASE}
_STUDY = {
    "format": _count,
    "title": _name,
    "description": _text,
    "analysis": _name,
    "sections": _named(_scope(_SECTION)),
    **_SECTION,
}
