"""A `Config` from a preset or a TOML file, and from KEY=VALUE overrides."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from ..spec.config import PRESETS, Config, check_key
from ..spec.errors import InputError
from ..spec.schedulers import with_seer
from .toml_file import parse, read_text

__all__ = ["load_config"]

_FORMAT = 1
_MAX_BYTES = 1 << 20


def load_config(
    source: str | os.PathLike[str] = "default",
    overrides: Mapping[str, object] | Iterable[str] = (),
    *,
    base: str = "default",
    schedulers: Container[str] = (),
) -> Config:
    """The preset or TOML file `source`, changed by `overrides`: a mapping, or KEY=VALUE texts.

    A file holds configuration keys, and may give `format = 1` and the `preset` that it changes,
    which is otherwise `base`. If `schedulers` has "seer" and neither sets `engines`, the machine
    gets that engine, with a warning.
    Raises `InputError`, with the file and line where the cause is in one.
    """
    changes = dict(overrides if isinstance(overrides, Mapping) else map(_assignment, overrides))

    def changed(preset: str, keys: Mapping[str, object]) -> Config:
        config = PRESETS[preset.lower()].updated(keys)
        return config if "engines" in keys else with_seer(config, schedulers)

    if isinstance(source, str) and source.lower() in PRESETS:
        return changed(source, changes)

    path = Path(source)
    if not os.path.lexists(path):
        raise InputError(f"no such file, and not a preset ({', '.join(PRESETS)})", path)
    text = read_text(path, "a configuration file", _MAX_BYTES)
    values = parse(text, path)
    if not values:
        raise InputError("the file sets no key", path)
    version, preset = values.pop("format", _FORMAT), values.pop("preset", base)
    if str(version) != str(_FORMAT):
        cause = f"format = {version!r} is not known; this version reads format = {_FORMAT}"
        raise InputError(cause, path, _line_of("format", text))
    if str(preset).lower() not in PRESETS:
        cause = f"preset = {preset!r} is not one of {', '.join(PRESETS)}"
        raise InputError(cause, path, _line_of("preset", text))
    for key in values:
        try:
            check_key(key)
        except InputError as error:
            raise InputError(error.cause, path, _line_of(key, text)) from None
    for key in changes:
        check_key(key)

    # All at once, since a key may be possible only together with another.
    try:
        return changed(preset, values | changes)
    except InputError as error:
        named = [word for word in re.findall(r"\w+", error.cause) if word in values | changes]
        if named and named[0] in changes:
            raise
        raise InputError(error.cause, path, _line_of(named[0], text) if named else None) from None


def _assignment(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"the setting {text!r} must be KEY=VALUE, such as sms=4")
    return key.strip(), value.strip()


def _line_of(key: str, text: str) -> int | None:
    found = re.search(rf"""^[ \t\["']*{re.escape(key)}["' \t]*[=.\]]""", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else None
